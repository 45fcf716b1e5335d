package gitconfig

import (
	"net/url"
	"slices"
	"strings"
)

// fetchURL returns the address that git fetches from when it is given this one. Of the rules url.BASE.insteadOf, the
// one with the longest matching prefix applies.
func (c Config) fetchURL(address string) string {
	rewritten := address
	longest := -1
	for _, setting := range c {
		section, base, name := SplitKey(setting.Key)
		rest, matches := strings.CutPrefix(address, setting.Value)
		if section == "url" && name == "insteadof" && matches && len(setting.Value) > longest {
			rewritten = base + rest
			longest = len(setting.Value)
		}
	}
	return rewritten
}

// isAddress reports whether a setting holds the address of a repository.
func (s Setting) isAddress() bool {
	return hasWord("remote.*.url remote.*.pushurl submodule.*.url", s.Pattern())
}

// expandAddresses takes the shareable settings of c, and writes out each address that would lead somewhere else than it
// does on the host, as when a rule matched the credentials that have been removed. The other addresses keep their short
// form, so that pushInsteadOf still applies to them.
func (c Config) expandAddresses(shared Config) Config {
	if !slices.ContainsFunc(c, func(s Setting) bool { return s.Section() == "url" }) {
		return shared
	}
	for i, setting := range shared {
		if !setting.isAddress() {
			continue
		}
		for _, original := range c.Values(setting.Key) {
			want := StripCredentials(c.fetchURL(original))
			// The git that clones a submodule does not read the rules of the repository above it.
			needsExpansion := shared.fetchURL(setting.Value) != want || setting.Section() == "submodule"
			if StripCredentials(original) == setting.Value && needsExpansion {
				shared[i].Value = want
			}
		}
	}
	return shared
}

// NeedsNoKey reports whether a rule that rewrites addresses is safe for every repository in a sandbox. It is not if it
// replaces a public address with ssh or with a path on the host, neither of which a package manager there can use.
func (s Setting) NeedsNoKey() bool {
	isPublic := func(address string) bool {
		scheme, _, _ := strings.Cut(address, ":")
		return scheme == "https" || scheme == "http" || scheme == "git"
	}
	_, base, _ := SplitKey(s.Key)
	return isPublic(base) || !isPublic(s.Value)
}

// SSHHosts returns the hosts, as ssh gets them, of the addresses and of the rules for addresses.
func (c Config) SSHHosts() []string {
	var addresses []string
	for _, setting := range c {
		switch section, base, _ := SplitKey(setting.Key); {
		case section == "url":
			addresses = append(addresses, base)
		case setting.isAddress():
			addresses = append(addresses, c.fetchURL(setting.Value))
		}
	}
	var hosts []string
	for _, address := range addresses {
		if host := sshHost(address); host != "" && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// sshHost returns the host of an address that git reaches with ssh, or else "".
func sshHost(address string) string {
	if scheme, _, isURL := strings.Cut(address, "://"); isURL {
		parsed, err := url.Parse(address)
		if err != nil || !strings.Contains(scheme, "ssh") {
			return ""
		}
		return parsed.Hostname()
	}
	userAndHost, _, hasColon := strings.Cut(address, ":")
	if !hasColon || strings.Contains(userAndHost, "/") {
		return ""
	}
	userAndHost = strings.Trim(userAndHost, "[]")
	return userAndHost[strings.LastIndex(userAndHost, "@")+1:]
}
