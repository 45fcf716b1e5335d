package makeflags

import (
	"fmt"
	"strings"
	"testing"

	"parallel-cc/internal/hostenv"
	. "parallel-cc/internal/test/testrig"
)

func TestFindParent(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name string
		// chain has this process first. Each entry is a name, followed by variables.
		chain []string
		want  string
	}{
		{"no make", []string{"self A=1", "bash"}, "{false [] []}"},
		{"make's shell", []string{"self MAKELEVEL=1 A=1 B=2 C=3", "make B=2 C=0"}, "{true [MAKELEVEL A C] []}"},
		{"a recipe's own variable", []string{"self MAKELEVEL=1 A=1 B=2", "sh MAKELEVEL=1 A=1", "make"}, "{false [MAKELEVEL A] []}"},
		{"a shell that has replaced itself", []string{"self MAKELEVEL=1 _=self", "make _=make"}, "{false [MAKELEVEL _] []}"},
		{"another program", []string{"self MAKELEVEL=1 A=1", "python3", "make"}, "{false [] []}"},
		{
			"two makes",
			[]string{"self MAKELEVEL=2 A=1 B=2 OWN=1", "gmake MAKELEVEL=1 A=1 OWN=1", "make OWN=1", "bash"},
			"{true [MAKELEVEL B A] []}",
		},
	} {
		read := func(pid int) (ancestor, bool) {
			if pid >= len(test.chain) {
				return ancestor{}, false
			}
			words := strings.Fields(test.chain[pid])
			return ancestor{name: words[0], parent: pid + 1, env: hostenv.New(words[1:])}, true
		}
		self, _ := read(0)
		Equal(t, test.name, fmt.Sprint(findParent(1, self.env, read)), test.want)
	}
}

func TestStripRecipePrefixes(t *testing.T) {
	t.Parallel()
	Equal(t, "the recipe", StripRecipePrefixes("a\n@b\n -+c \\\n  -d\ne \\\\\n-f"), "a\nb\nc \\\n  -d\ne \\\\\nf")
}

type warnings []string

func (w *warnings) Warnf(format string, args ...any) { *w = append(*w, fmt.Sprintf(format, args...)) }

func TestExportsLeaveOutSecrets(t *testing.T) {
	t.Parallel()
	var log warnings
	subMake := SubMake{
		Env: hostenv.New([]string{
			"PLAIN=1", "HOME=/h", "MAKELEVEL=1", "API_TOKEN=s3cret-1", "HOST_PASSWORD=s3cret-2", "HEADER=Bearer s3cret-2",
		}),
		IsWithheld: func(string) bool { return false },
		Log:        &log,
	}
	exports := subMake.Exports([]string{"PLAIN", "HOME", "MAKELEVEL", "API_TOKEN", "HEADER", "UNSET"})
	Equal(t, "the variables", fmt.Sprint(exports), "[PLAIN=1]")
	Contains(t, fmt.Sprint(log), "API_TOKEN, HEADER;")
}
