//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/supervise"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// countedConn counts the bytes that arrive through the tunnel itself.
type countedConn struct {
	*net.UnixConn
	received atomic.Int64
}

func (c *countedConn) Read(p []byte) (int, error) {
	n, err := c.UnixConn.Read(p)
	c.received.Add(int64(n))
	return n, err
}

// Dial implements client.Dialer.
func (c *countedConn) Dial(context.Context, provider.ID) (io.ReadWriteCloser, error) { return c, nil }

// connectOverSocket starts an init whose tunnel is a Unix socket. If isRelayed is set, plain reads
// come in between. They drop the descriptors that the host sends, as an old guest's reads do.
func connectOverSocket(t *testing.T, isRelayed bool) (*client.Client, *countedConn) {
	t.Helper()
	address := abstractAddress(newSocketName())
	listener, err := net.ListenUnix("unix", address)
	Must(t, err)
	defer listener.Close()
	if isRelayed {
		relayToStdio(t, address, startGuest(t, "init", newSocketName()))
	} else {
		startGuest(t, "init", newSocketName(), "via", address.Name)
	}
	accepted, err := listener.AcceptUnix()
	Must(t, err)
	conn := &countedConn{UnixConn: accepted}
	c, err := client.Connect(t.Context(), conn, "")
	Must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c, conn
}

func relayToStdio(t *testing.T, address *net.UnixAddr, guest *guestProcess) {
	t.Helper()
	conn, err := net.DialUnix("unix", nil, address)
	Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() { _, _ = tunnel.Copy(guest, conn) }()
	go func() { _, _ = tunnel.Copy(conn, guest) }()
}

// numberedLines returns the output of `seq count`.
func numberedLines(count int) []byte {
	var lines []byte
	for i := 1; i <= count; i++ {
		lines = append(strconv.AppendInt(lines, int64(i), 10), '\n')
	}
	return lines
}

// newPipeOutput returns the writer that a run uses for a stdout that is a pipe, and both ends of that pipe.
func newPipeOutput(t *testing.T, flags int, failed func(error)) (output io.Writer, reader, writer *os.File) {
	t.Helper()
	var ends [2]int
	Must(t, unix.Pipe2(ends[:], unix.O_CLOEXEC|flags))
	reader = os.NewFile(uintptr(ends[0]), "reader")
	writer = os.NewFile(uintptr(ends[1]), "writer")
	t.Cleanup(func() { _ = errors.Join(reader.Close(), writer.Close()) })
	return supervise.NewOutput(writer, failed), reader, writer
}

// pipeLimit is more than a pipe of the tunnel carries before its output has moved to a socket.
const pipeLimit = 6 << 20

func TestBusyOutputsArriveWholeAndInOrder(t *testing.T) {
	t.Parallel()
	want := numberedLines(2_000_000)
	for name, test := range map[string]struct {
		isRelayed bool
		pipeFlags int
	}{
		"to a blocking pipe":     {},
		"to a non-blocking pipe": {pipeFlags: unix.O_NONBLOCK},
		"through a relay":        {isRelayed: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, conn := connectOverSocket(t, test.isRelayed)
			output, reader, writer := newPipeOutput(t, test.pipeFlags, func(err error) { t.Error(err) })
			stderr, err := os.Create(t.TempDir() + "/stderr")
			Must(t, err)
			defer stderr.Close()
			command := shell("seq 2000000 & seq 2000000 >&2; wait")
			command.Stdout = output
			command.Stderr = supervise.NewOutput(stderr, func(err error) { t.Error(err) })
			process := c.Start(t.Context(), command)
			go func() {
				<-process.Done()
				_ = writer.Close()
			}()

			got, err := io.ReadAll(reader)
			Must(t, err)
			_, err = process.Wait()
			Must(t, err)
			Equal(t, "stdout is whole", bytes.Equal(got, want), true)
			got, err = os.ReadFile(stderr.Name())
			Must(t, err)
			Equal(t, "stderr is whole", bytes.Equal(got, want), true)
			Equal(t, "the tunnel carried it", conn.received.Load() > 2*pipeLimit, test.isRelayed)
		})
	}
}

func TestAnOutputMayEndWhileItsSocketIsOffered(t *testing.T) {
	t.Parallel()
	c, _ := connectOverSocket(t, false)
	for size := 1<<20 - 1; size < pipeLimit; size += 1<<19 + 1 {
		counter := &countingWriter{w: io.Discard}
		command := shell("head -c " + strconv.Itoa(size) + " /dev/zero")
		command.Stdout = counter
		_, err := c.Execute(t.Context(), command)
		Must(t, err)
		Equal(t, "the size", counter.count, int64(size))
	}
}

// startFlood starts a command that prints without end, and reads until its output has moved to a socket.
func startFlood(ctx context.Context, t *testing.T, c *client.Client, failed func(error)) (*client.Process, *os.File) {
	t.Helper()
	output, reader, _ := newPipeOutput(t, 0, failed)
	process := c.Start(ctx, client.Command{Args: []string{"cat", "/dev/zero"}, Stdout: output})
	_, err := io.CopyN(io.Discard, reader, pipeLimit)
	Must(t, err)
	return process, reader
}

func TestAnOutputSocketReportsAReaderThatLeft(t *testing.T) {
	t.Parallel()
	c, _ := connectOverSocket(t, false)
	failures := make(chan error, 1)
	process, reader := startFlood(t.Context(), t, c, func(err error) { failures <- err })
	Must(t, reader.Close())
	Equal(t, "the pipe is closed", supervise.IsClosedPipe(<-failures), true)

	process.Signal(tunnel.SIGPIPE)
	exit, err := process.Wait()
	Must(t, err)
	Equal(t, "the signal", exit.Signal, tunnel.SIGPIPE)
}

func TestAStalledOutputSocketHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	c, _ := connectOverSocket(t, false)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	process, _ := startFlood(ctx, t, c, func(error) {})
	process.Signal(tunnel.SIGTSTP)
	receive(t, "the stop", process.Stopped())
	_, err := c.Execute(t.Context(), shell("true"))
	Must(t, err)

	cancel()
	_, err = process.Wait()
	Equal(t, "the command was cancelled", errors.Is(err, context.Canceled), true)
	Eventually(t, "the command's end", func() bool {
		_, idle := c.IdleSince(t.Context())
		return idle
	})
}

func TestALostTunnelEndsAnOutputSocket(t *testing.T) {
	t.Parallel()
	c, _ := connectOverSocket(t, false)
	var stdout Buffer
	command := shell("cut -d' ' -f4 /proc/$PPID/stat")
	command.Stdout = &stdout
	_, err := c.Execute(t.Context(), command)
	Must(t, err)
	process, reader := startFlood(t.Context(), t, c, func(error) {})
	go func() { _, _ = io.Copy(io.Discard, reader) }()

	// A stopped guest keeps its end of the socket open.
	Must(t, unix.Kill(awaitPid(t, &stdout), unix.SIGSTOP))
	Must(t, c.Close())
	_, err = process.Wait()
	Equal(t, "the tunnel was lost", errors.Is(err, client.ErrLost), true)
}
