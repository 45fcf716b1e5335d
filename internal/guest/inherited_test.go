//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"parallel-cc/internal/guest/client"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// newImage returns an image that has the named files, which are separated by spaces.
func newImage(t *testing.T, names string) imageRoot {
	t.Helper()
	files := map[string]string{}
	for name := range strings.FieldsSeq(names) {
		files[name] = ""
	}
	return imageRoot(newTree(t, files))
}

func TestAMissingLocaleIsSubstituted(t *testing.T) {
	t.Parallel()
	const neutral, american = "usr/lib/locale/C.utf8/LC_CTYPE", "usr/lib/locale/en_US.utf8/LC_CTYPE"
	for _, test := range []struct{ image, env, want string }{
		{neutral, "LANG=en_GB.UTF-8 LC_ALL=C", "LANG=C.UTF-8 LC_ALL=C"},
		{neutral + " " + american, "LANG=en_US.UTF-8 LC_TIME=de_DE.UTF-8", "LANG=en_US.UTF-8 LC_TIME=C.UTF-8"},
		{neutral, "LC_CTYPE=UTF-8", "LC_CTYPE=C.UTF-8"},
		{neutral, "LANG=de_DE.ISO-8859-15@euro", "LANG=C"},
		{neutral, "LC_PAPER=set_BY.user", "LC_PAPER=set_BY.user"},
		{american, "LANG=C.UTF-8", "LANG=en_US.UTF-8"},
		{"usr/lib/locale/sr_RS.utf8@latin/LC_CTYPE", "LANG=sr_RS.UTF-8@latin", "LANG=sr_RS.UTF-8@latin"},
		{"own/en_GB.UTF-8/LC_CTYPE", "LOCPATH=/own LANG=en_GB.UTF-8", "LOCPATH=/own LANG=en_GB.UTF-8"},
		{"lib/ld-musl-x86_64.so.1", "LC_ALL=en_GB.UTF-8", "LC_ALL=en_GB.UTF-8"},
		{"", "LC_ALL=en_GB.UTF-8", "LANG=C.UTF-8"},
	} {
		env := variables(strings.Fields(test.env))
		substituteLocales(&env, []string{"LANG", "LC_ALL", "LC_CTYPE", "LC_TIME"}, newImage(t, test.image))
		Equal(t, test.env+" with "+test.image, strings.Join(env, " "), test.want)
	}
}

func TestLocalesAreFoundInAnArchiveOfGlibc(t *testing.T) {
	t.Parallel()
	Require(t, exists("/usr/lib/locale/C.utf8") && exists("/usr/bin/localedef"), "Debian's libc-bin")
	root := newImage(t, "usr/lib/locale/.keep")
	Output(t, exec.Command("cp", "-r", "/usr/lib/locale/C.utf8", root.path("xx_YY.utf8")))
	Output(t, exec.Command("localedef", "--prefix", string(root), "--add-to-archive", root.path("xx_YY.utf8")))

	env := variables{"LANG=xx_YY.UTF-8", "LC_TIME=zz_ZZ.UTF-8"}
	substituteLocales(&env, []string{"LANG", "LC_TIME"}, root)
	Equal(t, "the locales", strings.Join(env, " "), "LANG=xx_YY.UTF-8 LC_TIME=xx_YY.utf8")
}

func TestADamagedLocaleArchiveGivesOnlyNamesFromTheFile(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	path := t.TempDir() + "/archive"
	for range 200 {
		content := binary.NativeEndian.AppendUint32(nil, localeArchiveMagic)
		for range random.IntN(60) {
			content = binary.NativeEndian.AppendUint32(content, random.Uint32()>>random.IntN(33))
		}
		Must(t, os.WriteFile(path, content, 0o600))
		for _, name := range archivedLocales(path) {
			Equal(t, "the name is in the file", bytes.Contains(content, []byte(name)), true)
		}
	}
}

func TestAMissingTerminalIsSubstituted(t *testing.T) {
	t.Parallel()
	const basic = "lib/terminfo/x/xterm-256color lib/terminfo/s/screen-256color lib/terminfo/v/vt100"
	for _, test := range []struct{ image, term, want string }{
		{basic, "xterm-kitty", "xterm-256color"},
		{basic, "tmux-direct", "screen-256color"},
		{basic, "vt520", "vt100"},
		{basic, "dumb", "dumb"},
		{basic + " usr/share/terminfo/66/foot", "foot", "foot"},
		{"etc/terminfo/x/xterm", "alacritty", "xterm"},
		{"", "xterm-ghostty", "xterm-256color"},
		{"", "xterm", "xterm"},
	} {
		env := variables{"TERM=" + test.term}
		substituteTerminal(&env, newImage(t, test.image))
		Equal(t, test.term+" with "+test.image, env.get("TERM"), test.want)
	}
}

func TestTheTimeZoneIsSetInTheBestWayThatTheImageAllows(t *testing.T) {
	t.Parallel()
	const data = "TZif\x00\nCET-1CEST\n"
	for _, test := range []struct {
		image, name   string
		fallbackDir   tunnel.Raw
		want, written string
	}{
		{"usr/share/zoneinfo/Europe/Berlin", "Europe/Berlin", "/home", "TZ=Europe/Berlin", ""},
		{"etc/zoneinfo/.keep", "Europe/Berlin", "/home", "TZ=Europe/Berlin TZDIR=/etc/zoneinfo", "etc/zoneinfo/Europe/Berlin"},
		{"", "Europe/Berlin", "/home", "TZ=:/home/localtime", "home/localtime"},
		{"etc/zoneinfo/.keep", "../escape", "/home", "TZ=:/home/localtime", "home/localtime"},
		{"etc/zoneinfo/.keep", "Europe/Berlin", "", "TZ=CET-1CEST", ""},
	} {
		root := newImage(t, test.image)
		env := variables{"TZ=the image's"}
		setTimeZone(&env, &tunnel.TimeZone{Name: test.name, Data: []byte(data), FallbackDir: test.fallbackDir}, root)
		Equal(t, test.name+" with "+test.image, strings.Join(env, " "), test.want)
		if test.written != "" {
			Equal(t, test.written, Read(t, root.path(test.written)), data)
		}
	}
}

func TestWorkerCountsIgnoreACgroupThatIsNotTheSandboxs(t *testing.T) {
	t.Parallel()
	for members, want := range map[string]string{strconv.Itoa(os.Getpid()): "1", "0": ""} {
		var env variables
		setWorkerCounts(&env, cgroup(newTree(t, map[string]string{"cpu.max": "50000 100000\n", "cgroup.procs": members})))
		Equal(t, "GOMAXPROCS", env.get("GOMAXPROCS"), want)
	}
	env := variables{tunnel.CPUsVariable + "=1"}
	setWorkerCounts(&env, cgroup(t.TempDir()))
	Equal(t, "with only the host's word", env.get("GOMAXPROCS"), "1")
}

func TestACommandStartsUnderLimitsThatAreTooTightForItsShim(t *testing.T) {
	t.Parallel()
	dir := newTree(t, map[string]string{"script": "ulimit -v; ulimit -n; echo $1 >&3"})
	Must(t, os.Chmod(dir+"/script", 0o755))
	var stdout Buffer
	command := client.Command{
		Args:        []string{"./script", "argument"},
		Dir:         dir,
		Stdout:      &stdout,
		Descriptors: []client.Descriptor{{Number: 3, SameAs: 1}},
		Inherited: &tunnel.Inherited{Limits: []tunnel.ResourceLimit{
			{Resource: tunnel.ResourceAddressSpace, Soft: 50 << 20, Hard: 50 << 20},
			{Resource: tunnel.ResourceOpenFiles, Soft: 20, Hard: tunnel.Unlimited},
		}},
	}
	c := startInit(t)
	_, err := c.Execute(t.Context(), command)
	Must(t, err)
	Equal(t, "the output", stdout.String(), "51200\n20\nargument\n")

	command.Args = []string{"./missing"}
	_, err = c.Execute(t.Context(), command)
	assertFailure(t, err, tunnel.NotFound, "no such file")
}

// recordedOutput is a descriptor's output.
type recordedOutput struct {
	Buffer
	isClosed bool
}

func (o *recordedOutput) Close() error {
	o.isClosed = true
	return nil
}

// recordedInput is a descriptor's input.
type recordedInput struct {
	*strings.Reader
	consumed int64
}

func (*recordedInput) ReadAhead() {}

func (i *recordedInput) Finish(consumed int64) { i.consumed = consumed }

func TestDescriptorsHaveTheirNumbersAndReportWhatWasRead(t *testing.T) {
	t.Parallel()
	input := &recordedInput{Reader: strings.NewReader("first\nsecond\n")}
	output := &recordedOutput{}
	command := shell(`read -r line <&7; echo "$line" >/dev/fd/300; ls /proc/$$/fd >/dev/fd/300 & wait`)
	command.Descriptors = []client.Descriptor{{Number: 7, Input: input}, {Number: 300, Output: output}}
	c := startInit(t)
	_, err := c.Execute(t.Context(), command)
	Must(t, err)
	Equal(t, "the output", strings.Join(strings.Fields(output.String()), " "), "first 0 1 2 300 7")
	Equal(t, "the output is closed", output.isClosed, true)
	Equal(t, "the bytes that were read", input.consumed, int64(len("first\n")))

	command = client.Command{Args: []string{"no-such-program"}}
	command.Descriptors = []client.Descriptor{{Number: 3, Output: &recordedOutput{}}}
	_, err = c.Execute(t.Context(), command)
	assertFailure(t, err, tunnel.NotFound, "command not found")
}
