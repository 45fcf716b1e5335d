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
)

// named returns the run whose number follows prefix, a regular expression, in text.
func named(trials []*trial, prefix, text string) []*trial {
	found := regexp.MustCompile(prefix + `(\d+)`).FindStringSubmatch(text)
	return slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return found == nil || strconv.Itoa(t.number) != found[1] })
}

func (r *rig) findEngineLeftovers(ctx context.Context, trials []*trial) error {
	for kind, args := range map[check][]string{
		leftContainer: {"ps", "--all", "--format", "{{.Names}} {{.State}} {{.Labels}}"},
		leftVolume:    {"volume", "ls", "--format", "{{.Name}} {{.Labels}}"},
		leftNetwork:   {"network", "ls", "--filter", "type=custom", "--format", "{{.Name}} {{.Labels}}"},
	} {
		listing, err := r.output(ctx, place{}, "docker", args...)
		if err != nil {
			return err
		}
		for line := range strings.Lines(listing.stdout) {
			r.report.fail(kind, named(trials, "soak-run=", line), "%s", line)
		}
	}
	return nil
}

func isKeeper(p process) bool { return slices.Contains(p.args, "keep-spare") }

// findProcesses reports and ends those that match, and are still there after a time.
func (r *rig) findProcesses(ctx context.Context, trials []*trial, limit time.Duration, matches func(process) bool) {
	var left []process
	eventually(ctx, limit, func() bool {
		left = slices.DeleteFunc(markedProcesses(r.markPrefix()), func(p process) bool { return !matches(p) })
		return len(left) == 0
	})
	for _, p := range left {
		r.report.fail(leftProcess, named(trials, regexp.QuoteMeta(r.markPrefix()), p.mark), "%d %q", p.pid, p.args)
		_ = syscall.Kill(p.pid, syscall.SIGKILL) // the mark makes it ours to end
	}
}

// anyOf matches a whole name against several regular expressions.
func anyOf(patterns ...string) func(string) bool {
	return regexp.MustCompile(`^(` + strings.Join(patterns, "|") + `)$`).MatchString
}

func (r *rig) findStateFiles(users []*trial) {
	state := users[0].state
	sessions, _ := filepath.Glob(filepath.Join(state, "sessions", "*"))
	for _, dir := range sessions {
		record, _ := os.ReadFile(filepath.Join(dir, "session.json")) // it only names the run
		r.report.fail(leftFile, named(users, `soak-run\D+`, string(record)), "%s", dir)
	}
	lasting := anyOf(
		`owner`, `sessions(/.*)?`, `spares`, `logs`, `parked(/[\w-]+\.jsonl)?`, `history(/[\w-]+\.json)?`, `spend(/[\d-]+\.jsonl|/lock)?`,
		`(caches|guests|locks|providers)(/[^./][^/]*)*`, // these can be made again, but for a file that was being written
	)
	r.findFiles(state, sole(users), func(name string) bool { return lasting(name) || isLogOfFinishedRun(state, name) })
}

func isLogOfFinishedRun(state, name string) bool {
	found := regexp.MustCompile(`^logs/([\w-]+)\.log(\.lock)?$`).FindStringSubmatch(name)
	if found == nil {
		return false
	}
	_, err := os.Stat(filepath.Join(state, "history", found[1]+".json"))
	return err == nil
}

func (r *rig) findCheckoutFiles(users []*trial) {
	const (
		jobFile = `(plain|tracked)-\d+[a-z]\d?`
		task    = `task-\d(/(\.gitignore|changes\.patch|execution\.log|metadata\.json|changed-files(/` + jobFile + `)?))?`
		attempt = `(summary-report\.md|` + task + `)`
	)
	lasting := anyOf(
		`README`, jobFile,
		`results-\d+(/(\.gitignore|batch\.json|`+attempt+`|earlier(/[\d-]+(/`+attempt+`)?)?))?`,
		`\.git(/(HEAD|ORIG_HEAD|COMMIT_EDITMSG|config|index|(logs|refs)(/[\w/-]+)?))?`,
		`\.git/objects(/(info|pack(/pack-\w+\.(pack|idx|rev))?|\w\w(/[0-9a-f]+)?))?`,
	)
	r.findFiles(users[0].checkout, users, func(name string) bool { return lasting(name) && !strings.Contains(name, "/pins/") })
}

// findFiles reports all below dir that does not belong.
func (r *rig) findFiles(dir string, suspects []*trial, belongs func(name string) bool) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		if name == "." || belongs(name) { // a run may have ended before it made dir
			return nil
		}
		r.report.fail(leftFile, suspects, "%s", filepath.Join(dir, name))
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}
