//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
)

const (
	streamRounds = 5
	// streamMemoryMiB is the target for the peak memory of parallel-cc.
	streamMemoryMiB = 64
)

// printGibibyte returns the command that writes 1 GiB to its stdout.
func printGibibyte() []string {
	return []string{"dd", "if=/dev/zero", "bs=1M", "count=1024", "status=none"}
}

// measureStdout compares the time of a whole run that prints 1 GiB.
func measureStdout(r *rig) ([]row, error) {
	ourArgs := slices.Concat([]string{"--"}, printGibibyte())
	peerArgs := slices.Concat([]string{"--log-driver", "none", image}, printGibibyte())
	r.peakMemory = 0
	medians, err := compareTimes(streamRounds,
		func() error { return receiveGibibyte(r, r.sandboxRun(ourArgs...)) },
		func() error { return receiveGibibyte(r, r.dockerRun(peerArgs...)) })
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("1 GiB of stdout, against docker run", medians[0], medians[1], 0.5),
		memoryRow(r.peakMemory, streamMemoryMiB),
	}, nil
}

// measureStdin compares how fast the host's input reaches a command.
func measureStdin(r *rig) ([]row, error) {
	const script = "dd of=/dev/null bs=1M 2>&1"
	r.peakMemory = 0
	medians, err := compareTimes(streamRounds,
		func() error { return sendGibibyte(r, r.sandboxRun("--", "sh", "-c", script)) },
		func() error {
			return sendGibibyte(r, r.dockerRun("-i", "--log-driver", "none", image, "sh", "-c", script))
		})
	if err != nil {
		return nil, err
	}
	ourRate := mebibytesPerSecond(gibibyte, medians[0])
	peerRate := mebibytesPerSecond(gibibyte, medians[1])
	return []row{
		{
			name:    "1 GiB of stdin, against docker run",
			ours:    fmt.Sprintf("%.0f MiB/s", ourRate),
			peer:    fmt.Sprintf("%.0f MiB/s", peerRate),
			figure:  ourRate / peerRate,
			atLeast: 0.9,
		},
		memoryRow(r.peakMemory, streamMemoryMiB),
	}, nil
}

// receiveGibibyte runs a command, and checks that it prints exactly 1 GiB.
func receiveGibibyte(r *rig, command *exec.Cmd) error {
	var received countingWriter
	command.Stdout = &received
	if err := r.run(command); err != nil {
		return err
	}
	if received.bytes != gibibyte {
		return fmt.Errorf("%s delivered %d bytes", command, received.bytes)
	}
	return nil
}

// sendGibibyte runs a dd command with 1 GiB on its stdin, and checks that dd prints its final statistics.
func sendGibibyte(r *rig, command *exec.Cmd) error {
	var statistics bytes.Buffer
	command.Stdin = &zeroReader{remaining: gibibyte}
	command.Stdout = &statistics
	if err := r.run(command); err != nil {
		return err
	}
	if !strings.Contains(statistics.String(), "records in") {
		return fmt.Errorf("%s said %q", command, statistics.String())
	}
	return nil
}

// countingWriter counts the bytes that are written to it, and discards them.
type countingWriter struct {
	bytes int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.bytes += int64(len(p))
	return len(p), nil
}

// zeroReader yields a fixed number of zero bytes.
type zeroReader struct {
	remaining int
}

func (z *zeroReader) Read(p []byte) (int, error) {
	if z.remaining == 0 {
		return 0, io.EOF
	}
	n := min(len(p), z.remaining)
	clear(p[:n])
	z.remaining -= n
	return n, nil
}
