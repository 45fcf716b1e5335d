//go:build linux

package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// harness holds the parts that all trials and the audit share.
type harness struct {
	scratch   *scratch
	engine    *engine
	runner    *runner
	cli       *sandboxCLI
	report    *report
	durations *windowDurations
}

// newHarness finds the private engine, and fills the scratch directory.
func newHarness(ctx context.Context, opts options) (*harness, error) {
	socket, isSocket := strings.CutPrefix(os.Getenv("PARALLEL_CC_TEST_ENGINE"), "unix://")
	if !isSocket || opts.scratchDir == "" {
		return nil, errors.New("there is no private engine; use `make soak`")
	}
	program, err := filepath.Abs(opts.program)
	if err != nil {
		return nil, err
	}
	scratch := &scratch{root: opts.scratchDir}
	if err := scratch.create(program); err != nil {
		return nil, err
	}
	runner := &runner{env: baseEnvironment(scratch, socket), timeout: opts.timeout}
	const initRepo = "git init -q --template= -b main && echo soak >README && git add README && git commit -qm start"
	if _, err := runner.shell(ctx, location{checkout: scratch.templateRepo()}, initRepo); err != nil {
		return nil, err
	}
	engine := newEngine(socket)
	return &harness{
		scratch:   scratch,
		engine:    engine,
		runner:    runner,
		cli:       &sandboxCLI{program: program, runner: runner, engine: engine},
		report:    newReport(os.Stderr, opts.seed),
		durations: newWindowDurations(),
	}, nil
}

// baseEnvironment returns the variables of every command that the soak starts. A trial overrides some of them.
func baseEnvironment(s *scratch, engineSocket string) []string {
	return []string{
		"PATH=" + s.binDir() + ":" + os.Getenv("PATH"),
		"HOME=" + s.homeDir(),
		"TMPDIR=" + s.tempDir(),
		"DOCKER_HOST=unix://" + engineSocket,
		markerVariable + "=" + processMarker(s, "audit"),
		"PARALLEL_CC_SANDBOX_PROVIDER=docker",
		"PARALLEL_CC_DOCKER_IMAGE=parallel-cc-test:latest",
		"GIT_AUTHOR_NAME=Soak",
		"GIT_AUTHOR_EMAIL=soak@example.com",
		"GIT_COMMITTER_NAME=Soak",
		"GIT_COMMITTER_EMAIL=soak@example.com",
	}
}
