//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// rig is what all runs share.
type rig struct {
	options
	engine *engine
	report *report
	pace   *pace
	// creating is held while a checkout is made.
	creating sync.Mutex
}

func newRig(ctx context.Context, o options) (*rig, error) {
	socket, ok := strings.CutPrefix(os.Getenv("PARALLEL_CC_TEST_ENGINE"), "unix://")
	if !ok || o.scratch == "" {
		return nil, errors.New("there is no private engine; use `make soak`")
	}
	program, err := filepath.Abs(o.program)
	if err != nil {
		return nil, err
	}
	o.program = program
	r := &rig{options: o, engine: newEngine(socket), report: newReport(o.seed), pace: &pace{last: map[paceKey]time.Duration{}}}
	return r, r.makeScratch(ctx)
}

func (r *rig) makeScratch(ctx context.Context) error {
	for _, dir := range []string{"bin", "home", "tmp", "proxies", "template", "jobs/journals"} {
		if err := os.MkdirAll(r.path(dir), 0o755); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(r.jobDir(), "job.sh"), []byte(jobScript), 0o644); err != nil {
		return err
	}
	// For the commands that the program prints.
	if err := os.Symlink(r.program, r.path("bin", "parallel-cc")); err != nil {
		return err
	}
	_, err := r.shell(ctx, place{checkout: r.path("template")}, "git init -q --template= -b main && echo soak >README && git add README && git commit -qm start")
	return err
}

func (r *rig) path(names ...string) string { return filepath.Join(r.scratch, filepath.Join(names...)) }

func (r *rig) jobDir() string { return r.path("jobs") }

func (r *rig) diskOf(p plan) string { return r.path("disks", fmt.Sprint(p.number)) }

func (r *rig) markPrefix() string { return r.scratch + ":" }

// place is where a command runs, and with which further variables.
type place struct {
	state, checkout string
	env             []string
}

// placeOf lets four runs share a checkout, so that some meet, and some find a
// killed one's work. A state directory serves 64, and so is often a new one.
func (r *rig) placeOf(p plan) place {
	at := place{
		state:    r.path("states", fmt.Sprint(p.number/64)),
		checkout: r.path("checkouts", fmt.Sprintf("%d-%d", p.number/32, p.number%8)),
	}
	switch p.fault {
	case fullState:
		at.state = filepath.Join(r.diskOf(p), "state")
		at.checkout = r.path("checkouts", fmt.Sprint(p.number))
	case fullCheckout:
		at.checkout = filepath.Join(r.diskOf(p), "checkout")
	}
	return at
}

func (r *rig) makeCheckout(dir string) error {
	r.creating.Lock()
	defer r.creating.Unlock()
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	return os.CopyFS(dir, os.DirFS(r.path("template")))
}

func (r *rig) command(ctx context.Context, at place, name string, args ...string) *exec.Cmd {
	c := exec.CommandContext(ctx, name, args...)
	c.Dir, c.WaitDelay = at.checkout, time.Second
	c.Env = append([]string{
		"PATH=" + r.path("bin") + ":" + os.Getenv("PATH"), "HOME=" + r.path("home"), "TMPDIR=" + r.path("tmp"),
		"DOCKER_HOST=unix://" + r.engine.socket, runVariable + "=" + r.markPrefix() + "audit:",
		"PARALLEL_CC_HOME=" + at.state, "PARALLEL_CC_SANDBOX_PROVIDER=docker", "PARALLEL_CC_DOCKER_IMAGE=parallel-cc-test:latest",
		"GIT_AUTHOR_NAME=Soak", "GIT_AUTHOR_EMAIL=soak@example.com", "GIT_COMMITTER_NAME=Soak", "GIT_COMMITTER_EMAIL=soak@example.com",
	}, at.env...)
	return c
}

// printed is the output of a command.
type printed struct{ stdout, stderr string }

// output runs a command within the patience.
func (r *rig) output(ctx context.Context, at place, name string, args ...string) (printed, error) {
	ctx, cancel := context.WithTimeout(ctx, r.patience)
	defer cancel()
	var stdout, stderr strings.Builder
	c := r.command(ctx, at, name, args...)
	c.Stdout, c.Stderr = &stdout, &stderr
	err := c.Run()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", filepath.Base(name), strings.Join(args, " "), errors.Join(err, ctx.Err()), &stdout, &stderr)
	}
	return printed{stdout.String(), stderr.String()}, err
}

func (r *rig) shell(ctx context.Context, at place, script string) (printed, error) {
	return r.output(ctx, at, "sh", "-c", script)
}
