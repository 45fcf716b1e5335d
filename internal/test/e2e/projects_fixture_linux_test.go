//go:build projects

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// projectFixture is a project on a machine whose only way to its registry is a mock company proxy. The host's tools are
// told about that proxy. Those in a sandbox are told nothing.
type projectFixture struct {
	*fixture
	registry *Server
	// proxyAddress is the HOST:PORT of the proxy, and caFile holds the CA certificate of the registry.
	proxyAddress, caFile string
}

// newProjectFixture commits the files of a project, and serves site as its registry.
func newProjectFixture(t *testing.T, site, files projectFiles) *projectFixture {
	tools := os.Getenv("PARALLEL_CC_TEST_TOOLS")
	Require(t, tools != "", "the tools and the image of `make test-projects`")
	var user *syscall.Credential
	if os.Getuid() == 0 {
		user = AsOtherUser()
	}
	p := &projectFixture{fixture: newFixtureAs(t, user)}
	p.registry, p.caFile = StartTLS(t, projectsHandler(site), projectsHost)
	p.proxyAddress = StartServer(t, ConnectProxy(p.registry.Address())).Address()

	git := filepath.Dir(p.sh("command -v git"))
	path := []string{filepath.Dir(programUnderTest(t)), git, tools + "/bin", tools + "/go/bin", tools + "/rust/bin", "/usr/bin", "/bin"}
	p.setenv("PATH="+strings.Join(path, ":"), "PARALLEL_CC_DOCKER_IMAGE=parallel-cc-test:projects",
		"https_proxy=http://"+p.proxyAddress, "YARN_HTTPS_PROXY=http://"+p.proxyAddress, "GOTOOLCHAIN=local")
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "CARGO_HTTP_CAINFO"} {
		p.setenv(name + "=" + p.caFile)
	}
	for name, content := range files {
		p.write(name, content)
	}
	p.sh("git add -A; git commit -qm project")
	return p
}

// write creates a file that belongs to the fixture's user. A relative name starts at the checkout.
func (p *projectFixture) write(name, content string) {
	p.Helper()
	p.sh(`mkdir -p "$(dirname "$1")"; printf %s "$2" >"$1"`, name, content)
}

// online runs a script in a sandbox that can reach the registry, and returns its stdout.
func (p *projectFixture) online(script string, flags ...string) string {
	p.Helper()
	return p.runInSandbox(script, append(flags, "--allow-host", projectsHost)...)
}

// offline runs a script in a sandbox that has no network, and returns its stdout.
func (p *projectFixture) offline(script string, flags ...string) string {
	p.Helper()
	before := len(p.registry.Requests())
	output := p.runInSandbox(script, flags...)
	Equal(p, "requests from a sandbox with no network", len(p.registry.Requests())-before, 0)
	return output
}

// installAndCommit runs a script online, and commits in the same sandbox. The commit must add exactly the given files.
func (p *projectFixture) installAndCommit(script, files string) {
	p.Helper()
	p.online(script + "\ngit add -A; git commit -qm 'from the sandbox'")
	Equal(p, "the registry was used", len(p.registry.Requests()) > 0, true)
	Equal(p, "the host's last commit", p.sh("git log -1 --format=%s"), "from the sandbox")
	Equal(p, "the files of that commit", p.sh("git show --format= --name-only | xargs"), files)
	p.assertClean()
}

// offlineInNewWorktree runs a script with no network in a new worktree, which has nothing installed.
func (p *projectFixture) offlineInNewWorktree(script string) string {
	p.Helper()
	p.sh("git worktree add -q --detach ../fresh")
	return p.offline(script, "--repo", "../fresh")
}

// onHost runs a script on the host, which must leave the checkout clean, and returns its stdout.
func (p *projectFixture) onHost(script string) string {
	p.Helper()
	output := p.sh(script)
	p.assertClean()
	return output
}

func (p *projectFixture) assertClean() {
	p.Helper()
	Equal(p, "git status", p.sh("git status --porcelain"), "")
}
