package batch

import (
	"fmt"
	"path/filepath"
	"testing"

	"parallel-cc/internal/secret"
	. "parallel-cc/internal/test/testrig"
)

func TestTaskLoggerShowsWholeLinesAndMasksItsFile(t *testing.T) {
	t.Parallel()
	var shown Buffer
	var batchLog testLog
	task := &task{number: 2}
	masker := secret.NewMasker([]string{"a-long-secret-value"})
	logger := newTaskLogger(task, newView(viewOptions{sessionLog: &shown}), &batchLog, masker)
	file := filepath.Join(t.TempDir(), logName)
	Must(t, logger.openFile(file))

	fmt.Fprint(logger.stdout, "one\na-long-")
	Equal(t, "the view before the second newline", shown.String(), "[task-2] one\n")
	fmt.Fprint(logger.stdout, "secret-value\n")
	logger.Warnf("careful")
	logger.Warnf("careful")
	fmt.Fprint(logger.stderr, "10%\r90%")
	Equal(t, "the latest line", task.latestLine, "90%")
	logger.flush()
	logger.close()

	Contains(t, shown.String(), "[task-2] 10%\r90%\n")
	Equal(t, "the batch's log", batchLog.String(), "warning: [task-2] careful\n")
	want := "one\n" + masker.Mask("a-long-secret-value") + "\nparallel-cc: warning: careful\n10%\r90%"
	Equal(t, "the file", Read(t, file), want)
}
