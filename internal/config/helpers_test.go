package config_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"parallel-cc/internal/config"
	"parallel-cc/internal/docker"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider/e2b"
	"parallel-cc/internal/provider/factory"
	"parallel-cc/internal/provider/kube"
	"parallel-cc/internal/provider/native"
	"parallel-cc/internal/test/testrig"
)

// realSchema has the sections of the real providers, so that the tests cover the keys that users write.
func realSchema() config.Schema {
	factories := factory.List{docker.Factory(), native.Factory(), e2b.Factory(), kube.Factory()}
	return config.Schema{Providers: factories.Sections()}
}

// given is what a test's user has set.
type given struct {
	// user is the JSON of the user's file, and project is the YAML of the project's file.
	user, project string
	env, args     []string
}

// sources writes the files into temporary directories, and parses the flags.
func (g given) sources(t testing.TB) config.Sources {
	t.Helper()
	s := config.Sources{
		Schema:   realSchema(),
		StateDir: testrig.TempDir(t),
		Checkout: testrig.TempDir(t),
		Env:      hostenv.New(g.env),
		Flags:    pflag.NewFlagSet("", pflag.ContinueOnError),
	}
	if g.user != "" {
		testrig.Write(t, filepath.Join(s.StateDir, "config.json"), g.user)
	}
	if g.project != "" {
		testrig.Write(t, filepath.Join(s.Checkout, ".parallel-cc.yaml"), g.project)
	}
	s.Schema.AddFlags(s.Flags)
	testrig.Must(t, s.Flags.Parse(g.args))
	return s
}

func (g given) load(t testing.TB) *config.Loaded {
	t.Helper()
	return mustLoad(t, g.sources(t))
}

func flags(args ...string) given { return given{args: args} }

func mustLoad(t testing.TB, s config.Sources) *config.Loaded {
	t.Helper()
	loaded, err := config.Load(s)
	testrig.Must(t, err)
	return loaded
}

// loadError returns the message of Load's error, and its hint on a second line.
func loadError(s config.Sources) string {
	_, err := config.Load(s)
	return describe(err)
}

func describe(err error) string {
	if err == nil {
		return "(accepted)"
	}
	return err.Error() + "\n" + hint.Of(err)
}

func fixture(t *testing.T, name string) string {
	t.Helper()
	return testrig.Read(t, filepath.Join(testrig.ModuleRoot(t), "testdata", "formats", name))
}

// encodings returns text in each of the ways that editors and shells save it.
func encodings(t *testing.T, text string) []string {
	t.Helper()
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	testrig.Must(t, err)
	return []string{
		text, "\ufeff" + text, crlf, utf16, strings.ReplaceAll(text, "\n", "\r"), "\n \n" + strings.TrimSpace(text),
	}
}
