//go:build linux

package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// swap is here, and not a series of calls, so that a command has next to no time
// between a check and its change, and a host that dies leaves no lock.
func swap(pipe io.Reader, request tunnel.Swap) error {
	dir, staging := string(request.Dir), string(request.Staging)
	defer os.RemoveAll(staging)
	steps := make([]tunnel.Step, request.Steps)
	frames := bufio.NewReader(pipe)
	for i := range steps {
		var err error
		if steps[i], err = tunnel.ReadFrame[tunnel.Step](frames, tunnel.MaxFrame); err != nil {
			return err
		}
	}
	for _, step := range steps {
		if file := path.Join(dir, string(step.Path)); step.Action == tunnel.Lock {
			lock, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return failure(tunnel.Changed, string(step.Path)+" exists")
			}
			defer func() { _, _ = lock.Close(), os.Remove(file) }()
		}
	}
	for _, step := range steps {
		if step.Stamp != tunnel.AnyStamp && step.Stamp != currentStamp(dir, string(step.Path)) {
			return failure(tunnel.Changed, string(step.Path)+" has just changed")
		}
	}
	for _, step := range steps {
		name := string(step.Path)
		err := withParentAccess(dir, name, func() error { return take(step, path.Join(dir, name), path.Join(staging, name)) })
		if err != nil {
			return err
		}
	}
	return nil
}

// currentStamp returns "" for a file that does not exist.
func currentStamp(dir, name string) (stamp string) {
	_ = withParentAccess(dir, name, func() error {
		info, err := os.Lstat(path.Join(dir, name))
		if err != nil {
			return err
		}
		stamp = stampOf(info)
		return nil
	})
	return stamp
}

func take(step tunnel.Step, file, staged string) error {
	switch step.Action {
	case tunnel.Put:
		return errors.Join(os.MkdirAll(path.Dir(file), 0o755), os.Rename(staged, file))
	case tunnel.MakeDir:
		return errors.Join(os.MkdirAll(file, 0o755), os.Chmod(file, step.Mode))
	case tunnel.Delete:
		if err := os.Remove(file); errors.Is(err, unix.EACCES) {
			return err
		}
	case tunnel.Check:
		if step.Modified == 0 {
			return nil
		}
		if err := os.Chtimes(file, time.Time{}, time.Unix(0, step.Modified)); errors.Is(err, unix.EACCES) {
			return err
		}
	case tunnel.Lock:
	}
	return nil
}
