package config

import (
	"fmt"
	"math/rand"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/quick"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/textfile"
)

func seeded() *quick.Config { return &quick.Config{Rand: rand.New(rand.NewSource(1)), MaxCount: 500} }

func newSources(t *testing.T, user, project string, args ...string) Sources {
	t.Helper()
	s := Sources{StateDir: t.TempDir(), Checkout: t.TempDir(), Providers: []string{"docker"}, Flags: pflag.NewFlagSet("", pflag.ContinueOnError)}
	if user != "" {
		testrig.Write(t, UserFilePath(s.StateDir), user)
	}
	if project != "" {
		testrig.Write(t, filepath.Join(s.Checkout, ".parallel-cc.yaml"), project)
	}
	AddFlags(s.Flags, s.Providers)
	testrig.Must(t, s.Flags.Parse(args))
	return s
}

func load(t *testing.T, s Sources) *Loaded {
	t.Helper()
	loaded, err := Load(s)
	testrig.Must(t, err)
	return loaded
}

func refusal(s Sources) string {
	if _, err := Load(s); err != nil {
		return err.Error() + "\n" + hint.Of(err)
	}
	return "(accepted)"
}

func fixture(t *testing.T, name string) string {
	return testrig.Read(t, filepath.Join(testrig.Root(t), "testdata", "formats", name))
}

func TestMain(m *testing.M) {
	for _, s := range settings(nil) {
		for _, name := range s.variables {
			_ = os.Unsetenv(name)
		}
	}
	m.Run()
}

func TestPrecedence(t *testing.T) {
	const user, project = `{"providers":{"docker":{"image":"user"}}}`, "providers.docker.image: project"
	expect := func(s Sources, image string, layer Layer) {
		t.Helper()
		loaded := load(t, s)
		testrig.Equal(t, "image", loaded.Docker.Image, image)
		testrig.Equal(t, "layer", loaded.Origin("providers.docker.image").Layer, layer)
	}
	t.Setenv("PARALLEL_CC_DOCKER_IMAGE", " ")
	expect(newSources(t, "", ""), provider.DefaultImage, Default)
	expect(newSources(t, user, ""), "user", UserFile)
	expect(newSources(t, user, project), "project", ProjectFile)
	t.Setenv("PARALLEL_CC_DOCKER_IMAGE", "env")
	expect(newSources(t, user, project), "env", Environment)
	expect(newSources(t, user, project, "--image=first", "--docker-image=flag"), "flag", Flag)
}

func TestOnlyAChosenLimitIsRequired(t *testing.T) {
	limits := load(t, newSources(t, "", "", "--cpus=2", "--pids=Unlimited")).Docker.Limits
	testrig.Equal(t, "limits", limits, provider.Limits{Memory: provider.Limit[int64]{Value: 4 << 30}, CPUs: provider.Limit[float64]{Value: 2, Required: true}})
}

func TestABareTimeoutDependsOnWhereItIs(t *testing.T) {
	t.Setenv("PARALLEL_CC_SANDBOX_TIMEOUT", "2")
	testrig.Equal(t, "variable", load(t, newSources(t, "", "")).Sandbox.Timeout, 2*time.Second)
	testrig.Equal(t, "flag", load(t, newSources(t, "", "", "--timeout=2")).Sandbox.Timeout, 2*time.Minute)
}

func TestBadFlagsNameThemselves(t *testing.T) {
	for _, arg := range []string{
		"--memory=0", "--memory=-1g", "--memory=9999999p", "--memory=4,5g", "--cpus=0", "--cpus=NaN", "--cpus=Inf", "--cpus=1,5",
		"--pids=3", "--pids=1.5", "--timeout=-1s", "--timeout=1e99", "--image=", "--user=:", "--user=-1", "--tty=sometimes",
		"--mount=/a", "--mount=/a:b", "--mount=/a:/b:z", "--mount=/a:/", "--mount=:/b", "--env==x", "--label==x", "--workdir=C:/Git/workspace",
	} {
		flag, _, _ := strings.Cut(arg, "=")
		if message := refusal(newSources(t, "", "", arg)); !strings.HasPrefix(message, flag+": ") || strings.HasSuffix(message, "\n") {
			t.Errorf("%s gave no cause and remedy: %s", arg, message)
		}
	}
}

func TestBadFilesNameTheFileAndTheFix(t *testing.T) {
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
		"{}\n{}":                                       "damaged: line 2",
		`[]`:                                           "does not hold an object",
		"{\"a\":\"caf\xe9\"}":                          "not UTF-8",
		"{\x00}\x00":                                   "UTF-16",
		strings.Repeat(" ", textfile.MaxSize+1):        "limit of 1 MiB",
	} {
		// The flags show that a value is checked even when it is overridden.
		testrig.Contains(t, refusal(newSources(t, content, "", "--cpus=1", "--provider=docker")), "config.json", want)
	}
	testrig.Contains(t, refusal(newSources(t, "", "mine: 1")), ".parallel-cc.yaml", `unknown key "mine"`)
	testrig.Contains(t, refusal(newSources(t, "", "a: &a [*a, *a]")), "expands to more than")
}

// savedAs returns text in the ways that editors and shells save it.
func savedAs(t *testing.T, text string) []string {
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	testrig.Must(t, err)
	return []string{text, "\ufeff" + text, windows, utf16, strings.ReplaceAll(text, "\n", "\r"), "\n \n" + strings.TrimSpace(text)}
}

func TestVersion1OpensHoweverItWasSaved(t *testing.T) {
	clean := fixture(t, "config-v1.json")
	otherCase := strings.NewReplacer("memoryLimit", "MEMORY_LIMIT", "8g", "8GB", "bridge", "Bridge", "sandbox", "Sandbox").Replace(clean)
	want := Defaults().Config
	want.Provider, want.Docker.Image, want.Docker.Network = "docker", "node:lts", "bridge"
	want.Docker.Limits.Memory = provider.Limit[int64]{Value: 8 << 30, Required: true}
	want.Docker.Limits.CPUs = provider.Limit[float64]{Value: 1.5, Required: true}
	want.Sandbox.TimeoutSet = true
	want.Sandbox.Timeout, want.Sandbox.ReadOnly = 90*time.Second, true
	want.Sandbox.Env = []Variable{{Name: "Café", Value: "crème"}, {Name: "NPM_TOKEN", FromHost: true}}
	for _, content := range append(savedAs(t, clean), otherCase) {
		if got := load(t, newSources(t, content, "")).Config; !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave\n%+v, want\n%+v", content, got, want)
		}
	}
}

func TestEnvFile(t *testing.T) {
	const clean = "# comment\nA=1\n\nexport b = two words \nC='$not #expanded' # comment\nD=\"line\\none\nline \\\"two\\\"\"\nE=é#x=\nF\nG=\n"
	want := []Variable{{"A", "1", false, true}, {"b", "two words", false, true}, {"C", "$not #expanded", false, true},
		{"D", "line\none\nline \"two\"", false, true}, {"E", "é#x=", false, true}, {"F", "", true, true}, {"G", "", false, true}}
	file := filepath.Join(t.TempDir(), "vars")
	for _, content := range savedAs(t, clean) {
		testrig.Write(t, file, content)
		if got := load(t, newSources(t, "", "", "--env-file", file)).Sandbox.Env; !slices.Equal(got, want) {
			t.Errorf("%q gave %v", content, got)
		}
	}
	for content, want := range map[string]string{"A=1\nB=\"secret": "vars:2: a quote is not closed", "A='secret'x": "vars:1: text follows", "my secret": "vars:1: ", "A=secret # why": "quote the value"} {
		testrig.Write(t, file, content)
		message := refusal(newSources(t, "", "", "--env-file", file))
		testrig.Contains(t, message, want)
		testrig.Equal(t, "the value is quoted", strings.Contains(message, "secret"), false)
	}
}

// from draws a string from few characters, so that the telling ones are common.
func from(alphabet string, picks []byte) string {
	var text strings.Builder
	for _, pick := range picks {
		text.WriteByte(alphabet[int(pick)%len(alphabet)])
	}
	return text.String()
}

func TestAnyQuotedValueSurvivesAnEnvFile(t *testing.T) {
	testrig.Must(t, quick.Check(func(picks []byte) bool {
		text := from("an \n\t\"'\\#=$", picks)
		_, _ = parseEnvFile(text) // must not panic
		got, err := parseEnvFile(`K="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + "\"\nL=1")
		return err == nil && slices.Equal(got, []Variable{{"K", text, false, false}, {"L", "1", false, false}})
	}, seeded()))
}

func TestAnySourceSurvivesAMount(t *testing.T) {
	testrig.Must(t, quick.Check(func(picks []byte, writable bool) bool {
		source := "/" + from("row:/, .", picks)
		_, _ = parseMount(value{text: source[1:]}) // must not panic
		got, err := parseMount(value{text: source + ":/a/../dst/" + map[bool]string{true: ":RW"}[writable]})
		return err == nil && got == provider.Mount{Source: source, Target: "/dst", Writable: writable}
	}, seeded()))
}

func TestWhatWidensNeedsTrust(t *testing.T) {
	for _, project := range []string{
		"defaultProvider: docker", "providers.docker.network: bridge", "providers.docker.runtime: x", "providers.docker.networkName: x",
		"providers.docker.baseImage: x", "providers.docker.memoryLimit: UNLIMITED", "providers.docker.pidsLimit: 5000", "sandbox.show: [.env]", "sandbox.user: root", "sandbox.mounts: [/a:/b]",
		"sandbox.env: [A=1, TOKEN]", "Sandbox: {ENV: {TOKEN: }}", "sandbox.readOnly: false", "budget.monthlyLimit: 999",
	} {
		s := newSources(t, "", project)
		testrig.Contains(t, refusal(s), "is not trusted", "config trust")
		_, allows, err := Trust(s)
		testrig.Must(t, err)
		testrig.Equal(t, "entries allowed", len(allows), 1)
		load(t, s)
	}
	load(t, newSources(t, "", "providers.docker: {image: x, network: None, memoryLimit: 1g}\nsandbox.env: [A=1]"))
}

func TestTrustVersion1Opens(t *testing.T) {
	s := newSources(t, "", fixture(t, "project-v1.yaml"))
	testrig.Write(t, trustRecord(s), strings.Replace(fixture(t, "trust-v1.json"), `"CHECKOUT/.parallel-cc.yaml"`, quote(filepath.Join(s.Checkout, ".parallel-cc.yaml")), 1))
	testrig.Equal(t, "user", load(t, s).Sandbox.User, "root")
}

func TestSetLosesNothing(t *testing.T) {
	s := newSources(t, `{"Mine":{"big":12345678901234567890,"aB":"<é>"},"Providers":{"docker":{"cpu-limit":"broken"}}}`, "")
	var setters sync.WaitGroup
	for i := range 10 {
		setters.Go(func() {
			if _, err := Set(t.Context(), s, fmt.Sprintf("script.key%d", i), []string{"true"}); err != nil {
				t.Error(err)
			}
		})
	}
	setters.Wait()
	for key, texts := range map[string][]string{"providers.docker.cpuLimit": {"1"}, "budget.warning-thresholds": {"0.2, 0.9"}, "sandbox.env": {"a=1", "B"}} {
		_, err := Set(t.Context(), s, key, texts)
		testrig.Must(t, err)
	}
	tree := load(t, s).Tree().String()
	testrig.Contains(t, tree, `"Mine":{"big":12345678901234567890,"aB":"<é>"}`, `"cpuLimit":1,`, `"warningThresholds":[0.2,0.9]`, `"env":["a=1","B"]`)
	testrig.Equal(t, "keys that were set at once", len(regexp.MustCompile(`"key\d":true`).FindAllString(tree, -1)), 10)
}

func TestWindowsPathsUnderWSL(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("WSL is Linux")
	}
	t.Setenv("WSL_DISTRO_NAME", "Debian")
	testrig.Equal(t, "source", load(t, newSources(t, "", "", `--mount=C:\Users\me\data:/data`)).Sandbox.Mounts[0].Source, "/mnt/c/Users/me/data")
}
