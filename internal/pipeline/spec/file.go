// Package spec reads a pipeline's YAML file. Whoever needs a setting asks for
// it, and carries on if it is wrong; File.Err then lists every mistake with its
// line and key, among them each key that nobody asked for.
package spec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxProblems = 20

// File is a YAML file, and the mistakes found in it so far.
type File struct {
	path     string
	sections []*Section
	problems []problem
}

type problem struct {
	line      int
	key, text string
}

var syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// Read parses a file, and returns it with its top section.
func Read(path string) (*File, *Section, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, fmt.Errorf("read the pipeline: %w", err)
	}
	return Parse(path, text)
}

// Parse is Read for text that is at hand. Paths in it are relative to path's folder.
func Parse(path string, text []byte) (*File, *Section, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document, second yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, nil, fmt.Errorf("%s is empty: a pipeline has the keys source, stages and output", path)
	}
	if err == nil {
		if err = decoder.Decode(&second); errors.Is(err, io.EOF) || err == nil && isNull(second.Content[0]) {
			f := &File{path: path}
			return f, Value{file: f, node: document.Content[0], line: document.Content[0].Line}.Section(), nil
		} else if err == nil {
			return nil, nil, fmt.Errorf("%s:%d: a second document begins here, and a file holds one pipeline", path, second.Line)
		}
	}
	return nil, nil, explainSyntax(path, err)
}

func explainSyntax(path string, err error) error {
	text := err.Error()
	if found := syntaxError.FindStringSubmatch(text); found != nil {
		text = text[len(found[0]):]
		if found[1] != "" {
			path += ":" + found[1]
		}
	}
	switch {
	case strings.Contains(text, "escape"):
		text += "; put a pattern in single quotes"
	case strings.Contains(text, "cannot start any token"), strings.Contains(text, "tab character"):
		text += "; indent with spaces, and quote a value that begins with a symbol"
	case strings.Contains(text, "UTF-8"):
		text += "; save the file as UTF-8"
	}
	return fmt.Errorf("%s: not valid YAML: %s", path, text)
}

// Err returns the mistakes, one a line, or nil. Call it once every setting has been asked for.
func (f *File) Err() error {
	for _, s := range f.sections {
		s.reportUnknown()
	}
	slices.SortStableFunc(f.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, p := range f.problems[:min(len(f.problems), maxProblems)] {
		if p.key != "" {
			p.text = p.key + ": " + p.text
		}
		errs = append(errs, fmt.Errorf("%s:%d: %s", f.path, p.line, p.text))
	}
	if more := len(f.problems) - maxProblems; more > 0 {
		errs = append(errs, fmt.Errorf("and %d more", more))
	}
	return errors.Join(errs...)
}

// report keeps the first mistake under each key, since any more follow from it.
func (f *File) report(p problem) {
	follows := func(q problem) bool { return q.key == p.key || strings.HasPrefix(p.key, q.key+".") || q.key == "" }
	if !slices.ContainsFunc(f.problems, follows) {
		f.problems = append(f.problems, p)
	}
}

func isNull(n *yaml.Node) bool { return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null" }
