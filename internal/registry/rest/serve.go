package rest

import (
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/registry"
)

// These have no code of their own beyond HTTP's, but errStore.
const (
	errBadRequest registry.Code = http.StatusBadRequest
	errNoRoute    registry.Code = http.StatusNotFound
	errMethod     registry.Code = http.StatusMethodNotAllowed
	errMediaType  registry.Code = http.StatusUnsupportedMediaType
	errUnserved   registry.Code = http.StatusUnprocessableEntity
	errStore      registry.Code = 50001
)

// replyTimeout is how long a client has to take a reply.
const replyTimeout = 2 * time.Minute

type api struct {
	registry *registry.Registry
	guard    *auth.Guard
	logger   *slog.Logger
}

// text is a reply that is sent as it is.
type text string

// New returns the handler for every path under Prefix.
func New(r *registry.Registry, guard *auth.Guard, logger *slog.Logger) http.Handler {
	a, mux := &api{r, guard, logger}, http.NewServeMux()
	methods := map[string][]string{}
	for _, route := range Routes {
		methods[route.Path] = append(methods[route.Path], route.Method)
		mux.HandleFunc(route.Method+" "+Prefix+route.Path, func(w http.ResponseWriter, r *http.Request) { a.serve(w, r, route) })
	}
	for path, allowed := range methods {
		mux.HandleFunc(Prefix+path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			refuse(w, r, errMethod.Errorf("%s takes %s, not %s", r.URL.Path, strings.Join(allowed, " or "), r.Method))
		})
	}
	// Serializers ask for what only some registries have, such as /associations, and go on after a 404.
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, r, errNoRoute.Errorf("nothing is served at %s", r.URL.Path))
	})
	return withoutTrailingSlash(mux)
}

// withoutTrailingSlash serves /config/ as /config, which some clients rely on.
func withoutTrailingSlash(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodDelete && r.URL.Path != Prefix+"/" && strings.HasSuffix(r.URL.EscapedPath(), "/") {
			r = r.Clone(r.Context())
			r.URL.Path, r.URL.RawPath = strings.TrimSuffix(r.URL.Path, "/"), strings.TrimSuffix(r.URL.RawPath, "/")
		}
		next.ServeHTTP(w, r)
	})
}

// Elsewhere returns the handler for a broker that uses another registry. Its own
// would give out ids that the tables then looked up in the other.
func Elsewhere(other *registry.Remote) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refuse(w, r, registry.Code(http.StatusMisdirectedRequest).Errorf("this broker has no registry of its own; use %v", other))
	})
}

func (a *api) serve(w http.ResponseWriter, r *http.Request, route Route) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	body, err := a.answer(&request{Request: r, query: r.URL.Query()}, route)
	if errors.Is(err, auth.ErrDenied) {
		err = errDenied.Errorf("%v", err)
	}
	if err == nil {
		reply(w, r, http.StatusOK, body)
		return
	}
	if _, refused := errors.AsType[*registry.Error](err); !refused && r.Context().Err() == nil {
		a.logger.Error("cannot serve the registry", "method", r.Method, "path", r.URL.Path, "error", err)
	}
	refuse(w, r, err)
}

func (a *api) answer(r *request, route Route) (any, error) {
	if err := route.rule.check(a, r); err != nil {
		return nil, err
	}
	body, err := route.handle(a, r)
	if err == nil && route.rule.audited {
		a.guard.Changed(r.caller(), "changed the schema registry", "method", r.Method, "path", r.URL.Path)
	}
	return body, err
}

func refuse(w http.ResponseWriter, r *http.Request, err error) {
	body := registry.Error{Code: errStore, Message: err.Error()}
	if refusal, ok := errors.AsType[*registry.Error](err); ok {
		body.Code = refusal.Code
	}
	reply(w, r, body.Code.Status(), &body)
}

func reply(w http.ResponseWriter, r *http.Request, status int, body any) {
	contentType, accepted := registry.ContentType, r.Header.Get("Accept")
	for _, offer := range mediaTypes {
		if strings.Contains(accepted, offer) {
			contentType = offer
			break
		}
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(replyTimeout)) // a writer without deadlines has no socket to stall
	w.WriteHeader(status)
	// A write fails only if the client has gone.
	if plain, ok := body.(text); ok {
		_, _ = io.WriteString(w, string(plain))
		return
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body)
}
