package s3_test

import (
	"testing"

	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/s3/s3test"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	server := s3test.Start(t, 1)
	storetest.Contract(t, func(t *testing.T) store.Store { return server.NewStore(t) })
}
