package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheDependencyListNamesEveryDirectRequirement(t *testing.T) {
	t.Parallel()
	listed := documentedModules(t)
	required := directRequirements(t)
	for module := range required {
		if !slices.Contains(listed, module) {
			t.Errorf("docs/contributing/dependencies.md does not say why %s is there", module)
		}
	}
	for _, module := range listed {
		if required[module] == "" {
			t.Errorf("docs/contributing/dependencies.md lists %s, which go.mod does not require directly", module)
		}
	}
}

func TestTheAdvisoriesAreForTheVersionsInUse(t *testing.T) {
	t.Parallel()
	document := readRepoFile(t, "docs/contributing/dependencies.md")
	required := directRequirements(t)
	for _, module := range []string{"github.com/docker/docker", "github.com/docker/cli"} {
		heading := "### " + module + " " + strings.TrimSuffix(required[module], "+incompatible")
		if !strings.Contains(document, heading+"\n") {
			t.Errorf("docs/contributing/dependencies.md has no %q; review the advisories for that version", heading)
		}
	}
}

// documentedModules returns the modules that have a row with a reason in the table of docs/contributing/dependencies.md.
func documentedModules(t *testing.T) []string {
	t.Helper()
	tableRow := regexp.MustCompile("(?m)^\\| `([^`]+)` \\| \\S")
	var modules []string
	for _, match := range tableRow.FindAllStringSubmatch(readRepoFile(t, "docs/contributing/dependencies.md"), -1) {
		modules = append(modules, match[1])
	}
	return modules
}

// directRequirements returns the version of each module that go.mod requires directly.
func directRequirements(t *testing.T) map[string]string {
	t.Helper()
	required := map[string]string{}
	requirement := regexp.MustCompile(`(?m)^(?:\t|require )(\S+) (v\S+)(.*)`)
	for _, line := range requirement.FindAllStringSubmatch(readRepoFile(t, "go.mod"), -1) {
		if !strings.Contains(line[3], "// indirect") {
			required[line[1]] = line[2]
		}
	}
	return required
}

// readRepoFile returns a file of this repository with Unix line endings, which a checkout on Windows may not have.
func readRepoFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("../../../" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}
