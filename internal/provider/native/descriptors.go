//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"errors"
	"os"
)

// The descriptors that bubblewrap starts with. It passes the first two on to the guest.
const (
	listenerFD = 3 + iota
	lockFD
	argsFD
	seccompFD
	infoFD
	lowPortsFD
)

// inheritedFiles holds the files that bubblewrap inherits.
type inheritedFiles struct {
	listener, lock, args, seccomp, info, lowPorts, stderr *os.File
}

// open opens the files, and returns the pipe to which the caller must write bubblewrap's arguments.
// The caller must call close even if open fails.
func (f *inheritedFiles) open(ctx context.Context, dir sandboxDir) (argsPipe *os.File, err error) {
	// The lock comes first, so that the socket and the files of a running sandbox are never replaced.
	f.lock, err = dir.lock(ctx)
	if err != nil {
		return nil, err
	}
	f.listener, err = dir.listen()
	if err != nil {
		return nil, err
	}
	f.seccomp, err = seccompPipe()
	if err != nil {
		return nil, err
	}
	f.info, err = os.Create(dir.path(infoFile))
	if err != nil {
		return nil, err
	}
	f.lowPorts, err = lowPortsPipe()
	if err != nil {
		return nil, err
	}
	f.stderr, err = os.Create(dir.path(stderrFile))
	if err != nil {
		return nil, err
	}
	f.args, argsPipe, err = os.Pipe()
	return argsPipe, err
}

// extraFiles returns the files in the order of their descriptors, for exec.Cmd.ExtraFiles.
func (f *inheritedFiles) extraFiles() []*os.File {
	const first = listenerFD
	return []*os.File{
		listenerFD - first: f.listener,
		lockFD - first:     f.lock,
		argsFD - first:     f.args,
		seccompFD - first:  f.seccomp,
		infoFD - first:     f.info,
		lowPortsFD - first: f.lowPorts,
	}
}

// close closes this process's copy of each file that is open. It may be called more than once.
func (f *inheritedFiles) close() {
	for _, file := range append(f.extraFiles(), f.stderr) {
		_ = file.Close()
	}
}

// seccompPipe returns a pipe from which the seccomp filter can be read. The filter fits in the pipe's buffer.
func seccompPipe() (*os.File, error) {
	filter, err := seccompFilter()
	if err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	_, writeErr := writer.Write(filter)
	if err := errors.Join(writeErr, writer.Close()); err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	return reader, nil
}
