package textfile_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/batch"
	"parallel-cc/internal/config"
	"parallel-cc/internal/template"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/textfile"
)

// kind is a kind of file. Each sample has an accent on its second line.
type kind struct {
	name, sample string
	read         func(path string) (string, error)
}

func kinds() []kind {
	const settings = "{\"sandbox\": {\n\"env\": [\"WHO=Zoë Müller\"],\n\"timeout\": \"90s\"}}\n"
	return []kind{
		{"config.json", settings, readSettings},
		{".parallel-cc.json", settings, readSettings},
		{".parallel-cc.yaml", "sandbox:\n  env: [WHO=Zoë Müller]\n  timeout: 90s\n", readSettings},
		{"env", "FIRST=1\nWHO=\"Zoë Müller\"\nLAST=2\n", readSettings},
		{"tasks", "# to do\nGreet Zoë Müller\nLeave\n", parsedBy(batch.ParseTasks)},
		{"prompt", "Greet\nZoë Müller,\nand leave.\n", parsedBy(func(name string, content []byte) ([]string, error) {
			prompt, err := agent.DecodePrompt(name, content)
			// Its blank lines are the author's own.
			return strings.FieldsFunc(prompt, func(r rune) bool { return r == '\n' }), err
		})},
		{"template", "{\"name\": \"web\",\n\"description\": \"Zoë Müller\",\n\"image\": \"node\"}\n", parsedBy(template.Parse)},
	}
}

func parsedBy[T any](parse func(string, []byte) (T, error)) func(string) (string, error) {
	return func(path string) (string, error) {
		content, err := textfile.ReadRaw(path)
		if err != nil {
			return "", err
		}
		parsed, err := parse(path, content)
		return JSON(parsed), err
	}
}

func readSettings(path string) (string, error) {
	dir := filepath.Dir(path)
	sources := config.Sources{StateDir: dir, Checkout: dir, Providers: []string{"docker"}, Flags: pflag.NewFlagSet("", pflag.ContinueOnError)}
	config.AddFlags(sources.Flags, sources.Providers)
	if filepath.Base(path) == "env" {
		if err := sources.Flags.Set("env-file", path); err != nil {
			return "", err
		}
	}
	loaded, err := config.Load(sources)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%+v", loaded.Config), nil
}

// variant is a way to save a file. It reads the same, unless it has a refusal.
type variant struct {
	name    string
	save    func(string) string
	refusal string
}

func variants() []variant {
	const mark, latin = "\ufeff", "line 2 has a byte that is not UTF-8, such as an accent in Latin-1"
	ends := func(end string) func(string) string {
		return func(text string) string { return strings.ReplaceAll(text, "\n", end) }
	}
	in := func(e encoding.Encoding) func(string) string {
		return func(text string) string {
			encoded, _ := e.NewEncoder().String(ends("\r\n")(text)) // each has the samples' letters
			return encoded
		}
	}
	powerShell, bare := in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)), in(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM))
	return []variant{
		{"BOM", func(s string) string { return mark + s }, ""},
		{"two BOMs", func(s string) string { return mark + mark + s }, ""},
		{"joined files with BOMs", ends("\n" + mark), ""},
		{"CRLF", ends("\r\n"), ""},
		{"CR", ends("\r"), ""},
		{"CRLF converted twice", ends("\r\r\n"), ""},
		{"BOM and CRLF", in(unicode.UTF8BOM), ""},
		{"no last newline", strings.TrimSpace, ""},
		{"blank lines", func(s string) string { return "\n\r\n" + ends("\n\n")(s) }, ""},
		{"UTF-16 from PowerShell", powerShell, ""},
		{"UTF-16 big-endian", in(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)), ""},
		{"UTF-16 without a BOM", bare, "UTF-16 without a byte order mark"},
		{"UTF-16 after UTF-8", func(s string) string { return s + bare("\n") }, "after other text"},
		{"UTF-16 cut short", func(s string) string { return strings.TrimSuffix(powerShell(s), "\x00") }, "damaged UTF-16"},
		{"UTF-32", in(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)), "UTF-32"},
		{"Latin-1", in(charmap.ISO8859_1), latin},
		{"Windows-1252", in(charmap.Windows1252), latin},
		{"Windows-1252 after a BOM", func(s string) string { return mark + in(charmap.Windows1252)(s) }, latin},
	}
}

func TestEveryKindOfFileReadsTheSameOrIsRefused(t *testing.T) {
	for _, k := range kinds() {
		t.Run(k.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), k.name)
			Write(t, path, k.sample)
			want, err := k.read(path)
			Must(t, err)
			Contains(t, want, "Zoë Müller")
			for _, v := range variants() {
				t.Run(v.name, func(t *testing.T) {
					Write(t, path, v.save(k.sample))
					switch got, err := k.read(path); {
					case v.refusal == "":
						Must(t, err)
						Equal(t, "what was read", got, want)
					case err == nil:
						t.Errorf("it was accepted, as %s", got)
					default:
						Contains(t, err.Error(), path, v.refusal)
					}
				})
			}
		})
	}
}

func TestAStrayByteHidesNothingInAnotherProgramsFile(t *testing.T) {
	checkout := t.TempDir()
	Write(t, filepath.Join(checkout, ".claude", "settings.json"), "{\"note\": \"caf\xe9\", \"apiKeyHelper\": \"x\"}")
	Equal(t, "files that override", len(agent.OverridingSettings(checkout)), 1)
}
