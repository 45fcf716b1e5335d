package makeflags

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestParseReadsTheFormatOfEachVersion(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ text, want, unknown string }{
		{text: "", want: ""},
		// Make 3.81 writes these.
		{text: "V=1", want: " -- V=1"},
		{text: " --jobserver-fds=3,4 -sj -- V=1", want: "s -- V=1", unknown: "jobs"},
		{text: "w --jobserver-fds=3,4 - --jobserver-fds=3,4 -j", want: "w", unknown: "jobs"},
		{text: "nI my\\ dir -l 2.5 -j 1", want: "n -Imy\\ dir -l2.5 -j1"},
		{text: " --no-print-directory -kj", want: "k --no-print-directory -j"},
		// Make 4.3 writes these.
		{
			text: `kn -I/a\ b -l2 -Otarget -j4 --jobserver-auth=3,4 -- W:=2 V=a\ \ b\\c\ $$$$d`,
			want: `kn -I/a\ b -l2 -Otarget -j4 -- W:=2 V=a\ \ b\\c\ $$$$d`,
		},
		{text: "e -- $(MAKEOVERRIDES)", want: "e", unknown: "variables"},
		// Make 4.4 writes these.
		{
			text: ` -j4 --jobserver-auth=fifo:/tmp/GMfifo1 --sync-mutex=fnm:/tmp/Gm1 --eval=A\ :=\ $$(B)`,
			want: ` --eval=A\ :=\ $$(B) -j4`,
		},
		// A user might set this by hand.
		{text: "-j 8 -k --eval A=1", want: "k --eval=A=1 -j8"},
	} {
		flags := Parse(c.text)
		Equal(t, c.text, flags.String(), c.want)
		Equal(t, c.text+": unknown jobs", flags.UnknownJobs, c.unknown == "jobs")
		Equal(t, c.text+": unknown variables", flags.UnknownVariables, c.unknown == "variables")
	}
}

// randomValue returns text made of pieces that have a special meaning to make or to a shell.
func randomValue(random *rand.Rand) string {
	pieces := []string{"a", "é", " ", "\t", `\`, "$$", "=", "-j", " -- ", "'", `"`, ":", "#"}
	var value strings.Builder
	for range random.IntN(8) {
		value.WriteString(pieces[random.IntN(len(pieces))])
	}
	return value.String()
}

func TestParseIsTheInverseOfString(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 3))
	for range 2000 {
		flags := Flags{Letters: "knrs"[:random.IntN(5)]}
		options := []string{"--trace", "-Id" + randomValue(random), "--eval=" + randomValue(random), "-l2", "-j4"}
		flags.Options = options[random.IntN(len(options)+1):]
		for i := range random.IntN(4) {
			operator := []string{"=", ":=", "+="}[random.IntN(3)]
			variable := Variable{Name: fmt.Sprint("V", i), Operator: operator, Value: randomValue(random)}
			flags.Variables = append(flags.Variables, variable)
		}
		Equal(t, flags.String(), fmt.Sprintf("%q", fields(Parse(flags.String()))), fmt.Sprintf("%q", fields(flags)))
	}
}

// fields flattens flags for comparison.
func fields(f Flags) []string {
	all := append([]string{f.Letters}, f.Options...)
	for _, v := range f.Variables {
		all = append(all, v.Name, v.Operator, v.Value)
	}
	return all
}

func TestRealMakeGetsTheSameValuesFromReformattedFlags(t *testing.T) {
	t.Parallel()
	program, err := exec.LookPath("make")
	if err != nil {
		t.Skip("make is not installed")
	}
	dir := t.TempDir()
	Write(t, dir+"/Makefile", "flags:\n\t@printenv MAKEFLAGS\nvalues:\n\t@: $(info [$(A)] [$(B)])\n")
	runMake := func(flags string, args ...string) string {
		command := exec.Command(program, args...)
		command.Dir = dir
		command.Env = []string{"PATH=/usr/bin:/bin", "MAKEFLAGS=" + flags}
		out, err := command.Output()
		Must(t, err)
		return strings.TrimSuffix(string(out), "\n")
	}
	random := rand.New(rand.NewPCG(4, 4))
	for range 30 {
		parents := runMake("", "-ks", "-j3", "flags", "A="+randomValue(random), "B="+randomValue(random))
		Equal(t, parents, runMake(Parse(parents).String(), "values"), runMake(parents, "values"))
	}
}
