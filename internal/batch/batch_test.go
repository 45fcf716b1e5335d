package batch

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"parallel-cc/internal/terminal"
	. "parallel-cc/internal/test/testrig"
)

func TestTaskFilesReadAlikeHoweverSaved(t *testing.T) {
	const clean = "# comment\n\n  fix café  \n\t# another\nkeep # this\nfix café"
	windows := strings.ReplaceAll(clean, "\n", "\r\n") + "\r\n"
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	Must(t, err)
	for _, content := range []string{clean, windows, "\ufeff" + windows, powerShell, strings.Replace(clean, "keep", "\ufeffkeep", 1)} {
		tasks, err := ParseTasks("tasks", []byte(content))
		Must(t, err)
		Equal(t, content, strings.Join(tasks, "|"), "fix café|keep # this|fix café")
	}
	_, err = ParseTasks("tasks", []byte("caf\xe9"))
	Contains(t, err.Error(), "neither UTF-8 nor UTF-16")
}

func hostileText(random *rand.Rand) string {
	pieces := []string{"|", "\n", "\r", "# ", "`", "```", "<img src=x>", "[a](b)", "![", "\\", "*", "http://x", "www.x", "\x1b[2J", "é", "a", " ", "&lt;"}
	var text strings.Builder
	for range 1 + random.IntN(12) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestTaskTextStaysTextInTheReport(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for range 2000 {
		text := hostileText(random)
		_, rest, _ := strings.Cut(report(Outcome{Tasks: []Result{{TaskID: "task-1", Description: text, Status: Failed, Error: text}}}, time.Time{}), "| task-1 | ")
		row, rest, _ := strings.Cut(rest, "\n")
		var bare strings.Builder // without what a backslash has made plain
		for i := 0; i < len(row); i++ {
			if row[i] == '\\' {
				i++
				bare.WriteByte('?')
			} else {
				bare.WriteByte(row[i])
			}
		}
		_, block, _ := strings.Cut(rest, "### task-1\n\n")
		fence, body, _ := strings.Cut(block, "text\n")
		if left := bare.String(); strings.Count(left, "|") != 5 || strings.ContainsAny(left, "<>[]`*\r\x1b") || strings.Contains(left, "://") || strings.Contains(left, "www.") ||
			strings.Count(body, fence) != 1 || strings.Contains(body, "\x1b") {
			t.Fatalf("%q became %q and %q", text, row, block)
		}
	}
}

func TestTheTableFitsAnyScreen(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	for range 500 {
		tasks, height, width := make([]Result, 1+random.IntN(40)), 3+random.IntN(30), 20+random.IntN(100)
		for i := range tasks {
			tasks[i] = Result{TaskID: taskID(i + 1), Status: Waiting, Description: hostileText(random)}
		}
		tasks[len(tasks)-1].Status = Running
		lines := board(tasks, 0, height, width, terminal.Palette{})
		Contains(t, strings.Join(lines, "\n"), "running")
		for _, line := range lines {
			if len(lines) > height || utf8.RuneCountInString(line) > width || strings.ContainsAny(line, "\r\n\x1b") {
				t.Fatalf("on a screen of %d by %d: %q", height, width, lines)
			}
		}
	}
}
