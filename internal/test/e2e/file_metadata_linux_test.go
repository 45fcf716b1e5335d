package e2e

import (
	"testing"

	"golang.org/x/sys/unix"

	. "parallel-cc/internal/test/testrig"
)

// This test, like each in this file that uses inBothModes, shows that a copied workspace leaves the same result as a
// bind-mounted workspace.
func TestDirectoriesWithoutPermissionsDoNotBlockEdits(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.Cleanup(func() { f.sh("chmod -R u+rwX .") })
		f.sh(`mkdir closed tracked opened frozen; touch closed/f tracked/f frozen/edited frozen/gone unreadable; git add tracked unreadable
			git commit -qm more; chmod 0 closed tracked opened unreadable; chmod 555 frozen`)
		f.runForWarnings(`echo edit | tee -a a frozen/edited; chmod 755 frozen opened; ` +
			`rm frozen/gone; touch frozen/new opened/new; chmod 555 frozen
			mkdir -p made/deep; echo deep >made/deep/f; chmod 0 made/deep/f made/deep made`)
		Equal(f, "modes", f.sh("stat -c %a closed tracked opened frozen made unreadable | xargs"), "0 0 755 555 0 0")
		Equal(f, "files", f.sh("chmod -R u+rwX .; cat a frozen/edited made/deep/f; ls closed tracked opened frozen | xargs"),
			"one\nedit\nedit\ndeep\nclosed: f frozen: edited new opened: new tracked: f")

		f.sh("chmod 0 closed; chmod 555 frozen")
		f.createKept()
		f.sh("echo host >>frozen/edited")
		Equal(f, "in a kept sandbox", f.exec("cat frozen/edited; echo x >locked; chmod 0 locked"), "edit\nhost")
		Equal(f, "modes in the sandbox", f.exec("stat -c %a closed frozen locked | xargs; rm -f locked"), "0 555 0")
		Equal(f, "modes on the host", f.sh("stat -c %a closed frozen | xargs; test ! -e locked"), "0 555")
		f.killAndCheck()
	})
}

func TestEditedFilesKeepTheirMetadata(t *testing.T) {
	// userACL is the attribute that `setfacl -m u:65534:rw` gives to a file of mode 640.
	const userACL = "\x02\x00\x00\x00" +
		"\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x06\x00\xfe\xff\x00\x00" + "\x04\x00\x04\x00\xff\xff\xff\xff" +
		"\x10\x00\x06\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"
	const access, inherited = "system.posix_acl_access", "system.posix_acl_default"
	inBothModes(t, func(f *fixture) {
		attribute := func(name, key string) string {
			value := make([]byte, 256)
			size, _ := unix.Getxattr(f.dir+"/"+name, key, value)
			return string(value[:max(size, 0)])
		}
		f.sh(`mkdir shared; echo old | tee moved linked replaced pair shared/plain; ln linked ../linked; ` +
			`ln replaced ../replaced; ln pair pair2; chmod g+s shared`)
		Require(f, unix.Setxattr(f.dir+"/a", access, []byte(userACL), 0) == nil, "a file system with ACLs")
		Require(f, unix.Setxattr(f.dir+"/a", "user.note", []byte("mine"), 0) == nil, "a file system with user attributes")
		Must(f, unix.Setxattr(f.dir+"/moved", access, []byte(userACL), 0))
		f.sh("mkdir inherits; touch inherits/plain")
		Must(f, unix.Setxattr(f.dir+"/inherits", inherited, []byte(userACL), 0))

		f.runQuietly(`echo new | tee -a a linked pair shared/plain inherits/plain; ` +
			`echo more >>pair2; rm replaced; echo new >replaced; mv moved renamed
			mkdir shared/dir; echo x >inherits/new; echo x >inherits/private; chmod 600 inherits/private; echo x >first; ln first second`)
		for _, name := range []string{"a", "renamed", "inherits/new"} {
			Equal(f, "the ACL of "+name, attribute(name, access), userACL)
		}
		Equal(f, "the ACL of a file that had none", attribute("inherits/plain", access), "")
		Equal(f, "another attribute", attribute("a", "user.note"), "mine")
		Equal(f, "modes", f.sh("stat -c %a shared shared/dir inherits/private | xargs"), "2755 2755 600")
		Equal(f, "hard links", f.sh("cat ../linked ../replaced pair | xargs; test pair -ef pair2; test first -ef second"),
			"old new old old new more")
		f.assertNoLeftovers()
	})
}

func TestAnEditedFileKeepsItsOwnerAndGroup(t *testing.T) {
	RequireRoot(t)
	inBothModes(t, func(f *fixture) {
		Must(f, unix.Chown(f.dir+"/a", f.uid(), 4321))
		Must(f, unix.Chown(f.dir+"/sub/b", 4321, 4321))
		Must(f, unix.Chmod(f.dir+"/sub/b", 0o666))
		f.runQuietly("echo edit | tee -a a sub/b")
		Equal(f, "on the host", f.sh("stat -c %g a; stat -c %u:%g sub/b; tail -qn1 a sub/b"), "4321\n4321:4321\nedit\nedit")
	})
}

func TestModificationTimesAreSynced(t *testing.T) {
	const listRecent = `find "$@" -maxdepth 0 -newermt '1 hour ago' | xargs`
	inBothModes(t, func(f *fixture) {
		f.sh("echo ignored >.gitignore; mkdir dir; touch untracked ignored back; touch -d yesterday a sub sub/b dir untracked ignored")
		f.runQuietly("touch a dir untracked ignored; touch -d '2001-01-01 00:00' back; echo edit >>sub/b")
		Equal(f, "touched", f.sh(listRecent, "a", "dir", "untracked", "ignored", "back", "sub"), "a dir untracked ignored")

		f.sh("touch -d yesterday a untracked")
		f.createKept()
		f.exec("touch a")
		Equal(f, "touched in a kept sandbox", f.sh(listRecent, "a", "untracked"), "a")
		f.sh("touch -d @1000000000 a untracked")
		Equal(f, "touched on the host", f.exec("stat -c %Y a untracked | xargs; touch untracked"), "1000000000 1000000000")
		Equal(f, "touched again", f.sh(listRecent, "a", "untracked"), "untracked")
		f.killAndCheck()
	})
}

func TestATouchIsNeitherAConflictNorPendingWork(t *testing.T) {
	f := newCopyFixture(t)
	_, resume := f.startPaused("echo inside >a; touch sub/b", "true")
	f.sh("touch a; echo outside >sub/b")
	Equal(t, "parallel-cc's stderr", resume(), "")
	Equal(t, "on the host", f.sh("cat a sub/b"), "inside\noutside")

	f.runQuietly("touch a temporary; rm temporary; touch sub/temporary; rm sub/temporary", "--no-apply")
	f.assertNoLeftovers()
}

func TestAnEditDoesNotReachAHookThroughAHardLink(t *testing.T) {
	f := newCopyFixture(t)
	f.sh("echo true >check; mkdir -p ../main/.git/hooks; ln check ../main/.git/hooks/pre-commit")
	Contains(t, f.runForWarnings("echo edit | tee -a a check"), "check was not applied: git on the host runs it or reads settings from it")
	Equal(t, "on the host", f.sh("cat ../main/.git/hooks/pre-commit a"), "true\none\nedit")
	f.cli(0, "sandbox", "discard", f.sessions()[0].Short())
	f.sh("ln ../main/.git/config settings")
	Contains(t, f.runForWarnings("echo '# edit' >>settings"), "settings was not applied", "hard link")
	f.cli(0, "sandbox", "discard", f.sessions()[0].Short())
	f.assertNoLeftovers()
}
