package backup_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

func TestWhatTheRoutesRefuse(t *testing.T) {
	b := place{}.start(t)
	const segment = "/v1/backup/files/log/00000009-0000000000000100.segment"
	for _, tc := range []struct {
		method, path, site string
		want               int
	}{
		{http.MethodGet, segment + "?position=0&size=1", "", http.StatusNotFound},
		{http.MethodGet, segment + "?position=0", "", http.StatusBadRequest},
		{http.MethodGet, "/v1/backup/files/notes.txt?position=0&size=1", "", http.StatusBadRequest},
		{http.MethodPost, "/v1/backup/snapshot", "cross-site", http.StatusForbidden},
		{http.MethodPost, "/v1/cluster/accept-loss", "cross-site", http.StatusForbidden},
		{http.MethodPost, "/v1/cluster/accept-loss", "", http.StatusConflict},
		{http.MethodGet, "/v1/cluster/accept-loss", "", http.StatusMethodNotAllowed},
	} {
		req := check.Must(http.NewRequestWithContext(b.ctx, tc.method, "http://"+b.HTTPAddr()+tc.path, nil))
		req.Header.Set("Sec-Fetch-Site", tc.site)
		resp, err := http.DefaultClient.Do(req)
		check.OK(t, err)
		check.OK(t, resp.Body.Close())
		check.Equal(t, tc.method+" "+tc.path, resp.StatusCode, tc.want)
	}
}

func TestABackupDoesNotHoldUpABrokersStop(t *testing.T) {
	b := place{}.start(t)
	snapshot := check.Must(b.api.Snapshot(b.ctx))
	defer snapshot.Close()
	check.OK(t, b.Close(b.ctx))
	_, err := io.Copy(io.Discard, snapshot)
	check.OK(t, err) // the response was ended, not cut off
}
