package template

import (
	"slices"
	"strings"
)

func (p project) pythonSetup() Setup {
	commands := p.pythonCommands()
	if len(commands) == 0 {
		return Setup{}
	}
	return Setup{Commands: commands, Hosts: []string{"@pypi"}}
}

// pythonCommands returns commands that install the project and what its tests need. None of them makes a virtualenv in
// the checkout, where it would replace the host's.
func (p project) pythonCommands() []string {
	provide := func(program string) string { return "command -v " + program + " >/dev/null || " + pipInstall + program }
	pyproject := parseTOMLKeys(p.read("pyproject.toml"))
	switch {
	case p.has("uv.lock"):
		const exported = `"$HOME/.uv-requirements.txt"`
		return []string{
			provide("uv"),
			"uv export --quiet --frozen --no-hashes --output-file " + exported + " && " + pipInstall + "-r " + exported,
		}
	case p.has("poetry.lock") || pyproject.hasTable("tool.poetry"):
		return []string{provide("poetry"), "POETRY_VIRTUALENVS_IN_PROJECT=false poetry install --no-interaction"}
	case p.has("Pipfile"):
		const exported = `"$HOME/.pipenv-requirements.txt"`
		return []string{
			provide("pipenv"),
			"{ [ -f Pipfile.lock ] || pipenv lock; } && pipenv requirements --dev >" + exported + " && " +
				pipInstall + "-r " + exported,
		}
	}
	return p.pipCommands(pyproject)
}

func (p project) pipCommands(pyproject tomlKeys) []string {
	var args []string
	for _, file := range []string{
		"requirements.txt", "requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt",
		"requirements-test.txt", "test-requirements.txt", "requirements/tests.txt", "requirements/test.txt",
	} {
		if p.has(file) {
			args = append(args, "-r "+file)
		}
	}
	// A pyproject.toml may hold only the settings of tools, and then there is nothing to build.
	if p.has("setup.py") || pyproject.hasTable("project") || pyproject.hasTable("build-system") {
		target := "."
		if extras := pyproject.testKeys("project.optional-dependencies"); len(extras) > 0 {
			target = "'.[" + strings.Join(extras, ",") + "]'"
		}
		args = append(args, "-e "+target)
	}
	var commands []string
	if groups := pyproject.testKeys("dependency-groups"); len(groups) > 0 {
		commands = append(commands, pipInstall+"'pip>=25.1'") // Older versions have no --group.
		args = append(args, "--group "+strings.Join(groups, " --group "))
	}
	if len(args) == 0 {
		return nil
	}
	return append(commands, pipInstall+strings.Join(args, " "))
}

// tomlKeys holds the keys of a TOML file, by the names of their tables.
type tomlKeys map[string][]string

// parseTOMLKeys finds the tables and keys that are written in the usual way, each at the start of a line.
func parseTOMLKeys(text string) tomlKeys {
	keys := tomlKeys{}
	table := ""
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if header, isHeader := strings.CutPrefix(line, "["); isHeader {
			table, _, _ = strings.Cut(header, "]")
			keys[table] = []string{}
		} else if key, _, isKey := strings.Cut(line, "="); isKey {
			keys[table] = append(keys[table], strings.Trim(key, " \t\"'"))
		}
	}
	return keys
}

func (k tomlKeys) hasTable(name string) bool { return k[name] != nil }

// testKeys returns the keys of a table that usually list what a project's tests need.
func (k tomlKeys) testKeys(table string) []string {
	isMissing := func(key string) bool { return !slices.Contains(k[table], key) }
	return slices.DeleteFunc([]string{"dev", "test", "tests", "testing"}, isMissing)
}
