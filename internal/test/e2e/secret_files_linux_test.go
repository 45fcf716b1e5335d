package e2e

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestCredentialsAndEnvFilesAreHiddenFromAnAgent(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.setenv("ANTHROPIC_API_KEY="+dummyKey, "ANTHROPIC_BASE_URL="+StartServer(f, RespondWith("")).URL)
		f.sh(`mkdir -p .docker .kube infra; ln -s 'sub/[prod].vars' link
			echo A=SECRET | tee .git-credentials .pypirc .pgpass .dev.vars .docker/config.json .kube/config \
				infra/terraform.tfstate infra/terraform.tfstate.backup 'sub/[prod].vars' other.vars >/dev/null`)
		Equal(f, "what the agent reads", f.runInSandbox(findSecrets, "--agent", "claude", "--env-file", "link"), "./other.vars")
	})
}

func TestAnEnvFileStaysOutOfAKeptCopy(t *testing.T) {
	f := newFixture(t)
	f.sh(`echo A=SECRET >first.vars`)
	f.cli(0, "sandbox-run", "--keep", "--name", "k", "--workspace", "copy", "--env-file", "first.vars", "--", "true")
	f.sh(`echo B=SECRET | tee second.vars plain.txt`)
	f.cli(0, "sandbox", "exec", "k", "--env-file", "second.vars", "--", "true")
	Contains(t, f.cli(0, "sandbox", "cp", ".", "k:copied"), "skipped secret files", "first.vars", "second.vars")
	f.sh(`tar -c first.vars | parallel-cc sandbox cp - k:sub/`)
	read := f.sh(`parallel-cc sandbox exec k -- sh -c "$1"`, findSecrets)
	Equal(t, "what later commands read", strings.Join(strings.Fields(read), " "), "./copied/plain.txt ./plain.txt")
	f.cli(0, "sandbox", "kill", "k")
}

func TestAnEnvFileIsNeverCommitted(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(`echo A=SECRET >prod.vars`)
		f.runInSandbox("echo B=SECRET >>prod.vars; echo work >new", "--branch", "x", "--env-file", "prod.vars", "--show", "prod.vars")
		Equal(f, "the commit", f.sh("git show --format= --name-only x"), "new")
	})
}

func TestTheTargetOfASymlinkedSecretIsASecret(t *testing.T) {
	const link = `echo A=SECRET >sub/local; ln -s sub/local .env; echo .env >>$(git rev-parse --git-path info/exclude)`
	t.Run("in a copy", func(t *testing.T) {
		f := newCopyFixture(t)
		f.sh(link)
		Equal(t, "what the command reads", f.runInSandbox(findSecrets), "")
		Equal(t, "what it reads with --show", f.runInSandbox(findSecrets, "--show", ".env"), "./sub/local")
	})
	t.Run("on a branch", func(t *testing.T) {
		f := newFixture(t)
		f.sh(link)
		f.runInSandbox("touch new", "--branch", "x", "--include-uncommitted", "--workspace", "bind")
		Equal(t, "the files on the branch", f.filesChangedOn("x"), "new")
	})
}

func TestTheBackupOfAForcedApplyStaysSecret(t *testing.T) {
	f := newCopyFixture(t)
	f.sh("echo TOKEN=real >prod.env")
	f.runForWarnings("echo TOKEN= >prod.env")
	f.cli(0, "sandbox", "apply", "--force", f.sessions()[0].Short())
	Equal(t, "the backup", f.sh("cat prod.env.host-*"), "TOKEN=real")
	Equal(t, "what the next copy has", f.runInSandbox("ls | xargs"), "a sub")
	f.runInSandbox("touch new", "--branch", "x", "--include-uncommitted", "--workspace", "bind")
	Equal(t, "the files on the branch", f.filesChangedOn("x"), "new")
}
