package batch

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// Names in the results directory.
const (
	reportName  = "summary-report.md"
	recordName  = "batch.json"
	earlierName = "earlier"
	ignoreName  = ".gitignore"
	// taskPrefix and a task's number make the task's id, which is also the name of its directory.
	taskPrefix = "task-"
)

// Names in the directory of a task.
const (
	logName      = "execution.log"
	metadataName = "metadata.json"
)

// resultsDir is the directory that --output-dir names. A batch never overwrites earlier results in it, but moves them
// below earlier/.
type resultsDir struct {
	// path is absolute, and has no symbolic links. The directory need not exist.
	path string
	// checkout is the top of the checkout, which may or may not contain path.
	checkout string
	state    session.StateDir
}

// locateResultsDir checks that a batch may write to dir. It creates nothing.
func locateResultsDir(state session.StateDir, checkout, dir string) (resultsDir, error) {
	existing, missing := splitAtExisting(dir)
	existing, err := workspace.ResolveUserPath(checkout, existing)
	if err != nil {
		return resultsDir{}, outputDirError(err)
	}
	d := resultsDir{path: filepath.Join(existing, missing), checkout: checkout, state: state}
	switch {
	case !fsutil.IsDir(existing):
		return resultsDir{}, outputDirError(hint.New(existing+" is not a directory", "choose another directory"))
	case d.isInStateDir() || fsutil.GitPrefix(filepath.ToSlash(d.path)) != "":
		problem := hint.New(d.path+" is inside a git directory or parallel-cc's state directory",
			"choose another directory")
		return resultsDir{}, outputDirError(problem)
	case !fsutil.CanWrite(existing):
		return resultsDir{}, outputDirError(hint.New("no permission to write to "+existing, "choose another directory"))
	}
	return d, nil
}

func outputDirError(err error) error { return fmt.Errorf("--output-dir: %w", err) }

// splitAtExisting splits an absolute path into its longest prefix that exists, and the rest.
func splitAtExisting(dir string) (existing, missing string) {
	existing = dir
	for !fsutil.Exists(existing) && existing != filepath.Dir(existing) {
		missing = filepath.Join(filepath.Base(existing), missing)
		existing = filepath.Dir(existing)
	}
	return existing, missing
}

func (d resultsDir) isInStateDir() bool {
	stateDir, _ := fsutil.Resolve(d.state.Path) // The state directory may not exist yet.
	_, inside := fsutil.Within(stateDir, d.path)
	return inside
}

// lock keeps other batches out of the directory until unlock is called.
func (d resultsDir) lock() (unlock func(), err error) {
	unlock, err = d.state.Results(d.path).Lock()
	if errors.Is(err, fsutil.ErrLocked) {
		err = hint.New("another batch is writing to "+d.path,
			"wait for that batch to finish, or choose another directory")
	}
	if err != nil {
		return nil, outputDirError(err)
	}
	return unlock, nil
}

func (d resultsDir) join(name string) string { return filepath.Join(d.path, name) }

func (d resultsDir) reportFile() string { return d.join(reportName) }

func (d resultsDir) taskDir(id string) string { return d.join(id) }

// findPatch returns the path of a task's patch, or the empty string if the task has none.
func (d resultsDir) findPatch(id string) string {
	patch := filepath.Join(d.taskDir(id), workspace.PatchFile)
	if !fsutil.IsRegular(patch) {
		return ""
	}
	return patch
}

// resultNames returns the names in the directory that a batch would write to.
func (d resultsDir) resultNames() []string {
	entries, _ := os.ReadDir(d.path) // A missing directory has no results, and prepare meets any other problem.
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); name == reportName || name == recordName || isTaskID(name) {
			names = append(names, name)
		}
	}
	return names
}

func isTaskID(name string) bool {
	number, err := strconv.Atoi(strings.TrimPrefix(name, taskPrefix))
	return err == nil && name == taskID(number)
}

// checkNoForeignFiles keeps a batch from moving files of the user's that merely have the names of results.
func (d resultsDir) checkNoForeignFiles() error {
	names := d.resultNames()
	if len(names) == 0 {
		return nil
	}
	if slices.Contains(names, reportName) && !slices.Contains(names, recordName) {
		return nil // The TypeScript parallel-cc writes a report, but no record.
	}
	if _, err := d.readRecord(); err != nil {
		message := fmt.Sprintf("%s already contains %s, but no readable record of an earlier batch",
			d.path, workspace.Summarize(names))
		return hint.New(message, "move those files elsewhere, or choose another --output-dir")
	}
	return nil
}

// hidePatterns returns patterns, in the syntax of .gitignore, that match the results that are in the checkout.
func (d resultsDir) hidePatterns() []string {
	dir, inCheckout := fsutil.Within(d.checkout, d.path)
	if !inCheckout || len(d.resultNames()) == 0 {
		return nil
	}
	return []string{
		gitsync.ExactPattern(path.Join(dir, reportName)),
		gitsync.ExactPattern(path.Join(dir, recordName)),
		gitsync.ExactPattern(path.Join(dir, earlierName)),
		gitsync.ExactPattern(path.Join(dir, taskPrefix)) + "[0-9]*/",
	}
}
