package server

import (
	"context"
	"fmt"
	"net/http"

	"github.com/penstock-io/penstock/internal/registry"
	"github.com/penstock-io/penstock/internal/registry/rest"
)

func (s *Server) openRegistry(context.Context) error {
	if s.config.RegistryURL == "" {
		own := registry.New(s.catalog)
		s.schemas, s.registryDoor = own, rest.New(own, s.config.Logger)
		return nil
	}
	other, err := registry.NewRemote(s.config.RegistryURL)
	if err != nil {
		return fmt.Errorf("--registry: %w", err)
	}
	s.callOnStop(other.Close)
	s.schemas, s.registryDoor = other, rest.Elsewhere(other)
	return nil
}

// withRegistry adds the registry's routes, which have their own errors and content types.
func (s *Server) withRegistry(others http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle(rest.Prefix+"/", s.registryDoor)
	mux.Handle("/", others)
	return mux
}
