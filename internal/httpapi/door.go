package httpapi

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/registry/rest"
)

// door stands before every route. It turns away what a web page made a browser
// send, and tells the routes who the rest is from.
func (a *api) door(next http.Handler) http.Handler {
	sites := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if r.ContentLength != 0 { // the server clears the deadline at the body's end
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout)) // a writer without deadlines has no socket to stall
		}
		if name := hostOf(r.Host); !a.answersTo(name, r) {
			a.Guard.Refused("HTTP", hostOf(r.RemoteAddr), name, errors.New("the Host header is unknown"))
			a.turnAway(w, r, refuse(http.StatusForbidden, "this server does not answer to the name %.100q; add it with its --http-host", name))
			return
		}
		if err := sites.Check(r); err != nil {
			a.Guard.Refused("HTTP", hostOf(r.RemoteAddr), r.Header.Get("Origin"), err)
			a.turnAway(w, r, refuse(http.StatusForbidden, "%v", err))
			return
		}
		who, err := a.identify(r)
		if err != nil {
			a.turnAway(w, r, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(auth.WithIdentity(r.Context(), who)))
	})
}

// turnAway is fail for a request that may be the registry's, whose clients read errors of another shape.
func (a *api) turnAway(w http.ResponseWriter, r *http.Request, err error) {
	if strings.HasPrefix(r.URL.Path, rest.Prefix+"/") {
		rest.Refuse(w, r, a.challenge(w, r, a.classify(r, err)), err.Error())
	} else {
		a.fail(w, r, err)
	}
}

// challenge returns the status, having added the headers that it calls for.
func (a *api) challenge(w http.ResponseWriter, r *http.Request, status int) int {
	// A browser would answer a page's own request with its dialog for a password.
	if status == http.StatusUnauthorized && r.Header.Get("X-Requested-With") == "" {
		w.Header().Add("WWW-Authenticate", `Basic realm="penstock", charset="UTF-8"`)
		if a.Guard.TakesTokens() {
			w.Header().Add("WWW-Authenticate", `Bearer realm="penstock"`)
		}
	}
	return status
}

// answersTo refuses a name that a stranger could point at this server, to make
// it the same site as their own page (DNS rebinding). An address is no such
// name, nor is one that the client has checked against the certificate.
func (a *api) answersTo(name string, r *http.Request) bool {
	if _, err := netip.ParseAddr(name); err == nil || name == "" {
		return true
	}
	same := func(known string) bool { return strings.EqualFold(hostOf(known), name) }
	return same("localhost") || r.TLS != nil && same(r.TLS.ServerName) || slices.ContainsFunc(a.Hosts, same)
}

// hostOf returns an address without its port, if it has one.
func hostOf(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	return strings.TrimSuffix(strings.Trim(address, "[]"), ".")
}

// identify logs a request in. A header beats a certificate, and a request with neither is anonymous.
func (a *api) identify(r *http.Request) (auth.Identity, error) {
	host := hostOf(r.RemoteAddr)
	switch header := r.Header.Get("Authorization"); {
	case !a.Guard.Enabled():
	case auth.IsSignature(header):
		return a.Guard.Signature(host, header, r.URL.EscapedPath(), time.Now())
	case header != "":
		return a.Guard.Authorization(r.Context(), "HTTP", host, header)
	case r.TLS != nil:
		return a.Certified(r.TLS, host)
	}
	return auth.Anonymous(host), nil
}
