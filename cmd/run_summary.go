package cmd

import (
	"fmt"
	"strings"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/run"
	"parallel-cc/internal/supervise"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/workspace"
)

// printSummary says what an agent did, and which branch and pull request hold the result of any run.
func printSummary(log *terminal.Printer, result run.Result) {
	var rows table
	if ranAgent(result) && result.ExitCode != supervise.ExitNotFound {
		rows = agentSummary(result)
	}
	rows.addIfSet("branch", result.Delivered.Branch)
	rows.addIfSet("pull request", result.Delivered.PullRequest)
	if len(rows) > 0 {
		log.Infof("summary\n%s", strings.TrimSuffix(rows.String(), "\n"))
	}
	if review := result.Changes.Review; review != nil && len(review.Risky) > 0 && result.Changes.Audit == nil {
		const maxFiles = 20
		log.Warnf("review these changed files, because the host may run them or load settings from them: %s",
			oneLine(workspace.SummarizeUpTo(maxFiles, review.Risky)))
	}
}

func agentSummary(result run.Result) table {
	spend := result.Spend
	rows := table{
		{"files changed", countAndList(result.Changes.Review.Changed)},
		{"commits", describeCommits(result.Changes.ApplyResult)},
		{"time", result.Duration.Round(100 * time.Millisecond).String()},
		{"tokens", fmt.Sprintf("%d input, %d output, %d cache read, %d cache write",
			spend.Input, spend.Output, spend.CacheRead, spend.CacheWrite+spend.CacheWrite1h)},
		{"cost", describeCost(*spend, result.Plan.Agent.Budget)},
	}
	if result.Traffic == nil {
		return rows
	}
	var blocked []string
	for _, destination := range result.Traffic.Refused {
		blocked = append(blocked, destination.String())
	}
	rows.add("blocked hosts", countAndList(blocked))
	return rows
}

func describeCommits(applied workspace.ApplyResult) string {
	if applied.Pending {
		return "not known until the pending changes are applied"
	}
	var commits []string
	for _, commit := range applied.Commits {
		commits = append(commits, fmt.Sprintf("%.7s %.60s", commit.ID, commit.Subject))
	}
	return countAndList(commits)
}

// describeCost says what a run has cost. limit is the run's budget, or zero if it has none.
func describeCost(spend budget.Spend, limit float64) string {
	text := budget.Dollars(spend.USD)
	if limit > 0 {
		text += " of " + budget.Dollars(limit)
	}
	if spend.SandboxUSD > 0 {
		text += ", including " + budget.Dollars(spend.SandboxUSD) + " for the sandbox's running time"
	}
	if len(spend.Unpriced) > 0 {
		text += ", using the highest known price for models without one: " + workspace.Summarize(spend.Unpriced)
	}
	return text
}

func countAndList(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return fmt.Sprintf("%d: %s", len(names), workspace.Summarize(names))
}
