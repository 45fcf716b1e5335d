package bindmount

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// newCheckout marks the test as parallel, and returns a directory that a script has filled.
func newCheckout(t *testing.T, script string) string {
	t.Helper()
	t.Parallel()
	dir := TempDir(t)
	sh(t, dir, script)
	return dir
}

// sh runs a script in dir, and returns its trimmed stdout.
func sh(t *testing.T, dir, script string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir = dir
	return Output(t, command)
}

func checkoutMount(dir string) provider.Mount {
	return provider.Mount{Source: dir, Target: provider.WorkspaceDir, Writable: true}
}

// newTable returns the table of a sandbox that mounts a checkout and the overlays.
func newTable(dir string, overlays ...provider.Mount) Table {
	return NewTable(Layer([]provider.Mount{checkoutMount(dir)}, overlays), 1, []string{dir + "/deletable"})
}

// hideFile returns the overlay that puts an empty file over a file of the checkout.
func hideFile(name string) provider.Mount {
	return provider.Mount{Source: os.DevNull, Target: "/workspace/" + name}
}

// hideDir returns the overlay that puts an empty directory over a directory of the checkout.
func hideDir(name string) provider.Mount { return provider.Mount{Target: "/workspace/" + name} }

func TestLayer(t *testing.T) {
	t.Parallel()
	readOnly := provider.Mount{Source: "/host", Target: "/workspace"}
	for name, c := range map[string]struct {
		shared   provider.Mount
		overlays []provider.Mount
		want     string
	}{
		"parents become mount points": {
			checkoutMount("/host"), []provider.Mount{hideFile("a/b/c"), hideFile("a/d")},
			"/workspace/a=/host/a /workspace/a/b=/host/a/b /workspace/a/b/c=/dev/null /workspace/a/d=/dev/null",
		},
		"read-only parents cannot be renamed": {
			readOnly, []provider.Mount{hideFile("a/b")}, "/workspace/a/b=/dev/null",
		},
		"the first of a target wins": {
			checkoutMount("/host"), []provider.Mount{hideDir("a"), hideFile("a")}, "/workspace/a=",
		},
		"nothing is mounted in a hidden directory": {
			checkoutMount("/host"), []provider.Mount{hideDir("a"), hideFile("a/b"), hideFile("a/b/c")}, "/workspace/a=",
		},
	} {
		mounts := Layer([]provider.Mount{c.shared}, c.overlays)
		Equal(t, name+": the first mount", mounts[0], c.shared)
		var overlays []string
		for _, m := range mounts[1:] {
			overlays = append(overlays, m.Target+"="+m.Source)
		}
		Equal(t, name, strings.Join(overlays, " "), c.want)
	}
}

func TestCheckTarget(t *testing.T) {
	dir := newCheckout(t, "mkdir dir; touch file")
	for target, want := range map[string]string{
		"/data":               "<nil>",
		"/workspace/dir":      "<nil>",
		"/proc/sys":           "is reserved",
		provider.PrivateDir:   "is reserved",
		provider.HomeDir:      "already mounted",
		"/workspace":          "already mounted",
		"/workspace/.git/lfs": "already mounted",
		"/workspace/missing":  "would create it with root as its owner",
		"/workspace/file":     "one is a directory and the other is not",
	} {
		mounts := []provider.Mount{checkoutMount(dir), {Source: dir + "/dir", Target: target}}
		Contains(t, fmt.Sprint(target, ": ", CheckTarget(mounts, 1)), want)
	}
}

func TestTheTableKnowsWhichMountsProtect(t *testing.T) {
	dir := newCheckout(t, "mkdir -p a/keys deletable; touch gone")
	objects := provider.Mount{Source: dir, Target: provider.PrivateDir + "/objects"}
	table := newTable(dir, hideDir("a/keys"), hideDir("deletable"), hideFile("gone"), objects)
	var roles []Role
	for _, entry := range table {
		roles = append(roles, entry.Role)
	}
	Equal(t, "the roles", fmt.Sprint(roles), "[shared support protective while-exists protective support]")
	Equal(t, "a hidden file is protected", table.Protects(dir+"/a/keys/id"), true)
	Equal(t, "its neighbour is protected", table.Protects(dir+"/a/other"), false)
	Equal(t, "a hidden file's parent is replaced", table.ReplacesParentOf(dir+"/a/keys/id"), true)
	Equal(t, "its neighbour's parent is replaced", table.ReplacesParentOf(dir+"/a/other"), false)

	sh(t, dir, "rm gone; mkdir DELETABLE")
	Equal(t, "the mounts to watch", JSON(table.Protective()), JSON([]tunnel.WatchedMount{
		{Path: "/workspace/a/keys", CaseVariants: []tunnel.Raw{"/workspace/a/KEYS", "/workspace/A/keys"}},
		{Path: "/workspace/deletable", MayBeDeleted: true},
	}))
}

func TestAReplacedMountPointIsNamedUntilTheNextStart(t *testing.T) {
	dir := newCheckout(t, "touch .env")
	table := newTable(dir, hideFile(".env"))
	Require(t, table[1].Identity.Number != 0, "a file system with stable inode numbers")
	sh(t, dir, "echo edited >.env")
	Equal(t, "after an edit", table.ReplacedPoint(), "")
	sh(t, dir, "touch saved; mv saved .env")
	Equal(t, "after a rename", table.ReplacedPoint(), dir+"/.env")
	table.UpdateIdentities()
	Equal(t, "after a start", table.ReplacedPoint(), "")
}

func TestPlaceholdersStandInForDeletedMountPoints(t *testing.T) {
	dir := newCheckout(t, "mkdir -p a/b keys; touch .env a/b/token")
	table := newTable(dir, hideFile(".env"), hideFile("a/b/token"), hideDir("keys"))
	placeholders, err := table.CreatePlaceholders()
	Must(t, err)
	Equal(t, "needed while all exist", placeholders.Needed(), false)
	placeholders.Remove()

	sh(t, dir, "rm -r .env a keys")
	placeholders, err = table.CreatePlaceholders()
	Must(t, err)
	Equal(t, "needed after the deletion", placeholders.Needed(), true)
	sh(t, dir, "test -f .env; test -f a/b/token; test -d keys")
	placeholders.Remove()
	Equal(t, "the checkout", sh(t, dir, "ls -A"), "")
}

func TestAPlaceholderThatTheUserFilledIsKept(t *testing.T) {
	dir := newCheckout(t, "")
	placeholders, err := newTable(dir, hideFile(".env"), hideDir("keys")).CreatePlaceholders()
	Must(t, err)
	sh(t, dir, "echo mine >.env; echo mine >keys/id")
	placeholders.Remove()
	Equal(t, "the user's files", sh(t, dir, "cat .env keys/id"), "mine\nmine")
}

func TestARefusedRestartLeavesNoPlaceholder(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		"rm a/token; mkdir a/token":    "a different type of file",
		"rm a/token; ln -s .. a/token": "replaced by a symbolic link",
		"mv a moved; ln -s moved a":    "now has a symbolic link in its path",
	} {
		t.Run(script, func(t *testing.T) {
			dir := newCheckout(t, "mkdir a; touch a/token")
			table := newTable(dir, hideFile(".env"), hideFile("a/token"))
			sh(t, dir, script)
			_, err := table.CreatePlaceholders()
			Contains(t, fmt.Sprint(err), want)
			sh(t, dir, "test ! -e .env")
		})
	}
}

func TestAProbeComparesEntriesThatAreNotMountPoints(t *testing.T) {
	dir := newCheckout(t, "mkdir .git; echo content >file")
	probe := NewProbe(dir, []string{"/workspace/.git"})
	Equal(t, "the paths", fmt.Sprint(probe.Paths), "[/workspace/file]")
	info, err := os.Lstat(dir + "/file")
	Must(t, err)
	Equal(t, "the same file", probe.Matches([]tunnel.FileSummary{tunnel.SummarizeFile(info)}), true)
	Equal(t, "a missing file", probe.Matches([]tunnel.FileSummary{{}}), false)
	Equal(t, "the paths of an empty checkout", fmt.Sprint(NewProbe(t.TempDir(), nil).Paths), "[/workspace]")
}
