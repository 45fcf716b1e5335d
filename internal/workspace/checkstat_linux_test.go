package workspace

import (
	"testing"

	"parallel-cc/internal/test/dirsandbox"
	. "parallel-cc/internal/test/testrig"
)

func TestGitIgnoresInodesThatAMountChanges(t *testing.T) {
	f := newBindMount(t, "mkdir sub; commit sub/b; touch -d 2020-01-01 sub/b; git status; echo edit >>a; cp -a . ../share")
	share := f.root + "/share"
	const listModified = "git --work-tree=../share diff-index --name-only HEAD"
	Equal(t, "modified files without the setting", f.inSandbox(listModified), "a\nsub/b")

	Must(t, f.provisioner.AdaptGitToMount(t.Context(), rebaseBox(dirsandbox.Sandbox{}, share)))
	Equal(t, "modified files", f.inSandbox(listModified), "a")

	f.onHost("git config pull.rebase true")
	f.sync()
	Equal(t, "modified files after new settings", f.inSandbox("git config pull.rebase; "+listModified), "true\na")
	Equal(t, "the host's setting", f.onHost("git config core.checkStat || echo unset"), "unset")
}

func TestGitStaysStrictWhereAMountChangesNoInodes(t *testing.T) {
	const showSetting = "git config core.checkStat || echo unset"
	t.Run("the index has the inodes of an earlier copy of the files", func(t *testing.T) {
		f := newBindMount(t, "touch -d 2020-01-01 a; git status; cp -p a new; mv new a")
		Must(t, f.provisioner.AdaptGitToMount(t.Context(), rebaseBox(dirsandbox.Sandbox{}, f.checkout)))
		Equal(t, "the setting", f.inSandbox(showSetting), "unset")
	})
	t.Run("another file is mounted over the tracked one", func(t *testing.T) {
		f := newBindMount(t, "touch -d 2020-01-01 a; git status; mkdir ../mounted; echo another file >../mounted/a")
		Must(t, f.provisioner.AdaptGitToMount(t.Context(), rebaseBox(dirsandbox.Sandbox{}, f.root+"/mounted")))
		Equal(t, "the setting", f.inSandbox(showSetting), "unset")
	})
}
