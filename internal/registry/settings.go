package registry

import (
	"cmp"
	"context"
	"slices"
)

// Global stands for the whole registry where a method takes a subject.
const Global = ""

// Config is the settings of a subject, or of the registry. One that is zero is inherited.
type Config struct {
	Level     Level `json:"compatibilityLevel,omitempty"`
	Normalize *bool `json:"normalize,omitempty"`
}

// ConfigChange is a Config as a request to change one spells it.
type ConfigChange struct {
	Level     Level `json:"compatibility,omitempty"`
	Normalize *bool `json:"normalize,omitempty"`
}

var defaultConfig = Config{Level: Backward}

func (c Config) normalizes() bool { return c.Normalize != nil && *c.Normalize }

func (c Config) over(under Config) Config {
	return Config{Level: cmp.Or(c.Level, under.Level), Normalize: cmp.Or(c.Normalize, under.Normalize)}
}

// Mode is what a subject, or the registry, accepts.
type Mode string

// The modes. ModeReadOnlyOverride, set on the registry, holds whatever a subject's own mode.
const (
	ModeReadWrite        Mode = "READWRITE"
	ModeReadOnly         Mode = "READONLY"
	ModeReadOnlyOverride Mode = "READONLY_OVERRIDE"
	ModeImport           Mode = "IMPORT"
)

// setting returns a subject's own value of a setting, and the registry's.
func setting[T any](s *state, prefix, name string) (own, global T, err error) {
	if _, err = s.load(prefix+Global, &global); err == nil && (name == Global || checkSubject(name) == nil) {
		_, err = s.load(prefix+name, &own)
	}
	return own, global, err
}

func (s *state) effectiveConfig(name string) (Config, error) {
	own, global, err := setting[Config](s, configPrefix, name)
	return own.over(global).over(defaultConfig), err
}

func (s *state) config(name string, inherit bool) (Config, error) {
	own, _, err := setting[Config](s, configPrefix, name)
	if err == nil && own == (Config{}) && name != Global && !inherit {
		err = ErrNoSubjectConfig.Errorf("Subject '%s' does not have subject-level compatibility configured", name)
	}
	if err != nil {
		return Config{}, err
	}
	return s.effectiveConfig(name)
}

// Config returns the config in force. Without inherit, a subject must have its own.
func (r *Registry) Config(ctx context.Context, name string, inherit bool) (Config, error) {
	return view(ctx, r, func(s *state) (Config, error) { return s.config(name, inherit) })
}

// SetConfig changes the settings that are not zero in change.
func (r *Registry) SetConfig(ctx context.Context, name string, change Config) error {
	if change.Level != "" && !slices.Contains(levels, change.Level) {
		return ErrInvalidLevel.Errorf("Invalid compatibility level %.100q. Valid values are %v", change.Level, levels)
	}
	_, err := update(ctx, r, func(s *state) (Config, error) {
		own, _, err := setting[Config](s, configPrefix, name)
		if err == nil {
			err = s.checkConfigurable(name)
		}
		s.put(configPrefix+name, change.over(own))
		return own, err
	})
	return err
}

// DeleteConfig goes back to what is inherited, and returns the config that was in force.
func (r *Registry) DeleteConfig(ctx context.Context, name string) (Config, error) {
	return update(ctx, r, func(s *state) (Config, error) {
		if err := s.checkConfigurable(name); err != nil {
			return Config{}, err
		}
		s.batch.Delete(configPrefix + name)
		return s.config(name, false)
	})
}

func (s *state) checkConfigurable(name string) error {
	mode, err := s.mode(name, true)
	switch {
	case err != nil:
		return err
	case mode == ModeReadOnly || mode == ModeReadOnlyOverride:
		return ErrNotPermitted.Errorf("%s is in read-only mode", cmp.Or(name, "The registry"))
	case name != Global:
		return checkSubject(name)
	}
	return nil
}

// writableMode returns the mode of a subject whose versions may change.
func (s *state) writableMode(name string) (Mode, error) {
	if err := cmp.Or(checkSubject(name), s.checkConfigurable(name)); err != nil {
		return "", err
	}
	return s.mode(name, true)
}

func (s *state) mode(name string, inherit bool) (Mode, error) {
	own, global, err := setting[Mode](s, modePrefix, name)
	switch {
	case err == nil && own == "" && name != Global && !inherit:
		return "", ErrNoSubjectMode.Errorf("Subject '%s' does not have subject-level mode configured", name)
	case global == ModeReadOnlyOverride && inherit:
		return global, err
	}
	return cmp.Or(own, global, ModeReadWrite), err
}

// Mode returns the mode in force or, without inherit, the subject's own.
func (r *Registry) Mode(ctx context.Context, name string, inherit bool) (Mode, error) {
	return view(ctx, r, func(s *state) (Mode, error) { return s.mode(name, inherit) })
}

// SetMode changes a mode. ModeImport needs force where there are schemas already.
func (r *Registry) SetMode(ctx context.Context, name string, mode Mode, force bool) error {
	if modes := []Mode{ModeReadWrite, ModeReadOnly, ModeReadOnlyOverride, ModeImport}; !slices.Contains(modes, mode) {
		return ErrInvalidMode.Errorf("Invalid mode %.100q. Valid values are %v", mode, modes)
	}
	if err := checkSubject(name); name != Global && err != nil {
		return err
	}
	_, err := update(ctx, r, func(s *state) (Mode, error) {
		was, err := s.mode(name, true)
		if err == nil && mode == ModeImport && was != ModeImport && !force {
			err = s.checkEmpty(name)
		}
		s.put(modePrefix+name, mode)
		return was, err
	})
	return err
}

func (s *state) checkEmpty(name string) error {
	for sub, err := range s.subjects(name) {
		if err != nil {
			return err
		}
		if (name == Global || sub.name == name) && len(sub.visible(Live)) > 0 {
			return ErrNotPermitted.Errorf("Cannot import since found existing subjects, such as %s; add ?force=true to import beside them", sub.name)
		}
	}
	return nil
}

// DeleteMode goes back to what is inherited, and returns the mode that was set.
func (r *Registry) DeleteMode(ctx context.Context, name string) (Mode, error) {
	return update(ctx, r, func(s *state) (Mode, error) {
		s.batch.Delete(modePrefix + name)
		return s.mode(name, false)
	})
}
