package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
)

// maxReportedRefusals bounds the error of a copy.
const maxReportedRefusals = 20

// Copied counts what Copy brought over, or found there already.
type Copied struct {
	Subjects, Versions int
}

// copier brings over each version after those that it refers to.
type copier struct {
	from, to *Remote
	live     map[Place]bool
	started  map[Place]bool
	refusals []error
	copied   Copied
}

// Copy brings every subject of a registry into a Penstock's, with the same ids,
// GUIDs, version numbers and compatibility levels. Soft-deleted versions come
// too, since messages may name them. It can be repeated to catch up. A version
// that is refused does not stop the others, but is in the error.
func Copy(ctx context.Context, from, to *Remote) (Copied, error) {
	c := &copier{from: from, to: to, live: map[Place]bool{}, started: map[Place]bool{}}
	var names []string
	if err := from.call(ctx, http.MethodGet, "/subjects?deleted=true", nil, &names); err != nil {
		return Copied{}, err
	}
	var places []Place
	for _, name := range names {
		found, err := c.list(ctx, name)
		if err != nil {
			return Copied{}, err
		}
		places = append(places, found...)
	}
	for _, p := range places {
		if err := c.version(ctx, p); err != nil {
			return c.copied, err
		}
	}
	for _, name := range append(names, Global) {
		if err := c.config(ctx, name); err != nil {
			return c.copied, err
		}
	}
	if c.copied.Subjects = len(names); len(c.refusals) > 0 {
		return c.copied, fmt.Errorf("%d schema versions were refused:\n%w", len(c.refusals), errors.Join(c.refusals[:min(len(c.refusals), maxReportedRefusals)]...))
	}
	return c.copied, nil
}

// list asks twice, since not every registry says in a version whether it is deleted.
func (c *copier) list(ctx context.Context, name string) (places []Place, _ error) {
	var live, all []int32
	path := "/subjects/" + url.PathEscape(name) + "/versions"
	if err := c.from.call(ctx, http.MethodGet, path+"?deleted=true", nil, &all); err != nil && !IsNotFound(err) {
		return nil, err
	}
	if err := c.from.call(ctx, http.MethodGet, path, nil, &live); err != nil && !IsNotFound(err) {
		return nil, err
	}
	for _, number := range live {
		c.live[Place{name, number}] = true
	}
	for _, number := range slices.Sorted(slices.Values(all)) {
		places = append(places, Place{name, number})
	}
	return places, nil
}

func (c *copier) version(ctx context.Context, p Place) error {
	if c.started[p] {
		return nil
	}
	c.started[p] = true
	e, err := c.from.entry(ctx, versionPath(p))
	if IsNotFound(err) {
		return nil // it has just been deleted; whatever refers to it is refused
	} else if err != nil {
		return err
	}
	for _, r := range e.References {
		if err := c.version(ctx, Place{r.Subject, r.Version}); err != nil {
			return err
		}
	}
	e.Deleted = !c.live[p]
	err = c.to.call(ctx, http.MethodPost, "/subjects/"+url.PathEscape(p.Subject)+"/import", e, new(Entry))
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Code.Status() == http.StatusUnprocessableEntity {
		c.refusals = append(c.refusals, fmt.Errorf("subject %s, version %d: %w", p.Subject, p.Version, refusal))
		return nil
	}
	if err == nil {
		c.copied.Versions++
	}
	return err
}

func (c *copier) config(ctx context.Context, name string) error {
	path := "/config"
	if name != Global {
		path += "/" + url.PathEscape(name)
	}
	var config Config
	err := c.from.call(ctx, http.MethodGet, path, nil, &config)
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Code.Status() == http.StatusNotFound {
		return nil
	} else if err != nil {
		return err
	}
	return c.to.call(ctx, http.MethodPut, path, ConfigChange(config), new(ConfigChange))
}
