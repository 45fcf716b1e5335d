//go:build linux

package main

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// stdioConn is this process's stdin and stdout as one connection.
type stdioConn struct{ in, out *os.File }

func newStdioConn() stdioConn {
	enlargePipe(unix.Stdin)
	enlargePipe(unix.Stdout)
	return stdioConn{in: newPollableFile(unix.Stdin, "stdin"), out: newPollableFile(unix.Stdout, "stdout")}
}

func (c stdioConn) Read(p []byte) (int, error)  { return c.in.Read(p) }
func (c stdioConn) Write(p []byte) (int, error) { return c.out.Write(p) }
func (c stdioConn) Close() error                { return errors.Join(c.in.Close(), c.out.Close()) }
