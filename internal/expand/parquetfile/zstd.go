package parquetfile

import (
	"sync"

	"github.com/DataDog/zstd"
	"github.com/apache/arrow-go/v18/parquet/compress"
)

// nativeZstd is the Parquet library's codec, but compresses pages with zstd's own C library, which is quicker.
type nativeZstd struct{ goZstd }

type goZstd interface {
	compress.ErrorCodec
	compress.StreamingCodec
}

var zstdContexts = sync.Pool{New: func() any { return zstd.NewCtx() }}

func init() {
	if inGo, err := compress.GetCodec(compress.Codecs.Zstd); err == nil {
		compress.RegisterCodec(compress.Codecs.Zstd, nativeZstd{inGo.(goZstd)})
	}
}

func (z nativeZstd) EncodeLevel(dst, src []byte, level int) []byte {
	context := zstdContexts.Get().(zstd.Ctx)
	defer zstdContexts.Put(context)
	if page, err := context.CompressLevel(dst, src, level); err == nil {
		return page
	}
	return z.goZstd.EncodeLevel(dst, src, level)
}
