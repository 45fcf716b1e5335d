package secret

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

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
	if hasURLPassword(value) || hasSecretAssignment(value) {
		return true
	}
	runs := strings.FieldsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(runs, func(run string) bool {
		return isRandom(run, minRandom) && !isCamelCase(run) && strings.Trim(run, "0123456789abcdef") != ""
	})
}

// hasURLPassword reports whether text contains a URL of the form scheme://user:password@host.
func hasURLPassword(text string) bool {
	for _, afterScheme := range strings.Split(text, "://")[1:] {
		end := strings.IndexAny(afterScheme, "@/ \t\n\f\r")
		if end < 0 || afterScheme[end] != '@' {
			continue
		}
		if _, password, _ := strings.Cut(afterScheme[:end], ":"); password != "" {
			return true
		}
	}
	return false
}

// hasSecretAssignment reports whether text contains an assignment to a secret name, such as --token=abc or KEY := abc.
func hasSecretAssignment(text string) bool {
	// Compiling the expression is slow, and few values have a word that could make it matter.
	if !slices.ContainsFunc(strings.FieldsFunc(text, isNotWordCharacter), isSecretName) {
		return false
	}
	assignment := regexp.MustCompile(`(\w+)\s*[:+?]*=\s*([^\s=]+)`)
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		if isSecretSetting(match[1], match[2]) {
			return true
		}
	}
	return false
}

// isNotWordCharacter matches the same characters as \W in a regular expression.
func isNotWordCharacter(r rune) bool {
	return r > unicode.MaxASCII || (r != '_' && isNotAlphanumeric(r))
}

func isNotAlphanumeric(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// isSecretSetting reports whether a setting has the name of a secret, and a value that is neither a path nor a switch.
func isSecretSetting(name, value string) bool {
	return isSecretName(name) && !isPath(value) && !isSwitch(name, value)
}

// isSwitch reports whether a setting turns something on or off, as ENABLE_AUTH=1 and -DUSE_KEY=0 do.
func isSwitch(name, value string) bool {
	switchValues := []string{"0", "1", "y", "n", "yes", "no", "true", "false", "on", "off", "none", "auto"}
	if !slices.Contains(switchValues, strings.ToLower(value)) {
		return false
	}
	words := strings.Split(strings.ToLower(name), "_")
	// The first word may start with the D of a compiler's -D option.
	return slices.ContainsFunc(words, isSwitchWord) || isSwitchWord(strings.TrimPrefix(words[0], "d"))
}

func isSwitchWord(word string) bool {
	switch word {
	case "use", "enable", "enabled", "disable", "disabled", "with", "without", "have", "no", "skip":
		return true
	}
	return false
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
