package e2e

import (
	"net"
	"os/exec"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestFilesThatAnyIgnoreFileNamesAreNotCommitted(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(`echo '*.log' >~/ignore; git config core.excludesFile '~/ignore'; touch old.log
			mkdir -p ~/.config/git; echo '*.tmp' >~/.config/git/ignore`)
		output := f.runInSandbox("touch new.log new.tmp; git init -q /tmp/r; cp new.* /tmp/r; git -C /tmp/r status --short", "--branch", "b")
		Equal(f, "in another repository", output, "?? new.log")
		Equal(f, "committed", f.filesChangedOn("b"), "new.tmp")
	})
}

func TestACopyHasTheStateOfJujutsuAndNoIgnoredIcon(t *testing.T) {
	f := newCopyFixture(t)
	f.sh(`mkdir -p .jj/repo/store .jj/repo/empty; echo '/*' >.jj/.gitignore; printf ../../../.git >.jj/repo/store/git_target
		printf 'Icon[\r]\n' >.e2bignore; touch Icon $'Icon\r'`)
	output := f.runQuietly("echo Icon*; grep name ~/.config/jj/config.toml; touch .jj/repo/empty/op; git update-ref refs/jj/keep/1 @")
	Equal(t, "inside", output, "Icon\nname = \"Host User\"")
	Equal(t, "on the host", f.sh("ls .jj/repo/empty; git for-each-ref --format='%(refname)' refs/jj"), "op\nrefs/jj/keep/1")
}

func TestGitCryptFilesAreNeverCommittedInPlainText(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		_, err := exec.LookPath("git-crypt")
		Require(f, err == nil, "git-crypt")
		f.dir = f.root + "/main"
		f.sh(`git-crypt init; echo 'vault filter=git-crypt diff=git-crypt' >.gitattributes; echo dummy-secret >vault
			touch -d 2020-01-01 vault; git add .; git commit -qm vault`)
		Equal(f, "status", f.runQuietly(`git status --short; touch vault; git status --short
			for store in 'add vault' 'commit -am x' stash; do if git $store 2>/dev/null; then exit 1; fi; done`),
			"guest: vault needs a git filter that only the host has, so it shows as modified even if only its time has changed\n M vault")
		Equal(f, "on the host", f.sh("git status --short; git cat-file --batch-all-objects --batch | grep -ac dummy-secret || true"), "0")
		Contains(f, f.runQuietly("! git checkout-index --prefix=/tmp/ vault"), "vault needs a git filter", "cannot be checked out")
	})
}

func TestARemoteWithAnSSHAliasUsesTheRealHostPortAndUser(t *testing.T) {
	f := newFixture(t)
	RequireRoot(t)
	sshd, err := exec.LookPath("sshd")
	Must(t, err)
	f.sh(`mkdir -p /run/sshd ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ../key; ssh-keygen -q -t ed25519 -N '' -f ../host
		echo "restrict,command=\"git-upload-pack $PWD\" $(cat ../key.pub)" >../keys
		printf 'Host work\n HostName git.test\n Port 2222\n User root\n' >~/.ssh/config; git remote add origin work:repo.git`)
	address := ServeTCP(t, func(conn net.Conn) {
		socket, _ := conn.(*net.TCPConn).File()
		defer socket.Close()
		command := exec.Command(sshd, "-i", "-f", "/dev/null", "-h", f.root+"/host",
			"-o", "AuthorizedKeysFile="+f.root+"/keys", "-o", "StrictModes=no")
		command.Stdin = socket
		command.Stdout = socket
		_ = command.Run()
	})
	f.setenv("HTTPS_PROXY=" + StartServer(t, ConnectProxy(address)).URL)
	flags := append(hostToolFlags(t), "--ssh-key", "../key", "--confirm-ssh-key")
	Contains(t, f.runForOutput("! git fetch -q", flags...), "--allow-host git.test:2222")
	f.runInSandbox("git fetch -q", append(flags, "--allow-host", "git.test:2222", "--user", "1234", "--workspace", "copy")...)
	Equal(t, "fetched", f.sh("git rev-parse origin/wt"), f.sh("git rev-parse HEAD"))
}
