package pattern

import (
	"fmt"
	"regexp"
	"strings"
)

// matchesNothing is the expression for a malformed glob, with which git matches no file.
const matchesNothing = `[^\x00-\x{10FFFF}]`

// gitGlob is a glob with the meaning that git gives it. It is a regular expression, so that no glob can make matching
// take long, in which each character stands for one byte.
type gitGlob struct{ expression *regexp.Regexp }

func compileGitGlob(glob string) gitGlob {
	expression, err := regexp.Compile(`(?s)^` + translateGlob(glob) + `$`)
	if err != nil {
		expression = regexp.MustCompile(matchesNothing)
	}
	return gitGlob{expression: expression}
}

func (g gitGlob) matches(name string) bool {
	characters := make([]rune, len(name))
	for i := range len(name) {
		characters[i] = rune(name[i])
	}
	return g.expression.MatchString(string(characters))
}

func translateGlob(glob string) string {
	var expression strings.Builder
	for rest := glob; rest != ""; {
		var part string
		switch rest[0] {
		case '*':
			startsElement := rest == glob || glob[len(glob)-len(rest)-1] == '/'
			part, rest = translateStars(rest, startsElement)
		case '?':
			part, rest = `[^/]`, rest[1:]
		case '[':
			part, rest = translateClass(rest[1:])
		default:
			literal, after, ok := cutLiteral(rest)
			if !ok {
				return matchesNothing
			}
			part, rest = quoteByte(literal), after
		}
		expression.WriteString(part)
	}
	return expression.String()
}

// translateStars translates the stars at the start of glob. Several match slashes only if they are a whole element.
func translateStars(glob string, startsElement bool) (expression, rest string) {
	rest = strings.TrimLeft(glob, "*")
	spansDirectories := startsElement && len(glob)-len(rest) > 1
	switch {
	case spansDirectories && rest == "":
		return `.*`, rest
	case spansDirectories && rest[0] == '/':
		return `(?:.*/)?`, rest[1:]
	}
	return `[^/]*`, rest
}

// translateClass translates what follows an opening bracket.
func translateClass(glob string) (expression, rest string) {
	negated := strings.HasPrefix(glob, "!") || strings.HasPrefix(glob, "^")
	if negated {
		glob = glob[1:]
	}
	var members byteSet
	// The first member may be a closing bracket.
	for isFirst := true; isFirst || !strings.HasPrefix(glob, "]"); isFirst = false {
		var ok bool
		glob, ok = members.addNext(glob)
		if !ok {
			return matchesNothing, ""
		}
	}
	var class strings.Builder
	for b, isMember := range members {
		if isMember != negated && b != '/' {
			class.WriteString(quoteByte(byte(b)))
		}
	}
	if class.Len() == 0 {
		return matchesNothing, ""
	}
	return "[" + class.String() + "]", glob[1:]
}

// byteSet holds the members of a class.
type byteSet [256]bool

// addNext adds the byte, the range or the named class at the start of glob. It reports false if that is malformed.
func (s *byteSet) addNext(glob string) (rest string, ok bool) {
	named, rest, isClosed := strings.Cut(glob, "]")
	if isClosed && len(named) > len("[:") && strings.HasPrefix(named, "[:") && strings.HasSuffix(named, ":") {
		return rest, s.addNamed(named + "]")
	}
	low, rest, ok := cutLiteral(glob)
	if !ok {
		return "", false
	}
	s[low] = true
	if len(rest) < 2 || rest[0] != '-' || rest[1] == ']' {
		return rest, true
	}
	high, rest, ok := cutLiteral(rest[1:])
	for b := int(low); b <= int(high); b++ {
		s[b] = true
	}
	return rest, ok
}

// addNamed adds a class such as [:alpha:], and reports whether there is one of that name.
func (s *byteSet) addNamed(name string) bool {
	class, err := regexp.Compile("[" + name + "]")
	if err != nil {
		return false
	}
	for b := range s {
		s[b] = s[b] || class.MatchString(string(rune(b)))
	}
	return true
}

// cutLiteral returns the first byte of glob, or the second after a backslash. It reports false if there is none.
func cutLiteral(glob string) (literal byte, rest string, ok bool) {
	glob = strings.TrimPrefix(glob, `\`)
	if glob == "" {
		return 0, "", false
	}
	return glob[0], glob[1:], true
}

func quoteByte(b byte) string { return fmt.Sprintf(`\x%02x`, b) }
