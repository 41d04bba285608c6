package client

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/wire"
)

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return check.Must(New(server.URL, login.Login{}))
}

// answer sends a body, and then a failure in the trailer if there is one.
func answer(body, failure string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Trailer", errorTrailer)
		_, _ = io.WriteString(w, body)
		w.Header().Set(errorTrailer, failure)
	}
}

func failsWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func TestRowWithAnErrorColumnIsData(t *testing.T) {
	const body = "{\"error\":\"a\"}\n{\"error\":\"b\"}\n"
	var out strings.Builder
	check.OK(t, serve(t, answer(body, "")).QueryJSONL(t.Context(), "q", &out))
	check.Equal(t, "rows", out.String(), body)
}

func TestLateFailureIsAnErrorAndNotARow(t *testing.T) {
	var out strings.Builder
	failsWith(t, serve(t, answer("{\"n\":1}\n{\"error\":\"late\"}\n", "late")).QueryJSONL(t.Context(), "q", &out), "late")
	check.Equal(t, "rows", out.String(), "{\"n\":1}\n")
	failsWith(t, serve(t, answer("n\n1\n", "late")).QueryCSV(t.Context(), "q", io.Discard), "late")
}

func TestBrokenResultIsAnError(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "{\"n\":1}\n")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	})
	failsWith(t, c.QueryJSONL(t.Context(), "q", io.Discard), "cut short")
	failsWith(t, c.QueryCSV(t.Context(), "q", io.Discard), "cut short")
}

func TestQueryRows(t *testing.T) {
	c := serve(t, answer(`{"columns":[{"name":"n","type":"BIGINT"}]}`+"\n[9007199254740993]\n", ""))
	var got []string
	check.OK(t, c.QueryRows(t.Context(), "q",
		func(columns []wire.Column) { got = append(got, columns[0].Name, columns[0].Type) },
		func(values []json.RawMessage) error {
			got = append(got, fmt.Sprintf("%s", values))
			return nil
		}))
	check.Same(t, "result", got, []string{"n", "BIGINT", "[9007199254740993]"})
}

func TestBrokerThatListensEverywhereIsAtTheServersHost(t *testing.T) {
	c := serve(t, answer(`{"brokers":[{"kafka":"0.0.0.0:1"},{"kafka":"localhost:2"}]}`, ""))
	check.Same(t, "brokers", check.Must(c.Brokers(t.Context())), []string{"127.0.0.1:1", "localhost:2"})
}

func TestFailuresSayWhatToDo(t *testing.T) {
	_, err := New("ftp://127.0.0.1", login.Login{})
	failsWith(t, err, "not an HTTP address")

	secured := login.Login{TLS: new(tls.Config)}
	_, err = New("http://127.0.0.1:8092", secured)
	failsWith(t, err, "use https://127.0.0.1:8092")

	failsWith(t, serve(t, http.NotFound).Ready(t.Context()), "does not answer as a Penstock server does")

	refusing := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":"the disk is full"}`, http.StatusServiceUnavailable)
	})
	failsWith(t, refusing.Ready(t.Context()), "the disk is full")

	stopped := httptest.NewServer(nil)
	stopped.Close()
	failsWith(t, check.Must(New(stopped.Listener.Addr().String(), login.Login{})).Ready(t.Context()), "no server is running at "+stopped.URL)
}
