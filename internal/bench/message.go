package bench

import (
	"bytes"
	"math/rand/v2"
	"time"
)

// A message is a JSON object, so that a topic with a table can be measured too.
// Its numbers have fixed places, padded with spaces, and its data is a stretch
// of random letters that the numbers determine.
const (
	messageHead     = `{"p":    ,"n":            ,"t":                ,"data":"`
	messageTail     = `"}`
	minMessageBytes = len(messageHead) + len(messageTail)

	// lettersBytes exceeds a usual batch, so that a codec finds few repeats.
	lettersBytes = 4 << 20
)

var (
	producerField = field{5, 9}
	sequenceField = field{14, 26}
	sentField     = field{31, 47}
)

// A field is the place of one number in a message.
type field struct{ from, to int }

func (f field) put(message []byte, n int64) {
	for i := f.to - 1; ; i-- {
		message[i] = '0' + byte(n%10)
		if n /= 10; n == 0 {
			return
		}
	}
}

func (f field) get(message []byte) (n int64) {
	for _, c := range message[f.from:f.to] {
		n = n*10 + int64(c&0x0f) // a space counts as zero
	}
	return n
}

// A stamp identifies a message.
type stamp struct {
	producer int
	sequence int64
	sent     time.Duration // since the run began
}

// hash scatters stamps, so that sums of hashes tell sets of messages apart.
func (s stamp) hash() uint64 {
	h := (uint64(s.sequence)<<10 + uint64(s.producer) + 1) * 0x9e3779b97f4a7c15
	h = (h ^ h>>32 ^ uint64(s.sent)) * 0xd6e8feb86659fd93
	return h ^ h>>32
}

func readStamp(message []byte) stamp {
	return stamp{int(producerField.get(message)), sequenceField.get(message), time.Duration(sentField.get(message))}
}

func (s stamp) put(message []byte) {
	copy(message, messageHead)
	producerField.put(message, int64(s.producer))
	sequenceField.put(message, s.sequence)
	sentField.put(message, int64(s.sent))
}

// messages writes and checks messages of one size.
type messages struct {
	size    int
	letters []byte
}

func newMessages(size int) messages {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	letters, random := make([]byte, lettersBytes+size), rand.New(rand.NewPCG(1, 1))
	for i := range letters {
		letters[i] = alphabet[random.IntN(len(alphabet))]
	}
	return messages{size, letters}
}

func (m messages) data(s stamp) []byte {
	return m.letters[s.hash()%lettersBytes:][:m.size-minMessageBytes]
}

// fill writes the message for s into a buffer of the right size.
func (m messages) fill(message []byte, s stamp) {
	s.put(message)
	copy(message[len(messageHead):], m.data(s))
	copy(message[m.size-len(messageTail):], messageTail)
}

// check returns a message's stamp, and whether every byte is what fill wrote.
func (m messages) check(message []byte) (stamp, bool) {
	if len(message) != m.size {
		return stamp{}, false
	}
	var head [len(messageHead)]byte
	s := readStamp(message)
	if s.sent >= 1e16 || s.producer >= maxClients || s.sequence >= 1e12 { // too wide for its field
		return s, false
	}
	s.put(head[:])
	return s, bytes.HasPrefix(message, head[:]) && bytes.HasPrefix(message[len(head):], m.data(s)) && bytes.HasSuffix(message, []byte(messageTail))
}
