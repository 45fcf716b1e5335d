//go:build linux

package main

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// swap carries out a tunnel.Swap. The guest does it in one call, so that a running command has almost
// no time between a check and its change, and so that a host that dies cannot leave a lock file behind.
func swap(pipe io.Reader, request tunnel.Swap) error {
	dir := string(request.Dir)
	staging := string(request.Staging)
	defer os.RemoveAll(staging)
	steps, err := readSteps(pipe, request.Steps)
	if err != nil {
		return err
	}
	for _, step := range steps {
		if step.Action != tunnel.Lock {
			continue
		}
		unlock, err := createLockFile(path.Join(dir, string(step.Path)))
		if err != nil {
			return failuref(tunnel.Changed, "%s exists", step.Path)
		}
		defer unlock()
	}
	for _, step := range steps {
		if step.Stamp != tunnel.AnyStamp && step.Stamp != currentStamp(dir, string(step.Path)) {
			return failuref(tunnel.Changed, "%s has just changed", step.Path)
		}
	}
	for _, step := range steps {
		name := string(step.Path)
		err := withParentAccess(dir, name, func() error {
			return applyStep(step, path.Join(dir, name), path.Join(staging, name))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func readSteps(pipe io.Reader, count int) ([]tunnel.Step, error) {
	frames := bufio.NewReader(pipe)
	var steps []tunnel.Step
	for range count {
		step, err := tunnel.ReadFrame[tunnel.Step](frames, tunnel.MaxFrame)
		if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// createLockFile creates a file that must not exist yet, which is how git takes a lock.
func createLockFile(name string) (unlock func(), err error) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	return func() {
		_ = file.Close()
		_ = os.Remove(name)
	}, nil
}

// currentStamp returns the stamp of the path name below dir, or "" if it does not exist.
func currentStamp(dir, name string) string {
	var info fs.FileInfo
	err := withParentAccess(dir, name, func() (err error) {
		info, err = os.Lstat(path.Join(dir, name))
		return err
	})
	if err != nil {
		return ""
	}
	return stampOf(info)
}

func applyStep(step tunnel.Step, file, stagedFile string) error {
	switch step.Action {
	case tunnel.Put:
		if err := os.MkdirAll(path.Dir(file), 0o755); err != nil {
			return err
		}
		return os.Rename(stagedFile, file)
	case tunnel.MakeDir:
		if err := os.MkdirAll(file, 0o755); err != nil {
			return err
		}
		return os.Chmod(file, step.Mode)
	case tunnel.Delete:
		return ignoreUnlessDenied(os.Remove(file))
	case tunnel.Check:
		if step.Modified == 0 {
			return nil
		}
		return ignoreUnlessDenied(os.Chtimes(file, time.Time{}, time.Unix(0, step.Modified)))
	default:
		return nil
	}
}

// ignoreUnlessDenied is for a step that may fail, such as deleting a directory that is not
// empty. It keeps only EACCES, so that withParentAccess tries the step again with more access.
func ignoreUnlessDenied(err error) error {
	if errors.Is(err, unix.EACCES) {
		return err
	}
	return nil
}
