//go:build linux && (amd64 || arm64)

package rootfs

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// chunkSize is how far decompression may run ahead of the writing of files.
const chunkSize = 1 << 20

// layerDecoder decompresses and verifies the layers of one image.
type layerDecoder struct {
	meter *progress
	// budget counts the bytes after decompression.
	budget byteBudget
}

// read passes a layer's tar archive to use. It knows only afterwards whether the archive has the digest diffID, so
// after an error the caller must discard whatever use has made.
func (d *layerDecoder) read(
	ctx context.Context, layer packedLayer, diffID digest.Digest, use func(io.Reader) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	reader, writer := io.Pipe()
	var decoding sync.WaitGroup
	// The goroutine ends when the layer does, or when its source is canceled and its pipe is closed.
	decoding.Go(func() { _ = writer.CloseWithError(d.decode(ctx, layer, writer)) })
	defer decoding.Wait()
	defer reader.Close()
	defer cancel()

	verifier := diffID.Verifier()
	archive := bufio.NewReaderSize(io.TeeReader(reader, verifier), chunkSize)
	if err := use(archive); err != nil {
		return explainLayerError(err)
	}
	// The digest also covers the padding after the archive's last entry.
	if _, err := io.Copy(io.Discard, archive); err != nil {
		return explainLayerError(err)
	}
	if !verifier.Verified() {
		return invalidImageError("its content does not have the digest %s, which the image lists for it", diffID)
	}
	return nil
}

func (d *layerDecoder) decode(ctx context.Context, layer packedLayer, out io.Writer) error {
	source := layer.open(ctx)
	defer source.Close()
	packed := bufio.NewReaderSize(io.TeeReader(source, d.meter), 64<<10)
	archive, err := decompress(packed)
	if err != nil {
		return err
	}
	defer archive.Close()

	buffered := bufio.NewWriterSize(out, chunkSize)
	if _, err := io.Copy(io.MultiWriter(&d.budget, contextWriter(ctx), buffered), archive); err != nil {
		return err
	}
	return buffered.Flush()
}

// decompress goes by the first bytes, because `docker save` does not say how a layer is compressed.
func decompress(packed *bufio.Reader) (io.ReadCloser, error) {
	magic, err := packed.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b, 0x08}):
		return gzip.NewReader(packed)
	case isZstd(magic):
		decoder, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(packed), nil
}

// isZstd recognizes the start of an ordinary frame, and that of a skippable one.
func isZstd(magic []byte) bool {
	if bytes.Equal(magic, []byte{0x28, 0xb5, 0x2f, 0xfd}) {
		return true
	}
	return len(magic) == 4 && magic[0]&0xf0 == 0x50 && bytes.Equal(magic[1:], []byte{0x2a, 0x4d, 0x18})
}

// explainLayerError blames the layer for an error that has no other known cause.
func explainLayerError(err error) error {
	if hint.Of(err) != "" || fsutil.IsDiskFull(err) {
		return err
	}
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return tooLargeError("its zstd window", maxZstdWindow)
	}
	return hint.With(err, "try again; if the error stays, the image is damaged and must be built again")
}

// writerFunc makes a function into an io.Writer.
type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// contextWriter returns a writer that discards everything, and fails once ctx has ended.
func contextWriter(ctx context.Context) io.Writer {
	return writerFunc(func(data []byte) (int, error) { return len(data), context.Cause(ctx) })
}
