package batch

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace"
)

func TestReportFormat(t *testing.T) {
	t.Parallel()
	tasks := []Result{
		{TaskID: "task-1", Description: "one", Status: Completed, Duration: 1500, Files: 2, PatchPath: "any"},
		{TaskID: "task-2", Description: "two", Status: Failed, Duration: 61_600, Error: "broken"},
	}
	tasks[0].Branch = "fix"
	got := renderReport(Outcome{Tasks: tasks, Summary: summarize(tasks)}, time.Unix(0, 0))
	Contains(t, got,
		"**Generated:** 1970-01-01T00:00:00Z\n\n## Statistics\n\n| Metric | Value |\n|---|---|\n| Total Tasks | 2 |\n",
		"| Successful | 1 |\n| Failed | 1 |\n| Cancelled | 0 |\n",
		"| task-1 | one | completed | 1.5s | 2 | ",
		"| task-2 | two | failed | 1m2s | 0 | ",
		"outside it.\n\n- task-1: [patch](task-1/"+workspace.PatchFile+"); branch fix\n\n## Errors\n\n### task-2\n\n")
}

func TestTaskTextStaysTextInTheReport(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(7, 7))
	escapedCharacter := regexp.MustCompile(`\\.`)
	for range 2000 {
		text := hostileText(random)
		outcome := Outcome{Tasks: []Result{{TaskID: "task-1", Description: text, Status: Failed, Error: text}}}
		_, rest, _ := strings.Cut(renderReport(outcome, time.Time{}), "| task-1 | ")
		row, rest, _ := strings.Cut(rest, "\n")

		unescaped := escapedCharacter.ReplaceAllString(row, "?")
		hasLink := strings.Contains(unescaped, "://") || strings.Contains(unescaped, "www.")
		if strings.Count(unescaped, "|") != 5 || strings.ContainsAny(unescaped, "<>[]`*\r\x1b") || hasLink {
			t.Fatalf("%q became the row %q", text, row)
		}

		_, block, _ := strings.Cut(rest, "### task-1\n\n")
		fence, body, _ := strings.Cut(block, "text\n")
		if strings.Count(body, fence) != 1 || strings.Contains(body, "\x1b") {
			t.Fatalf("%q became the block %q", text, block)
		}
	}
}
