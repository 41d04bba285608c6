// Package console has the web console's files. They are plain modules with no
// build step, which read the HTTP API as the user who has signed in.
package console

import (
	"cmp"
	"embed"
	"io/fs"
	"net/http"
)

// Prefix is the path of all but the page itself.
const Prefix = "/console/"

// policy lets the page load only its own files, and turn no text into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed web
var files embed.FS

// Serve answers with a file, or for "" with the page.
func Serve(w http.ResponseWriter, r *http.Request, name string) {
	name = "web/" + cmp.Or(name, "index.html")
	if info, err := fs.Stat(files, name); err != nil || info.IsDir() {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	http.ServeFileFS(w, r, files, name)
}
