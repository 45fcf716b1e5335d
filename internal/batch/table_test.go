package batch

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"parallel-cc/internal/terminal"
	. "parallel-cc/internal/test/testrig"
)

func TestTheTableFitsAnyScreen(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(8, 8))
	for range 500 {
		tasks := make([]Result, 1+random.IntN(40))
		height := 3 + random.IntN(30)
		width := 20 + random.IntN(100)
		for i := range tasks {
			tasks[i] = Result{TaskID: taskID(i + 1), Status: Waiting, Description: hostileText(random)}
		}
		tasks[len(tasks)-1].Status = Running
		lines := renderTable(tasks, 0, height, width, terminal.Palette{})
		Contains(t, strings.Join(lines, "\n"), "running")
		for _, line := range lines {
			if len(lines) > height || utf8.RuneCountInString(line) > width || strings.ContainsAny(line, "\r\n\x1b") {
				t.Fatalf("on a screen of %d by %d: %q", height, width, lines)
			}
		}
	}
}
