package workspace

import (
	"os"
	"path/filepath"
	"strconv"

	"parallel-cc/internal/fsutil"
)

// storage is the directory in a session that holds the files of its workspace. Its methods name those files. The names
// are part of the stored format.
type storage string

// createStorage creates dir, and deletes whatever dir held before.
func createStorage(dir string) (storage, error) {
	if err := fsutil.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return openStorage(dir)
}

// openStorage uses an existing directory as it is.
func openStorage(dir string) (storage, error) {
	resolved, err := fsutil.Resolve(dir)
	return storage(resolved), err
}

func (s storage) path(elements ...string) string {
	return filepath.Join(string(s), filepath.Join(elements...))
}

// recordFile holds the Record.
func (s storage) recordFile() string { return s.path("workspace.json") }

// repoDir holds the private git directory and the baseline of the repository with index i.
func (s storage) repoDir(i int) string { return s.path("git", strconv.Itoa(i)) }

// emptyFile is mounted over each hidden file.
func (s storage) emptyFile() string { return s.path("blank") }

// manifestFile lists the files that a copy was given.
func (s storage) manifestFile() string { return s.path("manifest.jsonl") }

// changesFile lists the changes that were collected from a copy and have not been applied.
func (s storage) changesFile() string { return s.path("changes.jsonl") }

// changesDataFile holds the content of the collected changes.
func (s storage) changesDataFile() string { return s.path("changes.data") }

// gitControlChangesFile lists the hooks, settings and git directories that an audited command wrote.
func (s storage) gitControlChangesFile() string { return s.path("git-changes.jsonl") }

// nestedDir holds the git directories that were created in a copy, under the paths that they have in the copy.
func (s storage) nestedDir() string { return s.path("nested") }

// bundleDigestFile records the refs that a nested repository had when it was last bundled.
func (s storage) bundleDigestFile(id string) string { return s.path("bundled", id) }

// backupDir holds the backups of protected files.
func (s storage) backupDir() string { return s.path("guards") }

// idleFile exists while a kept sandbox is known to have no process.
func (s storage) idleFile() string { return s.path("idle") }

// gitDirsReportedFile holds the time at which changed git directories were last reported.
func (s storage) gitDirsReportedFile() string { return s.path("gitdirs-checked") }
