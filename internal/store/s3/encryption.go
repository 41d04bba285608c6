package s3

import (
	"errors"
	"net/url"

	"github.com/minio/minio-go/v7/pkg/encrypt"
)

var errBadQuery = errors.New("a URL of the form s3://BUCKET/PREFIX may end only in ?sse=s3, ?sse=kms or ?sse=kms&kms-key=KEY")

// parseEncryption returns the server-side encryption that a URL's query asks for, if any.
func parseEncryption(query string) (encrypt.ServerSide, error) {
	if query == "" {
		return nil, nil
	}
	settings, err := url.ParseQuery(query)
	if err != nil || len(settings["sse"]) != 1 || len(settings["kms-key"]) > 1 {
		return nil, errBadQuery
	}
	switch kind, key := settings.Get("sse"), settings.Get("kms-key"); {
	case kind == "s3" && len(settings) == 1:
		return encrypt.NewSSE(), nil
	case kind == "kms" && (len(settings) == 1 || len(settings) == 2 && key != ""):
		return encrypt.NewSSEKMS(key, nil)
	}
	return nil, errBadQuery
}
