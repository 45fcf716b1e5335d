package e2e

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// `sandbox cp` copies files and archives in both directions. It leaves out secrets and git directories, and refuses
// unsafe destinations.
func TestSandboxCp(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.sh("git config core.hooksPath .githooks; mkdir -p ../src/deep/.git ../src/empty; cd ../src; " +
		"echo 1 >'deep/a b'; echo S >.env; printf '#!/bin/sh' >run; chmod 755 run; ln -s run link")
	f.createKept()
	cp := func(code int, args ...string) string {
		return f.cli(code, append([]string{"sandbox", "cp"}, args...)...)
	}
	Contains(t, cp(0, "../src", "box:/tmp"), "skipped secret files", ".env, deep/.git")
	cp(0, "../src", "box:/tmp/renamed", "--show", ".env")
	cp(0, "../src/deep/.", "box:/tmp/content")
	cp(0, "../src/.env", "box:/tmp/named")
	// The checkout's host path leads into the sandbox's /tmp too.
	find := "find . -path ." + strings.TrimPrefix(f.root, "/tmp") + " -prune -o -print"
	Equal(t, "in the sandbox", f.exec("cd /tmp; "+find+" | sort | tr '\\n' ' '; readlink src/link; stat -c '%u %a' src/run"),
		". ./content ./content/a b ./named ./renamed ./renamed/.env ./renamed/deep "+
			"./renamed/deep/a b ./renamed/empty ./renamed/link ./renamed/run "+
			"./src ./src/deep ./src/deep/a b ./src/empty ./src/link ./src/run run\n1234 755")
	Equal(t, "streams",
		f.sh(`tar -c -C ../src run .env deep/.git | parallel-cc sandbox cp -q - box:/tmp/unpacked/; `+
			`printf 'a\0b' | parallel-cc sandbox cp - box:/tmp/raw
		parallel-cc sandbox cp box:/tmp/unpacked - | tar -t; parallel-cc sandbox cp box:/tmp/raw - | tar -xO | wc -c`),
		"unpacked/\nunpacked/run\n3")
	Contains(t, f.sh("echo no-archive | parallel-cc sandbox cp - box:/tmp 2>&1 || true"), "pipe in an uncompressed tar archive")

	f.exec("cd /tmp/src; chmod 4755 run; mkdir -p .git/hooks; touch .git/hooks/x; mkdir /tmp/trap /tmp/trap/deep; " +
		"touch /tmp/trap/deep/f; ln -s " + f.home + " /workspace/planted")
	Contains(t, cp(0, "box:/tmp/src", "../back"), "never copied out", "src/.git")
	cp(0, "box:/tmp/raw", "../back/deep/a b")
	Equal(t, "on the host", f.sh("cd ../back; ls -A | xargs; stat -c '%u %a' run; wc -c <'deep/a b'"), "deep empty link run\n1234 755\n3")

	f.sh("mkdir ../linked; ln -s ~ ../linked/deep")
	Contains(t, cp(1, "box:/tmp/trap/.", "../linked"), "nothing was written")
	Contains(t, cp(1, "box:/tmp/raw", "planted/"), "is outside the checkout")
	Contains(t, cp(1, "planted/.gitconfig", "box:/tmp"), "is outside the checkout")
	Contains(t, cp(1, "box:/tmp/raw", "../main/.git/hooks/pre-commit"), "git directory")
	Contains(t, cp(1, "box:/tmp/raw", ".githooks/pre-commit"), "runs it or reads settings from it")
	Contains(t, cp(1, "box:/tmp/raw", f.home+"/.gitconfig"), "git on the host reads settings from it")
	Contains(t, cp(1, "a", "box:/etc/"), "write to /etc", "can write to")
	cp(0, "a", "box:~/x")
	f.exec("test -f ~/x; ln -s /tmp/content /tmp/to-content")
	cp(0, "box:/tmp/to-content/.", "../followed")
	Equal(t, "through a link", f.sh("ls ../followed"), "a b")
	Contains(t, cp(1, "box:/tmp/absent", "."), "no such file")
	Contains(t, cp(1, "a", "b"), "ID:PATH")
	Equal(t, "files at the refused destinations", f.sh("ls ~ .githooks 2>/dev/null || true"), f.home+":")
	f.killAndCheck()
}

func TestSandboxDownload(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh("echo '*.o' >.gitignore")
		f.createKept()
		f.exec("echo changed >a; mkdir new; touch new/f built.o")
		j := f.startExec("echo live >live; echo ready; sleep 600")
		j.stdout.WaitFor(f, "ready")
		for range 2 {
			Equal(f, "files", f.cliReport("sandbox-download", "--session-id", "box", "--output", "out", "--json").FilesDownloaded, 3)
		}
		Equal(f, "the result", f.sh("cd out; find . -type f | sort | xargs; cat a live"), "./a ./live ./new/f\nchanged\nlive")
		f.killAndCheck()
		j.exits(143)
	})
}
