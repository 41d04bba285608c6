package dir

import (
	"os"
	"syscall"

	"github.com/penstock-io/penstock/internal/store"
)

// Gather implements store.Gatherer. It hands the disk many reads at once, past the page cache.
func (s *Store) Gather(reads []store.Read) {
	var direct []*store.Read
	for i := range reads {
		if r := &reads[i]; len(r.Into) > 0 && aligned(r.Into) && r.Position%store.Alignment == 0 {
			direct = append(direct, r)
		}
	}
	if s.shared || len(direct) == 0 {
		return
	}
	s.courtesy.read(func(maxBytes int) (bytes int, more bool) {
		n := 0
		for ; n < min(len(direct), queueDepth) && bytes < maxBytes; n++ {
			bytes += len(direct[n].Into)
		}
		s.submit(direct[:n])
		direct = direct[n:]
		return bytes, len(direct) > 0
	})
}

func (s *Store) submit(reads []*store.Read) {
	q := <-readQueues
	defer func() { readQueues <- q }()
	var file *os.File // of the last read, unless it cannot be opened
	var name string
	for i, r := range reads {
		if r.Name != name {
			var err error
			name = r.Name
			if file, err = os.OpenFile(s.Path(name), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_DIRECT, 0); err == nil {
				defer file.Close()
			}
		}
		if file != nil {
			q.add(i, file, r.Into, r.Position)
		}
	}
	for _, outcome := range q.run() {
		r := reads[outcome.tag]
		r.Done = outcome.result == int64(len(r.Into))
	}
}
