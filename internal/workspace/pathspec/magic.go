package pathspec

import (
	"errors"
	"fmt"
	"strings"
)

// magic holds the options that a pathspec gives after a leading colon. The term is git's.
type magic struct {
	top, exclude, literal, glob, ignoreCase bool
}

// cutMagic splits a pathspec into its magic, in the short form ":!" or the long form ":(exclude)", and its pattern.
func cutMagic(text string) (magic, string, error) {
	rest, hasMagic := strings.CutPrefix(text, ":")
	if !hasMagic {
		return magic{}, text, nil
	}
	if long, isLong := strings.CutPrefix(rest, "("); isLong {
		return cutLongMagic(long)
	}
	pattern := strings.TrimLeft(rest, "/!^")
	signature := rest[:len(rest)-len(pattern)]
	short := magic{top: strings.Contains(signature, "/"), exclude: strings.ContainsAny(signature, "!^")}
	return short, strings.TrimPrefix(pattern, ":"), nil
}

func cutLongMagic(text string) (magic, string, error) {
	words, pattern, isClosed := strings.Cut(text, ")")
	if !isClosed {
		return magic{}, "", errors.New("lacks a closing parenthesis")
	}
	var m magic
	for word := range strings.SplitSeq(words, ",") {
		switch word {
		case "":
		case "top":
			m.top = true
		case "exclude":
			m.exclude = true
		case "literal":
			m.literal = true
		case "glob":
			m.glob = true
		case "icase":
			m.ignoreCase = true
		default:
			return magic{}, "", fmt.Errorf("has %q, which is none of top, exclude, literal, glob and icase", word)
		}
	}
	if m.literal && m.glob {
		return magic{}, "", errors.New("cannot be both literal and glob")
	}
	return m, pattern, nil
}
