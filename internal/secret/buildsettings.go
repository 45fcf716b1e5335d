package secret

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// IsInBuildSetting reports whether a build setting, such as a make variable, holds a secret. Withholding a setting by
// mistake changes the build, so hashes, relative paths and switches do not count as secrets here. A secret among
// command-line options, as in --token=abc, does count.
func IsInBuildSetting(name, value string) bool {
	if value == "" {
		return false
	}
	if isSecretName(name) {
		return isSecretSetting(name, value)
	}
	return hasURLPassword(value) || hasSecretAssignment(value) ||
		slices.ContainsFunc(strings.FieldsFunc(value, isNotAlphanumeric), looksLikeToken)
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

// looksLikeToken reports whether a word looks random, and is neither a hexadecimal hash nor an identifier.
func looksLikeToken(word string) bool {
	const minTokenLength = 20
	return looksRandom(word, minTokenLength) && !isLowerHex(word) && !isCamelCase(word)
}

// isCamelCase reports whether a word is an identifier such as TestHTTP2Server404Handler. An identifier has its digits
// in one place, or consists mostly of capitalised words. A token has scattered digits and few such words.
func isCamelCase(word string) bool {
	if strings.ToUpper(word) == word || strings.ToLower(word) == word {
		return false
	}
	if digitGroups := strings.FieldsFunc(word, unicode.IsLetter); len(digitGroups) == 1 {
		return true
	}
	capitalisedWords := regexp.MustCompile(`[A-Z][a-z]{3,}`).FindAllString(word, -1)
	return 3*len(strings.Join(capitalisedWords, "")) >= 2*len(word)
}
