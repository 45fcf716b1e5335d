package secret

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

func isSecretName(name string) bool {
	return regexp.MustCompile(`(?i)(token|key|secret|passw(or)?d|passphrase|credential)s?(_|$)|(^|_)(auth|pass)(_|$)|_pwd$`).MatchString(name)
}

// isPath tells the file that holds a secret from a key in base64 that starts with a slash.
func isPath(value string) bool {
	const minKey = 32
	isKey := len(value) >= minKey && !strings.ContainsAny(value, "._- ") &&
		strings.ContainsFunc(value, unicode.IsUpper) && strings.ContainsFunc(value, unicode.IsDigit)
	return strings.HasPrefix(value, "/") && !isKey
}

func isRandom(run string, minLength int) bool {
	return len(run) >= minLength && strings.ContainsFunc(run, unicode.IsDigit) && strings.ContainsFunc(run, unicode.IsLetter)
}

// isPlainWord is for a value that could be in any output or file.
func isPlainWord(value string) bool {
	const maxWord = 11
	return len(value) <= maxWord && !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLower(r) })
}

// IsVariable reports whether a variable may be secret. It goes by the words of its name, and by the shape of its value.
func IsVariable(name, value string) bool {
	const minRandom = 16
	if isSecretName(name) {
		return !isPath(value)
	}
	if address, err := url.Parse(value); err == nil && address.Host != "" {
		return address.User != nil
	}
	runs := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" -_.,:", r) })
	return !isPath(value) && slices.ContainsFunc(runs, func(run string) bool { return isRandom(run, minRandom) })
}

// IsInBuildSetting is IsVariable for the settings of a build, which must not be withheld by mistake.
// It accepts hashes and relative paths, and it also finds a secret among options, as in --token=abc.
func IsInBuildSetting(name, value string) bool {
	const minRandom = 20
	if value == "" {
		return false
	}
	if isSecretName(name) {
		return !isPath(value) && !isSwitch(name, value)
	}
	if regexp.MustCompile(`://[^/\s@]*:[^/\s@]+@`).MatchString(value) {
		return true
	}
	for _, inner := range regexp.MustCompile(`(\w+)\s*[:+?]*=\s*([^\s=]+)`).FindAllStringSubmatch(value, -1) {
		if isSecretName(inner[1]) && !isPath(inner[2]) && !isSwitch(inner[1], inner[2]) {
			return true
		}
	}
	runs := strings.FieldsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(runs, func(run string) bool {
		return isRandom(run, minRandom) && !isCamelCase(run) && strings.Trim(run, "0123456789abcdef") != ""
	})
}

// isSwitch reports whether a variable turns something on or off, as ENABLE_AUTH=1 and -DUSE_KEY=0 do.
func isSwitch(name, value string) bool {
	hasVerb := regexp.MustCompile(`(?i)(^D?|_)(use|enabled?|disabled?|with|without|have|no|skip)(_|$)`).MatchString(name)
	return hasVerb && slices.Contains(strings.Fields("0 1 y n yes no true false on off none auto"), strings.ToLower(value))
}

// isCamelCase tells a name such as TestHTTP2Server404Handler from a token, whose digits are scattered and which has few words.
func isCamelCase(run string) bool {
	if strings.ToUpper(run) == run || strings.ToLower(run) == run {
		return false
	}
	words := strings.Join(regexp.MustCompile(`[A-Z][a-z]{3,}`).FindAllString(run, -1), "")
	return len(strings.FieldsFunc(run, unicode.IsLetter)) == 1 || 3*len(words) >= 2*len(run)
}

// Texts returns the texts by which to know the secrets among NAME=VALUE entries.
// A value that is short, or a plain word, could be in any file, and so counts only with its name.
func Texts(entries []string) (texts []string) {
	const short = 6
	for _, entry := range entries {
		switch name, value, _ := strings.Cut(entry, "="); {
		case value == "" || !IsVariable(name, value):
		case len(value) < short || isPlainWord(value):
			texts = append(texts, entry)
		default:
			texts = append(texts, value)
		}
	}
	return texts
}
