package gitconfig

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

// These settings are shared only if their value passes a check.
const (
	urlRewriteKeys = `url.*.insteadof url.*.pushinsteadof`
	// A remote can be given by its name or by its address.
	remoteKeys = `remote.*.url remote.*.pushurl remote.pushdefault submodule.*.url branch.*.remote branch.*.pushremote
		lfs.url lfs.pushurl remote.*.lfsurl remote.*.lfspushurl fetch.bundleuri`
	pathKeys = `blame.ignorerevsfile commit.template diff.orderfile mailmap.file format.outputdirectory
		format.signaturefile fsck.skiplist fetch.*.skiplist`
	optionalProgramKeys = `core.pager core.editor sequence.editor merge.*.driver`
	freeTextKeys        = `branch.*.mergeoptions push.pushoption remote.*.serveroption format.headers
		submodule.*.update`
)

// sensitiveText matches free text that may hold a command, a credential or a path of the host.
const sensitiveText = `(?i)^\s*!|--exec|-pack\b|--extcmd` + // a shell command, or an option that takes one
	`|://|\w:\S*@\w` + // a URL, or user:password@host
	`|(^|[\s='"])(~|/\w|[a-z]:[\\/])` + // an absolute path
	`|token|passw|secret|authoriz|credential|header|key=|variable=`

// Shareable returns the settings that a sandbox gets: those that change what git does, and neither hold a credential
// nor name a program of the host. Only known keys are shared, so that a new kind of secret stays out.
func (c Config) Shareable() Config {
	filter := shareFilter{harmless: harmlessKeys(), sensitive: regexp.MustCompile(sensitiveText)}
	var shared Config
	for _, setting := range c {
		if cleaned, ok := filter.apply(setting); ok {
			shared = append(shared, cleaned)
		}
	}
	return c.expandAddresses(shared)
}

type shareFilter struct {
	harmless  map[string]string
	sensitive *regexp.Regexp
}

// apply returns the setting without credentials, and whether it may be shared in that form.
func (f shareFilter) apply(s Setting) (Setting, bool) {
	section, subsection, name := SplitKey(s.Key)
	switch {
	case hasWord(urlRewriteKeys, s.Pattern()):
		s.Key = section + "." + stripCredentialsInPrefix(subsection) + "." + name
		return s, stripCredentialsInPrefix(s.Value) == s.Value
	case strings.Contains(subsection, "://") && stripCredentialsInPrefix(subsection) != subsection:
		return s, false
	case hasWord(remoteKeys, s.Pattern()):
		s.Value = StripCredentials(s.Value)
		return s, true
	}
	return s, f.isHarmless(s)
}

// isHarmless reports whether a setting may be shared unchanged.
func (f shareFilter) isHarmless(s Setting) bool {
	section, _, name := SplitKey(s.Key)
	pattern := s.Pattern()
	switch {
	case hasWord(pathKeys, pattern):
		return s.Value == "" || isInWorkTree(s.Value)
	case hasWord(optionalProgramKeys, pattern), section == "pager":
		return slices.Contains([]string{"", "true", "false", "on", "off", "cat", ":"}, s.Value)
	case section == "alias":
		return !f.sensitive.MatchString(s.Value) && !aliasSetsProgram(s.Value)
	case hasWord(freeTextKeys, pattern), section == "remotes":
		return !f.sensitive.MatchString(s.Value)
	}
	names := f.harmless[strings.TrimSuffix(pattern, "."+name)]
	return names == "*" || hasWord(names, name)
}

// isInWorkTree reports whether a path from a setting names a file of the work tree, and so the same file in a sandbox.
func isInWorkTree(path string) bool {
	// Git expands "~" and "%(prefix)", also after a marker such as ":(optional)".
	isExpanded := strings.HasPrefix(path, "~") || strings.HasPrefix(path, "%(") ||
		strings.Contains(path, ")/") || strings.Contains(path, ")~")
	isInGitDir := fsutil.GitPrefix(filepath.ToSlash(filepath.Clean(path))) != ""
	return filepath.IsLocal(path) && !isExpanded && !isInGitDir
}

// aliasSetsProgram reports whether an alias changes a setting or takes a command, either of which may hold anything.
func aliasSetsProgram(alias string) bool {
	words := strings.Fields(alias)
	if len(words) == 0 {
		return false
	}
	switch verb := words[0]; {
	case strings.HasPrefix(verb, "-"), verb == "clone":
		return slices.ContainsFunc(words, func(word string) bool {
			return word == "-c" || strings.HasPrefix(word, "--config")
		})
	case verb == "rebase", verb == "difftool":
		return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "-x") })
	default:
		return hasWord("config send-email imap-send", verb)
	}
}
