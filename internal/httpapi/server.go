package httpapi

import (
	"context"
	"log/slog"
	"net/http"
	"time"
)

const (
	// headerTimeout also bounds the TLS handshake.
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	// maxHeaderBytes has room for a token that lists many groups.
	maxHeaderBytes = 64 << 10
)

// NewServer returns a server of the API, with its limits set.
func NewServer(config Config) *http.Server {
	stopping, stop := context.WithCancel(context.Background())
	server := &http.Server{
		Handler:           NewHandler(stopping, config),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(config.Logger.Handler(), slog.LevelWarn),
	}
	server.RegisterOnShutdown(stop)
	return server
}
