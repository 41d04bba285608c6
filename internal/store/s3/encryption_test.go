package s3_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store/s3"
	"github.com/penstock-io/penstock/internal/store/s3/s3test"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func serverSideEncryption(t *testing.T, server *s3test.Server) {
	data := storetest.Noise(t, 8<<20+1)
	for query, want := range map[string]string{
		"": "", "?sse=s3": "AES256", "?sse=kms": "aws:kms", "?sse=kms&kms-key=" + s3test.KMSKey: "aws:kms",
	} {
		bucket := server.NewBucket(t)
		s := check.Must(s3.Open(t.Context(), bucket+query, server.Options()))
		for name, data := range map[string][]byte{"whole": data[:100], "in-parts": data} {
			check.OK(t, s.Put(t.Context(), name, storetest.Fill(data)))
			info := check.Must(server.Client().StatObject(t.Context(), strings.TrimPrefix(bucket, "s3://"), name, minio.StatObjectOptions{}))
			check.Equal(t, "encryption of "+name+query, info.Metadata.Get("X-Amz-Server-Side-Encryption"), want)
			check.Equal(t, "size", storetest.Sizes(t, s, "")[name], int64(len(data)))
			check.Equal(t, "it reads back", bytes.Equal(storetest.ReadAll(t, s, name, 7), data[7:]), true)
		}
	}
	bucket := server.NewBucket(t)
	unknownKey := check.Must(s3.Open(t.Context(), bucket+"?sse=kms&kms-key=other", server.Options()))
	check.Equal(t, "a write under an unknown key fails", unknownKey.Put(t.Context(), "a", storetest.Fill(nil)) != nil, true)
	for _, query := range []string{"sse=", "sse=aes", "kms-key=a", "sse=s3&kms-key=a", "sse=kms&kms-key=", "sse=kms&key=a", "sse=s3&sse=kms"} {
		if _, err := s3.Open(t.Context(), bucket+"?"+query, server.Options()); err == nil || !strings.Contains(err.Error(), "may end only in") {
			t.Errorf("?%s: got %v", query, err)
		}
	}
}
