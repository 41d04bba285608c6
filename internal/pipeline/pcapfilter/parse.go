// Package pcapfilter compiles the common part of tcpdump's filter language to
// classic BPF, without libpcap: ip, ip6, arp, tcp, udp, icmp and icmp6; host,
// net, port and portrange, each with src or dst; and, or, not and parentheses.
// As in tcpdump, and and or bind equally, from the left.
package pcapfilter

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Filter is a parsed filter. The zero value passes every packet.
type Filter struct{ root condition }

var tokenPattern = regexp.MustCompile(`&&|\|\||[()!]|[^\s()!&|]+|\S`)

// Parse reads a filter.
func Parse(text string) (Filter, error) {
	p := parser{tokens: tokenPattern.FindAllString(text, -1)}
	if len(p.tokens) == 0 {
		return Filter{}, nil
	}
	root, err := p.expression()
	if err == nil && len(p.tokens) > 0 {
		err = fmt.Errorf(`expected "and" or "or" before %q`, p.tokens[0])
	}
	if err != nil {
		return Filter{}, err
	}
	_, err = Filter{root}.Compile(true)
	return Filter{root}, err
}

type parser struct {
	tokens []string
	// repeat reads a bare value as the last one was read, as in "port 53 or 80".
	repeat func() (condition, error)
}

// accept takes the next token if it is one of words.
func (p *parser) accept(words ...string) string {
	if len(p.tokens) == 0 || !slices.Contains(words, p.tokens[0]) {
		return ""
	}
	return p.next()
}

func (p *parser) next() (token string) {
	if len(p.tokens) > 0 {
		token, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return token
}

func (p *parser) expression() (condition, error) {
	left, err := p.term()
	for err == nil {
		operator := p.accept("and", "&&", "or", "||")
		if operator == "" {
			break
		}
		var right condition
		if right, err = p.term(); operator == "and" || operator == "&&" {
			left = allOf(left, right)
		} else {
			left = anyOf(left, right)
		}
	}
	return left, err
}

func (p *parser) term() (condition, error) {
	switch p.accept("not", "!", "(") {
	case "":
		return p.primitive()
	case "(":
		inner, err := p.expression()
		if err == nil && p.accept(")") == "" {
			err = errors.New("a parenthesis is not closed")
		}
		return inner, err
	default:
		inner, err := p.term()
		return not(inner), err
	}
}

func (p *parser) primitive() (condition, error) {
	protocol := p.accept("ip", "ip6", "arp", "tcp", "udp", "icmp", "icmp6")
	side := p.accept("src", "dst")
	kind := p.accept("host", "net", "port", "portrange")
	switch {
	case side != "" || kind != "":
		p.repeat = func() (condition, error) { return qualified(protocol, side, kind, p.next()) }
		return p.repeat()
	case protocol != "":
		return protocolIs(protocol), nil
	case len(p.tokens) == 0:
		return nil, errors.New("the filter ends too soon")
	case p.repeat != nil && strings.ContainsAny(p.tokens[0], "0123456789"):
		return p.repeat()
	default:
		return nil, fmt.Errorf("%q is not understood; use ip, ip6, arp, tcp, udp, icmp, icmp6, src, dst, host, net, port or portrange", p.tokens[0])
	}
}

func qualified(protocol, side, kind, value string) (c condition, err error) {
	if strings.HasPrefix(kind, "port") {
		c, err = parsePorts(side, value)
	} else {
		c, err = parseNetwork(side, value)
	}
	if protocol != "" {
		c = allOf(protocolIs(protocol), c)
	}
	return c, err
}

func parsePorts(side, value string) (condition, error) {
	first, last, isRange := strings.Cut(value, "-")
	if !isRange {
		last = first
	}
	low, lowErr := strconv.ParseUint(first, 10, 16)
	high, highErr := strconv.ParseUint(last, 10, 16)
	if lowErr != nil || highErr != nil || low > high {
		return nil, fmt.Errorf("expected a port such as 53 or a range such as 8000-8080, not %q", value)
	}
	return portWithin(side, uint32(low), uint32(high)), nil
}

func parseNetwork(side, value string) (condition, error) {
	if address, err := netip.ParseAddr(value); err == nil {
		return addressWithin(side, netip.PrefixFrom(address, address.BitLen())), nil
	}
	network, err := netip.ParsePrefix(value)
	if err != nil {
		return nil, fmt.Errorf("expected an address such as 192.0.2.1 or a network such as 192.0.2.0/24, not %q", value)
	}
	return addressWithin(side, network.Masked()), nil
}
