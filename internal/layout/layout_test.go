package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "parallel-cc/internal/testrig"
)

// rows maps each package in the table of docs/architecture.md to its row.
func rows(t *testing.T) map[string]int {
	_, text, _ := strings.Cut(Read(t, filepath.Join(Root(t), "docs", "architecture.md")), "\n## Packages\n")
	text, _, _ = strings.Cut(text, "\n## ")
	table := map[string]int{"main": -1}
	for i, row := range regexp.MustCompile("(?m)^\\| (`[^|]*)\\|").FindAllStringSubmatch(text, -1) {
		for name := range strings.SplitSeq(row[1], ",") {
			table[strings.Trim(name, "` ")] = i
		}
	}
	return table
}

// top returns the name under which the table lists a package.
func top(name string) string {
	name, _, _ = strings.Cut(name, "/")
	return name
}

func isBackEnd(name string) bool {
	return slices.Contains([]string{"docker", "native", "e2b", "kube"}, top(name))
}

// isTooling reports whether a package is no part of the product.
func isTooling(name string) bool {
	return slices.Contains([]string{"testrig", "e2e", "bench", "soak", "layout", "manual"}, top(name)) || name == "provider/providertest" || name == "e2b/standin"
}

func shorten(dir string) string {
	if dir == "." {
		return "main"
	}
	return strings.TrimPrefix(dir, "internal/")
}

// objection says why a package of the product may not have an import, or is "".
func objection(table map[string]int, from, imported string) string {
	dir, ours := strings.CutPrefix(imported, "parallel-cc/")
	to := shorten(dir)
	switch {
	case regexp.MustCompile(`^github\.com/(docker/(docker|cli)|moby/moby)(/|$)`).MatchString(imported) && from != "docker":
		return "only docker imports the Docker SDK"
	case regexp.MustCompile(`^(sigs\.)?k8s\.io/`).MatchString(imported) && from != "kube":
		return "only kube imports Kubernetes"
	case !ours:
		return ""
	case isTooling(to):
		return "that is for tests or builds"
	case from == "guest" && to != "tunnel", from == "tunnel":
		return "of our packages, the guest holds only tunnel"
	case top(from) == top(to):
		return ""
	case isBackEnd(to) && from != "cmd":
		return "only cmd knows the back ends"
	case table[top(to)] < table[top(from)]:
		return "imports point down the table in docs/architecture.md"
	}
	return ""
}

// TestImportsPointOneWay reads the files itself, so that those of every system count.
func TestImportsPointOneWay(t *testing.T) {
	table, root, files := rows(t), Root(t), 0
	Must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && !slices.Contains([]string{".", "cmd", "internal"}, top(name)) {
			return fs.SkipDir
		}
		from := shorten(path.Dir(name))
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || isTooling(from) {
			return nil
		}
		if _, listed := table[top(from)]; !listed {
			t.Errorf("%s: the table in docs/architecture.md lacks %s", name, top(from))
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		files++
		for _, spec := range file.Imports {
			if why := objection(table, from, strings.Trim(spec.Path.Value, `"`)); why != "" {
				t.Errorf("%s imports %s: %s", name, spec.Path.Value, why)
			}
		}
		return nil
	}))
	Equal(t, "files were found", files > 0, true)
}

func TestEachRuleObjects(t *testing.T) {
	table := rows(t)
	for _, c := range [][3]string{
		{"run", "parallel-cc/internal/batch", "point down"},
		{"batch", "parallel-cc/cmd", "point down"},
		{"docker", "parallel-cc/internal/run", "point down"},
		{"kube", "parallel-cc/internal/native", "only cmd"},
		{"run", "parallel-cc/internal/docker", "only cmd"},
		{"cmd", "github.com/docker/docker/client", "Docker SDK"},
		{"docker", "k8s.io/client-go/rest", "only kube"},
		{"guest", "parallel-cc/internal/hint", "only tunnel"},
		{"tunnel", "parallel-cc/internal/hint", "only tunnel"},
		{"cmd", "parallel-cc/internal/testrig", "for tests"},
		{"e2b", "parallel-cc/internal/e2b/standin", "for tests"},
	} {
		Contains(t, objection(table, c[0], c[1]), c[2])
	}
}
