package schema

import (
	"embed"
	"errors"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoregistry"

	// Serializers import these without registering them.
	_ "google.golang.org/genproto/googleapis/type/calendarperiod"
	_ "google.golang.org/genproto/googleapis/type/color"
	_ "google.golang.org/genproto/googleapis/type/date"
	_ "google.golang.org/genproto/googleapis/type/datetime"
	_ "google.golang.org/genproto/googleapis/type/dayofweek"
	_ "google.golang.org/genproto/googleapis/type/decimal"
	_ "google.golang.org/genproto/googleapis/type/expr"
	_ "google.golang.org/genproto/googleapis/type/fraction"
	_ "google.golang.org/genproto/googleapis/type/interval"
	_ "google.golang.org/genproto/googleapis/type/latlng"
	_ "google.golang.org/genproto/googleapis/type/money"
	_ "google.golang.org/genproto/googleapis/type/month"
	_ "google.golang.org/genproto/googleapis/type/phone_number"
	_ "google.golang.org/genproto/googleapis/type/postaladdress"
	_ "google.golang.org/genproto/googleapis/type/quaternion"
	_ "google.golang.org/genproto/googleapis/type/timeofday"
)

// confluentFiles declares the messages that Confluent's serializers take for granted.
//
//go:embed builtin
var confluentFiles embed.FS

// builtinProto finds a file that a schema may import with no reference.
// The compiler itself has those under google/protobuf.
func builtinProto(path string) (protocompile.SearchResult, error) {
	if strings.HasPrefix(path, "google/type/") {
		file, err := protoregistry.GlobalFiles.FindFileByPath(path)
		return protocompile.SearchResult{Desc: file}, err
	}
	// The Python client has its own name for the folder.
	text, err := confluentFiles.ReadFile("builtin/" + strings.Replace(path, "confluent/types/", "confluent/type/", 1))
	if err != nil {
		return protocompile.SearchResult{}, errors.New("no reference is named " + path)
	}
	return readProto(path, string(text))
}
