package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"parallel-cc/internal/fsutil"
	. "parallel-cc/internal/test/testrig"
)

// inheritedShmSize is a script that prints the size of /dev/shm in MiB.
const inheritedShmSize = `df -Pk /dev/shm | awk 'NR == 2 { print $2 / 1024 }'`

// inheritedHostTools are the flags that give a sandbox this machine's programs, but not its time zones.
func inheritedHostTools() []string {
	return []string{"--mount", "/usr/bin:/usr/bin", "--mount", "/usr/lib:/usr/lib"}
}

func TestSharedMemoryFollowsTheMemoryLimit(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	Equal(t, "by default", f.runQuietly("head -c 100000000 /dev/zero >/dev/shm/f; "+inheritedShmSize, "--memory", "512m"), "512")
	Equal(t, "with --shm-size", f.runQuietly(inheritedShmSize, "--shm-size", "8m"), "8")
	Contains(t, f.cli(125, "sandbox-run", "--shm-size", "64", "true"), "--shm-size", "1m or more")
	Contains(t, f.cli(125, "sandbox-run", "--shm-size", "1g", "--container", "any", "true"), "cannot be used with --container")
	Equal(t, "with the native provider", f.useNative().runForOutput("touch /dev/shm/f; "+inheritedShmSize, "--shm-size", "8m"), "8")
}

func TestE2BRefusesASizeOfSharedMemory(t *testing.T) {
	f, service := newE2BFixture(t)
	Contains(t, f.cli(125, "sandbox-run", "--shm-size", "1g", "true"), "cannot set the size of /dev/shm")
	Equal(t, "requests to create a sandbox", len(service.CreateRequests()), 0)
}

func TestALocaleOrTerminalThatTheImageLacksIsSubstituted(t *testing.T) {
	f := newFixture(t)
	Require(t, fsutil.Exists("/usr/lib/locale/C.utf8") && fsutil.Exists("/usr/bin/tput"), "Debian's libc-bin and ncurses-bin")
	f.setenv("LANG=xx_YY.UTF-8", "LC_ALL=xx_YY.UTF-8", "TERM=xterm-made-up")
	Equal(t, "in an image with no locale", f.runQuietly(`bash -c 'echo $LANG ${LC_ALL-unset} $TERM'`), "C.UTF-8 unset xterm-256color")
	Equal(t, "when the user sets them", f.runQuietly("echo $LC_ALL $TERM", "-e", "LC_ALL", "-e", "TERM=mine"), "xx_YY.UTF-8 mine")
	flags := append(inheritedHostTools(), "--mount", "/lib/terminfo:/lib/terminfo")
	Equal(t, "with real programs", f.runQuietly(`bash -c 'x=é; echo ${#x}'; /usr/bin/locale charmap; tput colors`, flags...),
		"1\nUTF-8\n256")
}

func TestProgramsAgreeOnTheTimeZoneInAnImageWithoutZones(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	Require(t, fsutil.Exists("/usr/share/zoneinfo/Europe/Berlin"), "tzdata")
	Write(t, f.root+"/zone.go", `package main; import "time"; func main() { println(time.Unix(1720000000, 0).Format("15:04")) }`)
	build := exec.Command("go", "build", "-trimpath", "-o", f.dir+"/zone", f.root+"/zone.go")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	Output(t, build)
	// The time is 09:46 UTC, on a day of daylight saving time.
	const libcTime = "/usr/bin/date -d @1720000000 +%H:%M"
	const everyTime = `test ! -e /usr/share/zoneinfo; ` + libcTime + `; ./zone
		node -p 'new Date(1720000000000).toTimeString().slice(0, 5)'
		python3 -c 'import time; print(time.ctime(1720000000)[11:16])'`

	f.setenv("TZ=Europe/Berlin")
	f.createKept(append(inheritedHostTools(), "--read-only")...)
	Equal(t, "the host's zone", f.exec(everyTime), "11:46\n11:46\n11:46\n11:46")
	Equal(t, "a zone that the user sets", f.exec(everyTime, "-e", "TZ=Asia/Tokyo"), "18:46\n18:46\n18:46\n18:46")
	f.sh("cp /usr/share/zoneinfo/America/New_York ../copied")
	f.setenv("TZ=:" + f.root + "/copied")
	Equal(t, "a zone without a name", f.exec(libcTime+"; ./zone"), "05:46\n05:46")
	f.killAndCheck()

	f.setenv("TZ=Asia/Kolkata")
	f.sh("rm zone")
	f.runInSandbox("echo edit >>a", "--branch", "zoned")
	Equal(t, "the offset of a commit that --branch makes", f.sh("git log -1 --date=format:%z --format=%ad zoned"), "+0530")
}

func TestTheUserHasTheirNameAndGroups(t *testing.T) {
	const team = 4321
	user := AsOtherUser()
	user.Groups = append(user.Groups, team)
	f := newFixtureAs(t, user)
	Write(t, f.dir+"/shared", "for the team")
	Must(t, os.Chown(f.dir+"/shared", 0, team))
	Must(t, os.Chmod(f.dir+"/shared", 0o640))
	image := f.buildImage("RUN echo node:x:1234:1234::/home/node:/bin/sh >>/etc/passwd")
	// The user is also in root's group and the engine's, which must stay outside.
	Equal(t, "in the sandbox", f.runQuietly("echo $(whoami) $USER $LOGNAME $(id -u node) $(id -G); cat shared", "--image", image),
		"dev dev dev 1234 1234 4321\nfor the team")
	Equal(t, "as another user", f.runQuietly("id -G", "--user", "65534", "--workspace", "copy"), "65534")
}

func TestEachCommandInheritsTheShellsLimits(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.createKept()
	const show = `bash -c 'echo $(ulimit -Ss) $(ulimit -Hs) $(ulimit -Sn) $(ulimit -Hn) $(ulimit -c) $(ulimit -t) $(ulimit -v)'`
	const limits = "ulimit -s 65536; ulimit -Sn 300; ulimit -Hn 900; ulimit -c 0; ulimit -t 500; "
	Equal(t, "in a run", f.sh(limits+"parallel-cc sandbox-run "+show), "65536 65536 300 900 0 500 unlimited")
	Equal(t, "in an exec", f.sh(limits+"parallel-cc sandbox exec box "+show), "65536 65536 300 900 0 500 unlimited")
	Equal(t, "in the next exec", f.sh("ulimit -Ss 4096; parallel-cc sandbox exec box bash -c 'ulimit -s; ulimit -t'"), "4096\nunlimited")
}

func TestToolsAreToldTheCPULimit(t *testing.T) {
	f := newFixture(t)
	Require(t, f.docker("info", "--format", "{{.NCPU}}") != "1", "two CPUs")
	const show = "echo $PARALLEL_CC_CPUS $GOMAXPROCS $CARGO_BUILD_JOBS $OMP_NUM_THREADS $PYTHON_CPU_COUNT"
	f.createKept("--cpus", "0.5", "--image", f.buildImage("ENV CARGO_BUILD_JOBS=7"), "-e", "OMP_NUM_THREADS=9")
	Equal(t, "with half a CPU", f.exec(show), "1 1 7 9 1")
	f.cli(0, "sandbox", "update", "box", "--cpus", "2")
	Equal(t, "after an update", f.exec(show), "2 2 7 9 2")
	Equal(t, "without a limit", f.runQuietly(show, "--cpus", "unlimited"), "")
}

func TestExecRunsOnlyAsTheSandboxsUser(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.createKept()
	Contains(t, f.refusedExec("--user", "root"), "cannot run as root", "`parallel-cc sandbox-run --keep --user root`")
	Equal(t, "as the same user", f.exec("id -u", "--user", "1234"), "1234")
	Equal(t, "by that user's name", f.exec("id -u", "--user", "dev:dev"), "1234")
	Contains(t, f.refusedExec("--user", "dev:root"), "cannot run as dev:root")
	f.killAndCheck()
	f.createKept("--user", "root", "--workspace", "copy")
	Equal(t, "in a sandbox for root", f.exec("touch /usr/bin/tool; chown 7 /usr/bin/tool; id -u", "--user", "root"), "0")
}

func TestAProjectCannotTurnOnTheAgentsOwnSandbox(t *testing.T) {
	f := newFixture(t)
	f.useMockModel(ScriptedModel(BashStep("echo ran >>proof"), ModelStep{Text: "finished"}))
	Write(t, f.dir+"/.claude/settings.json",
		`{"sandbox": {"enabled": true, "failIfUnavailable": true, "allowUnsandboxedCommands": false}}`)
	direct := "claude -p work --dangerously-skip-permissions --model " + MockModel
	f.startPrompt("work").exits(0)
	f.cli(0, append([]string{"sandbox-run", "--agent", "claude", "--"}, strings.Fields(direct)...)...)
	f.startPrompt("work", "--", "--settings", `{"env": {"OWN": "1"}}`).exits(0)
	f.runInSandbox(direct, "--agent", "claude")
	Equal(t, "the runs whose command worked", f.sh("wc -l <proof"), "4")
}

func TestASubscriptionTokenIsUsedIfItIsTheOnlyCredential(t *testing.T) {
	const token = "sk-ant-oat01-dummy-0123456789abcdefghij"
	f := newFixture(t)
	api := f.useMockModel(ScriptedModel(ModelStep{Text: "done"}))
	f.setenv("CLAUDE_CODE_OAUTH_TOKEN=" + token)
	Contains(t, f.startPrompt("work", "--dry-run").exits(0).stdout.String(), "with api-key authentication")
	f.setenv("ANTHROPIC_API_KEY=")
	Contains(t, f.startPrompt("work", "--auth-method", "api-key").exits(1).stderr.String(), "ANTHROPIC_API_KEY is not set")
	f.startPrompt("work").exits(0)
	requests := api.Requests()
	Equal(t, "the credential", requests[len(requests)-1].Header.Get("Authorization"), "Bearer "+token)
}

func TestTheAgentsOwnSandboxStaysOffWithTheUsersSettings(t *testing.T) {
	f := newFixture(t)
	f.useMockModel(ScriptedModel(BashStep("echo $OWN >>proof"), ModelStep{Text: "finished"}))
	Write(t, f.dir+"/.claude/settings.json", `{"sandbox": {"enabled": true, "failIfUnavailable": true}}`)
	Write(t, f.dir+"/my settings", "{\r\n\"env\": {\"OWN\": \"file\"},\r\n\"sandbox\": {\"excludedCommands\": [\"x\"]}}\r\n")
	f.startPrompt("work", "--", "--settings", "my settings").exits(0)
	const script = "claude -p work --dangerously-skip-permissions --model " + MockModel
	f.runInSandbox(script+` --settings '{"env": {"OWN": "inline"}}'; `+script+" --settings='my settings'; "+
		"OWN=empty "+script+" --settings ' { } '", "--agent", "claude")
	Equal(t, "the settings that took effect", f.sh("cat proof"), "file\ninline\nfile\nempty")
}
