package trigger

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Targets is an allow-list. Each entry allows the URLs that have its scheme, host and port, and
// begin with the whole segments of its path. A host *.example.com stands for any name under that.
type Targets []*url.URL

func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return nil, errors.New("a target must be an http:// or https:// URL, with no user or password")
	}
	// Servers differ in what they make of these, so that a path could end up outside its prefix.
	if strings.ContainsAny(u.Path, `\;%`) || strings.Contains(strings.ToLower(u.RawPath), "%2f") || slices.Contains(strings.Split(u.Path, "/"), "..") {
		return nil, errors.New(`a target's path cannot have .., \, ; or an escaped / or %`)
	}
	return u, nil
}

// Add allows more.
func (all *Targets) Add(text string) error {
	u, err := parseURL(text)
	if err == nil {
		*all = append(*all, u)
	}
	return err
}

// Check returns why a URL may not be a target, or nil.
func (all Targets) Check(text string) error {
	u, err := parseURL(text)
	if err == nil && !slices.ContainsFunc(all, func(entry *url.URL) bool { return allows(entry, u) }) {
		err = fmt.Errorf("the broker's --trigger-allow does not allow %s://%s%s", u.Scheme, u.Host, u.Path)
	}
	return err
}

func allows(entry, u *url.URL) bool {
	host, allowed := strings.ToLower(u.Hostname()), strings.ToLower(entry.Hostname())
	domain, isWild := strings.CutPrefix(allowed, "*.")
	return entry.Scheme == u.Scheme && portOf(entry) == portOf(u) && (host == allowed || isWild && strings.HasSuffix(host, "."+domain)) &&
		strings.HasPrefix(u.Path+"/", strings.TrimSuffix(entry.Path, "/")+"/")
}

func portOf(u *url.URL) string {
	return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
}
