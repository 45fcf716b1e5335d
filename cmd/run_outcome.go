package cmd

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/supervise"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace"
)

// runDocument has the keys of the TypeScript parallel-cc first, in its order.
type runDocument struct {
	failure
	SessionID     provider.ID      `json:"sessionId"`
	SandboxID     string           `json:"sandboxId"`
	ExecutionTime int64            `json:"executionTime"`
	ExitCode      int              `json:"exitCode"`
	GitLive       *gitLiveDocument `json:"gitLive,omitempty"`
	WorktreePath  string           `json:"worktreePath"`
	workspace.ApplyResult
	Branch     string               `json:"branch,omitempty"`
	Workspace  config.WorkspaceMode `json:"workspace"`
	Provider   string               `json:"provider"`
	EndReason  session.EndReason    `json:"endReason"`
	Signal     int                  `json:"signal,omitempty"`
	TimedOut   bool                 `json:"timedOut,omitempty"`
	OOMKilled  bool                 `json:"oomKilled,omitempty"`
	OverBudget bool                 `json:"budgetExceeded,omitempty"`
	Cost       float64              `json:"costUsd,omitempty"`
	Network    *proxy.Traffic       `json:"network,omitempty"`
	Agent      *agentDocument       `json:"agent,omitempty"`
	Name       string               `json:"name,omitempty"`
	Kept       bool                 `json:"kept,omitempty"`
	Ports      []forward.Port       `json:"ports,omitempty"`
}

type gitLiveDocument struct {
	BranchName   string `json:"branchName"`
	PRURL        string `json:"prUrl,omitempty"`
	TargetBranch string `json:"targetBranch"`
}

type agentDocument struct {
	Result string `json:"result,omitempty"`
	Turns  int    `json:"turns,omitempty"`
	*budget.Spend
	ChangedFiles []string `json:"changedFiles"`
	RiskyFiles   []string `json:"riskyFiles"`
}

func (a *app) printOutcome(request runView, result run.Result) error {
	a.summarize(result)
	problem, end := result.Problem, reported{code: result.ExitCode, interrupted: result.Interrupted, wholeJob: result.InRawMode}
	if problem != nil && end.code == 0 {
		a.log.Warnf("%v; %s", problem, hint.Of(problem))
		problem = nil
	}
	if end.code == 0 && result.Delivered.Err != nil {
		problem, end.code, result.ExitCode = result.Delivered.Err, supervise.ExitFailure, supervise.ExitFailure
	}
	switch {
	case problem != nil:
		a.log.Error(problem.Error(), hint.Of(problem))
	case end.code != 0:
		problem = fmt.Errorf("the command exited with %d", end.code)
	case !result.Succeeded():
		problem = errors.New("the command was interrupted")
	}
	if a.json {
		if err := printJSON(a.streams.Out, documentOf(request, result, problem), problem == nil); err != nil {
			return err
		}
	}
	switch {
	case end.code == 0:
		return nil
	case request.Prompt == "" || result.Signal == tunnel.SIGPIPE:
	case result.Received != 0:
		end = reported{code: result.Received.ExitCode(), interrupted: result.Received == tunnel.SIGINT}
	default:
		end = reported{code: 1}
	}
	return end
}

func documentOf(request runView, result run.Result, problem error) runDocument {
	document := runDocument{
		failure: failureOf(problem), SessionID: result.Session, SandboxID: result.Sandbox,
		ExecutionTime: result.Duration.Milliseconds(), ExitCode: result.ExitCode, WorktreePath: request.Checkout.Top,
		ApplyResult: result.Changes.ApplyResult, Branch: result.Delivered.Branch, Workspace: result.Plan.Workspace, Provider: result.Plan.Provider,
		Signal: int(result.Signal), OOMKilled: result.OOMKilled, Network: result.Traffic,
		EndReason: result.Reason, TimedOut: result.Reason == session.TimedOut, OverBudget: result.Reason == session.OverBudget,
		Name: request.name, Kept: result.Changes.Kept, Ports: result.Ports,
	}
	document.Pending = sandbox.IsPending(result.Changes.ApplyResult)
	if d := result.Delivered; request.gitLive && d.Branch != "" {
		document.GitLive = &gitLiveDocument{d.Branch, d.PullRequest, d.Target}
	}
	if result.Spend != nil {
		document.Cost = result.Spend.USD
	}
	if result.Spend == nil || result.Changes.Review == nil {
		return document
	}
	document.Agent = &agentDocument{Spend: result.Spend, ChangedFiles: result.Changes.Review.Changed, RiskyFiles: result.Changes.Review.Risky}
	if c := result.Conclusion; c != nil {
		document.Agent.Result, document.Agent.Turns = c.Text, c.Turns
	}
	if !result.Changes.ApplyResult.Pending { // scripts read it as the count of an agent's changes, however they came home
		document.Files = len(result.Changes.Review.Changed)
	}
	return document
}

// summarize tells what an agent did, and where any run's result went.
func (a *app) summarize(result run.Result) {
	var rows [][]string
	if result.Spend != nil && result.Changes.Review != nil && result.ExitCode != supervise.ExitNotFound {
		rows = agentRows(result)
	}
	if d := result.Delivered; d.PullRequest != "" {
		rows = append(rows, []string{"branch", d.Branch}, []string{"pull request", d.PullRequest})
	} else if d.Branch != "" {
		rows = append(rows, []string{"branch", d.Branch})
	}
	var table strings.Builder
	if _ = printTable(&table, rows); len(rows) > 0 {
		a.log.Infof("summary\n%s", strings.TrimSuffix(table.String(), "\n"))
	}
	if result.Changes.Review != nil && len(result.Changes.Review.Risky) > 0 {
		a.log.Warnf("this machine may later run or obey these changed files, so read them first: %s", oneLine(workspace.SummarizeUpTo(20, result.Changes.Review.Risky)))
	}
}

func agentRows(result run.Result) [][]string {
	var commits, refused []string
	for _, c := range result.Changes.ApplyResult.Commits {
		commits = append(commits, fmt.Sprintf("%.7s %.60s", c.ID, c.Subject))
	}
	spend := result.Spend
	cost := budget.Dollars(spend.USD)
	if limit := result.Plan.Agent.Budget; limit > 0 {
		cost += " of " + budget.Dollars(limit)
	}
	if spend.Rent > 0 {
		cost += ", of which " + budget.Dollars(spend.Rent) + " for the sandbox's time"
	}
	if len(spend.Unpriced) > 0 {
		cost += ", at the highest rate for the unknown " + workspace.Summarize(spend.Unpriced)
	}
	rows := [][]string{
		{"files changed", counted(result.Changes.Review.Changed)},
		{"commits", counted(commits)},
		{"time", result.Duration.Round(100 * time.Millisecond).String()},
		{"tokens", fmt.Sprintf("%d in, %d out, %d read from the cache, %d written to it", spend.Input, spend.Output, spend.CacheRead, spend.CacheWrite+spend.CacheWrite1h)},
		{"cost", cost},
	}
	if result.Changes.ApplyResult.Pending {
		rows[1][1] = "they wait with the files"
	}
	if result.Traffic == nil {
		return rows
	}
	for _, visit := range result.Traffic.Refused {
		refused = append(refused, fmt.Sprintf("%s:%d", visit.Host, visit.Port))
	}
	return append(rows, []string{"refused hosts", counted(refused)})
}

func counted(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return fmt.Sprintf("%d: %s", len(names), workspace.Summarize(names))
}
