package batch

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	. "parallel-cc/internal/test/testrig"
)

func TestTaskFilesReadAlikeHoweverSaved(t *testing.T) {
	t.Parallel()
	const clean = "# comment\n\n  fix café  \n\t# another\nkeep # this\nfix café"
	windows := strings.ReplaceAll(clean, "\n", "\r\n") + "\r\n"
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	Must(t, err)
	concatenated := strings.Replace(clean, "keep", "\ufeffkeep", 1)
	for _, content := range []string{clean, windows, "\ufeff" + windows, powerShell, concatenated} {
		tasks, err := ParseTasks("tasks", []byte(content))
		Must(t, err)
		Equal(t, content, strings.Join(tasks, "|"), "fix café|keep # this|fix café")
	}
	_, err = ParseTasks("tasks", []byte("caf\xe9"))
	Contains(t, err.Error(), "neither UTF-8 nor UTF-16")
}

func FuzzTasks(f *testing.F) {
	for _, seed := range []string{"# note\r\n\r\n one \r\ntwo", "\xff\xfea\x00\n\x00", "a\n\ufeff# b\n", "caf\xe9"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		tasks, err := ParseTasks("tasks", content)
		if err != nil {
			return
		}
		for _, task := range tasks {
			isTrimmedLine := task == strings.TrimSpace(task) && !strings.ContainsAny(task, "\r\n\x00")
			if task == "" || task[0] == '#' || !isTrimmedLine || !utf8.ValidString(task) {
				t.Errorf("%q is not a task", task)
			}
		}
		padded, err := ParseTasks("tasks", []byte("\r\n# note\r\n "+strings.Join(tasks, " \r\n\r\n ")))
		if err != nil || !slices.Equal(padded, tasks) {
			t.Errorf("with blank lines, %q became %q: %v", tasks, padded, err)
		}
	})
}
