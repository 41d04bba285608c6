package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// readJSON never quotes a value, which may be a password.
func readJSON(w http.ResponseWriter, r *http.Request, into any, example string) error {
	return readJSONUpTo(maxJSONBytes, w, r, into, example)
}

func readJSONUpTo(maxBytes int64, w http.ResponseWriter, r *http.Request, into any, example string) error {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBytes))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refuse(http.StatusRequestEntityTooLarge, "the body is longer than %d bytes", maxBytes)
	} else if misfit, is := errors.AsType[*json.UnmarshalTypeError](err); is && misfit.Field != "" {
		return refuse(http.StatusBadRequest, "the body must be JSON like %s: %s has the wrong type", example, misfit.Field)
	} else if syntax, is := errors.AsType[*json.SyntaxError](err); is {
		return refuse(http.StatusBadRequest, "the body must be JSON like %s: it goes wrong at byte %d", example, syntax.Offset)
	} else if field, unknown := strings.CutPrefix(fmt.Sprint(err), "json: unknown field "); unknown {
		return refuse(http.StatusBadRequest, "the body must be JSON like %s: there is no field %.60s", example, field)
	} else if err != nil {
		return refuse(http.StatusBadRequest, "the body must be JSON like %s", example)
	}
	return nil
}
