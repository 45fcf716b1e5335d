package cmd

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/batch"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/workspace"
)

// planDocument describes a dry run.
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

// printPlan reports a dry run. tasks is empty unless the run is a batch, whose plan is that of its first task.
func printPlan(out output, checkout workspace.Checkout, result run.Result, tasks []batch.Result) error {
	if out.json {
		return printJSON(out.stdout, newPlanDocument(checkout, result, tasks))
	}
	err := planTable(result, tasks).print(out.stdout)
	switch {
	case result.Plan.Container != "":
		out.log.Infof("dry run: connected to the container; no command was run")
	case result.Changes.Kept:
		out.log.Infof("dry run: the sandbox started; no command was run")
	default:
		out.log.Infof("dry run: the sandbox started and was removed; no command was run")
	}
	return err
}

func newPlanDocument(checkout workspace.Checkout, result run.Result, tasks []batch.Result) planDocument {
	document := planDocument{
		Success:      true,
		SessionID:    result.Session,
		SandboxID:    result.Sandbox,
		WorktreePath: checkout.Top,
		DryRun:       true,
		Plan:         result.Plan,
		Ports:        result.Ports,
	}
	for _, task := range tasks {
		planned := plannedTask{TaskID: task.TaskID, Description: task.Description, Status: task.Status}
		document.Tasks = append(document.Tasks, planned)
	}
	return document
}

func planTable(result run.Result, tasks []batch.Result) table {
	plan := result.Plan
	rows := sandboxPlanTable(plan, len(tasks) > 0)
	rows.addIfSet("allowed hosts", strings.Join(plan.AllowHosts, " "))
	if access := plan.Agent; access != nil {
		model := cmp.Or(access.Model, agent.Name+"'s default")
		rows.add("model", fmt.Sprintf("%s, at %s, with %s authentication", model, access.Endpoint, access.AuthMethod))
		rows.add("budget", limitText(access.Budget, budget.Dollars(access.Budget)))
	}
	rows.addIfSet("branch", plan.Branch)
	rows.addIfSet("template", plan.Template)
	for _, port := range result.Ports {
		rows.add("port", describePort(port))
	}
	for _, mount := range plan.Mounts {
		rows.add("mount", describeMount(mount))
	}
	for _, label := range plan.Labels {
		rows.add("label", label.Key+"="+label.Value)
	}
	for _, task := range tasks {
		if task.Earlier {
			rows.add(task.TaskID, "(completed) "+task.Description)
		} else {
			rows.add(task.TaskID, task.Description)
		}
	}
	return rows
}

// sandboxPlanTable returns the rows that every plan starts with. It leaves out the limits and options that
// parallel-cc does not choose for a container of the user's own.
func sandboxPlanTable(plan run.Plan, isBatch bool) table {
	createsSandbox := plan.Container == ""
	rows := table{{"provider", plan.Provider}}
	rows.addIfSet("container", plan.Container)
	rows.add("image", cmp.Or(plan.Image, "none (uses the host's programs)"))
	if !isBatch {
		rows.add("command", cmp.Or(quoteWords(plan.Command), "(a shell)"))
	}
	rows.add("workspace", string(plan.Workspace))
	rows.add("workdir", plan.Workdir)
	rows.add("user", plan.User)
	rows.add("network", plan.Network)
	if createsSandbox {
		rows.add("memory", limitText(plan.Memory, byteSize(plan.Memory)))
		rows.add("cpus", limitText(plan.CPUs, fmt.Sprint(plan.CPUs)))
		rows.add("pids", limitText(plan.Pids, fmt.Sprint(plan.Pids)))
	}
	rows.add("timeout", limitText(plan.Timeout, (time.Duration(plan.Timeout)*time.Millisecond).String()))
	if createsSandbox {
		rows.add("runtime", cmp.Or(plan.Runtime, "the engine's default"))
		rows.add("read-only", yesNo(plan.ReadOnly))
	}
	rows.add("terminal", yesNo(plan.TTY))
	if createsSandbox {
		rows.add("cache", yesNo(plan.Cache))
	}
	rows.add("env", cmp.Or(strings.Join(plan.Env, " "), "none"))
	return rows
}

func describeMount(mount provider.Mount) string {
	mode := "ro"
	if mount.Writable {
		mode = "rw"
	}
	return fmt.Sprintf("%s at %s (%s)", cmp.Or(mount.Source, "an empty directory"), mount.Target, mode)
}
