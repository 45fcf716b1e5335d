package batch

import (
	"fmt"
	"strings"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/run"
)

// FlagValues holds the values of the flags that CheckFlags reads, as the user typed them. Values from config files do
// not belong here, since they are only defaults for the runs that can obey them.
type FlagValues struct {
	// Multi is the value of --multi.
	Multi bool
	// TTY is the value of --tty.
	TTY string
	// Workspace is the value of --workspace.
	Workspace string
	// MaxConcurrent is the value of --max-concurrent.
	MaxConcurrent int
	// OutputDir is the value of --output-dir.
	OutputDir string
}

// CheckFlags refuses the flags of a batch without --multi, and the flags that a batch cannot obey with it. Call it for
// every sandbox-run, before any file is read.
func CheckFlags(given run.Flags, values FlagValues, log run.Log) error {
	if !values.Multi {
		return checkSingleRunFlags(given, log)
	}
	switch {
	case hasPrompt(given):
		return hint.New("--prompt and --prompt-file cannot be used with --multi",
			"give each task with --task, or one per line in --task-file")
	case given.Has("container") || strings.EqualFold(values.Workspace, string(config.WorkspaceBind)):
		return hint.New("--container and --workspace bind cannot be used with --multi",
			"remove the flag: each task gets its own sandbox and its own copy of the checkout")
	case strings.EqualFold(values.TTY, string(config.TTYAlways)):
		return hint.New("--tty cannot be used with --multi, because tasks run without a terminal", "remove --tty")
	case values.MaxConcurrent < 1 || values.MaxConcurrent > MaxConcurrent:
		return hint.New(fmt.Sprintf("--max-concurrent: %d is out of range", values.MaxConcurrent),
			fmt.Sprint("give a number from 1 to ", MaxConcurrent))
	case strings.TrimSpace(values.OutputDir) == "":
		return hint.New("--output-dir is empty", "name a directory, or remove the flag")
	}
	return nil
}

// checkSingleRunFlags refuses the flags of a batch. Beside a prompt it only warns, because the TypeScript parallel-cc
// ignores them there. The exception is --total-budget: ignoring a limit would cost the user money.
func checkSingleRunFlags(given run.Flags, log run.Log) error {
	batchFlags := []string{
		"task", "task-file", "exec", "max-concurrent", "fail-fast", "output-dir", "resume", "total-budget",
	}
	for _, name := range batchFlags {
		if !given.Has(name) {
			continue
		}
		if !hasPrompt(given) || name == "total-budget" {
			return hint.New("--"+name+" can only be used with --multi", "add --multi")
		}
		log.Warnf("--%s is ignored without --multi", name)
	}
	return nil
}

func hasPrompt(given run.Flags) bool { return given.Has("prompt", "prompt-file") }
