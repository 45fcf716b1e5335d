package batch

import (
	"path/filepath"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace/pattern"
)

func TestUnusableDirectoriesAreRefused(t *testing.T) {
	t.Parallel()
	dir := newTestDir(t)
	Write(t, filepath.Join(dir.checkout, "file"), "")
	for path, wantErr := range map[string]string{
		filepath.Join(dir.checkout, "new", "deep"):   "",
		filepath.Join(dir.checkout, "file", "below"): "is not a directory",
		filepath.Join(dir.checkout, ".git", "out"):   "is inside a git directory",
		filepath.Join(dir.state.Path, "out"):         "parallel-cc's state directory",
	} {
		_, err := locateResultsDir(dir.state, dir.checkout, path)
		expectError(t, err, wantErr)
	}
	Equal(t, "the checkout", listDir(t, dir.checkout), "file")
}

func TestOnlyOneBatchHoldsADirectory(t *testing.T) {
	t.Parallel()
	dir := newTestDir(t)
	unlock, err := dir.lock()
	Must(t, err)
	_, err = dir.lock()
	expectError(t, err, "--output-dir: another batch is writing to")
	unlock()
	unlock, err = dir.lock()
	Must(t, err)
	unlock()
}

func TestTheUsersFilesAreNotMistakenForResults(t *testing.T) {
	t.Parallel()
	for files, wantErr := range map[string]string{
		"notes.txt task-01 task-list":  "",
		"summary-report.md task-1/log": "",
		"task-1/notes.txt":             "no readable record of an earlier batch",
		"summary-report.md batch.json": "no readable record of an earlier batch",
	} {
		dir := newTestDir(t)
		for name := range strings.FieldsSeq(files) {
			Write(t, dir.join(name), "text")
		}
		expectError(t, dir.checkNoForeignFiles(), wantErr)
	}
}

func TestANewBatchArchivesAllEarlierResults(t *testing.T) {
	t.Parallel()
	dir := newTestDir(t)
	var log testLog
	for range 2 {
		stored := storeBatch(t, dir, metadata{Prompt: "a", State: Completed})
		Must(t, dir.prepare(stored, history{}, &log))
		Equal(t, "the directory", listDir(t, dir.path), ".gitignore batch.json earlier")
	}
	Contains(t, log.String(), "alert: moved the results of an earlier batch")
	archived, err := filepath.Glob(filepath.Join(dir.path, earlierName, "*", "task-1", metadataName))
	Must(t, err)
	Equal(t, "the archived tasks", len(archived), 2)
}

func TestAResumeKeepsCompletedTasksInPlace(t *testing.T) {
	t.Parallel()
	dir := newTestDir(t)
	stored := storeBatch(t, dir, metadata{Prompt: "a", State: Completed}, metadata{Prompt: "b", State: Failed})
	Must(t, dir.writeReport(Outcome{}))
	past, err := readHistory(dir, stored, stored.Tasks)
	Must(t, err)
	var log testLog
	Must(t, dir.prepare(stored, past, &log))
	Equal(t, "the directory", listDir(t, dir.path), ".gitignore batch.json earlier task-1")
	archive := filepath.Join(dir.path, earlierName, listDir(t, dir.join(earlierName)))
	Equal(t, "the archive", listDir(t, archive), "summary-report.md task-2")
	Contains(t, log.String(), "info: moved the previous report and the results of incomplete tasks to "+archive)
}

func TestTaskDirectoriesIgnoreThemselvesAmongTheUsersFiles(t *testing.T) {
	t.Parallel()
	own := newTestDir(t)
	storeBatch(t, own, metadata{Prompt: "a"})
	Equal(t, "a task in a new directory", listDir(t, own.taskDir("task-1")), "metadata.json")

	shared := newTestDir(t)
	Write(t, shared.join("notes.txt"), "")
	storeBatch(t, shared, metadata{Prompt: "a"})
	Equal(t, "the user's directory", listDir(t, shared.path), "batch.json notes.txt task-1")
	Equal(t, "the task's rules", Read(t, filepath.Join(shared.taskDir("task-1"), ignoreName)), "*\n")
}

func TestOnlyResultsInTheCheckoutAreHidden(t *testing.T) {
	t.Parallel()
	dir := newTestDir(t)
	Equal(t, "patterns without results", len(dir.hidePatterns()), 0)
	storeBatch(t, dir, metadata{Prompt: "a"})
	hidden := pattern.Compile(dir.hidePatterns()...)
	for name, want := range map[string]bool{
		"results/batch.json": true, "results/task-1/metadata.json": true, "results/notes.txt": false,
	} {
		Equal(t, name, hidden.MatchFile(name), want)
	}
	dir.checkout = t.TempDir()
	Equal(t, "patterns for another checkout", len(dir.hidePatterns()), 0)
}
