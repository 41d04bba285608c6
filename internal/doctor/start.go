package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/penstock-io/penstock/internal/auth/token"
	"github.com/penstock-io/penstock/internal/ground"
	"github.com/penstock-io/penstock/internal/seal"
	"github.com/penstock-io/penstock/internal/server"
)

// checkStart returns why a broker would not start on what is already stored, or with the files that its settings name.
func checkStart(ctx context.Context, c server.Config) error {
	keys, err := seal.ReadKeys(c.EncryptionKeyFile)
	if err != nil {
		return err
	}
	entries, _ := os.ReadDir(c.DataDir) // the data folder has a check of its own
	for _, entry := range entries {
		if entry.Name() != "lost+found" {
			err = cmp.Or(err, writable(filepath.Join(c.DataDir, entry.Name())))
		}
	}
	if err != nil {
		return err
	}
	unused, err := ground.Inspect(ctx, keys, c.CatalogURL, c.StoreURL, c.DataDir, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	return checkLogins(ctx, c.Security, unused)
}

func checkLogins(ctx context.Context, s server.Security, first bool) error {
	if s.AuditLog != "" {
		err := writable(s.AuditLog)
		if errors.Is(err, fs.ErrNotExist) {
			err = writable(filepath.Dir(s.AuditLog))
		}
		if err != nil {
			return fmt.Errorf("--audit-log: %w", err)
		}
	}
	if s.Tokens.JWKS != "" {
		if _, err := token.Open(ctx, s.Tokens); err != nil {
			return fmt.Errorf("--jwks: %w", err)
		}
	}
	switch {
	case !first || !s.Auth:
	case s.AdminPasswordFile != "":
		if err := unix.Access(s.AdminPasswordFile, unix.R_OK); err != nil {
			return fmt.Errorf("--admin-password-file: cannot read that file: %w", err)
		}
	case s.SuperUsers == nil:
		return server.ErrNobodyAllowed
	}
	return nil
}

func writable(path string) error {
	if err := unix.Access(path, unix.W_OK); err != nil {
		return fmt.Errorf("cannot write to %s: %w", path, err)
	}
	return nil
}
