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
	"sync/atomic"
	"time"
)

// runVariable marks every process of a run, with the scratch directory and the run's number.
const runVariable = "SOAK_RUN"

// rig is what all runs share.
type rig struct {
	options
	engine *engine
	report *report
	// usual holds how long each phase last took, so that faults find their moment on any machine.
	usual [phases]atomic.Int64
	// creating is held while a checkout is made.
	creating sync.Mutex
}

func newRig(o options) (r *rig, err error) {
	socket, ok := strings.CutPrefix(os.Getenv("PARALLEL_CC_TEST_ENGINE"), "unix://")
	if !ok || o.scratch == "" {
		return nil, errors.New("there is no private engine; use `make soak`")
	}
	if o.program, err = filepath.Abs(o.program); err != nil {
		return nil, err
	}
	r = &rig{options: o, engine: &engine{socket: socket}, report: &report{seed: o.seed}}
	for p := range phases {
		r.usual[p].Store(int64(200 * time.Millisecond))
	}
	for _, dir := range []string{"home", "tmp", "proxies", "template"} {
		err = errors.Join(err, os.Mkdir(r.path(dir), 0o755))
	}
	if err == nil {
		_, err = r.shell(context.Background(), place{checkout: r.path("template")}, "git init -q --template= -b main && echo soak >README && git add README && git commit -qm start")
	}
	return r, err
}

func (r *rig) path(names ...string) string { return filepath.Join(r.scratch, filepath.Join(names...)) }

// place is where a run happens.
type place struct{ state, checkout string }

// placeOf lets four runs share a checkout, so that some meet, and some find a killed one's work.
func (r *rig) placeOf(p plan) place {
	at := place{r.path("state"), r.path("checkouts", fmt.Sprintf("%d-%d", p.number/32, p.number%8))}
	switch p.fault {
	case fullState:
		at.state = filepath.Join(r.diskOf(p), "state")
		at.checkout = r.path("checkouts", fmt.Sprint(p.number))
	case fullCheckout:
		at.checkout = filepath.Join(r.diskOf(p), "checkout")
	}
	return at
}

func (r *rig) diskOf(p plan) string { return r.path("disks", fmt.Sprint(p.number)) }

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
	c.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.path("home"), "TMPDIR=" + r.path("tmp"), "DOCKER_HOST=unix://" + r.engine.socket,
		"PARALLEL_CC_HOME=" + at.state, "PARALLEL_CC_DOCKER_IMAGE=parallel-cc-test:latest", runVariable + "=" + r.scratch + ":sweep",
		"GIT_AUTHOR_NAME=Soak", "GIT_AUTHOR_EMAIL=soak@example.com", "GIT_COMMITTER_NAME=Soak", "GIT_COMMITTER_EMAIL=soak@example.com",
	}
	return c
}

// output runs a command within the patience, and returns its stdout and stderr.
func (r *rig) output(ctx context.Context, at place, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, r.patience)
	defer cancel()
	text, err := r.command(ctx, at, name, args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(name), strings.Join(args, " "), errors.Join(err, ctx.Err()), text)
	}
	return string(text), err
}

func (r *rig) shell(ctx context.Context, at place, script string) (string, error) {
	return r.output(ctx, at, "sh", "-c", script)
}
