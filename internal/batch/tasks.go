package batch

import (
	"fmt"
	"strings"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/textfile"
)

// Limits of a batch.
const (
	MaxTasks      = 10_000
	MaxConcurrent = 1000
)

// ParseTasks reads a task file: one task a line, without blank lines and those that start with #.
func ParseTasks(name string, content []byte) (tasks []string, err error) {
	text, err := textfile.Decode(name, content)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			tasks = append(tasks, line)
		}
	}
	return tasks, nil
}

func checkTasks(tasks []string) error {
	switch {
	case len(tasks) == 0:
		return hint.New("there is no task", "give each with --task TEXT, or one a line in --task-file FILE")
	case len(tasks) > MaxTasks:
		return hint.New(fmt.Sprintf("there are %d tasks, over the limit of %d", len(tasks), MaxTasks), "split them into several batches")
	}
	for i, text := range tasks {
		if strings.TrimSpace(text) == "" {
			return hint.New(taskID(i+1)+" is empty", "say what it is to do, or leave it out")
		}
		if err := agent.CheckPrompt(text); err != nil {
			return fmt.Errorf("%s: %w", taskID(i+1), err)
		}
	}
	return nil
}

func taskID(number int) string { return fmt.Sprint("task-", number) }
