package cluster

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
)

// trouble is what a proxy does to its traffic. The zero value is nothing.
type trouble struct {
	// stall holds all bytes, as a network that drops packets does. They arrive when it ends.
	stall bool
	// reset breaks each connection that is used.
	reset bool
	// delay comes before each reply.
	delay time.Duration
	// loseReplies is how many writes that took effect have their connections broken in place of a reply.
	loseReplies int
	// silently leaves those connections open, so that the broker must time out.
	silently    bool
	dropNotices bool
}

// frame is a part of a server's answer, and what it means.
type frame struct {
	bytes  []byte
	notice bool // another broker's
	wrote  bool // it reports a write that took effect
}

// protocol follows one connection. Each method reads what should be passed on as one.
type protocol interface {
	request() ([]byte, error)
	reply() (frame, error)
}

// proxy stands between one broker and one server.
type proxy struct {
	addr   string
	follow func(client, server io.Reader) protocol
	// These count the troubles that have fired.
	delayed, lostReplies, droppedNotices atomic.Int64

	mu      sync.Mutex
	changed *sync.Cond
	target  string
	trouble trouble
}

func startProxy(t *testing.T, target string, follow func(client, server io.Reader) protocol) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check.OK(t, err)
	p := &proxy{addr: listener.Addr().String(), follow: follow, target: target}
	p.changed = sync.NewCond(&p.mu)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.carry(client) })
		}
	})
	t.Cleanup(func() { // after its broker has gone, which ends every connection
		listener.Close()
		p.set(trouble{reset: true})
		running.Wait()
	})
	return p
}

func (p *proxy) set(t trouble) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trouble = t
	p.changed.Broadcast()
}

// retarget sends new connections to another server.
func (p *proxy) retarget(addr string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = addr
}

func (p *proxy) carry(client net.Conn) {
	defer client.Close()
	p.mu.Lock()
	target := p.target
	p.mu.Unlock()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	wire := p.follow(client, server)
	var replying sync.WaitGroup
	defer replying.Wait()
	defer server.Close()
	replying.Go(func() {
		if silent := p.carryReplies(wire, client); !silent {
			client.Close()
		}
	})
	for {
		request, err := wire.request()
		if now := p.pass(); err != nil || now.reset {
			return
		}
		if _, err := server.Write(request); err != nil {
			return
		}
	}
}

// carryReplies reports whether it ended by losing a reply of which the broker must hear nothing.
func (p *proxy) carryReplies(wire protocol, client io.Writer) (silent bool) {
	for {
		f, err := wire.reply()
		switch now := p.pass(); {
		case err != nil || now.reset:
			return false
		case f.wrote && p.takeLoss():
			return now.silently
		case f.notice && now.dropNotices:
			p.droppedNotices.Add(1)
			continue
		case !f.notice && now.delay > 0:
			p.delayed.Add(1)
			time.Sleep(now.delay)
		}
		if _, err := client.Write(f.bytes); err != nil {
			return false
		}
	}
}

// pass waits out a stall, and returns the trouble that follows it.
func (p *proxy) pass() trouble {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.trouble.stall {
		p.changed.Wait()
	}
	return p.trouble
}

func (p *proxy) takeLoss() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.trouble.loseReplies == 0 {
		return false
	}
	p.trouble.loseReplies--
	p.lostReplies.Add(1)
	return true
}
