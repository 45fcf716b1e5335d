//go:build linux && (amd64 || arm64)

package native

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// deferUnmount makes another process the last one to hold the mounts of a running sandbox, until the result is closed
// or this process ends. It returns nil if it cannot, which costs only time.
//
// When the kernel unmounts an overlay, it first writes out all the unsaved data of the layer's file system, whoever
// wrote it. That takes seconds after a large build, and the sandbox's init would otherwise wait for it as it exits.
func (b *process) deferUnmount() io.Closer {
	pid, ok := b.awaitInitPID()
	if !ok {
		return nil
	}
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/mnt", pid))
	if err != nil {
		return nil
	}
	defer namespace.Close()
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil
	}
	defer reader.Close()

	// Any program that waits for the end of its input would do, and bubblewrap is known to be there.
	holder := exec.Command(b.program, "--args", "0", "--version") //nolint:noctx // It ends when the pipe does.
	holder.Dir = "/"
	holder.Env = []string{}
	holder.Stdin = reader
	holder.ExtraFiles = []*os.File{namespace}
	holder.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if holder.Start() != nil {
		_ = writer.Close()
		return nil
	}
	go func() { _ = holder.Wait() }() // This goroutine ends with the process.
	return writer
}

// awaitInitPID waits until bubblewrap has created the sandbox's namespaces. It returns false if bubblewrap exits first.
func (b *process) awaitInitPID() (int, bool) {
	for {
		select {
		case <-b.exited:
			return 0, false
		case <-time.After(pollInterval):
		}
		if pid, ok := b.dir.initPID(); ok {
			return pid, true
		}
	}
}
