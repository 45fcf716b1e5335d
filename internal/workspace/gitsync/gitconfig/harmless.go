package gitconfig

// harmlessKeys lists the settings that can be shared with a sandbox whatever their value. It maps a section, followed
// by ".*" if the key has a subsection, to a list of names, or to "*" for all names.
//
// The list follows `git help --config` of git 2.56. It leaves out credentials, programs and paths of the host, signing,
// the settings of servers and of graphical and mail tools, and those that change the format of a git directory.
func harmlessKeys() map[string]string {
	const http = `version postbuffer lowspeedlimit lowspeedtime maxrequests minsessions followredirects noepsv
		sslverify sslversion maxretries maxretrytime retryafter keepaliveidle keepaliveinterval keepalivecount`
	return map[string]string{
		"add":        "ignoreerrors ignore-errors",
		"advice":     "*",
		"am":         "keepcr messageid threeway",
		"apply":      "ignorewhitespace whitespace",
		"attr":       "tree",
		"author":     "name email",
		"blame":      "blankboundary coloring date markignoredlines markunblamablelines showemail showroot",
		"branch":     "autosetupmerge autosetuprebase sort",
		"branch.*":   "merge rebase description deletemerged",
		"checkout":   "defaultremote guess workers thresholdforparallelism",
		"clean":      "requireforce",
		"clone":      "defaultremotename filtersubmodules rejectshallow",
		"color":      "*",
		"color.*":    "*",
		"column":     "*",
		"commit":     "cleanup status verbose",
		"committer":  "name email",
		"completion": "commands",
		"core": `filemode symlinks ignorecase precomposeunicode autocrlf eol safecrlf whitespace quotepath
			abbrev commentchar commentstring sparsecheckout sparsecheckoutcone checkroundtripencoding checkstat
			trustctime bigfilethreshold compression loosecompression maxtreedepth notesref protecthfs protectntfs
			usereplacerefs warnambiguousrefs filesreflocktimeout packedrefstimeout configlocktimeout preloadindex
			commitgraph multipackindex deltabasecachelimit packedgitlimit packedgitwindowsize ignorestat`,
		"diff": `algorithm autorefreshindex colormoved colormovedws context dirstat dstprefix srcprefix
			ignoresubmodules indentheuristic interhunkcontext mnemonicprefix noprefix relative renamelimit renames
			statgraphwidth statnamewidth submodule suppressblankempty wordregex wserrorhighlight`,
		"diff.*":     "binary wordregex xfuncname funcname algorithm",
		"extensions": "partialclone",
		"fastimport": "unpacklimit",
		"fetch": `all followremotehead fsckobjects negotiationalgorithm output parallel prune prunetags
			recursesubmodules showforcedupdates unpacklimit hiderefs uriprotocols`,
		"fetch.*": "*",
		"format": `attach cc to from commitlistformat coverfromdescription coverletter encodeemailheaders
			filenamemaxlength forceinbodyfrom mboxrd noprefix notes numbered pretty signoff signature subjectprefix
			suffix thread useautobase`,
		"fsck": "*",
		"gc": `aggressivedepth aggressivewindow pruneexpire reflogexpire reflogexpireunreachable
			rerereresolved rerereunresolved`,
		"gc.*":        "reflogexpire reflogexpireunreachable",
		"gpg":         "mintrustlevel",
		"grep":        "column extendedregexp fallbacktonoindex fullname linenumber patterntype threads",
		"help":        "autocorrect",
		"http":        http,
		"http.*":      http,
		"i18n":        "commitencoding logoutputencoding",
		"init":        "defaultbranch defaultobjectformat",
		"interactive": "singlekey",
		"lfs": `fetchinclude fetchexclude fetchrecentalways fetchrecentcommitsdays fetchrecentrefsdays
			fetchrecentremoterefs skipdownloaderrors allowincompletepush locksverify setlockablereadonly
			concurrenttransfers`,
		"log": `abbrevcommit date decorate diffmerges excludedecoration follow graphcolors graphindent
			initialdecorationset mailmap showroot`,
		"mailinfo": "scissors",
		"mailmap":  "blob",
		"merge": `autostash branchdesc conflictstyle defaulttoupstream directoryrenames ff log renamelimit
			renames renormalize stat suppressdest verbosity verifysignatures default`,
		"merge.*": "recursive",
		"notes":   "displayref mergestrategy rewritemode rewriteref",
		"notes.*": "mergestrategy amend rebase",
		"pack": `compression depth window windowmemory threads deltacachesize deltacachelimit packsizelimit
			usesparse usepathwalk`,
		"pretty":     "*",
		"promisor":   "quiet acceptfromserver",
		"protocol":   "allow version",
		"protocol.*": "allow",
		"pull":       "autostash ff octopus rebase twohead",
		"push": `autosetupremote default followtags negotiate recursesubmodules usebitmaps
			useforceifincludes`,
		"rebase": `abbreviatecommands autosquash autostash backend forkpoint instructionformat maxlabellength
			missingcommitscheck rebasemerges reschedulefailedexec stat updaterefs`,
		"remote.*": `fetch push tagopt promisor partialclonefilter mirror prune prunetags followremotehead
			skipdefaultupdate skipfetchall negotiationinclude negotiationrestrict`,
		"replay":     "refaction",
		"rerere":     "enabled autoupdate",
		"revert":     "reference",
		"safe":       "barerepository",
		"showbranch": "default",
		"sparse":     "expectfilesoutsideofpatterns",
		"stash":      "index showincludeuntracked showpatch showstat",
		"status": `aheadbehind branch comparebranches displaycommentprefix relativepaths renamelimit renames
			short showstash showuntrackedfiles submodulesummary`,
		"submodule":   "active recurse fetchjobs propagatebranches",
		"submodule.*": "active branch ignore fetchrecursesubmodules shallow",
		"tag":         "sort",
		"tar":         "umask",
		"trailer":     "ifexists ifmissing separators where",
		"trailer.*":   "ifexists ifmissing key where",
		"transfer":    "credentialsinurl fsckobjects unpacklimit bundleuri hiderefs",
		"user":        "useconfigonly",
		"versionsort": "suffix prereleasesuffix",
		"worktree":    "guessremote",
	}
}
