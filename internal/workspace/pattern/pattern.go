// Package pattern matches paths against patterns in the syntax of .gitignore, and turns the values of --hide and --show
// into such patterns. It serves parallel-cc's own lists only: git itself reads the real ignore files.
package pattern

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// List is a compiled list of patterns. The nil List matches nothing.
type List []rule

// rule is one line of a List.
type rule struct {
	matches func(subject string) bool
	negated bool
	// anchored means that the subject is the whole path, and not only its last element.
	anchored bool
	dirOnly  bool
}

// Compile parses lines in the syntax of .gitignore.
func Compile(lines ...string) List {
	var list List
	for _, line := range lines {
		if !strings.HasSuffix(line, `\ `) {
			line = strings.TrimRight(line, " \t")
		}
		if line != "" && line[0] != '#' {
			list = append(list, parseRule(line))
		}
	}
	return list
}

func parseRule(line string) rule {
	line, negated := strings.CutPrefix(line, "!")
	line, dirOnly := strings.CutSuffix(line, "/")
	glob := strings.TrimPrefix(strings.TrimPrefix(line, "./"), "/")
	if strings.HasSuffix(glob, "/**") {
		glob += "/*" // In git, dir/** matches the contents of dir but not dir itself.
	}
	matches := func(subject string) bool { return doublestar.MatchUnvalidated(glob, subject) }
	return rule{matches: matches, negated: negated, anchored: strings.Contains(line, "/"), dirOnly: dirOnly}
}

// Match reports whether the list matches a slash-separated relative path, or any directory above that path.
func (l List) Match(name string, isDir bool) bool {
	for len(l) > 0 && name != "." {
		if l.matchExactly(name, isDir) {
			return true
		}
		name = path.Dir(name)
		isDir = true
	}
	return false
}

// MatchFile is Match for a path that is not a directory.
func (l List) MatchFile(name string) bool { return l.Match(name, false) }

// matchExactly is Match without regard to the directories above name. The last rule that matches decides.
func (l List) matchExactly(name string, isDir bool) bool {
	for _, r := range slices.Backward(l) {
		subject := name
		if !r.anchored {
			subject = path.Base(name)
		}
		if (isDir || !r.dirOnly) && r.matches(subject) {
			return !r.negated
		}
	}
	return false
}
