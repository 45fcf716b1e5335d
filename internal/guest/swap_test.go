//go:build linux

package main

import (
	"bytes"
	"io/fs"
	"testing"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// swapWithStaged runs a swap whose staging directory has a file "a" with the content "new".
func swapWithStaged(t *testing.T, dir string, steps ...tunnel.Step) error {
	t.Helper()
	var frames bytes.Buffer
	for _, step := range steps {
		Must(t, tunnel.WriteFrame(&frames, step, tunnel.MaxFrame))
	}
	staging := newTree(t, map[string]string{"a": "new"})
	err := swap(&frames, tunnel.Swap{Dir: tunnel.Raw(dir), Staging: tunnel.Raw(staging), Steps: len(steps)})
	Equal(t, "the staging directory exists", exists(staging), false)
	return err
}

func TestSwapAppliesEveryStep(t *testing.T) {
	t.Parallel()
	dir := newTree(t, map[string]string{"a": "old", "deleted": "", "full/file": "", "touched": ""})
	Must(t, swapWithStaged(t, dir,
		tunnel.Step{Path: "lock", Action: tunnel.Lock, Stamp: tunnel.AnyStamp},
		tunnel.Step{Path: "a", Action: tunnel.Put, Stamp: currentStamp(dir, "a")},
		tunnel.Step{Path: "new/dir", Action: tunnel.MakeDir, Mode: 0o710},
		tunnel.Step{Path: "deleted", Action: tunnel.Delete, Stamp: tunnel.AnyStamp},
		tunnel.Step{Path: "full", Action: tunnel.Delete, Stamp: tunnel.AnyStamp},
		tunnel.Step{Path: "touched", Action: tunnel.Check, Stamp: tunnel.AnyStamp, Modified: 5e9},
	))
	Equal(t, "the lock exists", exists(dir+"/lock"), false)
	Equal(t, "the replaced file", Read(t, dir+"/a"), "new")
	Equal(t, "the new directory", lstat(t, dir+"/new/dir").Mode(), fs.ModeDir|0o710)
	Equal(t, "the deleted file exists", exists(dir+"/deleted"), false)
	Equal(t, "the directory with a file exists", exists(dir+"/full"), true)
	Equal(t, "the new time", lstat(t, dir+"/touched").ModTime().Unix(), 5)
}

func TestSwapChangesNothingIfOnePathIsUnexpected(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		step    tunnel.Step
		message string
	}{
		{tunnel.Step{Path: "b", Action: tunnel.Lock, Stamp: tunnel.AnyStamp}, "b exists"},
		{tunnel.Step{Path: "b", Action: tunnel.Delete, Stamp: "stale"}, "b has just changed"},
		{tunnel.Step{Path: "b", Action: tunnel.Put}, "b has just changed"},
	} {
		dir := newTree(t, map[string]string{"a": "old", "b": "old"})
		err := swapWithStaged(t, dir, tunnel.Step{Path: "a", Action: tunnel.Put, Stamp: tunnel.AnyStamp}, test.step)
		assertFailure(t, err, tunnel.Changed, test.message)
		Equal(t, "a", Read(t, dir+"/a"), "old")
		Equal(t, "b", Read(t, dir+"/b"), "old")
	}
}
