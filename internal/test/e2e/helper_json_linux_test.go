package e2e

import (
	"encoding/json"

	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
)

// runResult is the JSON that a run prints with --json.
type runResult struct {
	Success, BudgetExceeded, TimedOut bool
	Error, Hint, Branch, KeyPath      string
	ExitCode, FilesDownloaded         int
	Commits                           []struct{ ID, Subject string }
	GitLive                           struct{ BranchName, PRURL, TargetBranch string }
	Network                           struct{ Allowed, Refused []destination }
	Agent                             struct {
		Result                                   string
		InputTokens, OutputTokens, Requests      int
		CostUSD                                  float64
		ChangedFiles, RiskyFiles, UnpricedModels []string
	}
}

// destination is a host and port that a sandbox tried to reach.
type destination struct {
	Host, Flag  string
	Port, Count int
}

// runResult decodes the stdout of a run that has ended.
func (j *job) runResult() (d runResult) {
	j.t.Helper()
	if err := json.Unmarshal([]byte(j.stdout.String()), &d); err != nil {
		j.t.Fatalf("%v\nstdout: %s\nstderr: %s", err, &j.stdout, &j.stderr)
	}
	return d
}

// endStatus is the part of a JSON document that says how a command ended.
type endStatus struct {
	Success                  bool
	Status, EndReason, Error string
	ExitCode                 int
}

// endStatus decodes the stdout of a command that has ended.
func (j *job) endStatus() (e endStatus) {
	j.t.Helper()
	Must(j.t, json.Unmarshal([]byte(j.stdout.String()), &e))
	return e
}

// sessionReport is the JSON that the `sandbox` subcommands print about a session.
type sessionReport struct {
	SessionID, SandboxID, State, Status, Method, Output string
	PID, ExitCode, FilesDownloaded                      int
	Kept, Terminated, CleanedUp, ProcessesPreserved     bool
	Health                                              struct{ IsHealthy bool }
	Ports                                               []struct {
		HostPort int
		URL      string
	}
	Usage provider.Usage
}

// cliReport runs parallel-cc, which must succeed, and decodes its stdout.
func (f *fixture) cliReport(args ...string) (r sessionReport) {
	f.Helper()
	j := f.start(f.command(append([]string{"parallel-cc"}, args...)...)).exits(0)
	Must(f, json.Unmarshal([]byte(j.stdout.String()), &r))
	return r
}
