package batch

import (
	"strings"

	"parallel-cc/internal/textfile"
)

// ParseTasks reads a task file, which has one task on each line. It skips blank lines and lines that start with #.
// name is what errors call the file.
func ParseTasks(name string, content []byte) ([]string, error) {
	text, err := textfile.Decode(name, content)
	if err != nil {
		return nil, err
	}
	var tasks []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "#") {
			tasks = append(tasks, line)
		}
	}
	return tasks, nil
}
