package rest

import (
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-io/penstock/internal/registry"
	"github.com/penstock-io/penstock/internal/registry/schema"
)

// maxBodyBytes leaves room for the escapes of a schema inside a JSON string.
const maxBodyBytes = 4 * schema.MaxBytes

// mediaTypes are those of a reply, best first.
var mediaTypes = []string{registry.ContentType, "application/vnd.schemaregistry+json", "application/json"}

type request struct {
	*http.Request
	query url.Values
}

// subject is registry.Global for a route that has none.
func (r *request) subject() string { return r.PathValue("subject") }

func (r *request) flag(name string) bool { return strings.EqualFold(r.query.Get(name), "true") }

func (r *request) visibility() registry.Visibility {
	switch {
	case r.flag("deletedOnly"):
		return registry.OnlyDeleted
	case r.flag("deleted"):
		return registry.All
	}
	return registry.Live
}

// version is zero for a route that has none.
func (r *request) version() (int32, error) {
	switch spelled := r.PathValue("version"); strings.ToLower(spelled) {
	case "":
		return 0, nil
	case "latest", "-1":
		return registry.Latest, nil
	default:
		number, err := strconv.ParseInt(spelled, 10, 32)
		if err != nil || number < 1 {
			return 0, registry.ErrInvalidVersion.Errorf(`The specified version '%.100s' is not a valid version id. Allowed values are between [1, 2^31-1] and the string "latest"`, spelled)
		}
		return int32(number), nil
	}
}

func (r *request) key() (key registry.Key, err error) {
	if guid := r.PathValue("guid"); guid != "" {
		err = key.GUID.UnmarshalText([]byte(guid))
	} else {
		var id int64
		id, err = strconv.ParseInt(r.PathValue("id"), 10, 32)
		key.ID = registry.ID(id)
	}
	if err != nil {
		return key, registry.ErrSchemaNotFound.Errorf("Schema %.100s not found", r.PathValue("id")+r.PathValue("guid"))
	}
	return key, nil
}

func (r *request) read(body any) error {
	if declared := r.Header.Get("Content-Type"); declared != "" {
		if media, _, _ := mime.ParseMediaType(declared); !slices.Contains(mediaTypes, media) && media != "application/octet-stream" {
			return errMediaType.Errorf("the Content-Type must be %s or application/json", registry.ContentType)
		}
	}
	err := json.NewDecoder(r.Body).Decode(body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return registry.ErrTooLarge.Errorf("the request is over %d bytes", maxBodyBytes)
	} else if err != nil {
		return errBadRequest.Errorf("the body is not the JSON that this route takes: %v", err)
	}
	return nil
}

// page applies the offset and limit of a request. It never returns nil, which JSON would spell as null.
func page[T any](r *request, items []T) []T {
	offset, _ := strconv.Atoi(r.query.Get("offset"))
	items = items[min(max(offset, 0), len(items)):]
	if limit, _ := strconv.Atoi(r.query.Get("limit")); limit > 0 {
		items = items[:min(limit, len(items))]
	}
	return append([]T{}, items...)
}
