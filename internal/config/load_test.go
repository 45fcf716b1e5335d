package config_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/textfile"
)

func TestPrecedence(t *testing.T) {
	t.Parallel()
	const user, project = `{"providers":{"docker":{"image":"user"}}}`, "providers.docker.image: project"
	blank := []string{"PARALLEL_CC_DOCKER_IMAGE= "}
	set := []string{"PARALLEL_CC_DOCKER_IMAGE=env"}
	args := []string{"--image=first", "--docker-image=flag"}
	for _, c := range []struct {
		given given
		image string
		layer config.Layer
	}{
		{given{env: blank}, provider.DefaultImage, config.Default},
		{given{user: user, env: blank}, "user", config.UserFile},
		{given{user: user, project: project, env: blank}, "project", config.ProjectFile},
		{given{user: user, project: project, env: set}, "env", config.Environment},
		{given{user: user, project: project, env: set, args: args}, "flag", config.Flag},
	} {
		loaded := c.given.load(t)
		testrig.Equal(t, "image", loaded.Sandbox.Image, c.image)
		testrig.Equal(t, "layer", loaded.Origin("providers.docker.image").Layer, c.layer)
	}
}

func TestListsCollectItemsFromEveryLayer(t *testing.T) {
	t.Parallel()
	envFile := filepath.Join(t.TempDir(), "vars")
	testrig.Write(t, envFile, "C=file\n")
	loaded := given{
		user:    `{"sandbox":{"env":["A=user"]}}`,
		project: "sandbox.env: {B: project}",
		args:    []string{"-e", "D=flag", "--env-file", envFile},
	}.load(t)
	testrig.Equal(t, "variables", fmt.Sprint(loaded.Sandbox.Env), "[A=user B=project C=file D=flag]")
}

func TestGitIdentityVariablesCountOnlyTogether(t *testing.T) {
	t.Parallel()
	alone := given{env: []string{"PARALLEL_CC_GIT_USER=me"}}.load(t)
	testrig.Equal(t, "the name alone", alone.Sandbox.GitUser, "")
	testrig.Contains(t, fmt.Sprint(alone.Warnings), "PARALLEL_CC_GIT_USER is ignored, because PARALLEL_CC_GIT_EMAIL is not set")
	both := given{env: []string{"PARALLEL_CC_GIT_USER=me", "PARALLEL_CC_GIT_EMAIL=me@example.com"}}.load(t)
	testrig.Equal(t, "the name with an address", both.Sandbox.GitUser, "me")
}

func TestOnlyAChosenLimitIsRequired(t *testing.T) {
	t.Parallel()
	testrig.Equal(t, "limits", flags("--cpus=2", "--pids=Unlimited").load(t).Sandbox.Limits, provider.Limits{
		Memory: provider.Limit[int64]{Value: 4 << 30},
		CPUs:   provider.Limit[float64]{Value: 2, Required: true},
	})
}

func TestUnitOfABareTimeoutDependsOnItsOrigin(t *testing.T) {
	t.Parallel()
	env := []string{"PARALLEL_CC_SANDBOX_TIMEOUT=2"}
	testrig.Equal(t, "variable", given{env: env}.load(t).Sandbox.Timeout, 2*time.Second)
	testrig.Equal(t, "flag", given{env: env, args: []string{"--timeout=2"}}.load(t).Sandbox.Timeout, 2*time.Minute)
}

func TestInvalidFlagErrorsNameTheFlagAndAFix(t *testing.T) {
	t.Parallel()
	for _, arg := range []string{
		"--memory=0", "--memory=-1g", "--memory=9999999p", "--memory=4,5g",
		"--cpus=0", "--cpus=NaN", "--cpus=Inf", "--cpus=1,5", "--pids=3", "--pids=1.5",
		"--timeout=-1s", "--timeout=1e99", "--image=", "--user=:", "--user=-1", "--tty=sometimes",
		"--mount=/", "--mount=/a:b", "--mount=/a:/b:z", "--mount=/a:/", "--mount=:/b",
		"--env==x", "--label==x", "--workdir=C:/Git/workspace",
	} {
		flag, _, _ := strings.Cut(arg, "=")
		message := loadError(flags(arg).sources(t))
		if !strings.HasPrefix(message, flag+": ") || strings.HasSuffix(message, "\n") {
			t.Errorf("%s gave no cause and remedy: %s", arg, message)
		}
	}
}

func TestInvalidFileErrorsNameTheFileAndAFix(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		`{"providers":{"docker":{"memoryLimt":"1g"}}}`: `did you mean "providers.docker.memoryLimit"`,
		`{"providers":{"docker":{"memory":"1g"}}}`:     `did you mean "providers.docker.memoryLimit"`,
		`{"providers":{"dokcer":{"image":"x"}}}`:       `did you mean "providers.docker.image"`,
		`{"defaultProvder":"docker"}`:                  `did you mean "defaultProvider"`,
		`{"sandbox":{"image":"x"}}`:                    `did you mean "providers.docker.image"`,
		`{"budget":{"monthlyLimt":1}}`:                 `did you mean "budget.monthlyLimit"`,
		`{"defaultProvider":"dokcer"}`:                 `did you mean "docker"`,
		`{"providers":{"docker":{"cpuLimit":"many"}}}`: `providers.docker.cpuLimit: "many"`,
		`{"providers":{"docker":{"image":["x"]}}}`:     "a single value",
		`{"providers":"docker"}`:                       "is a section",
		`{"logLevel":"warn","log-level":"debug"}`:      "set twice",
		`{"configVersion":2}`:                          "upgrade parallel-cc",
		"{}\n{}":                                       "config.json: line 2",
		`[]`:                                           "must be an object",
		"{\"a\":\"caf\xe9\"}":                          "not UTF-8",
		"{\x00}\x00":                                   "UTF-16",
		strings.Repeat(" ", textfile.MaxSize+1):        "limit of 1 MiB",
	} {
		// The flags show that a value is validated even when it is overridden.
		sources := given{user: content, args: []string{"--cpus=1", "--provider=docker"}}.sources(t)
		testrig.Contains(t, loadError(sources), "config.json", want)
	}
	testrig.Contains(t, loadError(given{project: "mine: 1"}.sources(t)), ".parallel-cc.yaml", `unknown key "mine"`)
	testrig.Contains(t, loadError(given{project: "a: &a [*a, *a]"}.sources(t)), "expands to more than")
}

func TestVersion1FileLoadsInEveryEncoding(t *testing.T) {
	t.Parallel()
	clean := fixture(t, "config-v1.json")
	respell := strings.NewReplacer("memoryLimit", "MEMORY_LIMIT", "8g", "8GB", "bridge", "Bridge", "sandbox", "Sandbox")
	want := realSchema().Defaults().Config
	want.Provider = "docker"
	want.Sandbox.Image = "node:lts"
	want.Sandbox.Network = "bridge"
	want.Sandbox.Limits.Memory = provider.Limit[int64]{Value: 8 << 30, Required: true}
	want.Sandbox.Limits.CPUs = provider.Limit[float64]{Value: 1.5, Required: true}
	want.Sandbox.Timeout = 90 * time.Second
	want.Sandbox.TimeoutSet = true
	want.Sandbox.ReadOnly = true
	want.Sandbox.Env = []config.Variable{{Name: "Café", Value: "crème"}, {Name: "NPM_TOKEN", FromHost: true}}
	for _, content := range append(encodings(t, clean), respell.Replace(clean)) {
		got := given{user: content}.load(t).Config
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave\n%+v, want\n%+v", content, got, want)
		}
	}
}

func TestEnvFileLoadsInEveryEncoding(t *testing.T) {
	t.Parallel()
	const clean = "# comment\nA=1\n\nexport b = two words \nC='$not #expanded' # comment\n" +
		"D=\"line\\none\nline \\\"two\\\"\"\nE=é#x=\nF\nG=\n"
	want := []config.Variable{
		{Name: "A", Value: "1", FromFlag: true},
		{Name: "b", Value: "two words", FromFlag: true},
		{Name: "C", Value: "$not #expanded", FromFlag: true},
		{Name: "D", Value: "line\none\nline \"two\"", FromFlag: true},
		{Name: "E", Value: "é#x=", FromFlag: true},
		{Name: "F", FromHost: true, FromFlag: true},
		{Name: "G", FromFlag: true},
	}
	file := filepath.Join(t.TempDir(), "vars")
	for _, content := range encodings(t, clean) {
		testrig.Write(t, file, content)
		if got := flags("--env-file", file).load(t).Sandbox.Env; !slices.Equal(got, want) {
			t.Errorf("%q gave %v", content, got)
		}
	}
}

func TestEnvFileErrorsNameTheLineButNotTheValue(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "vars")
	for content, want := range map[string]string{
		"A=1\nB=\"secret": "vars:2: a quote is not closed",
		"A='secret'x":     "vars:1: text follows",
		"my secret":       "vars:1: ",
		"secret_*":        "vars:1: an env file cannot contain a pattern",
	} {
		testrig.Write(t, file, content)
		message := loadError(flags("--env-file", file).sources(t))
		testrig.Contains(t, message, want)
		testrig.Equal(t, "the value is quoted", strings.Contains(message, "secret"), false)
	}
}

// BenchmarkEnvFile shows whether loading is linear in the number of variables.
func BenchmarkEnvFile(b *testing.B) {
	for _, count := range []int{10_000, 90_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var content strings.Builder
			for i := range count {
				fmt.Fprintf(&content, "V%d=1\n", i)
			}
			file := filepath.Join(b.TempDir(), "vars")
			testrig.Write(b, file, content.String())
			sources := flags("--env-file", file).sources(b)
			for b.Loop() {
				testrig.Equal(b, "variables", len(mustLoad(b, sources).Sandbox.Env), count)
			}
		})
	}
}

func TestHostPathsAreExpandedWithTheGivenEnvironment(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("WSL is Linux")
	}
	mounts := given{
		env:  []string{"WSL_DISTRO_NAME=Debian", "HOME=/home/me"},
		args: []string{`--mount=C:\Users\me\data:/data`, "--mount=~/notes:/notes"},
	}.load(t).Sandbox.Mounts
	testrig.Equal(t, "a Windows path", mounts[0].Source, "/mnt/c/Users/me/data")
	testrig.Equal(t, "a path from the home directory", mounts[1].Source, "/home/me/notes")
}

func TestBlameNamesTheOriginOfARefusedSetting(t *testing.T) {
	t.Parallel()
	refused := &provider.SettingError{Setting: "memory", Err: errors.New("too much")}
	testrig.Equal(t, "a default", given{}.load(t).Blame(refused).Error(), "--memory: too much")
	fromVariable := given{env: []string{"PARALLEL_CC_DOCKER_MEMORY_LIMIT=9g"}}.load(t)
	testrig.Equal(t, "a variable", fromVariable.Blame(refused).Error(), "PARALLEL_CC_DOCKER_MEMORY_LIMIT: too much")
	fromFile := given{user: `{"providers.docker.memoryLimit":"9g"}`}.load(t)
	testrig.Contains(t, fromFile.Blame(refused).Error(), "config.json: providers.docker.memoryLimit: too much")
}
