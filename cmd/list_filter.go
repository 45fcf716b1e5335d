package cmd

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/workspace"
)

// pendingStatus is the value of --status that selects the runs with pending changes.
const pendingStatus = "pending"

// listFilter selects the sessions that `sandbox list` shows. The zero value selects all.
type listFilter struct {
	// repo is a directory as the user typed it. After resolve, it is the top of that directory's checkout.
	repo string
	// labels must all match. Each is KEY or KEY=VALUE.
	labels []string
	// statuses needs only one match. Each is a sandbox's state, a command's result or pendingStatus.
	statuses []string
}

func (f *listFilter) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.repo, "repo", "", "show only runs on the checkout that contains this `directory`")
	flags.StringArrayVar(&f.labels, "label", nil, "show only runs with the label `KEY[=VALUE]`")
	addDetails(flags, "label", "If the flag is repeated, a run must have every label.")
	flags.StringSliceVar(&f.statuses, "status", nil,
		fmt.Sprintf("show only runs with this `status`: a sandbox state (%s), a result (%s), or %s",
			strings.Join(stateNames(), ", "), strings.Join(resultNames(), ", "), pendingStatus))
	addDetails(flags, "status", "If the flag is repeated, or has commas between values, a run must match one of them.")
}

func stateNames() []string { return lowerCase(sandbox.States()) }

func resultNames() []string {
	return lowerCase([]budget.Status{
		budget.Completed, budget.Failed, budget.TimedOut, sandbox.Stopped, sandbox.Initializing,
	})
}

func lowerCase[T ~string](values []T) []string {
	var names []string
	for _, value := range values {
		names = append(names, strings.ToLower(string(value)))
	}
	return names
}

// resolve checks the statuses, and returns the filter with repo in the form that sessions record.
func (f listFilter) resolve(env hostenv.Env) (listFilter, error) {
	valid := slices.Concat(stateNames(), resultNames(), []string{pendingStatus})
	for _, status := range f.statuses {
		if !slices.Contains(valid, strings.ToLower(status)) {
			return f, hint.New(fmt.Sprintf("--status: %q is not a valid choice", status),
				"use one of: "+strings.Join(valid, ", "))
		}
	}
	if f.repo == "" {
		return f, nil
	}
	// A checkout that has been deleted may still have sessions, so its absolute path is used if it cannot be found.
	dir := config.HostPath(env, f.repo)
	checkout, _ := workspace.FindCheckout(dir)
	absolute, _ := filepath.Abs(dir)
	f.repo = cmp.Or(checkout.Top, absolute)
	return f, nil
}

func (f listFilter) matches(s sandbox.Status) bool {
	if f.repo != "" && f.repo != s.Checkout {
		return false
	}
	for _, label := range f.labels {
		if !hasLabel(s, label) {
			return false
		}
	}
	return len(f.statuses) == 0 || slices.ContainsFunc(f.statuses, func(name string) bool { return hasStatus(s, name) })
}

func hasLabel(s sandbox.Status, wanted string) bool {
	key, value, hasValue := strings.Cut(wanted, "=")
	return slices.ContainsFunc(s.Labels, func(label provider.Label) bool {
		return label.Key == key && (!hasValue || label.Value == value)
	})
}

func hasStatus(s sandbox.Status, name string) bool {
	switch {
	case strings.EqualFold(name, string(s.State)):
		return true
	case strings.EqualFold(name, pendingStatus):
		return s.Pending
	}
	// "running" refers to the sandbox's state, and never to its command.
	return s.Command != budget.Running && strings.EqualFold(name, string(s.Command))
}
