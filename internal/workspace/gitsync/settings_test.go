package gitsync

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/test/testrig"
)

func TestOnlyHarmlessSettingsAreShared(t *testing.T) {
	for _, line := range []string{
		"remote.pushdefault fork", "remote.origin.mirror true", "push.pushoption ci.skip", "fetch.prune true", "color.diff.meta blue",
		"url.git@host:.pushinsteadof https://host/", "url.https://.insteadof git://", "http.https://host/.postbuffer 1",
		"alias.up merge @{u}", "alias.pick cherry-pick -x", "blame.ignorerevsfile .git-blame-ignore-revs", "merge.ours.driver true",
		"submodule.lib.update rebase", "branch.main.mergeoptions --no-ff", "pager.branch false",
	} {
		key, value, _ := strings.Cut(line, " ")
		c := config{{key: key, value: value}}
		testrig.Equal(t, line, c.shareable().String(), c.String())
	}
	for _, line := range []string{
		"remote.pushdefault https://HIDDEN@host/r", "url.https://u:HIDDEN@host/.insteadof x:", "url.x:.insteadof https://HIDDEN@host/",
		"http.https://HIDDEN@host/.postbuffer 1", "http.extraheader HIDDEN", "http.proxy HIDDEN", "remote.origin.proxy HIDDEN",
		"alias.a !HIDDEN", "alias.b -c a.b=HIDDEN push", "alias.c push https://HIDDEN@host/r", "alias.d rebase -x HIDDEN",
		"commit.template ~/HIDDEN", "commit.template /HIDDEN", "fsck.skiplist ../HIDDEN", "fetch.fsck.skiplist /HIDDEN", "core.pager HIDDEN",
		"submodule.lib.update !HIDDEN", "merge.x.driver HIDDEN", "push.pushoption ci.variable=A=HIDDEN", "sendemail.smtppass HIDDEN",
		"user.signingkey HIDDEN", "hook.x.command HIDDEN", "future.key HIDDEN",
	} {
		key, value, _ := strings.Cut(line, " ")
		if shared := (config{{key: key, value: value}}).shareable().String(); strings.Contains(shared, "HIDDEN") {
			t.Errorf("%s is shared as %s", line, shared)
		}
	}
}

func TestScriptsAreFoundInCommands(t *testing.T) {
	top := t.TempDir()
	for _, name := range []string{"tools/check.py", "README.md", "my tools/run"} {
		testrig.Must(t, put(top, name, ""))
	}
	for command, want := range map[string]string{
		"./check.sh README.md":                    "check.sh",
		"!A=b/c exec bash -e check \"$@\"":        "check",
		"my tools/run":                            "my tools/run",
		`"$PWD/my tools/run" --all >out/log`:      "my tools/run",
		"sh -c 'cd tools && ./lint || . ./other'": "tools/lint,tools/other",
		"uv run tools/check.py":                   "tools/check.py",
		"ssh -F ssh_config":                       "ssh_config",
		"python3 -m lint tools; eslint README.md": "",
	} {
		var found []string
		for _, file := range scriptsIn(command, top) {
			name, _ := fsutil.Within(top, file)
			found = append(found, name)
		}
		testrig.Equal(t, command, strings.Join(found, ","), want)
	}
}

func TestNoRemoteIsReachedThroughAProgramInTheCheckout(t *testing.T) {
	top, err := fsutil.Resolve(t.TempDir())
	testrig.Must(t, err)
	g := hostGit(top, filepath.Join(top, ".git")).In(top)
	_, err = g.Run(t.Context(), "init")
	testrig.Must(t, err)
	testrig.Must(t, os.WriteFile(filepath.Join(top, "helper"), nil, 0o644))
	_, err = g.Run(t.Context(), "config", "credential.helper", "!sh helper")
	testrig.Must(t, err)
	_, err = g.Run(t.Context(), "push", "origin")
	testrig.Contains(t, err.Error(), "credential.helper names", "is in the checkout")
}
