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
		for line := range strings.Lines(listing) {
			r.report.fail(kind, named(trials, "soak-run=", line), "%s", line)
		}
	}
	return nil
}

// findProcesses sees into sandboxes too, whose commands are given the mark.
func (r *rig) findProcesses(ctx context.Context, trials []*trial) {
	mark := runVariable + "=" + r.scratch + ":"
	marked := map[string]string{}
	eventually(ctx, 5*time.Second, func() bool {
		clear(marked)
		files, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, file := range files {
			if environment, _ := os.ReadFile(file); strings.Contains(string(environment), mark) {
				marked[filepath.Dir(file)] = string(environment)
			}
		}
		return len(marked) == 0
	})
	for dir, environment := range marked {
		words, _ := os.ReadFile(filepath.Join(dir, "cmdline"))
		r.report.fail(leftProcess, named(trials, regexp.QuoteMeta(mark), environment), "%s %q", dir, words)
		if pid, err := strconv.Atoi(filepath.Base(dir)); err == nil {
			_ = syscall.Kill(pid, syscall.SIGKILL) // the mark makes it ours to end
		}
	}
}

func (r *rig) findStateFiles(state string, users []*trial) {
	sessions, _ := filepath.Glob(filepath.Join(state, "sessions", "*"))
	for _, dir := range sessions {
		record, _ := os.ReadFile(filepath.Join(dir, "session.json"))
		r.report.fail(leftFile, named(users, `soak-run\D+`, string(record)), "%s", dir)
	}
	// What the documentation says can be made again, but for a file that was being written.
	lasting := regexp.MustCompile(`^(owner|sessions(/.*)?|(caches|guests|locks|providers)(/[^./][^/]*)*)$`)
	r.findFiles(state, sole(users), lasting.MatchString)
}

func (r *rig) findCheckoutFiles(users []*trial) {
	lasting := regexp.MustCompile(`^(README|run-\d+|\.git(/(HEAD|ORIG_HEAD|COMMIT_EDITMSG|config|index|objects(/(info|pack(/pack-\w+\.(pack|idx|rev))?|\w\w(/[0-9a-f]+)?))?|(logs|refs)(/[\w/-]+)?))?)$`)
	r.findFiles(users[0].checkout, users, func(name string) bool { return lasting.MatchString(name) && !strings.Contains(name, "/pins/") })
}

// findFiles reports all below dir that does not belong.
func (r *rig) findFiles(dir string, suspects []*trial, belongs func(name string) bool) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		if name == "." || belongs(name) { // a run may have ended before it made dir
			return nil
		}
		if r.report.fail(leftFile, suspects, "%s", filepath.Join(dir, name)); entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}
