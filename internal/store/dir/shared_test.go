package dir

import (
	"syscall"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

// AsShared makes a store on a local disk behave as on a shared mount.
func (s *Store) AsShared() *Store {
	s.shared = true
	return s
}

func TestOnlyTheServerIsBelieved(t *testing.T) {
	const missing, stale = syscall.ENOENT, syscall.ESTALE
	for _, tc := range []struct {
		name    string
		shared  bool
		answers []error // the last is the outcome
	}{
		{"a local disk is believed at once", false, []error{missing}},
		{"a remembered miss is looked up again", true, []error{missing, nil}},
		{"a second miss is the truth", true, []error{missing, missing}},
		{"a stale handle is opened again", true, []error{stale, stale, nil}},
		{"a stale handle may be a deleted file's", true, []error{stale, missing}},
		{"a mount that stays stale is not a missing file", true, []error{stale, stale, stale}},
		{"other errors are not tried again", true, []error{syscall.EIO}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s, calls := &Store{root: t.TempDir(), shared: tc.shared}, 0
			err := s.insist("log/a", func() error {
				calls++
				return tc.answers[calls-1]
			})
			check.Equal(t, "calls", calls, len(tc.answers))
			check.Is(t, err, tc.answers[calls-1])
		})
	}
	check.Equal(t, "a stale mount's error", translate(stale), error(stale))
}
