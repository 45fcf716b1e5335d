package batch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/session"
	"parallel-cc/internal/textfile"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// Names in the output directory.
const (
	reportName   = "summary-report.md"
	recordName   = "batch.json"
	earlierName  = "earlier"
	logName      = "execution.log"
	metadataName = "metadata.json"
	ignoreName   = ".gitignore"

	ownRules = "/" + ignoreName + "\n/" + reportName + "\n/" + recordName + "\n/" + earlierName + "/\n/task-[0-9]*/\n"
)

// results is the output directory. Nothing in it is ever replaced: what is in
// the way goes below earlier/.
type results struct {
	dir, checkout string
	state         session.StateDir
	release       func()
	earlier       earlier
	// exposed means that no rule of ours keeps git from the tasks' directories.
	exposed bool
}

// findResults creates nothing in the directory. With lock, it keeps other batches out until release.
func findResults(store session.StateDir, checkout, dir string, lock bool) (*results, error) {
	existing, missing := dir, ""
	for ; !fsutil.Exists(existing) && existing != filepath.Dir(existing); existing = filepath.Dir(existing) {
		missing = filepath.Join(filepath.Base(existing), missing)
	}
	existing, err := workspace.ResolveUserPath(checkout, existing)
	r := &results{dir: filepath.Join(existing, missing), checkout: checkout, state: store, release: func() {}}
	stateDir, _ := fsutil.Resolve(store.Path)
	switch _, inState := fsutil.Within(stateDir, r.dir); {
	case err != nil:
	case !fsutil.IsDir(existing):
		err = hint.New(existing+" is not a directory", "choose another")
	case inState || fsutil.GitPrefix(filepath.ToSlash(r.dir)) != "":
		err = hint.New(r.dir+" is in a git directory, or in parallel-cc's own", "choose another")
	case !fsutil.CanWrite(existing):
		err = hint.New("you may not write to "+existing, "choose another")
	case lock:
		if r.release, err = store.Results(r.dir).Lock(); errors.Is(err, fsutil.ErrLocked) {
			err = hint.New("another batch is writing to "+r.dir, "wait for it, or choose another directory")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("--output-dir: %w", err)
	}
	return r, nil
}

func (r *results) reportFile() string { return filepath.Join(r.dir, reportName) }

func (r *results) taskDir(number int) string { return filepath.Join(r.dir, taskID(number)) }

// contents returns the names in the directory that a batch would write.
func (r *results) contents() (names []string) {
	entries, _ := os.ReadDir(r.dir) // open meets the same error
	for _, entry := range entries {
		number, _ := strconv.Atoi(strings.TrimPrefix(entry.Name(), "task-"))
		if name := entry.Name(); name == reportName || name == recordName || name == taskID(number) {
			names = append(names, name)
		}
	}
	return names
}

// checkIsOurs keeps us from moving files of the user's that merely have our names.
func (r *results) checkIsOurs() error {
	names := r.contents()
	if _, err := r.readRecord(); len(names) == 0 || err == nil || (slices.Contains(names, reportName) && !slices.Contains(names, recordName)) {
		return nil
	}
	return hint.New(fmt.Sprintf("%s has %s, but no earlier batch that can be read", r.dir, workspace.Summarize(names)), "move that away, or choose another --output-dir")
}

// patterns match the results in the checkout, in the syntax of .gitignore.
func (r *results) patterns() (lines []string) {
	if dir, inside := fsutil.Within(r.checkout, r.dir); inside && len(r.contents()) > 0 {
		for _, name := range []string{reportName, recordName, earlierName} {
			lines = append(lines, gitsync.ExactPattern(path.Join(dir, name)))
		}
		lines = append(lines, gitsync.ExactPattern(path.Join(dir, "task-"))+"[0-9]*/")
	}
	return lines
}

// id is the batch's: that of its first run.
func (r *results) id(ofThisRun provider.ID) provider.ID { return cmp.Or(r.earlier.id, ofThisRun) }

// open makes the directory ready for the tasks.
func (r *results) open(options Options, id provider.ID, log run.Log) (err error) {
	defer func() {
		if err != nil {
			err = hint.With(fmt.Errorf("write to %s: %w", r.dir, err), "choose another --output-dir")
		}
	}()
	if err := os.MkdirAll(r.dir, 0o777); err != nil {
		return err
	}
	r.state.Results(r.dir).RemoveTemporaryFiles()
	// So that git shows the checkout as it was. A directory with other files is the user's to make rules for.
	if entries, _ := os.ReadDir(r.dir); len(entries) == 0 {
		if err := fsutil.WriteAtomic(filepath.Join(r.dir, ignoreName), []byte(ownRules), 0o644); err != nil {
			return err
		}
	}
	if r.exposed = !fsutil.IsRegular(filepath.Join(r.dir, ignoreName)); !r.exposed {
		rules, _ := textfile.Read(filepath.Join(r.dir, ignoreName))
		r.exposed = rules != ownRules
	}
	resumed, aside := r.earlier.id != "", ""
	for _, name := range r.contents() {
		if _, stays := r.earlier.completed[name]; stays || (resumed && name == recordName) {
			continue
		}
		if aside == "" {
			aside, err = r.makeAside()
		}
		if err == nil {
			err = os.Rename(filepath.Join(r.dir, name), filepath.Join(aside, name))
		}
		if err != nil {
			return err
		}
	}
	switch {
	case aside != "" && resumed:
		log.Infof("the last report, and what is to be run again, have moved to %s", aside)
	case aside != "":
		log.Alertf("the results of an earlier batch have moved to %s; --resume would have gone on with it", aside)
	}
	stored := record{Version: recordVersion, ID: r.id(id), Exec: options.Exec, Tasks: options.Tasks, SetAside: r.earlier.setAside}
	return writeJSON(filepath.Join(r.dir, recordName), stored)
}

func (r *results) makeAside() (string, error) {
	parent := filepath.Join(r.dir, earlierName)
	if info, err := os.Lstat(parent); err == nil && !info.IsDir() {
		return "", errors.New(parent + " is not a directory")
	}
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	first := filepath.Join(parent, time.Now().UTC().Format("2006-01-02-15-04-05"))
	for dir, n := first, 2; ; dir, n = fmt.Sprint(first, "-", n), n+1 {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

func (r *results) makeTaskDir(number int) (string, error) {
	if err := os.Mkdir(r.taskDir(number), 0o777); err != nil {
		return "", hint.With(err, "leave the output directory alone while a batch runs")
	}
	if r.exposed {
		return r.taskDir(number), os.WriteFile(filepath.Join(r.taskDir(number), ignoreName), []byte("*\n"), 0o666)
	}
	return r.taskDir(number), nil
}

func writeJSON[T any](file string, document T) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	return fsutil.WriteAtomic(file, []byte(text.String()), 0o644)
}
