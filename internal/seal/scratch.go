package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"os"
	"slices"
)

// Scratch is a temporary file with no name, encrypted by AES-CTR with a key
// that only this process knows, so that the blocks it leaves on the disk are
// noise. Each of its bytes may be written once. It is safe for concurrent use.
type Scratch struct {
	file  *os.File
	block cipher.Block
}

// NewScratch creates one in a folder, or with none in the system's temporary one.
func NewScratch(folder string) (*Scratch, error) {
	file, err := os.CreateTemp(folder, "scratch-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	key := make([]byte, keyBytes)
	rand.Read(key)
	return &Scratch{file, must(aes.NewCipher(key))}, nil
}

func (s *Scratch) streamAt(position int64) cipher.Stream {
	var counter, skipped [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[8:], uint64(position/aes.BlockSize))
	stream := cipher.NewCTR(s.block, counter[:])
	stream.XORKeyStream(skipped[:], skipped[:position%aes.BlockSize])
	return stream
}

// WriteAt implements io.WriterAt.
func (s *Scratch) WriteAt(p []byte, position int64) (written int, _ error) {
	b, stream := takeBench(streamChunks), s.streamAt(position)
	defer b.release()
	for piece := range slices.Chunk(p, len(b.room)) {
		stream.XORKeyStream(b.room, piece)
		n, err := s.file.WriteAt(b.room[:len(piece)], position+int64(written))
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// ReadAt implements io.ReaderAt.
func (s *Scratch) ReadAt(p []byte, position int64) (int, error) {
	n, err := s.file.ReadAt(p, position)
	s.streamAt(position).XORKeyStream(p[:n], p[:n])
	return n, err
}

// Close frees the file's space.
func (s *Scratch) Close() error { return s.file.Close() }
