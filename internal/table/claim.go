package table

import (
	"context"
	"errors"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

const (
	// claimLife is how long a claim outlasts the broker that was renewing it.
	claimLife = 10 * time.Second
	// claimPoll is how often a claim is looked at by one who waits for it.
	claimPoll = 20 * time.Millisecond
)

// errClaimed means that SQL is changing the table's rows, so that nothing else may remove its files.
var errClaimed = errors.New("the table is being changed")

// claim lets one change at a time replace a table's files. Clocks decide only who
// waits: whoever overrides a claim removes it, and a change commits only under its own.
type claim struct {
	Holder string    `json:"holder"`
	Until  time.Time `json:"until"`

	version catalog.Version
}

func readClaim(ctx context.Context, r catalog.Reader, id tableID) (claim, error) {
	e, err := catalog.GetOne(ctx, r, id.claimKey())
	c := claim{version: e.Version}
	if err == nil && e.Exists() {
		err = unmarshal(e, &c)
	}
	return c, err
}

func (c claim) excludes(holder string) bool { return c.Holder != holder && time.Now().Before(c.Until) }

// respectClaim makes b depend on there being no claim but holder's, which may be empty.
func respectClaim(ctx context.Context, r catalog.Reader, b *catalog.Batch, id tableID, holder string) error {
	c, err := readClaim(ctx, r, id)
	if err == nil && c.excludes(holder) {
		return errClaimed
	}
	if b.Check(id.claimKey(), c.version); c.Holder != holder {
		b.Delete(id.claimKey())
	}
	return err
}

// whileClaimed tries again for as long as the table is claimed.
func whileClaimed(ctx context.Context, try func() error) error {
	for {
		if err := try(); !errors.Is(err, errClaimed) {
			return err
		}
		if !sleep(ctx, claimPoll, nil) {
			return ctx.Err()
		}
	}
}

// takeClaim waits for its turn.
func (t *Tables) takeClaim(ctx context.Context, s state, holder string) error {
	return whileClaimed(ctx, func() error {
		_, err := catalog.Update(ctx, t.Catalog, []string{s.ID.claimKey()}, func(r catalog.Reader, b *catalog.Batch) error {
			definition, err := catalog.GetOne(ctx, r, s.ID.definitionKey())
			if err != nil {
				return err
			}
			if !definition.Exists() {
				return unknown(s.Name)
			}
			b.Check(definition.Key, definition.Version)
			err = respectClaim(ctx, r, b, s.ID, holder)
			putClaim(b, s.ID, holder)
			return err
		})
		return err
	})
}

func putClaim(b *catalog.Batch, id tableID, holder string) {
	b.Put(id.claimKey(), codec.Marshal(format, claim{Holder: holder, Until: time.Now().Add(claimLife)}))
}

// ownClaim makes b depend on holder having kept its claim all along.
func ownClaim(ctx context.Context, r catalog.Reader, b *catalog.Batch, id tableID, holder string) error {
	c, err := readClaim(ctx, r, id)
	if err == nil && c.Holder != holder {
		return errOvertaken
	}
	b.Check(id.claimKey(), c.version)
	return err
}

// keepClaim renews a claim until ctx ends, and then gives it up. After a failure it is left to expire.
func (t *Tables) keepClaim(ctx context.Context, id tableID, holder string) {
	for held := true; held; {
		held = sleep(ctx, claimLife/4, nil)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), claimLife)
		_, _ = catalog.Update(ctx, t.Catalog, []string{id.claimKey()}, func(r catalog.Reader, b *catalog.Batch) error {
			if b.Delete(id.claimKey()); held {
				putClaim(b, id, holder)
			}
			return ownClaim(ctx, r, b, id, holder)
		})
		cancel()
	}
}
