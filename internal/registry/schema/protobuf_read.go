package schema

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

const (
	// maxFields bounds the fields of a message, and its oneofs and reserved ranges, each of which is checked against them all.
	maxFields    = 4096
	maxLineBytes = 4096
)

// readProto checks the limits on a file before the compiler spends anything on it.
func readProto(path, text string) (protocompile.SearchResult, error) {
	if IsSerialized(text) {
		file := new(descriptorpb.FileDescriptorProto)
		data, err := base64.StdEncoding.DecodeString(text)
		if err != nil || (proto.UnmarshalOptions{RecursionLimit: maxDepth}).Unmarshal(data, file) != nil {
			return protocompile.SearchResult{}, errors.New("it is neither a .proto file nor a descriptor in base64")
		}
		file.Name = &path
		eachMessage(file.MessageType, func(m *descriptorpb.DescriptorProto) {
			for _, f := range m.Field {
				f.JsonName = new(cmp.Or(f.GetJsonName(), jsonName(f.GetName()))) // the compiler expects it
			}
		})
		return protocompile.SearchResult{Proto: file}, checkLimits(file.MessageType, file.EnumType, len(file.GetPackage()))
	}
	screened, err := screen(text)
	if err != nil {
		return protocompile.SearchResult{}, err
	}
	problems := reporter.NewHandler(nil)
	syntax, err := parser.Parse(path, bytes.NewReader(screened), problems)
	if err != nil {
		return protocompile.SearchResult{}, err
	}
	if err := ast.Walk(syntax, &ast.SimpleVisitor{DoVisitMessageNode: func(m *ast.MessageNode) error { return checkFieldNames(m.Decls) },
		DoVisitGroupNode: func(g *ast.GroupNode) error { return checkFieldNames(g.Decls) }}); err != nil {
		return protocompile.SearchResult{}, err
	}
	unchecked, err := parser.ResultFromAST(syntax, false, problems)
	if err != nil {
		return protocompile.SearchResult{}, err
	}
	file := unchecked.FileDescriptorProto()
	if err := checkLimits(file.MessageType, file.EnumType, len(file.GetPackage())); err != nil {
		return protocompile.SearchResult{}, err
	}
	if adoptMapEntries(file) {
		return protocompile.SearchResult{Proto: file}, nil
	}
	return protocompile.SearchResult{AST: syntax}, nil
}

// checkFieldNames goes ahead of the compiler, which takes cubic time to name the oneofs of optional fields that share a name.
func checkFieldNames(body []ast.MessageElement) error {
	seen := map[string]bool{}
	for _, element := range body {
		if field, ok := element.(ast.FieldDeclNode); ok {
			name := string(field.FieldName().(ast.IdentValueNode).AsIdentifier())
			if seen[name] {
				return fmt.Errorf("a message has two fields named %.100s", name)
			}
			seen[name] = true
		}
	}
	return nil
}

// screen bounds the nesting and the names in a file. It also blanks comments and
// breaks long lines, since the compiler finds each position by counting along its line.
func screen(text string) ([]byte, error) {
	screened := make([]byte, 0, len(text))
	depth, nameBytes, lineBytes := 0, 0, 0
	for text != "" {
		c, size := text[0], 1
		switch comment := commentBytes(text); {
		case comment < 0:
			return nil, errors.New("a comment has no end")
		case comment > 0:
			screened, text = appendBlanks(screened, text[:comment]), text[comment:]
			lineBytes += comment
			continue
		case c == '"' || c == '\'':
			size = stringBytes(text)
		case strings.IndexByte("{[<", c) >= 0:
			depth, nameBytes = depth+1, 0
		case strings.IndexByte("}]>", c) >= 0:
			depth, nameBytes = max(0, depth-1), 0
		case strings.IndexByte(";,=:", c) >= 0:
			nameBytes = 0
		case c == '\n':
			lineBytes = 0
		case c > ' ':
			nameBytes++
		}
		if depth > maxDepth {
			return nil, fmt.Errorf("it is nested over %d levels", maxDepth)
		} else if nameBytes > 2*maxNameBytes { // a field has its type's name and its own
			return nil, errLongName
		}
		screened, text = append(screened, text[:size]...), text[size:]
		if lineBytes += size; lineBytes > maxLineBytes && nameBytes == 0 {
			screened, lineBytes = append(screened, '\n'), 0
		}
	}
	return screened, nil
}

func appendBlanks(dst []byte, text string) []byte {
	for _, c := range text {
		if c != '\n' {
			c = ' '
		}
		dst = append(dst, byte(c))
	}
	return dst
}

// stringBytes returns the length of the string that text starts with.
func stringBytes(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0], '\n':
			return i + 1
		}
	}
	return len(text)
}

// commentBytes returns the length of the comment that text starts with, or -1 if that has no end.
func commentBytes(text string) int {
	if strings.HasPrefix(text, "//") {
		line, _, _ := strings.Cut(text, "\n")
		return len(line)
	}
	if body, ok := strings.CutPrefix(text, "/*"); ok {
		if inside, _, closed := strings.Cut(body, "*/"); closed {
			return len("/*") + len(inside) + len("*/")
		}
		return -1
	}
	return 0
}

func checkLimits(messages []*descriptorpb.DescriptorProto, enums []*descriptorpb.EnumDescriptorProto, scopeBytes int) error {
	long := func(e *descriptorpb.EnumDescriptorProto) bool { return scopeBytes+len(e.GetName()) > maxNameBytes }
	if scopeBytes > maxNameBytes || slices.ContainsFunc(enums, long) {
		return errLongName
	}
	for _, m := range messages {
		if max(len(m.Field), len(m.OneofDecl), len(m.ReservedRange), len(m.ExtensionRange)) > maxFields {
			return fmt.Errorf("message %.100s has over %d fields", m.GetName(), maxFields)
		}
		if err := checkLimits(m.NestedType, m.EnumType, scopeBytes+1+len(m.GetName())); err != nil {
			return err
		}
	}
	return nil
}

// adoptMapEntries accepts what protoc would not: Confluent's Java serializer
// spells a map as a list of messages that have "option map_entry = true".
func adoptMapEntries(file *descriptorpb.FileDescriptorProto) (found bool) {
	eachMessage(file.MessageType, func(m *descriptorpb.DescriptorProto) {
		options := m.GetOptions().GetUninterpretedOption()
		at := slices.IndexFunc(options, func(o *descriptorpb.UninterpretedOption) bool {
			return len(o.Name) == 1 && o.Name[0].GetNamePart() == "map_entry" && o.GetIdentifierValue() == "true"
		})
		if at >= 0 {
			m.Options.UninterpretedOption, m.Options.MapEntry, found = slices.Delete(options, at, at+1), new(true), true
		}
	})
	return found
}
