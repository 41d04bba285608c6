package cli

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/server"
)

// size is a flag for a number of bytes. KB, MB, GB and TB are powers of 1,024.
type size int64

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])I?)?B?$`)

const sizeUnits = "KMGT"

func (s *size) Set(text string) error {
	parts := sizePattern.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil {
		return errors.New("expected a size such as 4096, 256MB or 1.5GB")
	}
	bytes, err := strconv.ParseFloat(parts[1], 64)
	if unit := parts[2]; unit != "" {
		bytes = math.Ldexp(bytes, 10*(1+strings.Index(sizeUnits, unit)))
	}
	if err != nil || bytes >= math.MaxInt64 {
		return errors.New("the size is too large")
	}
	*s = size(bytes)
	return nil
}

func (s *size) String() string {
	n, unit := int64(*s), ""
	for i := 0; i < len(sizeUnits) && n != 0 && n%1024 == 0; i++ {
		n, unit = n/1024, sizeUnits[i:i+1]+"B"
	}
	return strconv.FormatInt(n, 10) + unit
}

func (*size) Type() string { return "SIZE" }

// choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value   *T
	allowed []string
}

// choiceFlag adds a flag, with completions, whose default is the first word allowed.
func choiceFlag[T ~string](cmd *cobra.Command, value *T, name, usage string, allowed ...T) {
	c := &choice[T]{value: value}
	for _, word := range allowed {
		c.allowed = append(c.allowed, string(word))
	}
	*value = allowed[0]
	cmd.Flags().Var(c, name, usage)
	completeFlag(cmd, name, cobra.FixedCompletions(c.allowed, cobra.ShellCompDirectiveNoFileComp))
}

func (c *choice[T]) Set(text string) error {
	if !slices.Contains(c.allowed, text) {
		return fmt.Errorf("expected one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = T(text)
	return nil
}

func (c *choice[T]) String() string { return string(*c.value) }

func (c *choice[T]) Type() string { return strings.Join(c.allowed, "|") }

// listeners is the flag --listener. A variable gives several with spaces between them.
type listeners []server.Listener

func (all *listeners) Set(text string) error {
	for each := range strings.FieldsSeq(text) {
		l, err := server.ParseListener(each)
		if err != nil {
			return err
		}
		*all = append(*all, l)
	}
	return nil
}

func (*listeners) String() string { return "" }

func (*listeners) Type() string { return "URL..." }

// topicConfigs is the flag -c KEY=VALUE, which may be repeated.
type topicConfigs map[string]*string

func topicConfigsFlag(cmd *cobra.Command, usage string) topicConfigs {
	configs := topicConfigs{}
	cmd.Flags().VarP(configs, "topic-config", "c", usage+"; may be repeated")
	return configs
}

func (c topicConfigs) Set(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return errors.New("expected KEY=VALUE, as in retention.ms=3600000")
	}
	c[key] = &value
	return nil
}

func (topicConfigs) String() string { return "" }

func (topicConfigs) Type() string { return "KEY=VALUE" }
