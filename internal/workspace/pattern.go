package workspace

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// patterns are lines in the syntax of .gitignore. git itself reads the real
// ignore files; these are the lists that are ours.
type patterns []pattern

type pattern struct {
	glob                       string
	negated, anchored, dirOnly bool
}

func compile(lines ...string) patterns {
	var compiled patterns
	for _, line := range lines {
		if !strings.HasSuffix(line, `\ `) {
			line = strings.TrimRight(line, " \t")
		}
		if line == "" || line[0] == '#' {
			continue
		}
		var p pattern
		line, p.negated = strings.CutPrefix(line, "!")
		line, p.dirOnly = strings.CutSuffix(line, "/")
		p.anchored = strings.Contains(line, "/")
		p.glob = strings.TrimPrefix(strings.TrimPrefix(line, "./"), "/")
		if strings.HasSuffix(p.glob, "/**") { // to git, that is what is inside, and not the thing itself
			p.glob += "/*"
		}
		compiled = append(compiled, p)
	}
	return compiled
}

// matchesItself looks at name alone, where the last pattern that matches decides.
func (ps patterns) matchesItself(name string, isDir bool) bool {
	for _, p := range slices.Backward(ps) {
		subject := name
		if !p.anchored {
			subject = path.Base(name)
		}
		if (isDir || !p.dirOnly) && doublestar.MatchUnvalidated(p.glob, subject) {
			return !p.negated
		}
	}
	return false
}

// matches also holds for all that is in a directory that matches.
func (ps patterns) matches(name string, isDir bool) bool {
	for ; len(ps) > 0 && name != "."; name, isDir = path.Dir(name), true {
		if ps.matchesItself(name, isDir) {
			return true
		}
	}
	return false
}

// Matches reports whether lines in the syntax of .gitignore match a file.
func Matches(lines []string, name string) bool { return compile(lines...).matches(name, false) }
