package deliver

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parallel-cc/internal/hostenv"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace/gitsync"
)

func TestNewPlanRefusesBadOptions(t *testing.T) {
	t.Parallel()
	for want, options := range map[string]Options{
		"--branch: \"a..b\" is not a valid":        {Branch: "a..b"},
		"--target-branch: \"a..b\" is not a valid": {GitLive: true, Target: "a..b"},
		"--include-uncommitted needs --branch":     {IncludeUncommitted: true},
		"directly to dev, the target":              {GitLive: true, Branch: "dev", Target: "dev"},
		"directly to main":                         {GitLive: true, Branch: "main"},
		"needs GITHUB_TOKEN":                       {GitLive: true},
	} {
		_, err := NewPlan(options, RunInfo{}, hostenv.Env{})
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestAutomaticBranchNames(t *testing.T) {
	t.Parallel()
	started := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	plan := Plan{options: Options{Branch: AutoBranch}, batch: &batch{started: started}}
	for task, slug := range map[string]string{
		"Fix the Login (again)!":        "fix-the-login-again",
		"日本語":                           "task",
		strings.Repeat("a", 49) + " bc": strings.Repeat("a", 49),
	} {
		name, generated := plan.ForTask(2, task).branchName()
		Equal(t, task, name, "sandbox/"+slug+"-2026-01-02-03-04-task-2")
		Equal(t, "generated", generated, true)
	}
}

func TestNoSpellingOfAProtectedBranchIsPushed(t *testing.T) {
	t.Parallel()
	remote := origin{
		target:   "release",
		branches: gitsync.RemoteBranches{Defaults: []string{"trunk"}, Aliases: map[string]string{"latest": "trunk"}},
	}
	for _, name := range []string{"release", "Trunk", "heads/trunk", "origin/release", "latest"} {
		Contains(t, fmt.Sprint(remote.checkPushable(name)), "cannot push directly to")
	}
	Must(t, remote.checkPushable("fix/trunk"))
}
