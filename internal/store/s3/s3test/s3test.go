// Package s3test runs a real MinIO on loopback for tests, and a proxy that
// puts faults before it.
package s3test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store/s3"
	"github.com/penstock-io/penstock/internal/testtool"
)

const (
	accessKey = "penstock"
	secretKey = "penstock-test-secret"
	region    = "us-east-1"

	startTimeout = time.Minute
	startTries   = 3 // another process may take the port first

	driveCheckInterval = 1100 * time.Millisecond // MinIO trusts a drive for a second after checking it
)

// KMSKey names the one key that the server has for server-side encryption.
const KMSKey = "test-key"

// Server is a MinIO process.
type Server struct {
	t       testing.TB
	addr    string
	folder  string
	drives  int
	buckets atomic.Int64
}

// Start runs a server until the test ends. With several drives it is an
// erasure-coded set: four drives can be written with three and read with two.
func Start(t testing.TB, drives int) *Server {
	t.Helper()
	program := testtool.Require(t, "minio")
	s := &Server{t: t, folder: t.TempDir(), drives: drives}
	var err error
	for range startTries {
		if err = s.start(program); err == nil {
			return s
		}
	}
	output, _ := os.ReadFile(s.logPath())
	t.Fatalf("start MinIO: %v\n%s", err, output)
	return nil
}

func (s *Server) start(program string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.addr = listener.Addr().String()
	_ = listener.Close()
	output, err := os.Create(s.logPath())
	if err != nil {
		return err
	}
	defer output.Close()

	cmd := exec.Command(program, "server", "--quiet", "--address", s.addr)
	for i := range s.drives {
		cmd.Args = append(cmd.Args, s.drive(i))
	}
	cmd.Env = []string{
		"HOME=" + s.folder, "MINIO_ROOT_USER=" + accessKey, "MINIO_ROOT_PASSWORD=" + secretKey,
		"MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_BROWSER=off",
		"MINIO_KMS_SECRET_KEY=" + KMSKey + ":" + base64.StdEncoding.EncodeToString(make([]byte, 32)),
		"MINIO_CI_CD=on", // lets the drives be folders of the root disk, and saves memory
	}
	cmd.Stdout, cmd.Stderr = output, output
	exited, err := startTied(cmd)
	if err != nil {
		return err
	}
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-exited
	})
	return s.awaitReady(exited)
}

func (s *Server) awaitReady(exited <-chan struct{}) error {
	ctx, cancel := context.WithTimeout(s.t.Context(), startTimeout)
	defer cancel()
	for client := s.Client(); ; {
		_, err := client.ListBuckets(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-exited:
			return fmt.Errorf("it has exited: %w", err)
		case <-ctx.Done():
			return err
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (s *Server) logPath() string { return filepath.Join(s.folder, "minio.log") }

func (s *Server) drive(i int) string { return filepath.Join(s.folder, "drive"+strconv.Itoa(i)) }

// Folder returns where the server keeps all its files.
func (s *Server) Folder() string { return s.folder }

// Addr returns the server's host and port.
func (s *Server) Addr() string { return s.addr }

// Options returns what s3.Open needs to reach the server.
func (s *Server) Options() s3.Options {
	return s3.Options{Endpoint: "http://" + s.addr, Region: region, AccessKey: accessKey, SecretKey: secretKey}
}

// Env returns the variables with which another process reaches the server.
// To go through a proxy, append another AWS_ENDPOINT_URL_S3.
func (s *Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL_S3=http://" + s.addr, "AWS_REGION=" + region,
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey, "AWS_SESSION_TOKEN=",
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// Client returns a plain client, to look behind the store's back.
func (s *Server) Client() *minio.Core {
	return check.Must(minio.NewCore(s.addr, &minio.Options{
		Creds: credentials.NewStaticV4(accessKey, secretKey, ""), Region: region,
		Transport: &http.Transport{MaxIdleConnsPerHost: 16}, MaxRetries: 1,
	}))
}

// NewBucket creates an empty bucket and returns its URL, s3://BUCKET.
func (s *Server) NewBucket(t testing.TB) (url string) {
	t.Helper()
	name := fmt.Sprintf("bucket-%d", s.buckets.Add(1))
	check.OK(t, s.Client().MakeBucket(t.Context(), name, minio.MakeBucketOptions{}))
	return "s3://" + name
}

// NewStore opens a store in a new bucket.
func (s *Server) NewStore(t testing.TB) *s3.Store {
	t.Helper()
	opened, err := s3.Open(t.Context(), s.NewBucket(t)+"/penstock", s.Options())
	check.OK(t, err)
	return opened
}

// RemoveDrive takes a drive, numbered from 0, away for good. A file is left in
// its place, since MinIO would take an empty folder for a new drive and heal it.
// It returns once MinIO has stopped believing that drive's "no such file".
func (s *Server) RemoveDrive(i int) {
	s.t.Helper()
	removed := check.Must(os.MkdirTemp(s.folder, "removed"))
	for try := range startTries {
		check.OK(s.t, os.Rename(s.drive(i), filepath.Join(removed, strconv.Itoa(try))))
		if os.WriteFile(s.drive(i), nil, 0o600) == nil { // or a write in progress has made the folder again
			time.Sleep(driveCheckInterval)
			return
		}
	}
	s.t.Fatalf("MinIO keeps bringing %s back", s.drive(i))
}
