package expand

import (
	"encoding/base64"
	"errors"
	"hash/maphash"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// maxExtraBytes bounds _extra, in which each name repeats the keys above it.
// Past it, _extra holds the message instead of its fields.
func maxExtraBytes(message []byte) int { return 1<<20 + 2*len(message) }

var nameSeed = maphash.MakeSeed()

// misfitValue is a value that does not fit its column, or the lack of one.
type misfitValue struct {
	name, where string // of the column, and of the fault inside it
	raw         []byte // nil if there is no value
	missing     bool   // what is at fault is required
}

// leftovers makes _extra and _error of what no column took.
type leftovers struct {
	extra, reason *column.Vector // nil if not wanted

	joiner string

	misfits []misfitValue
	strays  []int32 // fields that the limits leave without a column

	text, name []byte
	// taken has the hashes of the names in this row's _extra, each with the
	// next suffix to try, since very many paths can flatten to one name.
	taken map[uint64]int64
}

func (l *leftovers) reset() { l.misfits, l.strays = l.misfits[:0], l.strays[:0] }

// storeMessage fills the row of a message that has no fields, and returns the bytes it stored.
func (l *leftovers) storeMessage(row int, message []byte, why error) (bytes int) {
	if l.reason != nil {
		l.text = append(l.text[:0], strings.ToValidUTF8(why.Error(), "\uFFFD")...)
		bytes += l.store(l.reason, row)
	}
	if l.extra != nil && !errors.Is(why, errTooLarge) {
		l.spellMessage(message)
		bytes += l.store(l.extra, row)
	}
	return bytes
}

// storeFields fills the row of a parsed message, and returns the bytes it stored.
func (l *leftovers) storeFields(row int, p *parser) (bytes int) {
	if l.reason != nil && len(l.misfits) > 0 {
		l.spellMisfits()
		bytes += l.store(l.reason, row)
	}
	if l.extra != nil && len(l.misfits)+len(l.strays) > 0 {
		if l.spellFields(p); len(l.text) > len("{") {
			bytes += l.store(l.extra, row)
		}
	}
	return bytes
}

func (l *leftovers) store(v *column.Vector, row int) int {
	v.PadTo(row)
	v.AppendBytes(l.text)
	return len(l.text)
}

func (l *leftovers) spellMessage(message []byte) {
	if utf8.Valid(message) {
		l.text = append(appendQuoted(append(l.text[:0], `{"_value":`...), message), '}')
	} else {
		l.text = append(base64.StdEncoding.AppendEncode(append(l.text[:0], `{"_value_base64":"`...), message), `"}`...)
	}
}

// spellMisfits leaves out the columns' types, which may yet widen.
func (l *leftovers) spellMisfits() {
	l.text = l.text[:0]
	l.listMisfits("does not fit its column: ", false)
	l.listMisfits("is required but missing: ", true)
}

func (l *leftovers) listMisfits(heading string, missing bool) {
	if len(l.text) > 0 {
		heading = "; " + heading
	}
	for _, m := range l.misfits {
		if m.missing == missing {
			l.text = append(append(append(l.text, heading...), m.name...), m.where...)
			heading = ", "
		}
	}
}

func (l *leftovers) spellFields(p *parser) {
	// Clearing a map takes as long as the largest it has been.
	if l.taken == nil || len(l.taken) > maxColumns {
		l.taken = map[uint64]int64{}
	}
	clear(l.taken)
	l.text = append(l.text[:0], '{')
	for _, m := range l.misfits {
		if m.raw == nil {
			continue
		}
		l.name = append(l.name[:0], m.name...)
		if l.spellField(m.raw); len(l.text) > maxExtraBytes(p.data) {
			l.spellMessage(p.data)
			return
		}
	}
	for _, at := range l.strays {
		l.name = p.appendName(l.name[:0], at, l.joiner)
		if l.spellField(p.raw(&p.tape[at])); len(l.text) > maxExtraBytes(p.data) {
			l.spellMessage(p.data)
			return
		}
	}
	l.text[len(l.text)-1] = '}'
}

// spellField adds a value under l.name, with a suffix if the row has that name already.
func (l *leftovers) spellField(raw []byte) {
	plain, plainHash := len(l.name), maphash.Bytes(nameSeed, l.name)
	hash := plainHash
	for l.taken[hash] != 0 {
		l.name = strconv.AppendInt(append(l.name[:plain], '_'), l.taken[plainHash], 10)
		l.taken[plainHash]++
		hash = maphash.Bytes(nameSeed, l.name)
	}
	l.taken[hash] = 2
	l.text = append(appendQuoted(l.text, l.name), ':')
	l.text = append(appendJSON(l.text, raw), ',')
}
