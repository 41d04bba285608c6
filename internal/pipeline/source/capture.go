package source

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/pipeline/textfile"
	"github.com/penstock-io/penstock/internal/render"
)

var pcapMagics = []string{"\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4", "\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d"}

func isPcap(r *bufio.Reader) bool {
	return slices.ContainsFunc(pcapMagics, func(magic string) bool { return textfile.StartsWith(r, magic) })
}

func isPcapng(r *bufio.Reader) bool { return textfile.StartsWith(r, "\n\r\r\n") }

// A packetReader returns the next packet, whose bytes are good until the one after.
type packetReader func() ([]byte, gopacket.CaptureInfo, layers.LinkType, error)

func readCapture(from *bufio.Reader, put putter) error {
	open := openPcap
	if isPcapng(from) {
		open = openPcapng
	} else if !isPcap(from) {
		return errors.New("it does not begin as a pcap or pcapng capture does")
	}
	counted := &countingReader{r: from}
	next, err := open(counted)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the capture is truncated: it is cut off at byte %d, inside its header", counted.bytes)
	} else if err != nil {
		return fmt.Errorf("the capture's header is damaged: %w", err)
	}
	var r record.Record
	for whole := 0; ; whole++ {
		data, info, link, err := next()
		switch {
		case err == nil:
		case errors.Is(err, io.EOF) && info.CaptureLength == 0: // with a length, a packet's header was read
			return nil
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("the capture is truncated: it is cut off at byte %d, after %s", counted.bytes, render.Count(whole, "whole packet"))
		default:
			return fmt.Errorf("the capture is damaged after %s: %w", render.Count(whole, "whole packet"), err)
		}
		r.Value, r.Capture = data, record.Capture{Time: info.Timestamp, WireBytes: info.Length, LinkType: uint16(link), Valid: true}
		if !put(&r) {
			return nil
		}
	}
}

func openPcap(from io.Reader) (packetReader, error) {
	r, err := pcapgo.NewReader(from)
	return func() ([]byte, gopacket.CaptureInfo, layers.LinkType, error) {
		data, info, err := r.ZeroCopyReadPacketData()
		return data, info, r.LinkType(), err
	}, err
}

func openPcapng(from io.Reader) (packetReader, error) {
	r, err := pcapgo.NewNgReader(from, pcapgo.NgReaderOptions{WantMixedLinkType: true})
	return func() (data []byte, info gopacket.CaptureInfo, link layers.LinkType, err error) {
		defer func() {
			if fault := recover(); fault != nil { // the library trusts the lengths of some options
				err = fmt.Errorf("a block is malformed: %v", fault)
			}
		}()
		if data, info, err = r.ZeroCopyReadPacketData(); err == nil {
			link, _ = info.AncillaryData[0].(layers.LinkType)
		}
		return data, info, link, err
	}, err
}

type countingReader struct {
	r     io.Reader
	bytes int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.bytes += int64(n)
	return n, err
}
