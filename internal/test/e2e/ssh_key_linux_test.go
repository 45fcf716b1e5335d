package e2e

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestSSHKeyWorksWithoutEnteringTheSandbox(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		RequireRoot(f)
		sshd, err := exec.LookPath("sshd")
		Must(f, err)
		Output(f, exec.Command("sh", "-ec", `cd $0; ssh-keygen -q -t rsa -b 2048 -N '' -f deploy; ssh-keygen -q -t ed25519 -N '' -f ../other
			chown $1 deploy ../other`, f.dir, fmt.Sprint(f.uid())))
		server := TempDir(f)
		Output(f, exec.Command("sh",
			"-ec", `mkdir -p /run/sshd; cd $0; ssh-keygen -q -t ed25519 -N '' -f host; git init -q --bare repo.git`, server))
		Write(f, server+"/keys", `restrict,command="git-receive-pack `+server+`/repo.git" `+Read(f, f.dir+"/deploy.pub"))
		address := ServeTCP(f, func(conn net.Conn) {
			socket, _ := conn.(*net.TCPConn).File()
			defer socket.Close()
			command := exec.Command(sshd, "-i", "-f", "/dev/null", "-h", server+"/host",
				"-o", "AuthorizedKeysFile="+server+"/keys", "-o", "StrictModes=no")
			command.Stdin = socket
			command.Stdout = socket
			_ = command.Run()
		})
		f.setenv("HTTPS_PROXY=" + StartServer(f, ConnectProxy(address)).URL)
		flags := append(hostToolFlags(f.T), "--ssh-key", "deploy", "--allow-host", "git.test:22", "--mount", f.root+"/other:/other")

		d := f.start(f.sandboxCommand("true", append(flags, "--json")...)).exits(125).runResult()
		Equal(f, "without --confirm-ssh-key", d.Hint+" "+d.KeyPath, "add --confirm-ssh-key deploy")
		Equal(f, "in the sandbox", f.runInSandbox(`git push -q root@git.test:repo.git HEAD:refs/heads/pushed; wc -c <deploy
			! ssh-add -q /other 2>/dev/null; ! ssh-add -qD 2>/dev/null; ssh-add -L | cut -d' ' -f1,2`,
			append(flags, "--confirm-ssh-key")...), "0\n"+f.sh("cut -d' ' -f1,2 deploy.pub"))
		Equal(f, "the push", Output(f, exec.Command("git", "-C", server+"/repo.git", "rev-parse", "pushed")), f.sh("git rev-parse HEAD"))
	})
}

func TestSSHKeyPromptsForPassphraseAndConfirmation(t *testing.T) {
	f := newFixture(t)
	f.sh("ssh-keygen -q -t ed25519 -a 1 -N open-sesame -f ../key")
	Contains(t, f.cli(125, "sandbox-run", "--ssh-key", "../key", "--confirm-ssh-key", "true"), "cannot read the passphrase")
	for answer, code := range map[string]int{"no": 125, "Yes": 0} {
		c := f.onTerminal(f.sandboxCommand("test -S $SSH_AUTH_SOCK", "--ssh-key", "../key"))
		c.expect("Passphrase")
		Eventually(t, "the echo to be off", func() bool { return c.mode() != c.original })
		c.press("open-sesame\n")
		c.expect("[y/N]")
		c.press(answer + "\n")
		c.exits(code)
		Equal(t, "the passphrase on the screen", strings.Contains(c.screen.String(), "sesame"), false)
		c.assertRestored()
	}
}
