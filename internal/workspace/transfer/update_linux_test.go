package transfer

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
)

// newUpdate compares every path that the host or the manifest has.
func (f *fixture) newUpdate() *Update {
	f.Helper()
	names := slices.Collect(maps.Keys(f.manifest))
	Must(f, filepath.WalkDir(f.hostDir, func(file string, _ fs.DirEntry, err error) error {
		if name, _ := filepath.Rel(f.hostDir, file); name != "." {
			names = append(names, name)
		}
		return err
	}))
	slices.Sort(names)
	update, err := f.manifest.Update(f.hostDir, slices.Compact(names))
	Must(f, err)
	return update
}

// update uploads the host's changes.
func (f *fixture) update() error { return f.newUpdate().Apply(f.Context(), f.sandbox, ".staging") }

func TestUpdateMakesTheSandboxLikeTheHost(t *testing.T) {
	t.Parallel()
	for name, script := range sampleEdits() {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, sampleTree)
			f.onHost(script)
			Must(t, f.update())
			f.assertSameFiles()
			Equal(t, "the sandbox's changes", pathsOf(f.receive()), "")
			Equal(t, "the steps of another update", len(f.newUpdate().steps), 0)
		})
	}
}

func TestUpdateChangesNothingIfTheSandboxChangedTheSameFile(t *testing.T) {
	f := newFixture(t, sampleTree)
	f.onHost("echo mine >file; echo mine >new")
	f.inSandbox("echo sandbox >file")
	before := f.describe(f.sandboxDir)
	Contains(t, fmt.Sprint(f.update()), "file has just changed")
	Equal(t, "the sandbox's files", f.describe(f.sandboxDir), before)
	Equal(t, "whether the conflict is still found", f.plan().Blocked(), true)
}

func TestUpdateSendsANewTimeWithoutTheContent(t *testing.T) {
	f := newFixture(t, sampleTree)
	f.onHost("touch -d @2000 file")
	Equal(t, "whether the file is uploaded", f.newUpdate().Replaces("file"), false)
	Must(t, f.update())
	Equal(t, "the time", f.inSandbox("stat -c %Y file"), "2000")
	Equal(t, "the sandbox's changes", len(f.receive()), 0)
}

func TestBothSidesCanTakeTurnsToEditAFile(t *testing.T) {
	f := newFixture(t, "echo 0 >file")
	for range 2 {
		f.inSandbox("echo sandbox >>file")
		plan := f.apply()
		Equal(t, "conflicts", len(plan.Conflicts), 0)
		f.manifest.Adopt(plan.changes)
		f.onHost("echo host >>file")
		Must(t, f.update())
	}
	Equal(t, "the file", f.inSandbox("cat file"), "0\nsandbox\nhost\nsandbox\nhost")
}

func TestAFileWrittenFromMemoryComesBackAsAChange(t *testing.T) {
	f := newFixture(t, "")
	update := f.newUpdate()
	update.Write("note", "text", time.Unix(1000, 0))
	Must(t, update.Apply(t.Context(), f.sandbox, ".staging"))
	Equal(t, "the file", f.inSandbox("cat note"), "text")
	Equal(t, "the sandbox's changes", pathsOf(f.receive()), "note")
}

func TestTopUpSendsOnlyMissingObjects(t *testing.T) {
	f := newFixture(t, "mkdir -p objects/aa; echo old >objects/aa/1")
	f.onHost("cd objects; mkdir bb info; echo changed >aa/1; echo new >bb/2; echo /host >info/alternates")
	Must(t, TopUp(t.Context(), f.sandbox, Source{Dir: f.hostDir + "/objects", Target: "objects", Borrowed: true}))
	Equal(t, "the objects", f.inSandbox("cat objects/*/*"), "old\nnew")
}
