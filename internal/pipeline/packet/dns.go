package packet

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

// dns adds a message's fields. What is on DNS's port and is not DNS is still a packet, so it only gets dns_error.
func (d *decoding) dns(message []byte) {
	if err := d.parseDNS(message); err != nil {
		d.Add("dns_error", d.batch.String(err.Error()))
	}
}

func (d *decoding) parseDNS(message []byte) error {
	var p dnsmessage.Parser
	header, err := p.Start(message)
	if err != nil {
		return err
	}
	question, err := p.Question()
	asks := err == nil
	if !asks && !errors.Is(err, dnsmessage.ErrSectionDone) {
		return err
	}
	d.protocol = "dns"
	d.Add("dns_id", record.Int(header.ID))
	d.Add("dns_response", record.Bool(header.Response))
	if asks {
		d.Add("dns_name", record.Text(d.batch.Keep(appendName(d.batch.Spare(int(question.Name.Length)), &question.Name))))
		d.Add("dns_type", d.batch.String(typeName(question.Type)))
	}
	if !header.Response {
		return nil
	}
	d.Add("dns_rcode", record.Int(header.RCode))
	if err := p.SkipAllQuestions(); err != nil {
		return err
	}
	return d.addAnswers(&p)
}

func (d *decoding) addAnswers(p *dnsmessage.Parser) error {
	var scratch [256]byte
	list := append(d.batch.Spare(1024), '[')
	for {
		header, err := p.AnswerHeader()
		if errors.Is(err, dnsmessage.ErrSectionDone) {
			d.Add("dns_answers", record.JSON(d.batch.Keep(append(list, ']'))))
			return nil
		} else if err != nil {
			return err
		}
		answer, err := appendAnswer(scratch[:0], p, header.Type)
		if err != nil {
			return err
		}
		if len(list) > 1 {
			list = append(list, ',')
		}
		list = record.AppendQuoted(list, answer)
	}
}

// appendAnswer appends the address, name or text that an answer gives, or else its type.
func appendAnswer(dst []byte, p *dnsmessage.Parser, kind dnsmessage.Type) ([]byte, error) {
	switch kind {
	case dnsmessage.TypeA:
		r, err := p.AResource()
		return netip.AddrFrom4(r.A).AppendTo(dst), err
	case dnsmessage.TypeAAAA:
		r, err := p.AAAAResource()
		return netip.AddrFrom16(r.AAAA).AppendTo(dst), err
	case dnsmessage.TypeCNAME:
		r, err := p.CNAMEResource()
		return appendName(dst, &r.CNAME), err
	case dnsmessage.TypeNS:
		r, err := p.NSResource()
		return appendName(dst, &r.NS), err
	case dnsmessage.TypePTR:
		r, err := p.PTRResource()
		return appendName(dst, &r.PTR), err
	case dnsmessage.TypeMX:
		r, err := p.MXResource()
		return appendName(dst, &r.MX), err
	case dnsmessage.TypeSRV:
		r, err := p.SRVResource()
		return appendName(dst, &r.Target), err
	case dnsmessage.TypeTXT:
		r, err := p.TXTResource()
		return appendEscaped(dst, []byte(strings.Join(r.TXT, ""))), err
	default:
		return append(dst, typeName(kind)...), p.SkipAnswer()
	}
}

// appendName leaves out the last dot, unless that is all.
func appendName(dst []byte, name *dnsmessage.Name) []byte {
	return appendEscaped(dst, name.Data[:max(int(name.Length)-1, 1)])
}

// appendEscaped spells what is not printable ASCII as a zone file does.
func appendEscaped(dst, text []byte) []byte {
	for _, c := range text {
		if c < ' ' || c > '~' || c == '\\' {
			dst = fmt.Appendf(dst, `\%03d`, c)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

func typeName(kind dnsmessage.Type) string {
	if name, known := strings.CutPrefix(kind.String(), "Type"); known {
		return name
	}
	return "TYPE" + strconv.Itoa(int(kind))
}
