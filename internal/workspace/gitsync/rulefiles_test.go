//go:build unix

package gitsync

import (
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace/gitsync/gitconfig"
)

func TestIgnoreRulesAndAttributesHaveTheHostsEffect(t *testing.T) {
	t.Parallel()
	const describe = `git status --short; git check-attr -a one.txt two.md; git ls-files --eol
		printf 'a\r\n' | git hash-object --stdin --path=new.md`
	for name, script := range map[string]string{
		"absolute": `echo '*.log' >../rules; git config core.excludesFile "$PWD/../rules"`,
		"relative": `printf '\357\273\277*.log\r\nIcon[\r]\n' >.rules; git config core.excludesFile .rules`,
		"included": `printf '[core]\nexcludesFile = ../ignore\nautocrlf = input\n' >../more; echo '*.log' >../ignore
			git config includeIf.onbranch:main.path "$PWD/../more"`,
		"worktree": `git config extensions.worktreeConfig true; echo '*.log' >../ignore
			git config --worktree core.excludesFile ../ignore`,
		"negated": `echo '*.log' >../ignore; git config core.excludesFile ../ignore
			mkdir .git/info; printf '\357\273\277!a.log\n' >.git/info/exclude`,
		"attributes": `echo '* text eol=crlf' >../attributes; git config core.attributesFile ../attributes
			echo '*.txt -text eol=lf' >.gitattributes`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newSandbox(t, `touch a.log b.log "$(printf 'Icon\r')"; `+script)
			f.wantSandbox(describe, f.host(describe))
		})
	}
}

func TestAKeptSandboxGetsChangedRules(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "touch a.log; git config core.excludesFile ../ignore; git config core.attributesFile ../attributes")
	f.host("echo '*.log' >../ignore; echo 'base -diff' >../attributes")
	refresh, err := f.repo.Private().Refresh(t.Context(), nil)
	testrig.Must(t, err)
	testrig.Must(t, refresh.Apply())
	f.wantSandbox("git status --short; git check-attr -a base", "base: diff: unset")
	refresh, err = f.repo.Private().Refresh(t.Context(), nil)
	testrig.Must(t, err)
	testrig.Equal(t, "a second refresh is needed", refresh != nil, false)
}

func TestRemotesLeadWhereTheyDoOnTheHost(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ base, prefix, url, want string }{
		{"https://HIDDEN@real.test/", "gh:", "gh:o/r", "https://real.test/o/r"},
		{"https://me:HIDDEN@", "https://", "https://real.test/r", "https://real.test/r"},
		{"https://real.test/", "https://HIDDEN@old.test/", "https://HIDDEN@old.test/r", "https://real.test/r"},
		{"https://real.test/", "work::", "work::r", "https://real.test/r"},
		{"git@real.test:", "https://real.test/", "https://real.test/r", "git@real.test:r"},
	} {
		f := newSandbox(t, "git config 'url."+c.base+".insteadOf' "+c.prefix+"; git remote add origin "+c.url+
			"; git config submodule.lib.url "+c.url)
		f.wantSandbox(`git remote get-url origin; git config submodule.lib.url; grep -r HIDDEN "$GIT_DIR" || true`,
			c.want+"\n"+c.want)
	}
}

func TestOtherRepositoriesGetOnlyTheRulesThatNeedNoKey(t *testing.T) {
	t.Parallel()
	repo := newCheckout(t).open()
	for base, prefix := range map[string]string{"https://mirror.test/": "https://a.test/", "git@b.test:": "https://b.test/"} {
		repo.config = append(repo.config, gitconfig.Setting{Key: "url." + base + ".insteadof", Value: prefix})
	}
	config := UserFiles(t.Context(), repo.Checkout, repo, Identity{})[".config/git/config"]
	testrig.Contains(t, config, "https://mirror.test/")
	testrig.Equal(t, "has the rule for ssh", strings.Contains(config, "b.test"), false)
}

func TestSSHHostsAreFoundInEveryKindOfAddress(t *testing.T) {
	t.Parallel()
	f := newCheckout(t)
	f.host(`git remote add a git@one:r; git remote add b ssh://two:22/r; git remote add c https://web.test/r
		git remote add d short:r; git config url.three:.insteadOf short:; git remote add e ./dir:name`)
	testrig.Equal(t, "hosts", strings.Join(f.open().SSHHosts(), " "), "one two three")
}

func TestToolsRefsAreImportedQuietly(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "")
	f.sandbox(`c=$(git commit-tree -m keep HEAD^{tree})
		for ref in jj/keep/1 branchless/1 bugs/1 identities/1 notes/review; do git update-ref refs/$ref $c; done`)
	testrig.Equal(t, "messages", userMessages(f.mustImport()), "")
	f.wantHost("git for-each-ref --format='%(subject)' | grep -c keep", "5")
}

func TestOnlyCommitsThatWereMadeUnsignedAreReported(t *testing.T) {
	t.Parallel()
	const sign = `ssh-keygen -q -t ed25519 -N '' -f ../key; git config gpg.format ssh; git config user.signingKey ../key; `
	for script, want := range map[string]int{
		"commit one; commit two":                              1,
		"git branch topic; git tag v1":                        0,
		"commit one; git update-ref refs/remotes/up/main @":   0,
		sign + "git config commit.gpgsign true; commit other": 0,
	} {
		f := newSandbox(t, "git config commit.gpgsign true")
		f.sandbox(script)
		testrig.Equal(t, script, strings.Count(userMessages(f.mustImport()), "unsigned"), want)
	}

	f := newSandbox(t, sign+"git config commit.gpgsign true")
	f.sandbox("commit one; commit two")
	_, command, _ := strings.Cut(userMessages(f.mustImport()), "`")
	command, _, _ = strings.Cut(command, "`")
	f.host(command)
	f.wantHost("git log --format=raw | grep -c ^gpgsig", "2")
}
