package template

import (
	"path/filepath"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestDetectSetsUpTheProjectItself(t *testing.T) {
	t.Parallel()
	const library = "\ufeff[project]\r\nname = 'lib'\r\n\r\n"
	type files map[string]string
	for _, test := range []struct {
		files files
		// want is the last command, without the start of pip's, and then the hosts.
		want string
	}{
		{files{"pyproject.toml": library}, "-e . | @pypi"},
		{files{"setup.py": "", "requirements-dev.txt": ""}, "-r requirements-dev.txt -e . | @pypi"},
		{files{"pyproject.toml": library + "[project.optional-dependencies]\ndocs = []\ntest = [\n'pytest>=8',\n]"}, "-e '.[test]' | @pypi"},
		{files{"pyproject.toml": library + "[dependency-groups]\ndev = []\n\"tests\" = []"}, "-e . --group dev --group tests | @pypi"},
		{files{"pyproject.toml": "[tool.ruff]", "requirements.txt": ""}, "-r requirements.txt | @pypi"},
		{files{"pyproject.toml": "[tool.poetry]"}, "POETRY_VIRTUALENVS_IN_PROJECT=false poetry install --no-interaction | @pypi"},
		{files{"package.json": "{}"}, "npm install --no-fund --no-package-lock | @npm"},
		{files{"package.json": "{}", "package-lock.json": ""}, "npm ci --no-fund | @npm"},
		{files{"package.json": "{}", "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile | @npm"},
		{files{"package.json": `{"packageManager": "pnpm@10.0.0"}`}, "pnpm install | @npm"},
		{files{"package.json": `{"packageManager": "$(id)@1"}`}, "npm install --no-fund --no-package-lock | @npm"},
		{files{"package.json": "{}", "yarn.lock": "# yarn lockfile v1"}, "yarn install --frozen-lockfile | @npm"},
		{files{"package.json": "{}", "yarn.lock": "\n__metadata:\n"}, "yarn install --immutable | @npm"},
		{files{"go.mod": "", "package.json": "{}"}, "go mod download | @npm @go"},
		{files{"Cargo.toml": ""}, "cargo fetch | @crates"},
		{files{"pom.xml": "", "mvnw": ""}, "./mvnw --batch-mode dependency:go-offline | @maven"},
		{files{"build.gradle.kts": ""}, "gradle --no-daemon testClasses | @gradle @maven"},
		{files{"Gemfile": ""}, "bundle install | @rubygems"},
	} {
		checkout := t.TempDir()
		for name, content := range test.files {
			Write(t, filepath.Join(checkout, name), content)
		}
		setup := Detect(checkout, ".")
		last := strings.TrimPrefix(setup.Commands[len(setup.Commands)-1], pipInstall)
		Equal(t, "the setup", last+" | "+strings.Join(setup.Hosts, " "), test.want)
		Must(t, Template{Name: "detected", Description: "d", E2BTemplate: "e", SetupCommands: setup.Commands, AllowHosts: setup.Hosts}.Check())
	}
}

func TestDetectEntersTheProjectsDirectory(t *testing.T) {
	t.Parallel()
	checkout := t.TempDir()
	Write(t, filepath.Join(checkout, "my app", "go.mod"), "")
	Write(t, filepath.Join(checkout, "pyproject.toml"), "[tool.ruff]\n")
	Equal(t, "commands at the top", len(Detect(checkout, ".").Commands), 0)
	Equal(t, "the command", strings.Join(Detect(checkout, "my app").Commands, "\n"), "cd './my app' && go mod download")
}
