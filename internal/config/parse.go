package config

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/distribution/reference"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Invalid returns a parser's error for text. expected describes a valid value, as in "a duration".
func Invalid(text, expected, remedy string) error {
	return hint.New(fmt.Sprintf("%q is not %s", text, expected), remedy)
}

// IsName reports whether text has only ASCII letters, digits and _.-, and does not start with . or -.
func IsName(text string) bool {
	if text == "" || text[0] == '.' || text[0] == '-' {
		return false
	}
	for _, r := range text {
		isAlphanumeric := r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
		if !isAlphanumeric && !strings.ContainsRune("_.-", r) {
			return false
		}
	}
	return true
}

// ParseWord accepts text that is not empty and has no space or control character.
func ParseWord(text string) (string, error) {
	if !isWord(text) {
		return "", Invalid(text, "a name", "give a name without spaces, or remove the setting")
	}
	return text, nil
}

func isWord(text string) bool {
	return text != "" && !strings.ContainsFunc(text, unicode.IsSpace) && !strings.ContainsFunc(text, unicode.IsControl)
}

// ParseImage accepts the name or the id of a container image.
func ParseImage(text string) (string, error) {
	if _, err := reference.ParseAnyReference(text); err != nil {
		return "", Invalid(text, "an image name", "write it as [REGISTRY/]NAME[:TAG], in lower case")
	}
	return text, nil
}

// BindHosts returns a Binding that appends to an allow-list. One item may name several hosts.
func BindHosts(hosts *allow.List) Binding {
	return BindFunc(ignoreOrigin(allow.Parse), func(rules allow.List) { *hosts = append(*hosts, rules...) })
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, Invalid(text, "true or false", "use one of: true, false")
}

func parseUser(text string) (string, error) {
	user, group, hasGroup := strings.Cut(text, ":")
	if !IsName(user) || (hasGroup && !IsName(group)) {
		return "", Invalid(text, "a user", "write NAME, UID, NAME:GROUP or UID:GID")
	}
	return text, nil
}

func parseLabel(text string) (provider.Label, error) {
	key, value, _ := strings.Cut(text, "=")
	if !isWord(key) {
		return provider.Label{}, Invalid(key, "a label key", "write KEY=VALUE, with no space in the key")
	}
	return provider.Label{Key: key, Value: value}, nil
}

func parseGitIdentity(text string) (string, error) {
	if text == "" || strings.ContainsAny(text, "<>") || strings.ContainsFunc(text, unicode.IsControl) {
		return "", Invalid(text, "a name or an email address that git accepts", "write it on one line, without < or >")
	}
	return text, nil
}

// parseRegistry requires a host name, because an engine would take a bare word for an account on Docker Hub.
// Its error leaves the text out, because the text may hold a login.
func parseRegistry(text string) (string, error) {
	address := strings.TrimPrefix(text, "https://")
	address = strings.TrimPrefix(address, "http://")
	address = strings.Trim(address, "/")
	host, _, _ := strings.Cut(address, "/")
	isHost := strings.ContainsAny(host, ".:") || host == "localhost"
	if !isHost || strings.ContainsAny(address, "@ \t") {
		return "", hint.New("the value is not a registry address",
			"write HOST[:PORT][/PATH], such as ghcr.io/team, without a user name or password")
	}
	return address, nil
}
