package testrig

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"parallel-cc/internal/fsutil"
)

// BuildRelease returns the path of the program as it was at a commit of this repository, built by that commit's
// own Makefile. The result is cached in .tools.
func BuildRelease(t testing.TB, commit string) string {
	t.Helper()
	root := ModuleRoot(t)
	program := filepath.Join(root, ".tools", "release-"+commit, "parallel-cc")
	if fsutil.Exists(program) {
		return program
	}
	hasCommit := exec.Command("git", "-C", root, "cat-file", "-e", commit+"^{commit}").Run() == nil
	Require(t, hasCommit, "the git history, with the commit "+commit)

	// The build happens inside the cache directory, so that the result can be renamed into place.
	Must(t, os.MkdirAll(filepath.Dir(program), 0o755))
	source, err := os.MkdirTemp(filepath.Dir(program), "source")
	Must(t, err)
	defer func() { Must(t, fsutil.RemoveAll(source)) }()
	archive := filepath.Join(source, "source.tar")
	Output(t, exec.Command("git", "-C", root, "archive", "--output", archive, commit))
	Output(t, exec.Command("tar", "-C", source, "-xf", archive))
	Output(t, exec.Command("make", "-C", source, "build", "VERSION="+commit))
	Must(t, os.Rename(filepath.Join(source, "bin", "parallel-cc"), program))
	return program
}
