package gitsync

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

// The settings that a sandbox gets are listed, so that a new kind of secret stays
// out. The lists follow `git help --config` of git 2.56. Left out are credentials,
// programs and paths of the host, signing, the settings of servers and of graphical
// and mail tools, and those that change the format of the private git directory.

// plainKeys maps a section, with ".*" if it has a subsection, to the names whose values are always harmless.
func plainKeys() map[string]string {
	const http = `version postbuffer lowspeedlimit lowspeedtime maxrequests minsessions followredirects noepsv sslverify sslversion
		maxretries maxretrytime retryafter keepaliveidle keepaliveinterval keepalivecount`
	return map[string]string{
		"add": "ignoreerrors ignore-errors", "advice": "*", "am": "keepcr messageid threeway", "apply": "ignorewhitespace whitespace",
		"attr": "tree", "author": "name email", "committer": "name email",
		"blame":    "blankboundary coloring date markignoredlines markunblamablelines showemail showroot",
		"branch":   "autosetupmerge autosetuprebase sort",
		"branch.*": "merge rebase description deletemerged",
		"checkout": "defaultremote guess workers thresholdforparallelism", "clean": "requireforce",
		"clone": "defaultremotename filtersubmodules rejectshallow", "color": "*", "color.*": "*", "column": "*",
		"commit": "cleanup status verbose", "completion": "commands",
		"core": `filemode symlinks ignorecase precomposeunicode autocrlf eol safecrlf whitespace quotepath abbrev commentchar commentstring
			sparsecheckout sparsecheckoutcone checkroundtripencoding checkstat trustctime bigfilethreshold compression loosecompression
			maxtreedepth notesref protecthfs protectntfs usereplacerefs warnambiguousrefs filesreflocktimeout packedrefstimeout
			configlocktimeout preloadindex commitgraph multipackindex deltabasecachelimit packedgitlimit packedgitwindowsize`,
		"diff": `algorithm autorefreshindex colormoved colormovedws context dirstat dstprefix srcprefix ignoresubmodules indentheuristic
			interhunkcontext mnemonicprefix noprefix relative renamelimit renames statgraphwidth statnamewidth submodule
			suppressblankempty wordregex wserrorhighlight`,
		"diff.*":     "binary wordregex xfuncname funcname algorithm",
		"extensions": "partialclone", "fastimport": "unpacklimit",
		"fetch": `all followremotehead fsckobjects negotiationalgorithm output parallel prune prunetags recursesubmodules
			showforcedupdates unpacklimit`,
		"fetch.*": "*", "fsck": "*",
		"format": `attach cc to from commitlistformat coverfromdescription coverletter encodeemailheaders filenamemaxlength
			forceinbodyfrom mboxrd noprefix notes numbered pretty signoff signature subjectprefix suffix thread useautobase`,
		"gc":   "aggressivedepth aggressivewindow pruneexpire reflogexpire reflogexpireunreachable rerereresolved rerereunresolved",
		"gc.*": "reflogexpire reflogexpireunreachable", "gpg": "mintrustlevel",
		"grep": "column extendedregexp fallbacktonoindex fullname linenumber patterntype threads",
		"help": "autocorrect", "http": http, "http.*": http, "i18n": "commitencoding logoutputencoding",
		"init": "defaultbranch defaultobjectformat", "interactive": "singlekey",
		"log":      "abbrevcommit date decorate diffmerges excludedecoration follow graphcolors graphindent initialdecorationset mailmap showroot",
		"mailinfo": "scissors", "mailmap": "blob",
		"merge": `autostash branchdesc conflictstyle defaulttoupstream directoryrenames ff log renamelimit renames renormalize stat
			suppressdest verbosity verifysignatures default`,
		"merge.*": "recursive",
		"notes":   "displayref mergestrategy rewritemode rewriteref", "notes.*": "mergestrategy amend rebase",
		"pack":   "compression depth window windowmemory threads deltacachesize deltacachelimit packsizelimit usesparse usepathwalk",
		"pretty": "*", "promisor": "quiet", "protocol": "allow version", "protocol.*": "allow",
		"pull": "autostash ff octopus rebase twohead",
		"push": "autosetupremote default followtags negotiate recursesubmodules usebitmaps useforceifincludes",
		"rebase": `abbreviatecommands autosquash autostash backend forkpoint instructionformat maxlabellength missingcommitscheck
			rebasemerges reschedulefailedexec stat updaterefs`,
		"remote.*": `fetch push tagopt promisor partialclonefilter mirror prune prunetags followremotehead skipdefaultupdate skipfetchall
			negotiationinclude negotiationrestrict`,
		"replay": "refaction", "rerere": "enabled autoupdate", "revert": "reference", "safe": "barerepository", "showbranch": "default",
		"sparse": "expectfilesoutsideofpatterns", "stash": "index showincludeuntracked showpatch showstat",
		"status": `aheadbehind branch comparebranches displaycommentprefix relativepaths renamelimit renames short showstash
			showuntrackedfiles submodulesummary`,
		"submodule":   "active recurse fetchjobs propagatebranches",
		"submodule.*": "active branch ignore fetchrecursesubmodules",
		"tag":         "sort", "tar": "umask",
		"trailer": "ifexists ifmissing separators where", "trailer.*": "ifexists ifmissing key where",
		"transfer": "credentialsinurl fsckobjects unpacklimit", "user": "useconfigonly",
		"versionsort": "suffix prereleasesuffix", "worktree": "guessremote",
	}
}

// sharer decides what a sandbox gets of each setting.
type sharer struct {
	plain map[string]string
	// private matches free text that may hold a credential, a command or a path of the host.
	private *regexp.Regexp
}

// shareable returns the settings that change what git does, and neither hold a
// credential nor name a program of the host.
func (c config) shareable() config {
	sh := sharer{plain: plainKeys(), private: regexp.MustCompile(
		`(?i)^\s*!|://|\w:\S*@\w|(^|[\s='"])(~|/\w|[a-z]:[\\/])|--exec|-pack\b|--extcmd|token|passw|secret|authoriz|credential|header|key=|variable=`)}
	var kept config
	for _, s := range c {
		if shared, ok := sh.share(s); ok {
			kept = append(kept, shared)
		}
	}
	return kept
}

func (sh sharer) share(s setting) (setting, bool) {
	section, subsection, name := split(s.key)
	pattern := keyPattern(s.key)
	is := func(patterns string) bool { return slices.Contains(strings.Fields(patterns), pattern) }
	switch {
	case is("url.*.insteadof url.*.pushinsteadof"):
		s.key = "url." + prefixWithoutCredentials(subsection) + "." + name
		return s, prefixWithoutCredentials(s.value) == s.value
	case strings.Contains(subsection, "://") && prefixWithoutCredentials(subsection) != subsection:
		return s, false
	case is("remote.*.url remote.*.pushurl remote.pushdefault submodule.*.url branch.*.remote branch.*.pushremote"):
		s.value = withoutCredentials(s.value)
		return s, true
	case is("blame.ignorerevsfile commit.template diff.orderfile mailmap.file format.outputdirectory format.signaturefile fsck.skiplist fetch.*.skiplist"):
		return s, s.value == "" || isInWorkTree(s.value)
	case is("core.pager core.editor sequence.editor merge.*.driver"), section == "pager":
		return s, slices.Contains([]string{"", "true", "false", "on", "off", "cat", ":"}, s.value)
	case section == "alias":
		return s, !sh.private.MatchString(s.value) && !aliasSetsProgram(s.value)
	case is("branch.*.mergeoptions push.pushoption remote.*.serveroption format.headers submodule.*.update"), section == "remotes":
		return s, !sh.private.MatchString(s.value)
	}
	names := strings.Fields(sh.plain[strings.TrimSuffix(pattern, "."+name)])
	return s, slices.Contains(names, name) || slices.Contains(names, "*")
}

// isInWorkTree reports whether a path means the same file inside a sandbox.
func isInWorkTree(name string) bool {
	isExpanded := strings.HasPrefix(name, "~") || strings.HasPrefix(name, "%(") || strings.Contains(name, ")/") || strings.Contains(name, ")~")
	return filepath.IsLocal(name) && !isExpanded && fsutil.GitPrefix(filepath.ToSlash(filepath.Clean(name))) == ""
}

// aliasSetsProgram reports whether an alias changes a setting or takes a command, either of which may be anything.
func aliasSetsProgram(alias string) bool {
	words := strings.Fields(alias)
	if len(words) == 0 {
		return false
	}
	switch verb := words[0]; {
	case strings.HasPrefix(verb, "-"), verb == "clone":
		return slices.ContainsFunc(words, func(word string) bool { return word == "-c" || strings.HasPrefix(word, "--config") })
	case verb == "rebase", verb == "difftool":
		return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "-x") })
	default:
		return slices.Contains([]string{"config", "send-email", "imap-send"}, verb)
	}
}

// prefixWithoutCredentials is withoutCredentials for the start of a URL, which may not parse.
func prefixWithoutCredentials(prefix string) string {
	if !strings.ContainsAny(prefix, "@?#") && !strings.Contains(prefix, "::") {
		return prefix
	}
	return withoutCredentials(prefix)
}

// forSandbox returns the shareable settings with the identity that commits inside.
func (c config) forSandbox(chosen Identity) config {
	// author.* and committer.* would override the chosen user.*.
	shared := slices.DeleteFunc(c.shareable(), func(s setting) bool {
		section, _, name := split(s.key)
		isChosen := (name == "name" && chosen.Name != "") || (name == "email" && chosen.Email != "")
		return isChosen && (section == "author" || section == "committer")
	})
	return append(shared, c.identity(chosen)...)
}
