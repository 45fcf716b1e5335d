package batch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/run"
	"parallel-cc/internal/textfile"
)

// ignoreRules is the content of the .gitignore that a batch writes, so that its results do not show in `git status`.
const ignoreRules = "/" + ignoreName + "\n" +
	"/" + reportName + "\n" +
	"/" + recordName + "\n" +
	"/" + earlierName + "/\n" +
	"/" + taskPrefix + "[0-9]*/\n"

// prepare makes the directory ready for the tasks of a batch, and writes its record. The caller must hold the lock.
func (d resultsDir) prepare(batch record, past history, log run.Log) error {
	if err := d.create(); err != nil {
		return d.writeError(err)
	}
	if err := d.archiveOldResults(past, log); err != nil {
		return d.writeError(err)
	}
	if err := d.writeRecord(batch); err != nil {
		return d.writeError(err)
	}
	return nil
}

func (d resultsDir) writeError(err error) error {
	return hint.With(fmt.Errorf("write to %s: %w", d.path, err), "choose another --output-dir")
}

// create makes the directory. Only an empty one gets a .gitignore: the rules for any other are the user's to write.
func (d resultsDir) create() error {
	if err := os.MkdirAll(d.path, 0o777); err != nil {
		return err
	}
	d.state.Results(d.path).RemoveTemporaryFiles()
	if entries, _ := os.ReadDir(d.path); len(entries) > 0 {
		return nil
	}
	return fsutil.WriteAtomic(d.join(ignoreName), []byte(ignoreRules), 0o644)
}

// archiveOldResults moves the results that this run would overwrite to a new directory below earlier/. A resumed batch
// keeps its record, and the results of its completed tasks.
func (d resultsDir) archiveOldResults(past history, log run.Log) error {
	names := slices.DeleteFunc(d.resultNames(), func(name string) bool {
		_, completed := past.completed[name]
		return completed || (past.isResumed() && name == recordName)
	})
	if len(names) == 0 {
		return nil
	}
	archive, err := d.createArchiveDir()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := os.Rename(d.join(name), filepath.Join(archive, name)); err != nil {
			return err
		}
	}
	if past.isResumed() {
		log.Infof("moved the previous report and the results of incomplete tasks to %s", archive)
	} else {
		log.Alertf("moved the results of an earlier batch to %s; next time, use --resume to continue a batch instead",
			archive)
	}
	return nil
}

// createArchiveDir makes a new directory below earlier/, which is named after the time.
func (d resultsDir) createArchiveDir() (string, error) {
	parent := d.join(earlierName)
	// A symbolic link could lead the results out of the directory.
	if info, err := os.Lstat(parent); err == nil && !info.IsDir() {
		return "", errors.New(parent + " is not a directory")
	}
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	base := filepath.Join(parent, time.Now().UTC().Format("2006-01-02-15-04-05"))
	dir := base
	for suffix := 2; ; suffix++ {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
		dir = fmt.Sprint(base, "-", suffix)
	}
}

// createTaskDir makes the directory of a task. It gets a .gitignore of its own unless ignoreRules cover it.
func (d resultsDir) createTaskDir(id string) (string, error) {
	dir := d.taskDir(id)
	if err := os.Mkdir(dir, 0o777); err != nil {
		return "", hint.With(err, "do not change the output directory while a batch is running")
	}
	if d.hasIgnoreRules() {
		return dir, nil
	}
	if err := os.WriteFile(filepath.Join(dir, ignoreName), []byte("*\n"), 0o666); err != nil {
		return "", err
	}
	return dir, nil
}

func (d resultsDir) hasIgnoreRules() bool {
	file := d.join(ignoreName)
	if !fsutil.IsRegular(file) {
		return false
	}
	rules, err := textfile.Read(file)
	return err == nil && rules == ignoreRules
}

func (d resultsDir) writeReport(outcome Outcome) error {
	if err := fsutil.WriteAtomic(d.reportFile(), []byte(renderReport(outcome, time.Now())), 0o644); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}
