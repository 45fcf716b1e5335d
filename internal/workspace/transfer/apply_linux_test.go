package transfer

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	. "parallel-cc/internal/test/testrig"
)

// sampleTree is a script that creates one file of each kind.
const sampleTree = "echo one >file; mkdir -p dir/sub; echo two >dir/sub/inner; ln -s file link"

// sampleEdits returns scripts that change sampleTree in every possible way.
func sampleEdits() map[string]string {
	return map[string]string{
		"edit":              "echo more >>file",
		"edit to same size": "echo ONE >file",
		"truncate":          ": >file",
		"add":               "mkdir -p new/empty; echo new >new/file; ln -s ../nowhere new/link",
		"delete":            "rm -r file dir link",
		"rename":            "mv file moved; mv dir other",
		"change modes":      "chmod 755 file; chmod 700 dir",
		"retarget a link":   "ln -sf dir link",
		"file to directory": "rm file; mkdir file; echo new >file/inner",
		"directory to file": "rm -r dir; echo new >dir",
		"directory to link": "rm -r dir; ln -s /etc dir",
		"link to file":      "rm link; echo new >link",
		"unusual names":     `echo new >"$(printf 'a\nb\377')"; echo new >' *'`,
	}
}

func TestApplyMakesTheHostLikeTheSandbox(t *testing.T) {
	t.Parallel()
	for name, script := range sampleEdits() {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, sampleTree)
			f.inSandbox(script)
			Equal(t, "conflicts", len(f.apply().Conflicts), 0)
			f.assertSameFiles()

			// A process that was killed before it recorded its progress applies the same changes again.
			again := f.apply()
			Equal(t, "conflicts the second time", len(again.Conflicts), 0)
			Equal(t, "files the second time", again.Count(), 0)
		})
	}
}

func TestRewritingTheSameContentIsNoChange(t *testing.T) {
	f := newFixture(t, sampleTree)
	f.inSandbox("cp -p file copy; mv copy file")
	Equal(t, "the changes", pathsOf(f.receive()), "")
}

func TestATouchedFileGetsItsNewTimeUnlessTheHostEditedIt(t *testing.T) {
	f := newFixture(t, "echo one >stamp; echo one >edited; touch -d @1000 stamp edited")
	f.inSandbox("touch -d @2000 stamp edited")
	f.onHost("echo mine >edited; touch -d @1500 edited")
	plan := f.apply()
	Equal(t, "conflicts", len(plan.Conflicts), 0)
	Equal(t, "files", plan.Count(), 0)
	Equal(t, "the times", f.onHost("stat -c %Y stamp edited"), "2000\n1500")
}

func TestHardLinksStayLinked(t *testing.T) {
	f := newFixture(t, "echo one >a; ln a b; ln a ../outside")
	f.inSandbox("echo two >>b; echo new >c; ln c d")
	f.apply()
	f.assertSameFiles()
	Equal(t, "the link that was not uploaded", f.onHost("cat ../outside"), "one\ntwo")
	Equal(t, "the link counts", f.onHost("stat -c %h a b c d"), "3\n3\n2\n2")
}

func TestAnEditedFileKeepsItsExtendedAttributes(t *testing.T) {
	f := newFixture(t, "echo one >file")
	file := filepath.Join(f.hostDir, "file")
	if err := unix.Setxattr(file, "user.note", []byte("kept"), 0); err != nil {
		t.Skipf("the file system has no extended attributes: %v", err)
	}
	f.inSandbox("echo two >>file")
	f.apply()
	value := make([]byte, 4)
	_, err := unix.Getxattr(file, "user.note", value)
	Must(t, err)
	Equal(t, "the attribute", string(value), "kept")
	f.assertSameFiles()
}

func TestADeletedDirectoryStaysIfTheHostAddedToIt(t *testing.T) {
	f := newFixture(t, sampleTree)
	f.inSandbox("rm -r dir")
	f.onHost("echo mine >dir/mine")
	Equal(t, "conflicts", len(f.apply().Conflicts), 0)
	Equal(t, "the directory", f.onHost("ls dir"), "mine")
}

func TestApplyStopsAtAFileThatChangedAfterThePlan(t *testing.T) {
	f := newFixture(t, "echo one >a; echo one >b; echo one >c")
	f.inSandbox("for file in a b c; do echo sandbox >$file; done")
	plan := f.plan()
	f.onHost("echo mine >b")
	Equal(t, "the error", errors.Is(plan.Apply(f.dataFile), errChangedSincePlan), true)
	Equal(t, "the host", f.onHost("ls -A; cat a b c"), "a\nb\nc\nsandbox\nmine\none")
	Equal(t, "the remaining changes", pathsOf(plan.Remaining()), "b c")
}

func TestTruncatedContentLeavesTheOldFileWhole(t *testing.T) {
	f := newFixture(t, "echo one >file")
	f.inSandbox("echo something longer >file")
	plan := f.plan()
	Must(t, os.Truncate(f.dataFile, 5))
	Equal(t, "the error", errors.Is(plan.Apply(f.dataFile), errContentTruncated), true)
	Equal(t, "the host", f.onHost("ls -A; cat file"), "file\none")
}

func TestStoredChangesAndManifestsCanBeUsedByAnotherProcess(t *testing.T) {
	f := newFixture(t, sampleTree)
	stored := filepath.Join(t.TempDir(), "stored")
	Must(t, f.manifest.Save(stored))
	manifest, err := LoadManifest(stored)
	Must(t, err)
	f.manifest = manifest

	f.inSandbox(sampleEdits()["unusual names"] + "; echo more >>file")
	Must(t, f.receive().Save(stored))
	changes, err := LoadChanges(stored)
	Must(t, err)
	plan, err := changes.Plan(f.target)
	Must(t, err)
	Must(t, plan.Apply(f.dataFile))
	Equal(t, "files", plan.Count(), 3)
	f.assertSameFiles()
}
