//go:build linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

const gibibyte = 1 << 30

// counter is a writer that only counts.
type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

func stdoutRate(r *rig) ([]row, error) {
	produce := []string{"dd", "if=/dev/zero", "bs=1M", "count=1024", "status=none"}
	drain := func(command *exec.Cmd) error {
		var received counter
		command.Stdout = &received
		if err := r.run(command); err != nil || received == gibibyte {
			return err
		}
		return fmt.Errorf("%s delivered %d bytes", command, received)
	}
	return rate(r, "stdout",
		func() error { return drain(r.ours(append([]string{"--"}, produce...)...)) },
		func() error {
			return drain(r.dockerRun(append([]string{"--log-driver", "none", image}, produce...)...))
		})
}

// zeros is a reader of that many bytes.
type zeros int64

func (z *zeros) Read(p []byte) (int, error) {
	if *z == 0 {
		return 0, io.EOF
	}
	n := min(len(p), int(*z))
	clear(p[:n])
	*z -= zeros(n)
	return n, nil
}

func stdinRate(r *rig) ([]row, error) {
	const consume = "dd of=/dev/null bs=1M 2>&1"
	feed := func(command *exec.Cmd) error {
		var report bytes.Buffer
		command.Stdin, command.Stdout = new(zeros(gibibyte)), &report
		if err := r.run(command); err != nil || strings.Contains(report.String(), "records in") {
			return err
		}
		return fmt.Errorf("%s said %q", command, report.String())
	}
	return rate(r, "stdin",
		func() error { return feed(r.ours("--", "sh", "-c", consume)) },
		func() error { return feed(r.dockerRun("-i", "--log-driver", "none", image, "sh", "-c", consume)) })
}

func rate(r *rig, stream string, ours, peer func() error) ([]row, error) {
	r.peakMemory = 0
	medians, err := race(5, ours, peer)
	if err != nil {
		return nil, err
	}
	perSecond := func(d time.Duration) string { return fmt.Sprintf("%.0f MiB/s", 1024/d.Seconds()) }
	return []row{
		{
			name: "1 GiB of " + stream + ", against docker run", ours: perSecond(medians[0]), peer: perSecond(medians[1]),
			figure: medians[1].Seconds() / medians[0].Seconds(), atLeast: 0.9,
		},
		{name: "our memory meanwhile", figure: float64(r.peakMemory) / (1 << 20), unit: " MiB", atMost: 64},
	}, nil
}

func afterKill(r *rig) ([]row, error) {
	var longest time.Duration
	for range 10 {
		took, err := killOnce(r)
		if err != nil {
			return nil, err
		}
		longest = max(longest, took)
	}
	return []row{{name: "container gone after kill -9, worst of 10", figure: longest.Seconds(), unit: " s", atMost: 2}}, nil
}

func killOnce(r *rig) (time.Duration, error) {
	command := r.ours("--", "sh", "-c", "echo started; sleep 600")
	output, err := command.StdoutPipe()
	if err != nil {
		return 0, err
	}
	if err := command.Start(); err != nil {
		return 0, err
	}
	_, err = bufio.NewReader(output).ReadString('\n')
	killed := time.Now()
	err = errors.Join(err, command.Process.Kill())
	_ = command.Wait() // it reports the kill
	for err == nil && time.Since(killed) < 30*time.Second {
		var containers []byte
		if containers, err = r.command("docker", "ps", "--all", "--quiet", "--filter", "ancestor="+image).Output(); len(containers) == 0 {
			break
		}
	}
	return time.Since(killed), err
}
