package codec_test

import (
	"encoding/hex"
	"math"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
)

type sample struct {
	Uint     uint64
	Flag     bool
	List     []int64
	Checksum uint32
}

var everyField = sample{math.MaxUint64, true, []int64{0, -1, 300, math.MinInt64}, 0xdeadbeef}

func (s sample) encode() []byte {
	w := codec.NewWriter(1, 0)
	w.Uint(s.Uint)
	w.Bool(s.Flag)
	w.Count(len(s.List))
	for _, v := range s.List {
		w.Int(v)
	}
	w.Fixed32(s.Checksum)
	return w
}

func decode(data []byte) (sample, error) {
	r := codec.NewReader(data, 2)
	s := sample{Uint: r.Uint(), Flag: r.Bool(), List: make([]int64, r.Count())}
	for i := range s.List {
		s.List[i] = r.Int()
	}
	s.Checksum = r.Fixed32()
	return s, r.Close()
}

func TestTheStoredBytesNeverChange(t *testing.T) {
	const stored = "01" + "ffffffffffffffffff01" + "01" + "04" + "00" + "01" + "d804" + "ffffffffffffffffff01" + "deadbeef"
	check.Equal(t, "encoded", hex.EncodeToString(everyField.encode()), stored)
	check.Same(t, "decoded", check.Must(decode(check.Must(hex.DecodeString(stored)))), everyField)
	check.Equal(t, "JSON", string(codec.Marshal(1, []int{7})), "\x01[7]")
}

func TestAValueOfTheWrongLengthIsDamaged(t *testing.T) {
	whole := everyField.encode()
	for size := range whole {
		_, err := decode(whole[:size])
		check.Is(t, err, codec.ErrDamaged)
	}
	_, err := decode(append(whole, 0))
	check.Is(t, err, codec.ErrDamaged)
}

func TestACountCannotExceedWhatFollows(t *testing.T) {
	w := codec.NewWriter(1, 0)
	w.Count(1 << 40)
	w.Uint(5)
	r := codec.NewReader(w, 1)
	check.Equal(t, "count", r.Count(), 0)
	check.Equal(t, "the field after the fault", r.Uint(), 0)
	check.Is(t, r.Close(), codec.ErrDamaged)
}

func TestFormats(t *testing.T) {
	for _, tc := range []struct {
		name, stored string
		want         error
	}{
		{"an older format is read", "\x017", nil},
		{"the newest format is read", "\x027", nil},
		{"a newer format is refused", "\x037", codec.ErrFormatTooNew},
		{"zeros are not a format", "\x007", codec.ErrDamaged},
		{"nothing is not a value", "", codec.ErrDamaged},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var n int
			check.Is(t, codec.Unmarshal([]byte(tc.stored), 2, &n), tc.want)
			check.Equal(t, "it was decoded", n == 7, tc.want == nil)
			r := codec.NewReader([]byte(tc.stored), 2)
			r.Uint()
			check.Is(t, r.Close(), tc.want)
		})
	}
}

func TestANewerFormatComesWithAdvice(t *testing.T) {
	const advice = "it is format 3 and this build reads up to 2; upgrade the broker"
	if err := codec.Format(3).Check(2); err == nil || !strings.Contains(err.Error(), advice) {
		t.Errorf("got %v", err)
	}
}

func TestBrokenJSONIsDamaged(t *testing.T) {
	whole := codec.Marshal(1, everyField)
	var got sample
	check.OK(t, codec.Unmarshal(whole, 1, &got))
	check.Same(t, "decoded", got, everyField)
	check.Is(t, codec.Unmarshal(whole[:len(whole)-1], 1, &got), codec.ErrDamaged)
}
