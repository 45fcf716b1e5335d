package risk

import (
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestRiskyNamesHaveAKindUnderAnySpelling(t *testing.T) {
	t.Parallel()
	names := NewNames()
	for name, want := range map[string]Kind{
		".envrc": Shell, "sub/.ENVRC": Shell, ".envrc. ": Shell, ".en\u200cvrc": Shell, ".config/mise/config.toml": Shell,
		".venv/bin/activate": Shell, ".husky/pre-commit": Git, "lefthook-local.yaml": Git, ".vscode/tasks.json": Editor,
		".claude/settings.json": Agent, ".parallel-cc.yaml": Agent, ".github/workflows/ci.yml": CI,
		"web/package.json": PackageManager, "lib/x.pth": Python, "GNUmakefile": Build, "vite.config.ts": Build,
		".env.local": Environment, "a:b.sh": Program, "node_modules/.bin/git": Program,
		"README.md": "", "package-lock.json": "", "src/index.js": "", "docs/.github/workflows/x": "", ".vscode": "",
		":/. /x": "", ".jj/repo/config.toml": Git, ".jj/repo/op_heads/1": "",
	} {
		Equal(t, name, names.KindOf(name, false), want)
	}
	Equal(t, "a link named .vscode", names.KindOf(".vscode", true), Editor)
}

func TestOnlySomeFilesOfAPackageHaveTheirOwnKind(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]Kind{
		".bin/git": Program, "bin/python": Program, "lib/site-packages/x.pth": Python, "x/package.json": Dependency,
	} {
		Equal(t, name, NewNames().KindInDependency(name), want)
	}
}
