package inherit

import (
	"errors"
	"io"
	"math"
	"os"
	"sync/atomic"
	"syscall"

	"parallel-cc/internal/guest/client"
)

// output writes what a command writes to a descriptor.
type output struct {
	file   *os.File
	isPipe bool
}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.file.Write(p)
	if errors.Is(err, syscall.EPIPE) {
		return n, client.ErrReaderGone
	}
	return n, err
}

// Close gives the reader of a pipe its end of file. Any other file stays open, because it may hold the caller's lock.
func (o *output) Close() error {
	if !o.isPipe {
		return nil
	}
	return o.file.Close()
}

func newInput(d hostDescriptor) client.Input {
	file := d.open()
	if d.info.Mode().IsRegular() {
		if start, err := file.Seek(0, io.SeekCurrent); err == nil {
			return fileInput{Reader: io.NewSectionReader(file, start, math.MaxInt64-start), file: file, start: start}
		}
	}
	return &pipeInput{file: file, readAhead: make(chan struct{}), finished: make(chan struct{})}
}

// fileInput reads a regular file. The file's position, which the caller shares, moves only as far as the command reads.
type fileInput struct {
	io.Reader
	file  *os.File
	start int64
}

func (fileInput) ReadAhead() {}

func (f fileInput) Finish(consumed int64) {
	if consumed > 0 {
		_, _ = f.file.Seek(f.start+consumed, io.SeekStart)
	}
}

// pipeInput reads a pipe or a device. Where it can, it leaves the first data in the pipe until the command has read it.
type pipeInput struct {
	file *os.File
	// started is set by the first Read.
	started bool
	// peeked is the number of bytes that have been sent, and are still in the pipe.
	peeked              atomic.Int64
	readAhead, finished chan struct{}
}

func (p *pipeInput) Read(buffer []byte) (int, error) {
	if !p.started {
		p.started = true
		return p.readFirst(buffer)
	}
	select {
	case <-p.readAhead:
		return p.file.Read(buffer)
	case <-p.finished:
		return 0, io.EOF
	}
}

func (p *pipeInput) readFirst(buffer []byte) (int, error) {
	n, err := peek(p.file, buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		return p.file.Read(buffer)
	}
	p.peeked.Store(int64(n))
	return n, err
}

func (p *pipeInput) ReadAhead() {
	discard(p.file, p.peeked.Swap(0))
	close(p.readAhead)
}

// Finish closes the pipe, so that its writer gets SIGPIPE if there is no other reader.
func (p *pipeInput) Finish(consumed int64) {
	discard(p.file, min(consumed, p.peeked.Swap(0)))
	close(p.finished)
	_ = p.file.Close()
}
