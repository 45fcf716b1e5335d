// Package risk knows the files that shells, editors, agents, git and build tools act on without showing them to the
// user. A sandbox that writes such a file can have the host run its code later.
package risk

import (
	"path"
	"strings"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/pattern"
)

// Kind says why a file needs a review. Its values appear in JSON documents and in stored reports.
type Kind string

// The kinds.
const (
	Shell          Kind = "shell"
	Git            Kind = "git"
	Editor         Kind = "editor"
	Agent          Kind = "agent"
	CI             Kind = "ci"
	PackageManager Kind = "packageManager"
	Python         Kind = "python"
	Build          Kind = "build"
	Environment    Kind = "environment"
	Program        Kind = "program"
	Link           Kind = "link"
	Dependency     Kind = "dependency"
)

// kindInfo is what is known of one Kind.
type kindInfo struct {
	kind        Kind
	description string
	// patterns are in the syntax of .gitignore, separated by spaces, and are matched against names in lower case.
	patterns string
}

// kindTable lists the kinds, starting with those that need the least action by the user to take effect. The first kind
// that matches a name counts.
func kindTable() []kindInfo {
	return []kindInfo{
		{Shell, "loaded by the shell", `
			.envrc .envrc.* .direnv/ mise.toml mise.*.toml .mise.toml .mise.*.toml .mise/ mise-tasks/ .mise-tasks/
			**/mise/config*.toml **/mise/conf.d/ **/mise/tasks/ .rtx.toml .tool-versions .autoenv*
			flake.nix shell.nix default.nix devenv.nix devbox.json **/bin/activate **/bin/activate.*`},
		{Git, "git hooks and settings", `
			.git .gitattributes .gitmodules .lfsconfig .husky/ .huskyrc* .githooks/ .pre-commit-config.yaml
			*lefthook*.{yml,yaml,toml,json} .lefthook/ .lintstagedrc* .simple-git-hooks.* .overcommit.yml
			**/.jj/repo/config.toml **/.jj/workspace-config.toml **/.jj/repo/store/git_target`},
		{Editor, "editor tasks and settings", `
			.vscode/ .idea/ .run/ .zed/ .helix/ .devcontainer/ .devcontainer.json *.code-workspace *.sublime-project
			.nvim.lua .nvimrc .lazy.lua .exrc .vimrc .lvimrc .dir-locals.el .gdbinit .lldbinit`},
		{Agent, "agent settings", strings.Join(agent.ProjectPatterns(), " ") + `
			.cursor/ .cursorrules .codex/ .gemini/ gemini.md .windsurf/ .windsurfrules .clinerules .aider.conf.yml
			.mcp.json agents.md opencode.json .opencode/ /.github/copilot-instructions.md .parallel-cc.*`},
		{CI, "CI workflows", `
			/.github/workflows/ /.github/actions/ .gitlab-ci.yml /.gitlab/ci/ /.circleci/ /.buildkite/ jenkinsfile
			/.forgejo/workflows/ /.gitea/workflows/ azure-pipelines.yml bitbucket-pipelines.yml .travis.yml`},
		{PackageManager, "package scripts and settings", `
			package.json .npmrc .yarnrc* .yarn/ .pnp.* .pnpmfile.* pnpm-workspace.yaml bunfig.toml deno.json{,c}
			binding.gyp gemfile *.gemspec .bundle/ composer.json`},
		{Python, "loaded by Python", `
			*.pth sitecustomize.py usercustomize.py setup.py pyproject.toml conftest.py tox.ini noxfile.py pyvenv.cfg`},
		{Build, "build and tool settings", `
			makefile gnumakefile *.mk cmakelists.txt *.cmake meson.build justfile .justfile taskfile.y*ml rakefile
			dockerfile containerfile *compose.y*ml *compose.override.y*ml vagrantfile .bazelrc go.work
			*.config.{js,cjs,mjs,ts,cts,mts} .*rc.{js,cjs,mjs} build.rs .cargo/ rust-toolchain rust-toolchain.toml
			*.gradle *.gradle.kts gradle-wrapper.* pom.xml .mvn/ directory.build.{props,targets}`},
		{Environment, "environment files", `.env .env.*`},
		{Program, "programs and scripts", `*.sh *.ps1 *.bat *.cmd *.exe **/node_modules/.bin/`},
		{Link, "symbolic links", ``},
		{Dependency, "installed packages", ``},
	}
}

// Kinds returns every kind, in the order that they are shown.
func Kinds() []Kind {
	var kinds []Kind
	for _, info := range kindTable() {
		kinds = append(kinds, info.kind)
	}
	return kinds
}

// Description names the files of a kind in a few words.
func (k Kind) Description() string {
	for _, info := range kindTable() {
		if info.kind == k {
			return info.description
		}
	}
	return string(k)
}

// Names recognises risky files by their slash-separated paths, which are relative to the checkout.
type Names struct {
	rules []rule
	// startup matches the files with which an installed package runs without being imported.
	startup pattern.List
}

type rule struct {
	kind     Kind
	patterns pattern.List
}

// NewNames compiles the list of risky names.
func NewNames() Names {
	names := Names{startup: pattern.Compile("*.pth", "sitecustomize.py", "usercustomize.py")}
	for _, info := range kindTable() {
		names.rules = append(names.rules, rule{info.kind, pattern.Compile(strings.Fields(info.patterns)...)})
	}
	return names
}

// KindOf returns the kind of a path, or "" if its name is harmless. mayBeDir must be true for a symbolic link.
func (n Names) KindOf(name string, mayBeDir bool) Kind {
	lower := strings.ToLower(name)
	folded := foldPath(name)
	for _, r := range n.rules {
		if r.patterns.Match(lower, mayBeDir) || (folded != lower && r.patterns.Match(folded, mayBeDir)) {
			return r.kind
		}
	}
	return ""
}

// KindInDependency returns the kind of a path that is relative to a directory of installed packages. Every package
// has a manifest and scripts, so only the files that run without being imported get a kind of their own.
func (n Names) KindInDependency(name string) Kind {
	name = foldPath(name)
	switch dir := path.Dir(name); {
	case dir == ".bin" || dir == "bin":
		return Program
	case n.startup.MatchFile(path.Base(name)):
		return Python
	}
	return Dependency
}

// foldPath returns the name that the most lenient file system would take a path for.
func foldPath(name string) string {
	elements := strings.Split(name, "/")
	for i, element := range elements {
		elements[i] = fsutil.FoldName(element)
	}
	// An element that folds to nothing must not make the path absolute, or leave it unclean.
	return path.Join(append(elements, ".")...)
}
