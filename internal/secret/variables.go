package secret

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// IsVariable reports whether an environment variable may hold a secret, judging by the words in its name and by what
// its value looks like.
func IsVariable(name, value string) bool {
	if isSecretName(name) {
		return !isPath(value)
	}
	if address, err := url.Parse(value); err == nil && address.Host != "" {
		return address.User != nil
	}
	if isPath(value) {
		return false
	}
	const minTokenLength = 16
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" -_.,:", r) })
	return slices.ContainsFunc(words, func(word string) bool { return looksRandom(word, minTokenLength) })
}

// Texts takes NAME=VALUE entries, and returns the text to search for, or to mask, for each entry that holds a secret.
// That text is usually the value. A value that is short or an ordinary word could occur anywhere, so for such a value
// the text is the whole entry.
func Texts(entries []string) []string {
	const minValueLength = 6
	var texts []string
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		if value == "" || !IsVariable(name, value) {
			continue
		}
		if len(value) < minValueLength || isOrdinaryWord(value) {
			texts = append(texts, entry)
		} else {
			texts = append(texts, value)
		}
	}
	return texts
}

// isSecretName reports whether a word of a variable's name suggests a secret, as in API_KEY, apikeys and MYSQL_PWD. It
// runs for every variable, so it compares words instead of compiling a regular expression.
func isSecretName(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "_pwd") || slices.ContainsFunc(strings.Split(name, "_"), isSecretWord)
}

func isSecretWord(word string) bool {
	if word == "auth" || word == "pass" {
		return true
	}
	singular := strings.TrimSuffix(word, "s")
	endings := []string{"token", "key", "secret", "password", "passwd", "passphrase", "credential"}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(singular, ending) })
}

// isPath reports whether a value is an absolute path, such as that of a key file, and not a base64 key that happens to
// start with a slash.
func isPath(value string) bool {
	if !strings.HasPrefix(value, "/") {
		return false
	}
	const minKeyLength = 32
	looksLikeKey := len(value) >= minKeyLength && !strings.ContainsAny(value, "._- ") &&
		strings.ContainsFunc(value, unicode.IsUpper) && strings.ContainsFunc(value, unicode.IsDigit)
	return !looksLikeKey
}

// looksRandom reports whether a word is long and mixes letters with digits, as a generated token does.
func looksRandom(word string, minLength int) bool {
	return len(word) >= minLength &&
		strings.ContainsFunc(word, unicode.IsDigit) && strings.ContainsFunc(word, unicode.IsLetter)
}

// isOrdinaryWord reports whether a value is a short lower-case word, which could occur in any output or file.
func isOrdinaryWord(value string) bool {
	const maxWordLength = 11
	return len(value) <= maxWordLength && !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLower(r) })
}
