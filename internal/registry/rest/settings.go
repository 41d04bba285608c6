package rest

import (
	"encoding/json"
	"strings"

	"github.com/penstock-io/penstock/internal/registry"
)

func (a *api) config(r *request) (any, error) {
	return a.registry.Config(r.Context(), r.subject(), r.flag("defaultToGlobal"))
}

// setConfig refuses a setting that it would not act on.
func (a *api) setConfig(r *request) (any, error) {
	var settings map[string]json.RawMessage
	if err := r.read(&settings); err != nil {
		return nil, err
	}
	var change registry.ConfigChange
	for name, value := range settings {
		var err error
		switch {
		case name == "compatibility" || name == "compatibilityLevel":
			err = json.Unmarshal(value, &change.Level)
		case name == "normalize":
			err = json.Unmarshal(value, &change.Normalize)
		case string(value) != "null" && string(value) != "false":
			return nil, errUnserved.Errorf("%.100s is not a setting of this registry, which has compatibility and normalize", name)
		}
		if err != nil {
			return nil, errBadRequest.Errorf("%s: %v", name, err)
		}
	}
	change.Level = registry.Level(strings.ToUpper(string(change.Level)))
	return change, a.registry.SetConfig(r.Context(), r.subject(), registry.Config(change))
}

func (a *api) deleteConfig(r *request) (any, error) {
	return a.registry.DeleteConfig(r.Context(), r.subject())
}

type modeBody struct {
	Mode registry.Mode `json:"mode"`
}

func (a *api) mode(r *request) (any, error) {
	mode, err := a.registry.Mode(r.Context(), r.subject(), r.flag("defaultToGlobal"))
	return modeBody{mode}, err
}

func (a *api) setMode(r *request) (any, error) {
	var body modeBody
	if err := r.read(&body); err != nil {
		return nil, err
	}
	body.Mode = registry.Mode(strings.ToUpper(string(body.Mode)))
	return body, a.registry.SetMode(r.Context(), r.subject(), body.Mode, r.flag("force"))
}

func (a *api) deleteMode(r *request) (any, error) {
	mode, err := a.registry.DeleteMode(r.Context(), r.subject())
	return modeBody{mode}, err
}
