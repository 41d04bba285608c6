package pebble

import (
	"errors"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// orderedMarkers syncs the folder before and after a marker is made. A marker is an empty file whose
// name says which manifest is current. Pebble makes the manifest, makes its marker and removes the old marker
// with no such sync between, and a power loss could keep a later step without an earlier one.
type orderedMarkers struct{ vfs.FS }

func (fs orderedMarkers) Unwrap() vfs.FS { return fs.FS }

func (fs orderedMarkers) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if !strings.HasPrefix(fs.PathBase(name), "marker.") {
		return fs.FS.Create(name, category)
	}
	folder, err := fs.OpenDir(fs.PathDir(name))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if err := folder.Sync(); err != nil {
		return nil, err
	}
	marker, err := fs.FS.Create(name, category)
	if err != nil {
		return nil, err
	}
	if err := folder.Sync(); err != nil {
		return nil, errors.Join(err, marker.Close())
	}
	return marker, nil
}
