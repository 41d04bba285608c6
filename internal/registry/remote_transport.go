package registry

import "net/http"

// UseTransport makes requests go by one that has its own TLS settings or logs them in. Call it before the first.
func (r *Remote) UseTransport(t http.RoundTripper) { r.client.Transport = t }
