package e2e

import (
	"os"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestASharedStateDirectoryIsRefusedAndLeftAlone(t *testing.T) {
	f := newFixture(t)
	f.setenv("PARALLEL_CC_HOME=" + f.root + "/state")
	setups := []string{
		"mkdir -m 1777 state",
		"mkdir -m 777 state",
		"mkdir -m 2770 state",
		"mkdir -m 775 state; touch state/theirs",
		"mkdir -m 1777 shared; ln -s shared state",
	}
	if os.Getuid() == 0 {
		setups = append(setups, "mkdir -m 755 state; chown 1234 state")
	}
	const describe = `stat -Lc %a ../state; ls -A ../state/`
	for _, setup := range setups {
		f.sh("cd ..; rm -rf state shared; " + setup)
		before := f.sh(describe)
		Contains(t, f.cli(125, "sandbox-run", "--", "true"), "is not private", "PARALLEL_CC_HOME")
		Contains(t, f.cli(1, "config", "set", "sandbox.timeout", "1"), "is not private")
		Contains(t, f.cli(1, "sandbox", "prune"), "is not private")
		Contains(t, f.cli(1, "doctor"), "is not private")
		Equal(t, setup, f.sh(describe), before)
	}
}

func TestStateIsPrivateInAnExistingDirectory(t *testing.T) {
	f := newFixture(t)
	f.sh(`mkdir -m 775 ../empty; mkdir -m 755 ../public; touch ../public/theirs`)
	f.sh(`PARALLEL_CC_HOME=../empty parallel-cc sandbox-run -- true`)
	Equal(t, "the mode of an empty state directory", f.sh("stat -c %a ../empty"), "700")

	f.setenv("PARALLEL_CC_HOME=" + f.root + "/public")
	f.cli(0, "config", "set", "sandbox.timeout", "10")
	f.cli(0, "sandbox-run", "--keep", "--name", "k", "--", "true")
	Equal(t, "what other users can access", f.sh("cd ..; find public -maxdepth 1 -perm /077"), "public\npublic/theirs")
	f.cli(0, "sandbox", "kill", "k")
}
