//go:build linux

package main

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"parallel-cc/internal/fsutil"
)

// leftoverFinder reports the resources, processes and files that remain after the trials and should not.
type leftoverFinder struct {
	harness *harness
	trials  []*trial
}

// checkEngine reports every container, volume and custom network in the engine.
func (f leftoverFinder) checkEngine(ctx context.Context) error {
	for _, listing := range []struct {
		kind failureKind
		args []string
	}{
		{leftoverContainer, []string{"ps", "--all", "--format", "{{.Names}} {{.State}} {{.Labels}}"}},
		{leftoverVolume, []string{"volume", "ls", "--format", "{{.Name}} {{.Labels}}"}},
		{leftoverNetwork, []string{"network", "ls", "--filter", "type=custom", "--format", "{{.Name}} {{.Labels}}"}},
	} {
		out, err := f.harness.runner.run(ctx, location{}, "docker", listing.args...)
		if err != nil {
			return err
		}
		for line := range strings.Lines(out.stdout) {
			f.harness.report.fail(listing.kind, trialNumberedIn(f.trials, line, trialLabelKey+"="), "%s", line)
		}
	}
	return nil
}

// checkProcesses waits for those of the soak's processes that match to end. It reports and kills any that remain after
// the timeout. Only processes with this soak's marker are considered, so it cannot kill anyone else's.
func (f leftoverFinder) checkProcesses(ctx context.Context, timeout time.Duration, matches func(process) bool) {
	prefix := markerPrefix(f.harness.scratch)
	var remaining []process
	eventually(ctx, timeout, func() bool {
		remaining = slices.DeleteFunc(findMarkedProcesses(prefix), func(p process) bool { return !matches(p) })
		return len(remaining) == 0
	})
	for _, p := range remaining {
		suspects := trialNumberedIn(f.trials, p.marker, regexp.QuoteMeta(prefix))
		f.harness.report.fail(leftoverProcess, suspects, "%d %q", p.pid, p.args)
		_ = syscall.Kill(p.pid, syscall.SIGKILL)
	}
}

// checkStateDir reports every session, and every file that a state directory does not normally keep.
func (f leftoverFinder) checkStateDir(stateDir trialGroup) {
	sessionDirs, _ := filepath.Glob(filepath.Join(stateDir.dir, "sessions", "*"))
	for _, dir := range sessionDirs {
		// The record is only used to find the trial, so it may be missing.
		record, _ := os.ReadFile(filepath.Join(dir, "session.json"))
		suspects := trialNumberedIn(stateDir.trials, string(record), trialLabelKey+`\D+`)
		f.harness.report.fail(leftoverFile, suspects, "%s", dir)
	}
	expected := matchWhole(
		`owner`,
		`sessions(/.*)?`, // These have been reported above.
		`spares`,
		`logs`,
		`parked(/[\w-]+\.jsonl)?`,
		`history(/[\w-]+\.json)?`,
		`spend(/[\d-]+\.jsonl|/lock)?`,
		// These hold data that can be rebuilt. A name that starts with a dot is a file that was never finished.
		`(caches|guests|locks|providers)(/[^./][^/]*)*`,
	)
	f.checkFiles(stateDir.dir, stateDir.soleTrial(), func(path string) bool {
		return expected.MatchString(path) || isLogOfFinishedRun(stateDir.dir, path)
	})
}

// isLogOfFinishedRun reports whether path is the log, or the lock of the log, of a run that is in the history.
func isLogOfFinishedRun(stateDir, path string) bool {
	match := regexp.MustCompile(`^logs/([\w-]+)\.log(\.lock)?$`).FindStringSubmatch(path)
	return match != nil && fsutil.Exists(filepath.Join(stateDir, "history", match[1]+".json"))
}

// checkCheckout reports every file of a checkout that is not from a job, a batch's results or git's normal operation.
func (f leftoverFinder) checkCheckout(checkout trialGroup) {
	const (
		jobFile  = `(plain|tracked)-\d+[a-z]\d?`
		taskFile = `(\.gitignore|changes\.patch|execution\.log|metadata\.json|changed-files(/` + jobFile + `)?)`
		// attemptFile is a result of one attempt at a batch. A resumed batch moves the old results to "earlier".
		attemptFile = `(summary-report\.md|task-\d(/` + taskFile + `)?)`
	)
	expected := matchWhole(
		`README`,
		jobFile,
		`results-\d+(/(\.gitignore|batch\.json|`+attemptFile+`|earlier(/[\d-]+(/`+attemptFile+`)?)?))?`,
		`\.git(/(HEAD|ORIG_HEAD|COMMIT_EDITMSG|config|index|(logs|refs)(/[\w/-]+)?))?`,
		`\.git/objects(/(info|pack(/pack-\w+\.(pack|idx|rev))?|\w\w(/[0-9a-f]+)?))?`,
	)
	f.checkFiles(checkout.dir, checkout.trials, func(path string) bool {
		return expected.MatchString(path) && !strings.Contains(path, "/pins/")
	})
}

// checkEmpty reports everything in a directory that all the trials share.
func (f leftoverFinder) checkEmpty(dir string) {
	f.checkFiles(dir, nil, func(string) bool { return false })
}

// checkFiles reports each file and directory below dir whose relative path is not expected. It is no failure if dir
// does not exist, because a run may have been killed before it created dir.
func (f leftoverFinder) checkFiles(dir string, suspects []*trial, isExpected func(path string) bool) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, _ error) error {
		if path == "." || isExpected(path) {
			return nil
		}
		f.harness.report.fail(leftoverFile, suspects, "%s", filepath.Join(dir, path))
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}

// trialNumberedIn finds a trial's number in text, where it follows the regular expression prefix. It returns a list of
// that one trial, or an empty list.
func trialNumberedIn(trials []*trial, text, prefix string) []*trial {
	match := regexp.MustCompile(prefix + `(\d+)`).FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	return filterTrials(trials, func(t *trial) bool { return strconv.Itoa(t.plan.number) == match[1] })
}

// matchWhole returns a regular expression that matches a string if one of the patterns matches all of it.
func matchWhole(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join(patterns, "|") + `)$`)
}
