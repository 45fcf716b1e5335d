package gitconfig

import "strings"

const (
	transportProgramKeys = `core.sshcommand core.askpass core.gitproxy credential.helper credential.*.helper
		remote.*.receivepack remote.*.uploadpack gpg.program gpg.*.program gpg.*.defaultkeycommand`

	localProgramKeys = `hook.*.command core.fsmonitor core.editor core.pager core.alternaterefscommand sequence.editor
		filter.*.clean filter.*.smudge filter.*.process diff.external diff.*.command diff.*.textconv merge.*.driver
		difftool.*.cmd difftool.*.path mergetool.*.cmd mergetool.*.path interactive.difffilter trailer.*.cmd
		trailer.*.command gc.recentobjectshook uploadpack.packobjectshook submodule.*.update`
)

// NamesTransportProgram reports whether the value is a command that git may run when it contacts a remote.
func (s Setting) NamesTransportProgram() bool { return hasWord(transportProgramKeys, s.Pattern()) }

// NamesProgram reports whether the value is a command that git may run in ordinary use.
func (s Setting) NamesProgram() bool {
	return hasWord(localProgramKeys, s.Pattern()) || strings.HasPrefix(s.Key, "pager.") || s.NamesTransportProgram()
}
