package registry

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Latest stands for the newest version of a subject.
const Latest int32 = -1

const (
	maxSubjectBytes = 1024
	maxVersions     = 10_000 // which are all in one catalog value
)

// Visibility says which versions a read sees.
type Visibility uint8

// The visibilities.
const (
	Live Visibility = iota
	All
	OnlyDeleted
)

// subject is a name and its versions, oldest first. One with none is not stored.
type subject struct {
	name     string
	Versions []version `json:"versions"`
}

type version struct {
	Number  int32   `json:"number"`
	ID      ID      `json:"id"`
	Deleted bool    `json:"deleted,omitempty"`
	Digests digests `json:"digests"`
}

func checkSubject(name string) error {
	if name == "" || len(name) > maxSubjectBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return ErrInvalidSubject.Errorf("%.100q is not a subject: it must be 1 to %d bytes of UTF-8, with no control characters", name, maxSubjectBytes)
	}
	return nil
}

func (s *state) subject(name string) (subject, error) {
	found := subject{name: name}
	if checkSubject(name) != nil {
		return found, nil
	}
	_, err := s.load(subjectPrefix+name, &found)
	return found, err
}

// visible returns a copy of some of the versions.
func (s subject) visible(which Visibility) []version {
	return slices.DeleteFunc(slices.Clone(s.Versions), func(v version) bool {
		return which != All && v.Deleted != (which == OnlyDeleted)
	})
}

// existing is visible, for a subject that must have some.
func (s subject) existing(which Visibility) ([]version, error) {
	versions := s.visible(which)
	if len(versions) == 0 {
		return nil, ErrSubjectNotFound.Errorf("Subject '%s' not found.", s.name)
	}
	return versions, nil
}

func (s subject) version(number int32, which Visibility) (version, error) {
	versions, err := s.existing(which)
	if err != nil {
		return version{}, err
	}
	if number == Latest {
		return versions[len(versions)-1], nil
	}
	if at := slices.IndexFunc(versions, func(v version) bool { return v.Number == number }); at >= 0 {
		return versions[at], nil
	}
	return version{}, ErrVersionNotFound.Errorf("Version %d not found.", number)
}

// save replaces a subject's versions, and forgets each schema that nothing then has.
func (s *state) save(old subject, versions []version) error {
	before, after := idsOf(old.Versions), idsOf(versions)
	for id := range after {
		if !before[id] {
			s.batch.Put(usersPrefix(id)+old.name, marker)
		}
	}
	for id := range before {
		if !after[id] {
			if err := s.release(id, old.name); err != nil {
				return err
			}
		}
	}
	if len(versions) > 0 {
		s.put(subjectPrefix+old.name, subject{Versions: versions})
		return nil
	}
	for _, prefix := range []string{subjectPrefix, configPrefix, modePrefix} {
		s.batch.Delete(prefix + old.name)
	}
	return nil
}

func idsOf(versions []version) map[ID]bool {
	ids := make(map[ID]bool, len(versions))
	for _, v := range versions {
		ids[v.ID] = true
	}
	return ids
}
