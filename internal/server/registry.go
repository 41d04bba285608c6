package server

import (
	"context"
	"fmt"

	"github.com/penstock-io/penstock/internal/registry"
	"github.com/penstock-io/penstock/internal/registry/rest"
)

func (s *Server) openRegistry(context.Context) error {
	if s.config.RegistryURL == "" {
		own := registry.New(s.catalog)
		s.schemas, s.registryDoor = own, rest.New(own, s.guard, s.config.Logger)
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
