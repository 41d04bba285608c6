package source

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/pipeline/engine"
	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/pipeline/sink"
)

func TestEveryDatagramIsReadOrCountedAsDropped(t *testing.T) {
	const count = 500
	u := check.Must(ListenUDP("127.0.0.1:0"))
	defer u.Close()
	check.OK(t, u.conn.SetReadBuffer(64<<10))
	sender := check.Must(net.Dial("udp", u.conn.LocalAddr().String()))
	defer sender.Close()
	for range count {
		check.Must(sender.Write(make([]byte, 500)))
	}
	stopped, stop := context.WithCancel(t.Context())
	stop() // what has already arrived is read all the same
	e := engine.New(engine.Config{
		Source: u, Sink: sink.NewPrinter(io.Discard), Workers: 1, QueueBytes: 1 << 20, BatchRecords: 16, Notef: t.Logf,
		Output: engine.Output{MaxMessageBytes: 1 << 20}, Patience: time.Minute,
	})
	check.OK(t, e.Run(stopped))
	if s := e.Summary(); s.Read == 0 || s.Dropped == 0 || s.Read+s.Dropped != count {
		t.Fatalf("of %d, %d were read and %d dropped", count, s.Read, s.Dropped)
	}
}

func TestAVLANTagIsPutBack(t *testing.T) {
	r := record.Record{Value: []byte("dddddd" + "ssssss" + "\x08\x00ip")}
	restoreVLAN(&r, &unix.TpacketAuxdata{Vlan_tci: 7})
	check.Equal(t, "frame", string(r.Value), "dddddd"+"ssssss"+"\x81\x00\x00\x07"+"\x08\x00ip")
}
