package stage

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/pipeline/compress"
	"github.com/penstock-io/penstock/internal/pipeline/crypt"
)

func TestAFieldSurvivesEncryptionAndJSON(t *testing.T) {
	r := newRig(t, "- parse: json\n- compress: {field: note, codec: lz4}\n- encrypt: {key: old, field: note}")
	sent := r.outcome(&r.run([]byte(`{"note":"first","id":1,"note":"private"}`))[0])
	if strings.Contains(sent, "first") || strings.Contains(sent, "private") {
		t.Fatalf("it is readable: %s", sent)
	}
	expect(t, "- parse: json\n- decrypt: {field: note}\n- decompress: {field: note}",
		sent, `{"note":"private","id":1}`, `{"note":"plain"}`, "failed: it is not encrypted...")
}

func TestOptionalStagesPassWhatTheyDoNotApplyTo(t *testing.T) {
	expect(t, "- decrypt: {optional: true}\n- decompress: {optional: true}",
		"plain", "plain",
		"\x1f\x8b\x08cut", "failed: its gzip data is damaged or cut short...")
	expect(t, "- parse: json\n- encrypt: {key: new, field: card}", `{"Card":1}`, "failed: there is no field card...", `{"card":null}`, `{"card":null}`)
	expect(t, "- encrypt: {key: new, field: card}", `{"card":1}`, "failed: there is no field card, since no stage before this one has parsed the record")
	expect(t, "- encrypt: {key: new, field: card, optional: true}", `{"card":1}`, "failed: there is no field card, since no stage...")
}

func TestTriage(t *testing.T) {
	text := []byte(strings.Repeat("the valve is open; ", 20))
	noise := make([]byte, 40)
	check.Must(rand.NewChaCha8([32]byte{}).Read(noise))
	pack := func(codec compress.Codec, data []byte) []byte {
		return check.Must(compress.NewPacker(codec, compress.Default).Pack(nil, data))
	}
	seal := func(key crypt.Key, data []byte) []byte { return crypt.NewSealer(crypt.ChaCha20, key).Seal(nil, data) }
	bare := check.Must(cipher.NewGCM(check.Must(aes.NewCipher(testKeys[0].Secret))))
	nested := text
	for range maxLayers + 1 {
		nested = pack(compress.Zstd, nested)
	}

	r := newRig(t, "- triage: {plain: plain, recovered: recovered, opaque: opaque, limit: 1KB}")
	for _, tc := range []struct {
		name, topic, finding string
		data                 []byte
	}{
		{"text", "plain", "", text},
		{"too short to tell", "plain", "", noise[:8]},
		{"nothing", "plain", "", []byte{}},
		{"a short gzip", "recovered", "gzip", pack(compress.Gzip, text)},
		{"compressed and then encrypted", "recovered", "encryption,snappy", seal(testKeys[1], pack(compress.Snappy, text))},
		{"another program's ciphertext", "recovered", "encryption", bare.Seal(bytes.Clone(noise[:12]), noise[:12], text, nil)},
		{"short noise", "opaque", "it looks random", noise},
		{"noise within", "opaque", "inside lz4: it looks random", pack(compress.LZ4, noise)},
		{"an unknown key", "opaque", `it is encrypted with key "lost"`, seal(crypt.Key{ID: "lost", Secret: noise[:32]}, text)},
		{"a bomb", "opaque", "it decompresses to more than the limit", pack(compress.Gzip, make([]byte, 2000))},
		{"layer upon layer", "opaque", "it has more than 4 layers", nested},
	} {
		t.Run(tc.name, func(t *testing.T) {
			out, want := r.run(tc.data)[0], tc.data
			check.OK(t, out.Err)
			check.Equal(t, "topic", out.Routes[0].Topic, tc.topic)
			if tc.topic == "recovered" {
				want = text
			}
			check.Same(t, "value", out.Value, want)
			if finding := string(out.Headers[len(out.Headers)-1].Value); !strings.HasPrefix(finding, tc.finding) {
				t.Fatalf("the finding is %q", finding)
			}
		})
	}
}
