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

// fileKind is a kind of file that users write. Each sample has an accent on its second line.
type fileKind struct {
	name   string
	sample string
	// read parses a file as the program does, and describes the result.
	read func(path string) (string, error)
}

func fileKinds() []fileKind {
	const settings = "{\"sandbox\": {\n\"env\": [\"WHO=Zoë Müller\"],\n\"timeout\": \"90s\"}}\n"
	const webTemplate = "{\"name\": \"web\",\n\"description\": \"Zoë Müller\",\n\"image\": \"node\"}\n"
	return []fileKind{
		{"config.json", settings, readSettings},
		{".parallel-cc.json", settings, readSettings},
		{".parallel-cc.yaml", "sandbox:\n  env: [WHO=Zoë Müller]\n  timeout: 90s\n", readSettings},
		{"env", "FIRST=1\nWHO=\"Zoë Müller\"\nLAST=2\n", readSettings},
		{"tasks", "# to do\nGreet Zoë Müller\nLeave\n", readWith(batch.ParseTasks)},
		{"prompt", "Greet\nZoë Müller,\nand leave.\n", readWith(parsePromptLines)},
		{"template", webTemplate, readWith(template.Parse)},
	}
}

// parsePromptLines drops blank lines, which a prompt keeps and which some variants add.
func parsePromptLines(name string, content []byte) ([]string, error) {
	prompt, err := agent.DecodePrompt(name, content)
	if err != nil {
		return nil, err
	}
	return strings.FieldsFunc(prompt, func(r rune) bool { return r == '\n' }), nil
}

func readWith[T any](parse func(name string, content []byte) (T, error)) func(path string) (string, error) {
	return func(path string) (string, error) {
		content, err := textfile.ReadRaw(path)
		if err != nil {
			return "", err
		}
		parsed, err := parse(path, content)
		if err != nil {
			return "", err
		}
		return JSON(parsed), nil
	}
}

func readSettings(path string) (string, error) {
	dir := filepath.Dir(path)
	sources := config.Sources{
		StateDir: dir,
		Checkout: dir,
		Flags:    pflag.NewFlagSet("", pflag.ContinueOnError),
	}
	sources.Schema.AddFlags(sources.Flags)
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

// variant is a way to save a file. The file must read like the original, unless the variant has a wantErr.
type variant struct {
	name    string
	convert func(string) string
	wantErr string
}

func variants() []variant {
	const bom = "\ufeff"
	const latinError = "line 2 has a byte that is not UTF-8, such as an accent in Latin-1"
	powerShell := encodeAs(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))
	utf16WithoutBOM := encodeAs(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM))
	windows1252 := encodeAs(charmap.Windows1252)
	return []variant{
		{"BOM", func(s string) string { return bom + s }, ""},
		{"CRLF", endLinesWith("\r\n"), ""},
		{"CR", endLinesWith("\r"), ""},
		{"BOM and CRLF", encodeAs(unicode.UTF8BOM), ""},
		{"no last newline", strings.TrimSpace, ""},
		{"blank lines", func(s string) string { return "\n\r\n" + endLinesWith("\n\n")(s) }, ""},
		{"UTF-16 from PowerShell", powerShell, ""},
		{"UTF-16 big-endian", encodeAs(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)), ""},
		{"UTF-16 without a BOM", utf16WithoutBOM, "UTF-16 without a byte order mark"},
		{"UTF-16 after UTF-8", func(s string) string { return s + utf16WithoutBOM("\n") }, "after other text"},
		{"UTF-32", encodeAs(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)), "UTF-32"},
		{"Latin-1", encodeAs(charmap.ISO8859_1), latinError},
		{"Windows-1252", windows1252, latinError},
		{"Windows-1252 after a BOM", func(s string) string { return bom + windows1252(s) }, latinError},
	}
}

func endLinesWith(ending string) func(string) string {
	return func(text string) string { return strings.ReplaceAll(text, "\n", ending) }
}

// encodeAs returns a conversion to the given encoding and to Windows line endings.
func encodeAs(target encoding.Encoding) func(string) string {
	return func(text string) string {
		// Every encoding in this test has all the letters of the samples, so this cannot fail.
		encoded, _ := target.NewEncoder().String(endLinesWith("\r\n")(text))
		return encoded
	}
}

func TestEveryKindOfFileReadsTheSameOrIsRefused(t *testing.T) {
	t.Parallel()
	for _, kind := range fileKinds() {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), kind.name)
			Write(t, path, kind.sample)
			want, err := kind.read(path)
			Must(t, err)
			Contains(t, want, "Zoë Müller")

			// The variants run in turn, because they share a path, which is part of some results.
			for _, variant := range variants() {
				t.Run(variant.name, func(t *testing.T) {
					Write(t, path, variant.convert(kind.sample))
					got, err := kind.read(path)
					if variant.wantErr != "" {
						Contains(t, fmt.Sprint(err), path, variant.wantErr)
						return
					}
					Must(t, err)
					Equal(t, "result", got, want)
				})
			}
		})
	}
}

func TestInvalidByteDoesNotHideTheRestOfAnotherProgramsFile(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "settings.json")
	Write(t, path, "{\"note\": \"caf\xe9\", \"wanted\": \"x\"}")
	text, err := textfile.ReadForeign(path)
	Must(t, err)
	Contains(t, text, `"wanted": "x"`)
}
