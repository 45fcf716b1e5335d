package cmd

import (
	"context"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"parallel-cc/internal/deliver"
	"parallel-cc/internal/run"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace"
)

func parseRun(p process) (runOptions, error) {
	return parse(p, func(p process, runF func(context.Context, process, runOptions) error) *cobra.Command {
		return newRunCommand(p, runCommandName, runF)
	})
}

func TestRunFlagsBecomeOptions(t *testing.T) {
	t.Parallel()
	const line = "--worktree sub --name web --no-cleanup -d -q --branch auto --workdir src --ssh-key key " +
		"--use-template node make --json -n"
	p := newTestProcess(t, "", strings.Fields(line)...)
	options, err := parseRun(p)
	Must(t, err)
	Equal(t, "repo", options.repo, "sub")

	got, err := options.request(p, workspace.Checkout{Top: "/repo"})
	Must(t, err)
	want := run.Options{
		CommandOptions: run.CommandOptions{
			Checkout: workspace.Checkout{Top: "/repo"},
			Given:    strings.Fields("branch detach name no-cleanup quiet ssh-key use-template workdir worktree"),
			Args:     []string{"make", "--json", "-n"},
			Workdir:  "src",
			Detach:   true,
			Quiet:    true,
			Access:   run.AccessOptions{SSHKey: "key"},
		},
		Name:     "web",
		Keep:     true,
		Template: "node",
		Delivery: deliver.Options{Branch: "auto"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestSeveralTextsMayFollowOneTaskFlag(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ line, tasks, args string }{
		{"--multi --task a b c", "a|b|c", ""},
		{"--multi --task=a b", "a|b", ""},
		{"--task a b --multi --task c d --exec", "a|b|c|d", ""},
		{"--multi --task a b -- --model x", "a|b", "--model|x"},
		{"--multi --task a -- b", "a", "b"},
		{"--task a --multi b", "a", "b"},
		{"--multi --task a -", "a", "-"},
	} {
		t.Run(test.line, func(t *testing.T) {
			t.Parallel()
			options, err := parseRun(newTestProcess(t, "", strings.Fields(test.line)...))
			Must(t, err)
			Equal(t, "multi", options.batch.multi && options.given.Has("multi"), true)
			equalWords(t, "tasks", options.batch.tasks, test.tasks)
			equalWords(t, "arguments", options.args, test.args)
		})
	}
}

func TestTaskFilesFollowTheTaskFlags(t *testing.T) {
	t.Parallel()
	p := newTestProcess(t, "b\n# comment\nc\n", strings.Fields("--multi --task-file - --task a --total-budget 2.5")...)
	options, err := parseRun(p)
	Must(t, err)
	request, err := options.batch.request(p, options.given)
	Must(t, err)
	equalWords(t, "tasks", request.Tasks, "a|b|c")
	Equal(t, "total budget", request.TotalBudget, 2.5)
	Equal(t, "the directory is absolute", filepath.IsAbs(request.Dir), true)

	_, err = batchOptions{taskFiles: []string{"-"}}.readTasks(newTestProcess(t, "# comment\n"))
	failsWith(t, err, "stdin has no task")
}

func TestReadPrompt(t *testing.T) {
	t.Parallel()
	read := func(args ...string) (string, error) {
		p := newTestProcess(t, "from stdin", args...)
		options, err := parseRun(p)
		Must(t, err)
		return options.readPrompt(p)
	}
	prompt, err := read("--prompt", "", "--prompt-file", "-")
	Must(t, err)
	Equal(t, "prompt", prompt, "from stdin")

	_, err = read("--prompt", "p", "--prompt-file", "-")
	failsWith(t, err, "--prompt cannot be used with --prompt-file")
	_, err = read("--prompt-file", filepath.Join(t.TempDir(), "missing"))
	failsWith(t, err, "--prompt-file: ")
}
