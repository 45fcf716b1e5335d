package secret

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// IsVariable reports whether a variable looks secret. It goes by the words of its name, and by the shape of its value.
func IsVariable(name, value string) bool {
	const randomRun = 16
	secretWord := regexp.MustCompile(`(?i)(token|key|secret|passw(or)?d|passphrase|credential)s?(_|$)|(^|_)(auth|pass)(_|$)|_pwd$`)
	if secretWord.MatchString(name) {
		return !strings.HasPrefix(value, "/") // which is the file that holds it
	}
	if address, err := url.Parse(value); err == nil && address.Host != "" {
		return address.User != nil
	}
	return !strings.HasPrefix(value, "/") && slices.ContainsFunc(strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" -_.,:", r) }), func(run string) bool {
		return len(run) >= randomRun && strings.ContainsFunc(run, unicode.IsDigit) && strings.ContainsFunc(run, unicode.IsLetter)
	})
}

// Texts returns the texts by which to know the secrets among NAME=VALUE entries.
// A value that is short, or a plain word, could be in any file, and so counts only with its name.
func Texts(entries []string) (texts []string) {
	const short, word = 6, 12
	for _, entry := range entries {
		switch name, value, _ := strings.Cut(entry, "="); {
		case value == "" || !IsVariable(name, value):
		case len(value) < short || (len(value) < word && !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLower(r) })):
			texts = append(texts, entry)
		default:
			texts = append(texts, value)
		}
	}
	return texts
}
