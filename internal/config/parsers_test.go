package config

import (
	"fmt"
	"math/rand"
	"slices"
	"strings"
	"testing"
	"testing/quick"

	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

func repeatable() *quick.Config {
	return &quick.Config{Rand: rand.New(rand.NewSource(1)), MaxCount: 500}
}

// textFrom builds a string from a small alphabet, so that characters with a special meaning are common.
func textFrom(alphabet string, picks []byte) string {
	var text strings.Builder
	for _, pick := range picks {
		text.WriteByte(alphabet[int(pick)%len(alphabet)])
	}
	return text.String()
}

func TestEnvFileKeepsAnyQuotedValue(t *testing.T) {
	t.Parallel()
	testrig.Must(t, quick.Check(func(picks []byte) bool {
		text := textFrom("an \n\t\"'\\#=$", picks)
		_, _ = parseEnvFile(text) // Arbitrary text must not cause a panic.
		got, err := parseEnvFile(`K="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + "\"\nL=1")
		return err == nil && slices.Equal(got, []Variable{{Name: "K", Value: text}, {Name: "L", Value: "1"}})
	}, repeatable()))
}

func TestMountKeepsAnySource(t *testing.T) {
	t.Parallel()
	testrig.Must(t, quick.Check(func(picks []byte, writable bool) bool {
		source := "/" + textFrom("row:/, .", picks)
		_, _ = parseMount(hostenv.Env{}, Value{Text: source[1:]}) // Arbitrary text must not cause a panic.
		text := source + ":/a/../dst/"
		if writable {
			text += ":RW"
		}
		got, err := parseMount(hostenv.Env{}, Value{Text: text})
		return err == nil && got == provider.Mount{Source: source, Target: "/dst", Writable: writable}
	}, repeatable()))
}

func TestYAMLAliasesOfALongTextAreBounded(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 100_000)
	for _, anchored := range []string{long, "{? " + long + " : 1}"} {
		_, err := parseYAML("a: &a " + anchored + "\nb: [" + strings.Repeat("*a,", 1000) + "]")
		testrig.Contains(t, fmt.Sprint(err), "expands to more than")
	}
}

func FuzzEnvFile(f *testing.F) {
	f.Add("# note\nA=1\nexport B = \"two\\nlines\" # note\nC='$x\ny'\nD\n")
	f.Add("A=\"open\n")
	f.Add("A=b #c")
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	f.Fuzz(func(t *testing.T, text string) {
		variables, err := parseEnvFile(text)
		if err != nil {
			return
		}
		var written strings.Builder
		for _, v := range variables {
			asFlag, err := parseVariable(Value{Text: v.String()})
			testrig.Must(t, err)
			testrig.Equal(t, "as -e takes it", asFlag, v)
			written.WriteString("export " + v.Name)
			if !v.FromHost {
				written.WriteString(`="` + escaper.Replace(v.Value) + `"`)
			}
			written.WriteString("\n\n")
		}
		again, err := parseEnvFile(written.String())
		testrig.Must(t, err)
		testrig.Equal(t, "the same when quoted", slices.Equal(again, variables), true)
	})
}
