package fsutil

import (
	"strings"
	"unicode"
)

// IsGitName reports whether any file system could treat a path element as ".git". That covers every spelling that
// FoldName folds to ".git", and the NTFS short name.
func IsGitName(element string) bool {
	if len(element) < len(".git") {
		return false
	}
	// Windows treats a backslash as a separator.
	for name := range strings.SplitSeq(element, `\`) {
		if folded := FoldName(name); folded == ".git" || folded == "git~1" {
			return true
		}
	}
	return false
}

// GitPrefix returns a slash-separated name up to and including the first element that IsGitName accepts. It returns ""
// if there is no such element.
func GitPrefix(name string) string {
	start := 0
	for element := range strings.SplitSeq(name, "/") {
		end := start + len(element)
		if IsGitName(element) {
			return name[:end]
		}
		start = end + 1
	}
	return ""
}

// FoldName reduces a path element to the form in which the most lenient file system compares names. It folds letter
// case, removes the format characters that HFS+ ignores, and removes the stream name and the trailing dots and spaces
// that NTFS ignores.
func FoldName(name string) string {
	name, _, _ = strings.Cut(name, ":")
	name = strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		// Going through upper case also turns the long s (U+017F) into "s".
		return unicode.ToLower(unicode.ToUpper(r))
	}, name)
	return strings.TrimRight(name, ". ")
}
