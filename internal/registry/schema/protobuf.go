package schema

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/jhump/protoreflect/v2/protoprint"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// rootProto is the file name of the schema itself, as in Confluent's registry.
const rootProto = "default"

// Protobuf is a parsed .proto file. Its text may also be a FileDescriptorProto
// in base64, which is what the serializers for Python and .NET send.
type Protobuf struct {
	File protoreflect.FileDescriptor
}

// IsSerialized reports whether the text of a Protobuf schema is in base64. No .proto file is.
func IsSerialized(text string) bool { return !strings.ContainsAny(text, " \t;{") }

// Serialized returns the file's descriptor in base64.
func (p *Protobuf) Serialized() string { return serialize(protodesc.ToFileDescriptorProto(p.File)) }

// Text returns the file in the Protobuf language, without comments.
func (p *Protobuf) Text() (string, error) {
	return (&protoprint.Printer{Compact: true, ForceFullyQualifiedNames: true}).PrintProtoToString(p.File)
}

// Canonical implements Schema.
func (p *Protobuf) Canonical() string { return serialize(protodesc.ToFileDescriptorProto(p.File)) }

// Normal implements Schema. The order of messages counts, since framing names them by position.
func (p *Protobuf) Normal() string {
	file := protodesc.ToFileDescriptorProto(p.File)
	if len(file.PublicDependency) == 0 {
		slices.Sort(file.Dependency)
	}
	eachMessage(file.MessageType, func(m *descriptorpb.DescriptorProto) {
		slices.SortFunc(m.Field, func(a, b *descriptorpb.FieldDescriptorProto) int { return cmp.Compare(a.GetNumber(), b.GetNumber()) })
	})
	return serialize(file)
}

func serialize(file *descriptorpb.FileDescriptorProto) string {
	data, err := proto.MarshalOptions{Deterministic: true, AllowPartial: true}.Marshal(file)
	if err != nil {
		panic(fmt.Sprintf("encode a checked descriptor: %v", err))
	}
	return base64.StdEncoding.EncodeToString(data)
}

func eachMessage(messages []*descriptorpb.DescriptorProto, visit func(*descriptorpb.DescriptorProto)) {
	for _, m := range messages {
		visit(m)
		eachMessage(m.NestedType, visit)
	}
}

func parseProtobuf(source Source) (*Protobuf, error) {
	texts := map[string]string{}
	for _, i := range source.Imports {
		if !strings.HasPrefix(i.Name, "google/protobuf/") {
			texts[i.Name] = i.Text
		}
	}
	root, err := readProto(rootProto, source.Text)
	if err != nil {
		return nil, err
	}
	compiler := protocompile.Compiler{
		MaxParallelism: 1,
		Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
			if path == rootProto {
				return root, nil
			}
			if text, ok := texts[path]; ok {
				return readProto(path, text)
			}
			return builtinProto(path)
		})),
	}
	files, err := compiler.Compile(context.Background(), rootProto)
	if err != nil {
		return nil, err
	}
	file, err := rebuild(files[0], new(protoregistry.Files))
	return &Protobuf{File: file}, err
}

// rebuild checks a linked file by Protobuf's own rules, which the compiler
// applies only to source text, and lets go of its syntax tree.
func rebuild(file protoreflect.FileDescriptor, done *protoregistry.Files) (protoreflect.FileDescriptor, error) {
	if built, err := done.FindFileByPath(file.Path()); err == nil {
		return built, nil
	}
	for i := range file.Imports().Len() {
		if _, err := rebuild(file.Imports().Get(i).FileDescriptor, done); err != nil {
			return nil, err
		}
	}
	described := proto.CloneOf(protodesc.ToFileDescriptorProto(file))
	described.SourceCodeInfo = nil
	eachMessage(described.MessageType, func(m *descriptorpb.DescriptorProto) {
		for _, f := range m.Field {
			if f.GetJsonName() == jsonName(f.GetName()) {
				f.JsonName = nil // compilers differ on whether to spell out the default
			}
		}
	})
	built, err := protodesc.NewFile(described, done)
	if err != nil {
		return nil, err
	}
	return built, done.RegisterFile(built)
}

func jsonName(field string) string {
	words := strings.Split(field, "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}
