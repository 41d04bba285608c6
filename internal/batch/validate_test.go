package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/pierrec/lz4/v4"

	"github.com/penstock-io/penstock/internal/check"
)

// edited returns a batch with bytes of its header replaced, and a right checksum.
func edited(at int, with ...byte) Batch {
	b := Build(Anonymous, few...)
	copy(b[at:], with)
	b.seal()
	return b
}

// holding returns a batch that claims one record and has the payload.
func holding(codec Codec, payload []byte) Batch {
	return withPayload(Build(Anonymous, few[0]), codec, payload)
}

// record puts a length and the attributes before a record's other fields.
func record(fields string) []byte {
	return append(binary.AppendVarint(nil, int64(1+len(fields))), "\x00"+fields...)
}

func varint(n int64) string { return string(binary.AppendVarint(nil, n)) }

func legacyLZ4(plain []byte) []byte {
	var out bytes.Buffer
	w := lz4.NewWriter(&out)
	check.Must(0, w.Apply(lz4.LegacyOption(true)))
	check.Must(w.Write(plain))
	check.Must(0, w.Close())
	return out.Bytes()
}

type refusal struct {
	name string
	data []byte
	want error
	says string
}

func refusals() []refusal {
	const nulls = "\x00\x00\x01\x01" // no deltas, no key, no value
	// A record whose value is a literal, a copy, and a copy from offset 0: S2's "repeat".
	const repeatCode = "\x10" + "\x18\x1e\x00\x00\x00\x01\x12x" + "\x01\x01" + "\x01\x00" + "\x00\x00"
	good := Build(Anonymous, few...)
	flipped := bytes.Clone(good)
	flipped[len(flipped)-1] ^= 1
	crowded := record(nulls + varint(MaxHeaders+1) + strings.Repeat("\x00\x00", MaxHeaders+1))
	giant := append([]byte(varint(MaxInflatedRecordBytes+1)), make([]byte, 2*maxKeptBytes)...)
	return []refusal{
		{"nothing", nil, ErrInvalid, "no records"},
		{"part of a header", good[:HeaderBytes-1], ErrCorrupt, "too few"},
		{"a missing byte", good[:len(good)-1], ErrCorrupt, "claims"},
		{"a negative length", edited(atLength, 0xff), ErrCorrupt, "claims"},
		{"a length inside the header", edited(atLength, 0, 0, 0, 9), ErrCorrupt, "claims"},
		{"a flipped bit", flipped, ErrCorrupt, "checksum"},
		{"an old message format", edited(atMagic, 1)[:30], ErrInvalid, "format 1"},
		{"two batches", slices.Concat(good, good), ErrInvalid, "only one batch"},
		{"a control batch", edited(atAttributes, 0, controlBit), ErrInvalid, "control"},
		{"an unknown codec", edited(atAttributes, 0, 5), ErrInvalid, "no codec 5"},
		{"a count of zero", edited(atCount, 0, 0, 0, 0), ErrInvalid, "counts 0"},
		{"more offsets than records", edited(atLastOffsetDelta, 0, 0, 0, 9), ErrInvalid, "over 10 offsets"},
		{"no sequence", Build(Origin{ProducerID: 1, Sequence: -1}, few...), ErrInvalid, "sequence -1"},
		{"no epoch", Build(Origin{ProducerID: 1, Epoch: -1}, few...), ErrInvalid, "epoch -1"},
		{"fewer records than counted", withPayload(good, None, record(nulls+"\x00")), ErrInvalid, "and has 1"},
		{"more records than counted", holding(None, good[HeaderBytes:]), ErrInvalid, "and has 3"},
		{"a gap in the offsets", holding(None, record("\x00\x02\x01\x01\x00")), ErrInvalid, "offset delta 1"},
		{"a record of no length", holding(None, []byte{0}), ErrInvalid, "no valid length"},
		{"a padded record length", holding(None, []byte("\x8c\x80\x80\x80\x80\x00\x00"+nulls+"\x00")), ErrInvalid, "no valid length"},
		{"a record longer than its batch", holding(None, []byte(varint(1<<30))), ErrInvalid, "a record claims"},
		{"a key longer than its record", holding(None, record("\x00\x00\x7e\x01\x00")), ErrInvalid, "add up"},
		{"a key of length -2", holding(None, record("\x00\x00\x03\x01\x00")), ErrInvalid, "add up"},
		{"a padded key length", holding(None, record("\x00\x00\x81\x80\x80\x80\x80\x00\x01\x00")), ErrInvalid, "add up"},
		{"bytes after the headers", holding(None, record(nulls+"\x00x")), ErrInvalid, "add up"},
		{"a negative header count", holding(None, record(nulls+"\x01")), ErrInvalid, "add up"},
		{"headers that are not there", holding(None, record(nulls+varint(math.MaxInt32))), ErrInvalid, "add up"},
		{"a null header key", holding(None, record(nulls+"\x02\x01\x01")), ErrInvalid, "add up"},
		{"too many headers", holding(Zstd, compress(Zstd, crowded)), ErrTooLarge, "headers"},
		{"a record that inflates too far", holding(Gzip, compress(Gzip, giant)), ErrTooLarge, "inflates"},
		{"not gzip", holding(Gzip, []byte("plain text, really")), ErrInvalid, "decompress"},
		{"not snappy", holding(Snappy, []byte("plain text, really")), ErrInvalid, "decompress"},
		{"not lz4", holding(LZ4, []byte("plain text, really")), ErrInvalid, "decompress"},
		{"not zstd", holding(Zstd, []byte("plain text, really")), ErrInvalid, "decompress"},
		{"snappy that claims a gigabyte", holding(Snappy, binary.AppendUvarint(nil, 1<<30)), ErrInvalid, "decompress"},
		{"snappy that only S2 reads", holding(Snappy, []byte(repeatCode)), ErrInvalid, "decompress"},
		{"lz4 that Java cannot read", holding(LZ4, legacyLZ4(record(nulls+"\x00"))), ErrInvalid, "independent blocks"},
		{"a zstd window of a gigabyte", holding(Zstd, []byte("\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00")), ErrInvalid, "window"},
	}
}

func TestMalformedBatchesAreRefused(t *testing.T) {
	for _, tc := range refusals() {
		t.Run(tc.name, func(t *testing.T) {
			_, err := Validate(tc.data, AnyBatch)
			check.Is(t, err, tc.want)
			if !strings.Contains(err.Error(), tc.says) {
				t.Errorf("%q does not say %q", err, tc.says)
			}
		})
	}
}

func TestATopicsRulesReachIntoCompressedBatches(t *testing.T) {
	forEachEncoding(t, few, func(t *testing.T, b Batch) {
		size, earliest, latest := len(b), few[2].Timestamp, few[1].Timestamp
		for rules, want := range map[Rules]error{
			{MaxBytes: size, Earliest: earliest, Latest: latest}:                 nil,
			{MaxBytes: size - 1, Earliest: earliest, Latest: latest}:             ErrTooLarge,
			{MaxBytes: size, Earliest: earliest + 1, Latest: latest}:             ErrTimestamp,
			{MaxBytes: size, Earliest: earliest, Latest: latest - 1}:             ErrTimestamp,
			{MaxBytes: size, Earliest: earliest, Latest: latest, NeedKeys: true}: ErrInvalid,
		} {
			if _, err := Validate(b, rules); !errors.Is(err, want) {
				t.Errorf("%+v: got %v, want %v", rules, err, want)
			}
		}
	})
}

func TestARefusalNamesTheRecordsAtFault(t *testing.T) {
	rules := Rules{MaxBytes: MaxBytes, NeedKeys: true, Earliest: noon, Latest: noon}
	good, keyless, late := Record{Timestamp: noon, Key: []byte("k")}, Record{Timestamp: noon}, Record{Timestamp: noon + 1, Key: []byte("k")}
	refuse := func(want error, records ...Record) []int32 {
		_, err := Validate(Build(Anonymous, records...), rules)
		check.Is(t, err, want)
		culprits, _ := errors.AsType[*CulpritsError](err)
		return culprits.Indexes
	}
	check.Same(t, "without keys", refuse(ErrInvalid, keyless, good, keyless), []int32{0, 2})
	check.Same(t, "of both kinds", refuse(ErrTimestamp, good, keyless, late, good), []int32{1, 2})
	check.Equal(t, "named of too many", len(refuse(ErrInvalid, slices.Repeat([]Record{keyless}, maxCulprits+1)...)), maxCulprits)
}

func TestARecordNeedNotHaveATimestamp(t *testing.T) {
	b, err := Validate(Build(Anonymous, Record{Timestamp: NoTimestamp}), Rules{MaxBytes: 100, Earliest: noon, Latest: noon})
	check.OK(t, err)
	check.Equal(t, "largest timestamp", b.MaxTimestamp(), NoTimestamp)
}

func TestAWrongHeaderTimestampIsCorrected(t *testing.T) {
	for _, sent := range []Batch{edited(atMaxTimestamp, 0x7f), edited(atAttributes, 0, logAppendTimeBit)} {
		check.Same(t, "batch", check.Must(Validate(sent, AnyBatch)), Build(Anonymous, few...))
	}
}

// FuzzValidate repairs the checksum, so that its changes reach the records.
func FuzzValidate(f *testing.F) {
	for _, encode := range clients {
		for codec := range codecNames {
			f.Add([]byte(encode(Codec(codec), few)))
		}
	}
	for _, tc := range refusals() {
		if len(tc.data) < 1<<10 {
			f.Add(tc.data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = bytes.Clone(data)
		if b, _, err := Cut(data); err == nil {
			b.seal()
		}
		b, err := Validate(data, AnyBatch)
		if err != nil {
			if !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrInvalid) && !errors.Is(err, ErrTooLarge) {
				t.Fatalf("Kafka has no code for: %v", err)
			}
			return
		}
		check.OK(t, b.Verify())
		b.Place(0)
		records, err := read(b)
		check.OK(t, err)
		check.Equal(t, "records", len(records), int(b.Count()))
		check.Same(t, "records once built again", check.Must(read(Build(Anonymous, records...))), records)
	})
}

// A producer sends a damaged batch again, and gives up on an invalid one.
func TestDamageAnywhereIsCalledDamage(t *testing.T) {
	records := make([]Record, 400)
	for i := range records {
		records[i].Value = make([]byte, i)
	}
	data := Build(Anonymous, records...)
	for at := atAttributes; at < len(data); at += 1 + at/300 {
		data[at] ^= 0x81
		_, err := Validate(data, AnyBatch)
		check.Is(t, err, ErrCorrupt)
		data[at] ^= 0x81
	}
	check.Must(Validate(data, AnyBatch))
}
