package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/quick"

	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/test/testrig"
)

func TestEnvFileSyntax(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"A=b # comment":              "A=b",
		"A=b c\t# comment # more":    "A=b c",
		"A= # comment":               "A=",
		"A=b#c":                      "A=b#c",
		"A=#fff":                     "A=#fff",
		`A=b # it's "quoted"`:        "A=b",
		`A="b # c" # comment`:        "A=b # c",
		"A # pass it, as in A=b":     "A",
		"export A # comment":         "A",
		"A: b=c # comment":           "A=b=c",
		`A: "b: c"`:                  "A=b: c",
		"A=b: c":                     "A=b: c",
		"A:B=c":                      "A:B=c",
		`A="1\t2\r\n\$3 \d"`:         "A=1\t2\r\n$3 \\d",
		`A='Let\'s go\t'`:            `A=Let's go\t`,
		`A='C:\dir\' # comment`:      `A=C:\dir\`,
		"A='one\n# two' # comment":   "A=one\n# two",
		`A=${HOME} $HOME ${B:-c} $$`: "A=${HOME} $HOME ${B:-c} $$",
	} {
		variables, err := parseEnvFile(text + "\nZ=last\n")
		testrig.Must(t, err)
		testrig.Equal(t, text, fmt.Sprint(variables), "["+want+" Z=last]")
	}
}

func TestACommentNeverChangesAnEnvFileEntry(t *testing.T) {
	t.Parallel()
	testrig.Must(t, quick.Check(func(entryPicks, commentPicks []byte) bool {
		entry := "A" + textFrom("ab=#$ ", entryPicks)
		want, wantErr := parseEnvFile(entry)
		got, err := parseEnvFile(entry + " #" + textFrom(`ab=:#"' `, commentPicks))
		return (err == nil) == (wantErr == nil) && slices.Equal(got, want)
	}, repeatable()))
}

func TestPatternsMatchWholeNames(t *testing.T) {
	t.Parallel()
	env := hostenv.New([]string{"FOO=1", "FOO_=2", "FOO_A=3", "FOO_AB=4", "MY_FOO_A=5", "foo_a=6", "FOO.A=7"})
	for pattern, want := range map[string]string{
		"FOO_*":  "[FOO_ FOO_A FOO_AB]",
		`FOO_\*`: "[FOO_ FOO_A FOO_AB]",
		"*_A":    "[FOO_A MY_FOO_A]",
		"FOO_?":  "[FOO_A]",
		"FOO.*":  "[FOO.A]",
		"[F]*":   "[]",
	} {
		variable, err := parseVariable(Value{Text: pattern})
		testrig.Must(t, err)
		testrig.Equal(t, pattern+" is a pattern", variable.IsPattern(), true)
		testrig.Equal(t, pattern, fmt.Sprint(variable.Matches(env)), want)
	}
	_, err := parseVariable(Value{Text: "FOO_*=secret"})
	testrig.Contains(t, fmt.Sprint(err), "cannot have a value")
	testrig.Equal(t, "the value is quoted", strings.Contains(fmt.Sprint(err), "secret"), false)
}
