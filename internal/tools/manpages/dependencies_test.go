package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheDependencyListNamesEveryDirectRequirement(t *testing.T) {
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)` \\| \\S").FindAllStringSubmatch(read(t, "docs/dependencies.md"), -1) {
		listed = append(listed, row[1])
	}
	required := directRequirements(t)
	for module := range required {
		if !slices.Contains(listed, module) {
			t.Errorf("docs/dependencies.md does not say why %s is there", module)
		}
	}
	for _, module := range listed {
		if required[module] == "" {
			t.Errorf("docs/dependencies.md lists %s, which go.mod does not require directly", module)
		}
	}
}

func TestTheAdvisoriesAreForTheVersionsInUse(t *testing.T) {
	list, required := read(t, "docs/dependencies.md"), directRequirements(t)
	for _, module := range []string{"github.com/docker/docker", "github.com/docker/cli"} {
		if heading := "### " + module + " " + strings.TrimSuffix(required[module], "+incompatible"); !strings.Contains(list, heading+"\n") {
			t.Errorf("docs/dependencies.md has no %q; review the advisories for that version", heading)
		}
	}
}

// directRequirements returns versions by module.
func directRequirements(t *testing.T) map[string]string {
	t.Helper()
	required := map[string]string{}
	for _, line := range regexp.MustCompile(`(?m)^(?:\t|require )(\S+) (v\S+)(.*)`).FindAllStringSubmatch(read(t, "go.mod"), -1) {
		if !strings.Contains(line[3], "// indirect") {
			required[line[1]] = line[2]
		}
	}
	return required
}

func read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("../../../" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}
