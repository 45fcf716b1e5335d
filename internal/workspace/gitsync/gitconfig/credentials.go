package gitconfig

import (
	"net/url"
	"regexp"
	"strings"
)

// withheldURL replaces an address in which the credentials cannot be told from the rest.
const withheldURL = "withheld://"

// StripCredentials returns the address of a remote without a password, query or fragment. It keeps a user name only for
// ssh, because over HTTP the user name is often a token.
func StripCredentials(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	if strings.Contains(scheme, "::") {
		// The address has a remote helper's own syntax, which may hold anything.
		return withheldURL
	}
	if !isURL {
		if hasSCPPassword(address) {
			return withheldURL
		}
		return address
	}

	parsed, err := url.Parse(address)
	if err != nil {
		return withheldURL
	}
	if parsed.User == nil && strings.Contains(rest, "@") && strings.Contains(parsed.Host, ":") {
		// A password with a slash, as in "me:12/secret@host", was parsed as a port and a path.
		return withheldURL
	}
	parsed.RawQuery = ""
	parsed.Fragment = ""
	if parsed.User != nil && strings.Contains(parsed.Scheme, "ssh") {
		parsed.User = url.User(parsed.User.Username())
	} else {
		parsed.User = nil
	}
	return parsed.String()
}

// hasSCPPassword reports whether an address of the form user@host:path has a colon in its user part.
func hasSCPPassword(address string) bool {
	at := strings.LastIndex(address, "@")
	return at >= 0 && strings.Contains(address[:at], ":")
}

// StripCredentialsInText applies StripCredentials to each URL in text.
func StripCredentialsInText(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return regexp.MustCompile(`[^\s']+://[^\s']+`).ReplaceAllStringFunc(text, StripCredentials)
}

// stripCredentialsInPrefix is like StripCredentials for the start of a URL. Such a prefix may not parse, so it is left
// alone unless it has a character that can introduce a credential.
func stripCredentialsInPrefix(prefix string) string {
	if !strings.ContainsAny(prefix, "@?#") && !strings.Contains(prefix, "::") {
		return prefix
	}
	if strings.Contains(prefix, "://") && strings.HasSuffix(prefix, "@") {
		// The prefix ends before the host, as in "https://me:token@". It is stripped with a stand-in for the host.
		const host = "host"
		return strings.TrimSuffix(StripCredentials(prefix+host), host)
	}
	return StripCredentials(prefix)
}
