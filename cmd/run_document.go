package cmd

import (
	"os"

	"parallel-cc/internal/audit"
	"parallel-cc/internal/config"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// runDocument describes a run or an exec that has ended. The keys of the TypeScript parallel-cc come first, in its
// order.
type runDocument struct {
	outcome
	SessionID provider.ID `json:"sessionId"`
	SandboxID string      `json:"sandboxId"`
	// ExecutionTime is in milliseconds.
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
	Audit      *audit.Report        `json:"audit,omitempty"`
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

// startedDocument describes a run that goes on in the background, or that has only created its sandbox.
type startedDocument struct {
	sessionHeader
	WorktreePath string         `json:"worktreePath"`
	Detached     bool           `json:"detached"`
	Kept         bool           `json:"kept"`
	PID          int            `json:"pid,omitempty"`
	Ports        []forward.Port `json:"ports,omitempty"`
}

// document describes a command that has ended. failure is nil if the command succeeded.
func (r runReport) document(result run.Result, failure error) runDocument {
	document := runDocument{
		outcome:       outcomeOf(failure),
		SessionID:     result.Session,
		SandboxID:     result.Sandbox,
		ExecutionTime: result.Duration.Milliseconds(),
		ExitCode:      commandExitCode(result),
		WorktreePath:  r.job.Checkout.Top,
		ApplyResult:   result.Changes.ApplyResult,
		Branch:        result.Delivered.Branch,
		Workspace:     result.Plan.Workspace,
		Provider:      result.Plan.Provider,
		EndReason:     result.Reason,
		Signal:        int(result.Signal),
		TimedOut:      result.Reason == session.TimedOut,
		OOMKilled:     result.OOMKilled,
		OverBudget:    result.Reason == session.OverBudget,
		Network:       result.Traffic,
		Agent:         newAgentDocument(result),
		Audit:         result.Changes.Audit,
		Name:          r.name,
		Kept:          result.Changes.Kept,
		Ports:         result.Ports,
	}
	document.Pending = sandbox.IsPending(result.Changes.ApplyResult)
	if r.job.Delivery.Publishes() && result.Delivered.Branch != "" {
		document.GitLive = &gitLiveDocument{
			BranchName:   result.Delivered.Branch,
			PRURL:        result.Delivered.PullRequest,
			TargetBranch: result.Delivered.Target,
		}
	}
	if result.Spend != nil {
		document.Cost = result.Spend.USD
	}
	// Scripts read filesDownloaded as the number of files that an agent changed, even in a bind mount.
	if document.Agent != nil && !result.Changes.Pending {
		document.Files = len(document.Agent.ChangedFiles)
	}
	return document
}

// newAgentDocument returns nil if the command was not an agent.
func newAgentDocument(result run.Result) *agentDocument {
	if !ranAgent(result) {
		return nil
	}
	document := &agentDocument{
		Spend:        result.Spend,
		ChangedFiles: result.Changes.Review.Changed,
		RiskyFiles:   result.Changes.Review.Risky,
	}
	if result.Conclusion != nil {
		document.Result = result.Conclusion.Text
		document.Turns = result.Conclusion.Turns
	}
	return document
}

func ranAgent(result run.Result) bool { return result.Spend != nil && result.Changes.Review != nil }

func (r runReport) startedDocument(result run.Result) startedDocument {
	document := startedDocument{
		sessionHeader: sessionHeader{
			outcome:   outcomeOf(nil),
			SessionID: result.Session,
			SandboxID: result.Sandbox,
			Name:      r.name,
		},
		WorktreePath: r.job.Checkout.Top,
		Detached:     r.job.Detached,
		Kept:         r.job.Sandbox.Lifetime == sandbox.Kept || result.Changes.Kept,
		Ports:        result.Ports,
	}
	if r.job.Detached {
		document.PID = os.Getpid()
	}
	return document
}
