package workspace

import (
	"fmt"
	"strings"
	"testing"

	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
)

// describeMounts returns a line "TARGET SOURCE MODE" for each mount. Sources are relative to the fixture's root, and
// the source of an empty directory is "-".
func (f *fixture) describeMounts(plan *Plan) string {
	var described []string
	for _, m := range plan.Mounts {
		source := "-"
		if m.Source != "" {
			source = strings.TrimPrefix(m.Source, f.root+"/")
		}
		mode := "ro"
		if m.Writable {
			mode = "rw"
		}
		described = append(described, m.Target+" "+source+" "+mode)
	}
	return lines(described)
}

func TestABindMountReplacesTheGitDirectory(t *testing.T) {
	f := newFixture(t, initRepo)
	Equal(t, "the mounts", f.describeMounts(f.plan()), lines([]string{
		"/workspace checkout rw",
		"/workspace/.git state/workspace/git/0/private rw",
		"/.parallel-cc/git/0/0/objects checkout/.git/objects ro",
	}))
}

func TestALinkedWorktreeGetsAGitFileThatIsNeverReplaced(t *testing.T) {
	f := newFixture(t, initRepo+"git worktree add -q ../linked")
	f.checkout = f.root + "/linked"
	Contains(t, f.describeMounts(f.plan()),
		"/.parallel-cc/git/0/repo state/workspace/git/0/private rw",
		"/workspace/.git state/workspace/git/0/pointer/.git ro")
	const gitFile = " ../state/workspace/git/0/pointer/.git"
	Equal(t, "the git file", f.onHost("cat"+gitFile), "gitdir: /.parallel-cc/git/0/repo")

	// A warm sandbox has mounted the file before the run inspects the checkout.
	inode := f.onHost("stat -c %i" + gitFile)
	f.options.ReuseDir = true
	f.plan()
	Equal(t, "the git file's inode", f.onHost("stat -c %i"+gitFile), inode)
}

func TestSubmodulesGetPrivateGitDirectories(t *testing.T) {
	f := newFixture(t, initRepo+addSubmodule+`mkdir empty
		git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),empty"`)
	Contains(t, f.describeMounts(f.plan()),
		"/workspace/lib checkout/lib rw",
		"/workspace/lib/.git state/workspace/git/1/pointer/.git ro",
		"/workspace/empty checkout/empty ro")
}

func TestABrokenRepositoryIsHiddenWithAWarning(t *testing.T) {
	f := newFixture(t, "mkdir .git; echo secret >.git/config")
	plan := f.plan()
	Equal(t, "the mounts", f.describeMounts(plan), "/workspace checkout rw\n/workspace/.git - ro")
	Contains(t, lines(NewProvisioner(plan, SandboxInfo{}).Warnings()), "is not available in the sandbox")
}

func TestProtectedFilesAreMountedReadOnly(t *testing.T) {
	f := newFixture(t, initRepo+`mkdir -p tools/hooks; git config core.hooksPath tools/hooks
		touch shared.config; git config include.path ../shared.config; git worktree add -q nested`)
	Contains(t, f.describeMounts(f.plan()),
		"/workspace/tools checkout/tools rw",
		"/workspace/tools/hooks checkout/tools/hooks ro",
		"/workspace/shared.config checkout/shared.config ro",
		"/workspace/nested/.git checkout/nested/.git ro")
}

func TestHiddenFilesAreReplacedWithEmptyOnes(t *testing.T) {
	f := newFixture(t, initRepo+"commit login; mkdir keys; touch .env keys/id token")
	f.options.Rules.Hide = []string{"keys/", "a"}
	f.options.HideSecrets = true
	f.options.Credentials = []string{f.checkout + "/token", f.checkout + "/login"}
	plan := f.plan()
	Contains(t, f.describeMounts(plan),
		"/workspace/.env state/workspace/blank ro", "/workspace/keys - ro", "/workspace/token state/workspace/blank ro")
	provisioner := NewProvisioner(plan, SandboxInfo{})
	Equal(t, "the secrets", words(provisioner.HiddenSecrets()), ".env")
	Contains(t, lines(provisioner.Warnings()), "login has credentials", "can read them from git anyway: a")
}

func TestAUsersMountExposesNothingThatTheWorkspaceProtects(t *testing.T) {
	f := newFixture(t, initRepo+"touch ../credential")
	f.options.Copy = true
	f.options.Credentials = []string{f.root + "/credential"}
	f.options.Mounts = []provider.Mount{{Source: f.root, Target: "/all", Writable: true}}
	Equal(t, "the mounts", f.describeMounts(f.plan()), lines([]string{
		"/all " + f.root + " rw",
		"/all/state - ro",
		"/all/credential state/workspace/blank ro",
		"/all/checkout checkout rw",
		"/all/checkout/.git checkout/.git ro",
	}))
}

func TestUnsafeMountsAreRefused(t *testing.T) {
	f := newFixture(t, initRepo+"ln -s .. link")
	for source, want := range map[string]string{
		"/checkout/.git/refs": "a sandbox must not write to",
		"/checkout/link":      "which is outside the checkout",
		"/state/workspace":    "cannot be shared with a sandbox",
		"/missing":            "no such file",
	} {
		f.options.Mounts = []provider.Mount{{Source: f.root + source, Target: "/data", Writable: true}}
		_, err := f.inspect().Plan()
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestFindCheckoutReturnsTheTopOfTheRepository(t *testing.T) {
	f := newFixture(t, "mkdir -p .git sub/deep; touch file")
	checkout, err := FindCheckout(f.checkout + "/sub/deep")
	Must(t, err)
	Equal(t, "the top", checkout.Top, f.checkout)
	Equal(t, "the working directory", NewCheckout(f.checkout, f.checkout+"/sub").Dir, "/workspace/sub")
	_, err = FindCheckout(f.checkout + "/file")
	Contains(t, fmt.Sprint(err), "is not a directory")
	Contains(t, fmt.Sprint(Checkout{Top: "/"}.RefuseHomeDir()), "your whole home directory")
}
