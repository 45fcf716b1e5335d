package batch

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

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
			if task == "" || task[0] == '#' || task != strings.TrimSpace(task) || strings.ContainsAny(task, "\r\n\x00") || !utf8.ValidString(task) {
				t.Errorf("%q is not a task", task)
			}
		}
		padded, err := ParseTasks("tasks", []byte("\r\n# note\r\n "+strings.Join(tasks, " \r\n\r\n ")))
		if err != nil || !slices.Equal(padded, tasks) {
			t.Errorf("with blank lines, %q became %q: %v", tasks, padded, err)
		}
	})
}
