package template

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	. "parallel-cc/internal/test/testrig"
)

func TestVersion1RoundTripsInEveryEncoding(t *testing.T) {
	t.Parallel()
	original := Read(t, ModuleRoot(t)+"/testdata/formats/template-v1.json")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(original)
	Must(t, err)
	wantSeeds := []Seed{
		{"/opt/parallel-cc/template/0/sandbox", "/home/sandbox/", false},
		{"/opt/parallel-cc/template/1/node_modules", "/workspace/node_modules", true},
		{"/opt/parallel-cc/template/2/data", "/data", false},
	}
	for _, content := range []string{
		original,
		"\ufeff" + strings.ReplaceAll(original, "\n", "\r\n\r\n"),
		utf16,
		strings.Replace(original, "setupCommands", "SetupCommands", 1),
	} {
		parsed, err := Parse("file", []byte(content))
		Must(t, err)
		encoded, err := parsed.Encode()
		Must(t, err)
		Equal(t, "encoded again", string(encoded), original)
		Equal(t, "an earlier default is kept", parsed.E2BTemplate, "anthropic-claude-code")
		Equal(t, "seeds", fmt.Sprint(parsed.Seeds()), fmt.Sprint(wantSeeds))

		shared := parsed.shareable()
		Equal(t, "shared variables", JSON(shared.Environment), `{"CI":"1"}`)
		Equal(t, "shared commands and hosts", fmt.Sprint(shared.SetupCommands, shared.AllowHosts), "[] []")
	}
}

func TestParseExplainsInvalidTemplates(t *testing.T) {
	t.Parallel()
	longCommand := strings.Repeat("é", 1001)
	for _, test := range []struct{ members, want string }{
		{`"name":"ab"`, "not a valid template name"},
		{`"name":"Default"`, "not a valid template name"},
		{`"description":" "`, "no description"},
		{`"e2bTemplate":""`, "neither"},
		{`"setupCommands":"make"`, "expected an array in setupCommands"},
		{`"setupCommands":["` + longCommand + `"]`, "limit of 1000"},
		{`"environment":{"PORT":80}`, "found a number"},
		{`"environment":{"A=B":"x"}`, "invalid environment variable"},
		{`"allowHosts":["@none"]`, "unknown preset"},
		{`"capturedPaths":["/a/../b"]`, "not a normalized absolute path"},
		{`"formatVersion":2`, "newer"},
		{`"image":"a b"`, "not a valid image name"},
		{`oops`, "not a valid template"},
	} {
		_, err := Parse("file", []byte(`{"name":"good","description":"d","e2bTemplate":"e",`+test.members+`}`))
		Contains(t, fmt.Sprint(err), test.want)
	}
}

func TestAJSONErrorNamesItsLine(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"":                                      "line 1: unexpected end",
		"{\n\"name\": \"web\",\n}\n":            "line 3: invalid character '}'",
		"{\r\n\"name\": \"web\r\n}":             "line 2: invalid character '\\n'",
		"{\n\"name\": \"web\"\n":                "line 2: unexpected end",
		"{}\n\nmore":                            "line 3: invalid character 'm'",
		"\n[\n]":                                "line 2: expected an object, but found an array",
		"{\n\"name\": 1\n}":                     "line 2: expected a string in name, but found a number",
		"{\n\"name\": {\n\"a\": 1\n}}":          "line 2: expected a string in name, but found an object",
		"{\"allowHosts\": [\n\"a\",\ntrue\n]}":  "line 3: expected a string in allowHosts, but found true or false",
		"{\"environment\": {\n\"PORT\": 80\n}}": "line 2: expected a string in environment, but found a number",
		"{\n\n\"formatVersion\": 1.5}":          "line 3: expected a whole number in formatVersion, but found 1.5",
	} {
		_, err := Parse("file", []byte(content))
		Contains(t, fmt.Sprint(err), "file is not a valid template: "+want)

		store := Store{Dir: t.TempDir()}
		Write(t, store.pathOf("web"), content)
		_, err = store.Get("web")
		Contains(t, fmt.Sprint(err), "web.json is not a valid template: "+want)
	}
}

func TestBuiltInTemplatesAreValid(t *testing.T) {
	t.Parallel()
	for _, builtIn := range builtInTemplates() {
		Must(t, builtIn.Check())
	}
}
