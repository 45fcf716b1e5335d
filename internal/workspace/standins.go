package workspace

import (
	"path"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// A project's `prepare` script often installs hooks with a command that trips over the protection of the host's git,
// and then the whole install fails. Such a program gets a stand-in, which deals with that one case and otherwise runs
// the real program.

// standInStart removes the stand-in's own directory from PATH.
const standInStart = `#!/bin/sh
own=${0%/*}:
case $PATH in *"$own"*) PATH=${PATH%%"$own"*}${PATH#*"$own"} ;; esac
`

// chmodStandIn lets `chmod +x` skip the files at or below a path for which is_protected succeeds. On a read-only mount
// chmod fails even if it would change nothing. A writable copy of the hooks would avoid that, but would lose any edit.
const chmodStandIn = `case " $* " in
*+x\ * | *+rx\ * | *+rwx\ * | *\ 7[0-7][0-7]\ * | *\ 07[0-7][0-7]\ *) ;;
*) exec chmod "$@" ;;
esac
chmod "$@" 2>/dev/null && exit
is_hook() {
	file=$(readlink -f -- "$1" 2>/dev/null)
	while [ -n "$file" ]; do
		is_protected "$file" && return
		file=${file%/*}
	done
	return 1
}
operands=0 hooks=0
for word; do
	shift
	if [ -e "$word" ] && is_hook "$word"; then
		hooks=$((hooks + 1))
		[ -x "$word" ] || printf 'chmod: %s stays as it is, because git on the host uses it\n' "$word" >&2
		continue
	fi
	case $word in -*) ;; *) operands=$((operands + 1)) ;; esac
	set -- "$@" "$word"
done
# The mode is the only operand that is left if every file was a hook.
[ $hooks -gt 0 ] && [ $operands -eq 1 ] && exit
exec chmod "$@"
`

// lfsStandIn lets `git lfs install --local` replace the guest's filter. Git LFS replaces only its own.
const lfsStandIn = `case "$1: $* " in
install:*\ --local\ * | install:*\ -l\ *)
	git config --local filter.lfs.clean 'git-lfs clean -- %f' 2>/dev/null
	git config --local filter.lfs.smudge 'git-lfs smudge -- %f' 2>/dev/null
	;;
esac
exec git-lfs "$@"
`

// StandIns returns the scripts that the sandbox needs, by the name of the program that each stands in for.
func (p *Provisioner) StandIns() map[string]string {
	scripts := map[string]string{}
	if test := p.readOnlyHookTest(); test != "" {
		scripts["chmod"] = standInStart + "is_protected() { " + test + "; }\n" + chmodStandIn
	}
	if len(p.record.Repos) > 0 && p.record.Repos[0].Filters().HasLFS() {
		scripts["git-lfs"] = standInStart + lfsStandIn
	}
	return scripts
}

// readOnlyHookTest returns a shell's test of whether $1 is one of the protected files that are mounted read-only, under
// any of the checkout's names. It returns "" if there is no such file.
func (p *Provisioner) readOnlyHookTest() string {
	var tests []string
	for _, f := range p.record.protection.files {
		if fsutil.GitPrefix(f.Path) == "" && NewGuard(p.record).isMountedReadOnly(f.Path) {
			tests = append(tests, `[ "$1" -ef `+hint.ShellQuote(path.Join(provider.WorkspaceDir, f.Path))+` ]`)
		}
	}
	return strings.Join(tests, " || ")
}
