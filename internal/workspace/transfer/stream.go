package transfer

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
)

// bufferSize is the size of the buffers for archives, listings and file content.
const bufferSize = 256 << 10

// pipe runs produce and consume concurrently, connected by a pipe, and waits for both. The consumer's error takes
// priority: either it caused the producer's error, or it is the producer's error, which arrived through the pipe.
func pipe(produce func(io.Writer) error, consume func(io.Reader) error) error {
	r, w := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		err := produce(w)
		_ = w.CloseWithError(err)
		produced <- err
	}()
	consumerErr := consume(r)
	_ = r.CloseWithError(consumerErr)
	producerErr := <-produced
	// A closed pipe only means that the consumer did not need the rest of the output.
	if consumerErr != nil || errors.Is(producerErr, io.ErrClosedPipe) {
		return consumerErr
	}
	return producerErr
}

func buffered(r io.Reader) *bufio.Reader { return bufio.NewReaderSize(r, bufferSize) }

// copyAndHash copies src to dst, and returns the hash and size of what it copied. The buffer may be nil.
func copyAndHash(dst io.Writer, src io.Reader, buffer []byte) (hash string, size int64, err error) {
	sum := sha256.New()
	// The wrapper hides any WriteTo method of src, which would allocate its own buffer.
	size, err = io.CopyBuffer(io.MultiWriter(dst, sum), struct{ io.Reader }{src}, buffer)
	return hex.EncodeToString(sum.Sum(nil)), size, err
}
