package registry

import (
	"context"
	"slices"
)

// DeleteVersion deletes one version, which may be Latest, and returns its
// number. A soft deletion only hides it, and must come before a permanent one.
func (r *Registry) DeleteVersion(ctx context.Context, name string, number int32, permanent bool) (int32, error) {
	return update(ctx, r, func(s *state) (int32, error) {
		sub, err := s.subject(name)
		if err != nil {
			return 0, err
		}
		which := All
		if number == Latest && !permanent {
			which = Live
		}
		v, err := sub.version(number, which)
		switch {
		case err != nil:
			return 0, err
		case permanent && !v.Deleted:
			return 0, ErrVersionNotSoftDeleted.Errorf("Subject '%s' Version %d was not deleted first before being permanently deleted", name, v.Number)
		case !permanent && v.Deleted:
			return 0, ErrVersionSoftDeleted.Errorf("Subject '%s' Version %d was soft deleted. Set permanent=true to delete permanently", name, v.Number)
		}
		return v.Number, s.delete(sub, []int32{v.Number}, permanent, Global)
	})
}

// DeleteSubject is DeleteVersion for all of a subject's versions.
func (r *Registry) DeleteSubject(ctx context.Context, name string, permanent bool) ([]int32, error) {
	return update(ctx, r, func(s *state) ([]int32, error) {
		sub, err := s.subject(name)
		if err != nil {
			return nil, err
		}
		doomed, err := sub.existing(All)
		switch live := sub.visible(Live); {
		case err != nil:
			return nil, err
		case permanent && len(live) > 0:
			return nil, ErrSubjectNotSoftDeleted.Errorf("Subject '%s' was not deleted first before being permanently deleted", name)
		case !permanent && len(live) == 0:
			return nil, ErrSubjectSoftDeleted.Errorf("Subject '%s' was soft deleted. Set permanent=true to delete permanently", name)
		case !permanent:
			doomed = live
		}
		return numbers(doomed), s.delete(sub, numbers(doomed), permanent, name)
	})
}

// delete leaves no reference dangling, but those from the subject named along, which goes too.
func (s *state) delete(sub subject, doomed []int32, permanent bool, along string) error {
	if _, err := s.writableMode(sub.name); err != nil {
		return err
	}
	blocking := Live
	if permanent {
		blocking = All
	}
	var kept []version
	for _, v := range sub.Versions {
		if _, found := slices.BinarySearch(doomed, v.Number); found {
			referrers, err := s.referrers(Place{sub.name, v.Number}, blocking, along)
			if err != nil {
				return err
			}
			if len(referrers) > 0 {
				return ErrReferenced.Errorf("One or more references exist to version %d of subject %s, from the schemas %v", v.Number, sub.name, referrers)
			}
			if v.Deleted = true; permanent {
				continue
			}
		}
		kept = append(kept, v)
	}
	return s.save(sub, kept)
}
