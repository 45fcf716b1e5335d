package e2e

import (
	"os"
	"os/exec"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// descriptorsListScript is a program that prints its open descriptors from 3 to 9, without naming any on a command line.
const descriptorsListScript = `#!/bin/sh
for n in 3 4 5 6 7 8 9; do [ ! -e /proc/$$/fd/$n ] || printf '%s ' $n; done; echo end
`

// checkDescriptorsWork passes descriptors of every kind to one command. run is a command line that takes a command.
func (f *fixture) checkDescriptorsWork(run string) {
	f.Helper()
	const inside = `cat "$0"; read -r line <&3; echo "$line" >&4; echo appended >&5; seq 300000 >"$1"; head -1 "$2"`
	Equal(f, "the output of "+run, f.sh(`seq 3 >../in; echo old >../log
		`+run+` sh -c "$1" <(echo hi) >(wc -l >../count) <(yes) 3<../in 4>../out 5>>../log`, inside), "hi\ny")
	// The script above has ended only once wc has, because the two share a stderr.
	Equal(f, "the files of "+run, f.sh("cat ../out ../log ../count"), "1\nold\nappended\n300000")
}

func TestDescriptorsWorkInEveryKindOfSandbox(t *testing.T) {
	t.Parallel()
	const run = "parallel-cc sandbox-run --"
	t.Run("docker", func(t *testing.T) {
		f := newFixtureAs(t, AsOtherUser())
		f.checkDescriptorsWork(run)
		f.assertNoLeftovers()
	})
	t.Run("warm", func(t *testing.T) {
		f := newFixture(t)
		f.enableWarmPool()
		f.checkDescriptorsWork(run)
	})
	t.Run("native", func(t *testing.T) { newFixtureAs(t, AsOtherUser()).useNative().checkDescriptorsWork(run) })
	t.Run("e2b", func(t *testing.T) {
		f, _ := newE2BFixture(t)
		f.checkDescriptorsWork(run)
	})
}

func TestDescriptorsBehaveAsOnTheHost(t *testing.T) {
	f := newFixture(t)
	f.createKept()
	const run = "parallel-cc sandbox exec -n box"
	f.checkDescriptorsWork(run)
	Equal(t, "a large input", f.sh(run+" cmp <(seq 500000) <(seq 500000) && echo same"), "same")
	Equal(t, "a duplicate of stdout keeps its order",
		f.sh(run+` sh -c 'for i in $(seq 200); do echo a; echo b >&3; done' 3>&1 | uniq | wc -l`), "400")
	Equal(t, "end of file arrives while the command runs",
		f.sh(run+` sh -c 'echo a >&3; exec 3>&-; until [ -e seen ]; do sleep 0.05; done; cat seen' 3> >(cat >got; mv got seen)`), "a")
	Equal(t, "a reader that has gone", f.sh(run+` sh -c 'yes >&3; echo $?' 3> >(head -1 >/dev/null)`), "141")
	Contains(t, f.sh(run+` sh -c 'echo lost >&3' 3>/dev/full 2>&1 || echo $?`), "descriptor 3", "no space left", "125")
	Equal(t, "a background process does not hold up the end",
		f.sh(run+` sh -c 'echo early >&3; sleep 600 >/dev/null 2>&1 &' 3>../early; cat ../early`), "early")

	const readOneLine = run + ` sh -c 'read -r line <&3; echo "inside $line"'; cat <&3`
	Equal(t, "the rest of a file", f.sh(`seq 3 >../in; { `+readOneLine+`; } 3<../in`), "inside 1\n2\n3")
	Equal(t, "the rest of a pipe", f.sh(`seq 3 | { `+readOneLine+`; } 3<&0`), "inside 1\n2\n3")
	Equal(t, "a pipe that is never read", f.sh(`seq 50000 | { `+run+` test -p /dev/fd/3; wc -l <&3; } 3<&0`), "50000")
	Equal(t, "a pipe that stays silent", f.sh(`mkfifo ../fifo; exec 4<>../fifo; `+run+` test -p /dev/fd/3 3<../fifo; echo ended`), "ended")

	_, err := exec.LookPath("zsh")
	Require(t, err == nil, "zsh")
	Equal(t, "under zsh", f.sh(`zsh -fc "$1"`, run+" cat <(echo zsh)"), "zsh")
}

func TestOnlyDescriptorsMeantForTheCommandArePassed(t *testing.T) {
	f := newFixture(t)
	f.createKept()
	Write(t, f.dir+"/list", descriptorsListScript)
	f.sh("chmod +x list; touch ../in ../prod.env")
	const list = "parallel-cc sandbox exec -n box ./list"
	for script, want := range map[string]string{
		list + " 3<../in 6>../out":                                            "3 6 end",
		"timeout 600 " + list + " 3<../in":                                    "3 end",
		`dash -c "` + list + ` 3<../in; :"`:                                   "3 end",
		"exec 3<../in 4>../out; " + list:                                      "end",
		`exec 3<../in; dash -c "` + list + `; :"`:                             "end",
		"exec 3<../in; " + list + " -n 3":                                     "end",
		"exec 3<../in 4<../in; " + list + " --input-fd 4":                     "4 end",
		"(flock 9; " + list + ") 9>../lock":                                   "end",
		"parallel-cc sandbox exec --env-file /dev/fd/3 -n box ./list 3<../in": "end",
	} {
		Equal(t, script, f.sh("exec 2>&1; "+script+"; :"), want)
	}
	for redirection, reason := range map[string]string{
		"3<.":           "it is a directory",
		"3<>../in":      "it is open for both reading and writing",
		"3<../prod.env": "its file may hold a secret",
	} {
		Contains(t, f.sh(list+" "+redirection+" 2>&1; :"), "descriptor 3 is not passed to the command, because "+reason, "\nend")
	}

	// This is how an editor or a CI runner leaks a file and a pipe that never ends.
	file, err := os.Open(f.root + "/in")
	Must(t, err)
	defer file.Close()
	r, _ := pipe(t)
	command := f.command("parallel-cc", "sandbox", "exec", "-n", "box", "./list")
	command.ExtraFiles = []*os.File{file, r}
	Equal(t, "leaked descriptors", Output(t, command), "end")

	Write(t, f.root+"/Makefile", "all:\n\t+@"+list+" /dev/fd/3 /dev/fd/4\n")
	Equal(t, "make's jobserver", f.sh(`style=$(make --help | grep -q jobserver-style && echo --jobserver-style=pipe || :)
		make -s -j4 $style -f ../Makefile`), "end")

	Write(t, f.dir+"/.parallel-cc.yaml", "sandbox: {env: [WANTED=/dev/fd/3]}")
	Equal(t, "named by a project's file", f.sh("exec 3<../in; parallel-cc sandbox-run -n ./list; :"), "end")
}

func TestDescriptorsOfDetachedRunsAndBatches(t *testing.T) {
	f := newFixture(t)
	f.killAllOnCleanup()
	f.sh(`parallel-cc sandbox-run --detach -- sh -c 'until [ -e go ]; do sleep 0.05; done; cat "$0" >&3' <(echo late) 3>../out`)
	f.sh("touch go")
	Eventually(t, "the detached command's output", func() bool { return Read(t, f.root+"/out") == "late\n" })
	Contains(t, f.sh(`parallel-cc sandbox-run --multi --exec --task 'cat <&3' 3<a 2>&1 || echo $?`),
		"descriptor 3 cannot be shared by the tasks of a batch", "\n1")
}

func TestAnOldSandboxRefusesOnlyANamedDescriptor(t *testing.T) {
	f := newFixture(t)
	f.withProgram(BuildRelease(t, firstRelease)).createKept()
	Contains(t, f.sh("parallel-cc sandbox exec box cat <(echo hi) 2>&1 || echo $?"), "an older parallel-cc", "125")
	Equal(t, "with one that it may not need", f.sh("TZ=Asia/Tokyo parallel-cc sandbox exec box echo ran 3<a 2>&1; :"), "ran")
	f.killAndCheck()
}

func TestARestartedCommandGetsNoDescriptors(t *testing.T) {
	f := newFixture(t)
	f.killAllOnCleanup()
	Write(t, f.dir+"/list", descriptorsListScript)
	Write(t, f.dir+"/.parallel-cc.yaml", "sandbox: {env: [WANTED=/dev/fd/3]}")
	f.cli(0, "sandbox-run", "--keep", "--detach", "--name", "box", "sh", "-c", "sh list >>seen")
	f.cli(0, "sandbox", "wait", "box")
	f.sh("exec 3<a; parallel-cc sandbox restart box; parallel-cc sandbox wait box")
	Equal(t, "the descriptors of the two commands", f.sh("cat seen"), "end\nend")
}
