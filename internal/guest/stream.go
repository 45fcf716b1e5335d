//go:build linux

package main

import (
	"bufio"
	"io"
	"iter"
	"strings"
)

// transferBufferSize is the size of the buffers for archives, listings and file content.
const transferBufferSize = 256 << 10

// writeBuffered calls write with a buffer in front of w, and returns the number of bytes that reached w.
func writeBuffered(w io.Writer, write func(io.Writer) error) (int64, error) {
	counter := &countingWriter{w: w}
	buffer := bufio.NewWriterSize(counter, transferBufferSize)
	if err := write(buffer); err != nil {
		return counter.count, err
	}
	err := buffer.Flush()
	return counter.count, err
}

type countingWriter struct {
	w     io.Writer
	count int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.count += int64(n)
	return n, err
}

// readNames yields the NUL-terminated names in r. It drops a last name
// without a terminator, because a broken tunnel may have cut that name short.
func readNames(r io.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		names := bufio.NewReader(r)
		for {
			name, err := names.ReadString(0)
			if err != nil || !yield(strings.TrimSuffix(name, "\x00")) {
				return
			}
		}
	}
}
