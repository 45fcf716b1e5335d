package transfer

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestAChangeOnBothSidesBlocksAllChanges(t *testing.T) {
	t.Parallel()
	const changedToo = "it also changed on the host"
	for name, c := range map[string]struct{ sandbox, host, path, reason string }{
		"both edit":          {"echo sandbox >file", "echo mine >file", "file", changedToo},
		"both add":           {"echo sandbox >new", "echo mine >new", "new", changedToo},
		"edit and delete":    {"echo sandbox >file", "rm file", "file", changedToo},
		"delete and edit":    {"rm file", "echo mine >file", "file", changedToo},
		"edit and chmod":     {"echo sandbox >file", "chmod +x file", "file", changedToo},
		"parent is a link":   {"echo new >dir/sub/inner", "mv dir old; ln -s old dir", "dir/sub/inner", "a symbolic link on the host"},
		"new file, link":     {"echo new >dir/new", "mv dir old; ln -s old dir", "dir/new", "a symbolic link on the host"},
		"directory has more": {"rm -r dir; echo new >dir", "echo mine >dir/sub/mine", "dir", "the sandbox could not see"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, sampleTree)
			f.inSandbox(c.sandbox + "; echo new >unrelated")
			f.onHost(c.host)
			before := f.describe(f.hostDir)
			plan := f.apply()
			Equal(t, "blocked", plan.Blocked(), true)
			Equal(t, "the path", plan.Conflicts[0].Path, c.path)
			Contains(t, plan.Conflicts[0].Reason, c.reason)
			Contains(t, pathsOf(plan.Held), c.path, "unrelated")
			Equal(t, "the host's files", f.describe(f.hostDir), before)
		})
	}
}

func TestTheSameChangeOnBothSidesIsNoConflict(t *testing.T) {
	f := newFixture(t, sampleTree)
	const script = "echo same >file; echo same >new; rm link; mkdir made"
	f.inSandbox(script)
	f.onHost(script)
	plan := f.apply()
	Equal(t, "conflicts", len(plan.Conflicts), 0)
	Equal(t, "files", plan.Count(), 0)
}

func TestForceKeepsTheHostsSideUnderAnUnusedName(t *testing.T) {
	f := newFixture(t, sampleTree)
	f.inSandbox("echo sandbox >file")
	f.onHost("echo mine >file; echo earlier >file.host")
	f.target.Force = ".host"
	plan := f.apply()
	Equal(t, "blocked", plan.Blocked(), false)
	Equal(t, "the versions", f.onHost("cat file file.host file.host~"), "sandbox\nearlier\nmine")
}

func TestAFileThatWasNotUploadedHoldsBackOnlyItsOwnChange(t *testing.T) {
	f := newFixture(t, sampleTree)
	f.onHost("echo secret >.env; touch -d @1000 .env")
	f.inSandbox("echo sandbox >.env; echo sandbox >file")
	plan := f.apply()
	Equal(t, "the conflicts", fmt.Sprint(plan.Conflicts), "[{.env the host has its own version, which the sandbox could not see false}]")
	Equal(t, "the pending changes", pathsOf(plan.Held), ".env")
	Equal(t, "the host", f.onHost("cat .env file"), "secret\nsandbox")
}

func TestAFileThatAnEarlierRunAddedMayBeReplaced(t *testing.T) {
	f := newFixture(t, "")
	f.inSandbox("echo first >output; echo first >edited")
	f.target.Delivered = Manifest{}
	Equal(t, "whether files were added", f.apply().Deliver(f.target.Delivered), true)

	// The manifest has not adopted the files, so the sandbox is like a later one that was not given them.
	f.inSandbox("echo second >output; echo second >edited")
	f.onHost("echo mine >edited; touch -d @1000 edited")
	Equal(t, "the pending changes", pathsOf(f.apply().Held), "edited")
	Equal(t, "the host", f.onHost("cat output edited"), "second\nmine")
}

func TestAGuardedFileStaysPendingUnderAllItsNames(t *testing.T) {
	f := newFixture(t, "echo one >hook; echo one >config; ln config alias")
	config, err := os.Stat(f.hostDir + "/config")
	Must(t, err)
	f.target.Guarded = func(name string) string { return map[string]string{"hook": "it is guarded"}[name] }
	f.target.Obeyed = func(info fs.FileInfo) bool { return os.SameFile(info, config) }
	f.inSandbox("echo two >>hook; ln hook second; echo two >>alias")
	Equal(t, "the pending changes", pathsOf(f.apply().Held), "alias config hook")
	Equal(t, "the host", f.onHost("cat hook config; stat -c %h hook"), "one\none\n1")
}

func TestChangesThatMakeOrConfigureAGitDirectoryStayPending(t *testing.T) {
	t.Parallel()
	const makeParts = "mkdir objects refs; echo x >HEAD; echo x >config; echo new >data"
	for name, c := range map[string]struct{ setup, script, want string }{
		"new":       {"", "mkdir d; cd d; " + makeParts, "d"},
		"converted": {"mkdir d", "cd d; " + makeParts, "d/HEAD d/config d/objects d/refs"},
		"existing":  {"mkdir d; cd d; " + makeParts, "cd d; echo y >>config; echo y >>data", "d/config"},
		"partial":   {"mkdir d", "cd d; mkdir refs; echo x >HEAD; echo x >config", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.setup)
			f.inSandbox(c.script)
			plan := f.apply()
			Equal(t, "blocked", plan.Blocked(), false)
			Equal(t, "the paths", strings.Join(plan.GitDirPaths, " "), c.want)
			Contains(t, pathsOf(plan.Held), plan.GitDirPaths...)
		})
	}
}
