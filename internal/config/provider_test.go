package config_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
)

// summarize returns the settings that depend on the provider. A limit is shown as {VALUE REQUIRED}.
func summarize(t *testing.T, g given, providerName string) string {
	t.Helper()
	g.env = append(slices.Clone(g.env), "PARALLEL_CC_SANDBOX_PROVIDER="+providerName)
	s := g.load(t).For(providerName).Sandbox
	return fmt.Sprintf("image=%s network=%s runtime=%s cpus=%v pids=%v",
		s.Image, s.Network, s.Runtime, s.Limits.CPUs, s.Limits.Pids)
}

func TestDockerKeysInAFileCarryOverOnlyInPart(t *testing.T) {
	t.Parallel()
	g := given{user: `{"providers":{"docker":{"image":"a","network":"host","runtime":"b","cpuLimit":3,"pidsLimit":99}}}`}
	for name, want := range map[string]string{
		"docker":     "image=a network=host runtime=b cpus={3 true} pids={99 true}",
		"kubernetes": "image=a network=none runtime= cpus={3 true} pids={99 false}",
		"native":     "image= network=none runtime= cpus={3 false} pids={99 false}",
		"e2b":        "image=claude network=none runtime= cpus={0 false} pids={0 false}",
	} {
		testrig.Equal(t, name, summarize(t, g, name), want)
	}
}

func TestFlagsAndVariablesHoldForEveryProvider(t *testing.T) {
	t.Parallel()
	g := given{
		user: `{"providers":{"kubernetes":{"image":"own","network":"none"}}}`,
		env:  []string{"PARALLEL_CC_DOCKER_IMAGE=a", "PARALLEL_CC_DOCKER_NETWORK=bridge"},
		args: []string{"--runtime=b", "--cpus=3", "--pids=99"},
	}
	for name, image := range map[string]string{
		"docker": "a", "kubernetes": "a", "native": "", "e2b": "claude",
	} {
		testrig.Equal(t, name, summarize(t, g, name), "image="+image+" network=bridge runtime=b cpus={3 true} pids={99 true}")
	}
}

func TestAProviderRefusesAnotherProvidersFlag(t *testing.T) {
	t.Parallel()
	for arg, accepting := range map[string][]string{
		"--memory=1g":  {"docker", "native", "e2b", "kubernetes"},
		"--image=a":    {"docker", "kubernetes", "native"},
		"--pull=never": {"docker", "kubernetes", "native"},
		"--context=a":  {"kubernetes"},
		"--template=a": {"e2b"},
	} {
		loaded := flags(arg).load(t)
		for _, section := range realSchema().Providers {
			message := describe(loaded.CheckFlagsFor(section.Name))
			want := "use --provider " + accepting[0]
			if slices.Contains(accepting, section.Name) {
				want = "(accepted)"
			}
			testrig.Contains(t, message, want)
		}
	}
}

func TestGeneralKeysMayBeWrittenInAProvidersSection(t *testing.T) {
	t.Parallel()
	loaded := given{user: `{"providers":{"e2b":{"uploadIgnorePatterns":["*.log"],"somethingElse":1}}}`}.load(t)
	testrig.Equal(t, "patterns", fmt.Sprint(loaded.UploadIgnorePatterns), "[*.log]")
	refused := given{user: `{"providers":{"native":{"uploadIgnorePatterns":["*.log"]}}}`}
	testrig.Contains(t, loadError(refused.sources(t)), `did you mean "uploadIgnorePatterns"`)
}

func TestOrderOfKeys(t *testing.T) {
	t.Parallel()
	keys := realSchema().Keys()
	var sections []string
	for _, key := range keys {
		if rest, ok := strings.CutPrefix(key, "providers."); ok {
			name, _, _ := strings.Cut(rest, ".")
			sections = append(sections, name)
		}
	}
	testrig.Equal(t, "sections", strings.Join(slices.Compact(sections), " "), "docker kubernetes native e2b")
	testrig.Contains(t, strings.Join(keys, " "), "budget.warningThresholds budget.e2bHourlyRate budget.prices")
}

func TestExclusiveFlagsLeaveOutSharedAndBorrowedFlags(t *testing.T) {
	t.Parallel()
	flags := strings.Join(realSchema().ExclusiveFlags(), " ")
	testrig.Equal(t, "flags", flags, "context namespace runtime-class template")
}
