package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	. "parallel-cc/internal/test/testrig"
)

// store returns the user's state directory.
func (f *fixture) store() session.StateDir { return session.StateDir{Path: f.home + "/.parallel-cc"} }

// sessions returns the ids of the user's stored sessions.
func (f *fixture) sessions() []provider.ID {
	ids, err := f.store().Sessions().IDs()
	Must(f, err)
	return ids
}

// docker runs the docker CLI against the fixture's engine, and returns its trimmed stdout.
func (f *fixture) docker(args ...string) string {
	f.Helper()
	return Docker(f, f.host, args...)
}

// ownerFilter returns the docker flag that selects this fixture's resources, on an engine that other tests use too.
func (f *fixture) ownerFilter() string {
	owner, err := f.store().OwnerLabel()
	Must(f, err)
	return "--filter=label=parallel-cc.owner=" + owner
}

// containers returns the ids of this fixture's containers. Flags such as --all are passed to docker ps. It first waits
// for any container that is removing itself, because its run has returned.
func (f *fixture) containers(flags ...string) (ids []string) {
	f.Helper()
	const format = `--format={{.ID}} {{.State}} {{.Label "parallel-cc.session"}}`
	Eventually(f, "the containers of finished runs to go", func() bool {
		ids = nil
		for line := range strings.Lines(f.docker(append([]string{"ps", format, f.ownerFilter()}, flags...)...)) {
			fields := strings.Fields(line)
			if fields[1] != "created" && !slices.Contains(f.sessions(), provider.ID(fields[2])) {
				return false
			}
			ids = append(ids, fields[0])
		}
		return true
	})
	return ids
}

// assertNoLeftovers checks that no container, session or session volume remains.
func (f *fixture) assertNoLeftovers() {
	f.Helper()
	volumes := f.docker("volume", "ls", "--quiet", f.ownerFilter(), "--filter=label=parallel-cc.session")
	containers := f.containers("--all")
	sessions := f.sessions()
	if len(containers)+len(sessions)+len(volumes) > 0 {
		f.Errorf("left behind: containers %v, sessions %v, volumes %s", containers, sessions, volumes)
	}
}

// assertRepoIntact checks that the host's repository passes git fsck, and then calls assertNoLeftovers.
func (f *fixture) assertRepoIntact() {
	f.Helper()
	Equal(f, "fsck", f.sh("git fsck --strict --no-dangling 2>&1 | grep -v -e ^notice: -e ^hint: || true"), "")
	f.assertNoLeftovers()
}

// buildImage builds an image from the test image and further Dockerfile instructions, and returns its name. Within a
// fixture, the name depends only on the length of the instructions.
func (f *fixture) buildImage(instructions string) string {
	f.Helper()
	name := "derived:" + strings.ToLower(filepath.Base(f.root)) + fmt.Sprint(len(instructions))
	build := exec.Command("docker", "--host", f.host, "build", "--quiet", "--network", "none", "--tag", name, "-")
	build.Env = append(os.Environ(), "DOCKER_BUILDKIT=0")
	build.Stdin = strings.NewReader("FROM " + Image + "\n" + instructions)
	Output(f, build)
	return name
}

// createTemplate runs `templates create`, which must succeed.
func (f *fixture) createTemplate(name string, flags ...string) {
	f.Helper()
	f.cli(0, append([]string{"templates", "create", name, "--description", "a test"}, flags...)...)
}
