package cluster

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"sync/atomic"
)

// postgresWire follows PostgreSQL's protocol without TLS, far enough to know a notice and a commit of the catalog.
type postgresWire struct {
	client, server *bufio.Reader

	// Only request uses these.
	started bool
	applies map[string]bool // by the name of a prepared statement

	committing atomic.Bool // the reply that is due is to a commit
	// Only reply uses these.
	held    []byte
	applied bool
}

func followPostgres(client, server io.Reader) protocol {
	return &postgresWire{client: bufio.NewReader(client), server: bufio.NewReader(server), applies: map[string]bool{}}
}

// readMessage reads a length, which has that many bytes before it, and what it counts.
func readMessage(r *bufio.Reader, before int) (whole, body []byte, err error) {
	header, err := r.Peek(before + 4)
	if err != nil {
		return nil, nil, err
	}
	whole = make([]byte, before+int(binary.BigEndian.Uint32(header[before:])))
	_, err = io.ReadFull(r, whole)
	return whole, whole[before+4:], err
}

func (w *postgresWire) request() (all []byte, _ error) {
	if !w.started { // the first message has no type
		w.started = true
		startup, _, err := readMessage(w.client, 0)
		return startup, err
	}
	for all == nil || w.client.Buffered() > 0 {
		whole, body, err := readMessage(w.client, 1)
		if err != nil {
			return nil, err
		}
		switch fields := bytes.SplitN(body, []byte{0}, 3); whole[0] {
		case 'P': // Parse: a statement's name and its SQL
			w.applies[string(fields[0])] = bytes.HasPrefix(fields[1], []byte("SELECT penstock.apply("))
		case 'B': // Bind: a portal's name and a statement's
			if w.applies[string(fields[1])] {
				w.committing.Store(true)
			}
		}
		all = append(all, whole...)
	}
	return all, nil
}

// reply holds back all of the answer to a commit until the server is ready again, when the commit is durable.
func (w *postgresWire) reply() (frame, error) {
	for {
		whole, body, err := readMessage(w.server, 1)
		if err != nil {
			return frame{}, err
		}
		wrote := false
		switch whole[0] {
		case 'A': // NotificationResponse
			return frame{bytes: whole, notice: true}, nil
		case 'D': // DataRow: the last of a commit's is a count, a length and the new version
			w.applied = len(body) == 14 && int64(binary.BigEndian.Uint64(body[6:])) > 0
		case 'E': // ErrorResponse
			w.applied = false
			w.committing.Store(false)
		case 'Z': // ReadyForQuery
			wrote = w.committing.Swap(false) && w.applied && body[0] == 'I'
		}
		if w.held = append(w.held, whole...); whole[0] == 'Z' || !w.committing.Load() && w.server.Buffered() == 0 {
			f := frame{bytes: w.held, wrote: wrote}
			w.held = nil
			return f, nil
		}
	}
}

// httpWire follows HTTP/1.1, far enough to know a PUT that succeeded.
type httpWire struct {
	client, server io.Reader
	in, out        [32 << 10]byte
	putting        atomic.Bool
}

func followHTTP(client, server io.Reader) protocol { return &httpWire{client: client, server: server} }

func (w *httpWire) request() ([]byte, error) {
	n, err := w.client.Read(w.in[:])
	if bytes.HasPrefix(w.in[:n], []byte("PUT ")) {
		w.putting.Store(true)
	}
	return w.in[:n], err
}

func (w *httpWire) reply() (frame, error) {
	n, err := w.server.Read(w.out[:])
	return frame{bytes: w.out[:n], wrote: w.putting.Swap(false) && bytes.HasPrefix(w.out[:n], []byte("HTTP/1.1 200"))}, err
}
