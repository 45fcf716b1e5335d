package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"

	"parallel-cc/internal/batch"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
)

type planDocument struct {
	Success      bool           `json:"success"`
	SessionID    provider.ID    `json:"sessionId"`
	SandboxID    string         `json:"sandboxId"`
	WorktreePath string         `json:"worktreePath"`
	DryRun       bool           `json:"dryRun"`
	Plan         run.Plan       `json:"plan"`
	Ports        []forward.Port `json:"ports,omitempty"`
	Tasks        []plannedTask  `json:"tasks,omitempty"`
}

type plannedTask struct {
	TaskID      string       `json:"taskId"`
	Description string       `json:"description"`
	Status      batch.Status `json:"status"`
}

// printPlan is given tasks for a batch, whose plan is that of the first.
func (a *app) printPlan(result run.Result, checkout string, tasks ...batch.Result) error {
	plan := result.Plan
	var planned []plannedTask
	for _, t := range tasks {
		planned = append(planned, plannedTask{t.TaskID, t.Description, t.Status})
	}
	if a.json {
		return printJSON(a.streams.Out, planDocument{true, result.Session, result.Sandbox, checkout, true, plan, result.Ports, planned}, true)
	}
	rows := [][]string{
		{"provider", plan.Provider},
		{"image", cmp.Or(plan.Image, "none: this machine's own tools")},
		{"command", cmp.Or(quoteWords(plan.Command), "(a shell)")},
		{"workspace", string(plan.Workspace)},
		{"workdir", plan.Workdir},
		{"user", plan.User},
		{"network", plan.Network},
		{"memory", unlessZero(plan.Memory, units.BytesSize(float64(plan.Memory)))},
		{"cpus", unlessZero(plan.CPUs, fmt.Sprint(plan.CPUs))},
		{"pids", unlessZero(plan.Pids, fmt.Sprint(plan.Pids))},
		{"timeout", unlessZero(plan.Timeout, (time.Duration(plan.Timeout) * time.Millisecond).String())},
		{"runtime", cmp.Or(plan.Runtime, "the engine's default")},
		{"read-only", yesNo(plan.ReadOnly)},
		{"terminal", yesNo(plan.TTY)},
		{"cache", yesNo(plan.Cache)},
		{"env", cmp.Or(strings.Join(plan.Env, " "), "none")},
	}
	if len(plan.AllowHosts) > 0 {
		rows = append(rows, []string{"allowed", strings.Join(plan.AllowHosts, " ")})
	}
	if agent := plan.Agent; agent != nil {
		rows = append(rows,
			[]string{"model", fmt.Sprintf("%s, at %s, by %s", cmp.Or(agent.Model, "Claude Code's default"), agent.Endpoint, agent.AuthMethod)},
			[]string{"budget", unlessZero(agent.Budget, budget.Dollars(agent.Budget))})
	}
	if plan.Branch != "" {
		rows = append(rows, []string{"branch", plan.Branch})
	}
	if plan.Template != "" {
		rows = append(rows, []string{"template", plan.Template})
	}
	for _, port := range result.Ports {
		rows = append(rows, []string{"port", fmt.Sprintf("%d at %s", port.Port, port.URL)})
	}
	for _, m := range plan.Mounts {
		mode := "ro"
		if m.Writable {
			mode = "rw"
		}
		rows = append(rows, []string{"mount", fmt.Sprintf("%s at %s (%s)", cmp.Or(m.Source, "an empty directory"), m.Target, mode)})
	}
	for _, label := range plan.Labels {
		rows = append(rows, []string{"label", label.Key + "=" + label.Value})
	}
	if len(tasks) > 0 {
		rows = slices.DeleteFunc(rows, func(row []string) bool { return row[0] == "command" })
	}
	for _, t := range tasks {
		if t.Earlier {
			t.Description = "(completed) " + t.Description
		}
		rows = append(rows, []string{t.TaskID, t.Description})
	}
	if plan.Container != "" { // whose own they are
		rows = slices.DeleteFunc(rows, func(row []string) bool {
			return slices.Contains(strings.Fields("memory cpus pids runtime read-only cache"), row[0])
		})
		rows = slices.Insert(rows, 1, []string{"container", plan.Container})
	}
	err := printTable(a.streams.Out, rows)
	switch {
	case plan.Container != "":
		a.log.Infof("dry run: the container can be entered; nothing ran in it")
	case result.Changes.Kept:
		a.log.Infof("dry run: the sandbox started; nothing ran in it")
	default:
		a.log.Infof("dry run: the sandbox started and was removed; nothing ran in it")
	}
	return err
}

func unlessZero[T int64 | float64](limit T, text string) string {
	if limit == 0 {
		return "unlimited"
	}
	return text
}

func quoteWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; word == "" || strings.ContainsAny(word, " \t\n\"'\\") {
			quoted[i] = strconv.Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}
