package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

// A flag takes its value from the command line, else from its PENSTOCK_*
// variable, else from the configuration file. Setting a flag marks it as
// changed, so applying the sources in that order is all the precedence needed.

// rivals are the ways to log in. One that is on the command line also beats the other's variables.
var rivals = map[string][]string{"token-file": {"user", "password-file"}, "user": {"token-file"}}

func applyEnvironment(flags *pflag.FlagSet) error {
	var failure error
	overruled := map[string]bool{}
	flags.Visit(func(given *pflag.Flag) {
		for name, others := range rivals {
			if prefix, is := strings.CutSuffix(given.Name, name); is {
				for _, other := range others {
					overruled[prefix+other] = true
				}
			}
		}
	})
	flags.VisitAll(func(f *pflag.Flag) {
		variable := variableOf(f.Name)
		value := os.Getenv(variable)
		if failure != nil || value == "" || f.Changed || overruled[f.Name] || !isSetting(f) {
			return
		}
		if err := flags.Set(f.Name, value); err != nil {
			failure = fmt.Errorf("%s: %w", variable, err)
		}
	})
	return failure
}

func variableOf(flag string) string {
	return "PENSTOCK_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func isSetting(f *pflag.Flag) bool { return f.Name != "help" && f.Name != "version" }

func applyConfigFile(flags *pflag.FlagSet, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("read the configuration: %w", err)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if len(document.Content) == 0 {
		return nil
	}
	top := document.Content[0]
	if top.Kind != yaml.MappingNode {
		return fmt.Errorf("%s:%d: expected lines such as `data: /var/lib/penstock`", path, top.Line)
	}
	seen := map[string]int{}
	for i := 0; i < len(top.Content); i += 2 {
		key, value := top.Content[i], top.Content[i+1]
		if line, repeated := seen[key.Value]; repeated {
			return fmt.Errorf("%s:%d: %s is already set on line %d", path, key.Line, key.Value, line)
		}
		seen[key.Value] = key.Line
		if err := applyKey(flags, key.Value, value); err != nil {
			return fmt.Errorf("%s:%d: %w", path, key.Line, err)
		}
	}
	return nil
}

func applyKey(flags *pflag.FlagSet, key string, value *yaml.Node) error {
	if value.Kind == yaml.AliasNode {
		value = value.Alias
	}
	values := []*yaml.Node{value}
	f := flags.Lookup(key)
	if f != nil && isRepeatable(f) && value.Kind == yaml.SequenceNode {
		values = value.Content
	}
	switch {
	case key == "config":
		return errors.New("one configuration file cannot name another")
	case f == nil || !isSetting(f):
		return fmt.Errorf("unknown key %q: the keys are the flags in `penstock serve --help`", key)
	case slices.ContainsFunc(values, func(v *yaml.Node) bool { return v.Kind != yaml.ScalarNode || v.Tag == "!!null" }):
		return fmt.Errorf("%s needs a single value", key)
	case f.Changed:
		return nil
	}
	for _, each := range values {
		if err := flags.Set(key, each.Value); err != nil {
			return err
		}
	}
	return nil
}

// isRepeatable reports whether a flag's key in the file may have a list.
func isRepeatable(f *pflag.Flag) bool { return strings.HasSuffix(f.Value.Type(), "...") }
