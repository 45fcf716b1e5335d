package pathspec

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func selectNames(list List, names []string) string {
	selected := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !list.Match(name, false) })
	return strings.Join(selected, "\n")
}

func TestPathspecsSelectWhatGitSelects(t *testing.T) {
	t.Parallel()
	checkout := TempDir(t)
	names := []string{
		".envrc", "A.GO", "a.go", "ab", "app/[id]/page.js", "app/[id]/x/y.go", "app/i/page.js", "node_modules/x/a.go",
		"src/a.go", "src/deep/b.js", "src/node_modules/c", "srcx", "{a,b}",
	}
	for _, name := range names {
		Must(t, os.MkdirAll(filepath.Dir(filepath.Join(checkout, name)), 0o755))
		Write(t, filepath.Join(checkout, name), "")
	}
	git := func(dir string, args ...string) string {
		command := exec.CommandContext(t.Context(), "git", args...)
		command.Dir = dir
		return Output(t, command)
	}
	git(checkout, "init", "-q")
	git(checkout, "add", "-f", ".")

	magics := []string{"", "", "", ":!", ":^", ":(exclude)", ":/", ":(top)", ":(glob)", ":(literal)", ":(icase)", ":!/"}
	patterns := []string{
		"src", "src/", "srcx/", "src/*", "s*c", "*.go", "*/a.go", "**/a.go", "src/**", "a?", "[a-b]*", "[!a]*", "*",
		"node_modules", "*node_modules*", "app/[id]", "app/[id]/*.js", "{a,b}", "{a,b*", "deep", "page.js", "a.go", "x",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		workDir := filepath.Join(checkout, []string{".", ".", "src", "app/[id]"}[random.IntN(4)])
		// Git's commands differ in what a list of only exclusions starts from, so each list has something to include.
		arguments := []string{[]string{".", ":/", "nothing", "nothing", "./*.js", checkout + "/src"}[random.IntN(6)]}
		for range random.IntN(3) {
			arguments = append(arguments, magics[random.IntN(len(magics))]+patterns[random.IntN(len(patterns))])
		}
		list, err := Parse(checkout, workDir, arguments)
		Must(t, err)
		// The last path keeps ls-files from cutting a common prefix off the others, which upsets its exclusions.
		want := git(workDir, slices.Concat([]string{"ls-files", "--full-name", "--"}, arguments, []string{":/none"})...)
		Equal(t, "in "+workDir+", "+strings.Join(arguments, " "), selectNames(list, names), want)
	}
}

func TestPathsStartAtTheWorkingDirectoryOrElseAtTheTop(t *testing.T) {
	t.Parallel()
	root := TempDir(t)
	checkout := root + "/project"
	Must(t, os.Mkdir(checkout, 0o755))
	Must(t, os.Symlink(checkout, root+"/link"))
	for _, c := range []struct{ workDir, argument, want string }{
		{checkout + "/src", "../a", "a"},
		{checkout + "/src", ":!b", "a"},
		{root, "project/src", "src/b"},
		{root, "src", "src/b"},
		{root, root + "/link/src", "src/b"},
	} {
		list, err := Parse(checkout, c.workDir, []string{c.argument})
		Must(t, err)
		Equal(t, c.argument, selectNames(list, []string{"a", "src/b"}), c.want)
	}
}

func TestBadPathspecsAreRefused(t *testing.T) {
	t.Parallel()
	for argument, want := range map[string]string{
		"": "is empty", "../x": "outside the checkout", "/elsewhere": "outside the checkout", ":(top": "parenthesis",
		":(attr:x)a": `"attr:x"`, ":(glob,literal)a": "both literal and glob", "[[:alpha:]]": "not supported",
	} {
		_, err := Parse("/project", "/project", []string{argument})
		if err == nil {
			t.Fatalf("%q was accepted", argument)
		}
		Contains(t, err.Error(), want)
	}
}
