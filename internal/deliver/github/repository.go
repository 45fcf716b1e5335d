package github

import (
	"encoding/base64"
	"net/url"
	"strings"

	"parallel-cc/internal/hint"
)

// Repository identifies the repository on GitHub that a git remote points to.
type Repository struct {
	Owner, Name string
	remote      remoteURL
}

// String returns OWNER/NAME.
func (r Repository) String() string { return r.Owner + "/" + r.Name }

// Is reports whether two values name the same repository, even if their addresses differ.
func (r Repository) Is(other Repository) bool { return strings.EqualFold(r.String(), other.String()) }

// MayBeAt reports whether a remote's address has the repository's name, and uses SSH. The host of such an address can
// be an alias for any server.
func (r Repository) MayBeAt(remote string) bool {
	parsed := parseRemote(remote)
	owner, name, ok := parsed.ownerAndName()
	return ok && parsed.scheme == "ssh" && r.Is(Repository{Owner: owner, Name: name})
}

// WithoutAddress returns the repository for a push to an address that is not known to be on GitHub. Such a push gets no
// header from PushHeader.
func (r Repository) WithoutAddress() Repository { return Repository{Owner: r.Owner, Name: r.Name} }

// remoteURL is the parsed address of a git remote. A local path has neither scheme nor host.
type remoteURL struct {
	scheme string
	// host is in lower case, and may include a port. For SSH, it may be an alias from the user's SSH configuration.
	host string
	path string
}

// parseRemote accepts a URL, the form USER@HOST:PATH for SSH, or a local path.
func parseRemote(remote string) remoteURL {
	if strings.Contains(remote, "://") {
		if u, err := url.Parse(remote); err == nil {
			return remoteURL{scheme: u.Scheme, host: strings.ToLower(u.Host), path: u.Path}
		}
	}
	userAndHost, path, hasColon := strings.Cut(remote, ":")
	if !hasColon || strings.Contains(userAndHost, "/") {
		return remoteURL{path: remote}
	}
	host := userAndHost[strings.LastIndex(userAndHost, "@")+1:]
	return remoteURL{scheme: "ssh", host: strings.ToLower(host), path: path}
}

// ownerAndName returns the last two elements of the path. It reports false if they cannot name a repository.
func (u remoteURL) ownerAndName() (owner, name string, ok bool) {
	parts := strings.Split(strings.TrimSuffix(strings.Trim(u.path, "/"), ".git"), "/")
	if len(parts) < 2 {
		return "", "", false
	}
	owner = parts[len(parts)-2]
	name = parts[len(parts)-1]
	return owner, name, strings.Trim(owner, ".") != "" && strings.Trim(name, ".") != ""
}

// mayBeOn reports whether the host is server or one of its subdomains, or looks like an SSH alias that could stand for
// server. Ports are ignored, because SSH and the API use different ones.
func (u remoteURL) mayBeOn(server string) bool {
	host := (&url.URL{Host: u.host}).Hostname()
	isAlias := u.scheme == "ssh" && (!strings.Contains(host, ".") || strings.HasPrefix(host, server+"-"))
	return host == server || strings.HasSuffix(host, "."+server) || isAlias
}

// Locate returns the repository that a remote's address names, and fails unless it is on the same GitHub as the API.
// The message of an error starts with the address, which therefore must not contain a credential.
func (c Client) Locate(remote string) (Repository, error) {
	parsed := parseRemote(remote)
	owner, name, ok := parsed.ownerAndName()
	if !ok {
		return Repository{}, hint.New(remote+" does not end in OWNER/REPOSITORY",
			"check the URLs in `git remote -v`, or use --branch without --git-live")
	}
	server := strings.TrimPrefix(strings.ToLower(c.api.Hostname()), "api.")
	if !parsed.mayBeOn(server) {
		return Repository{}, c.wrongServerError(remote, server, parsed.scheme == "ssh")
	}
	return Repository{Owner: owner, Name: name, remote: parsed}, nil
}

func (c Client) wrongServerError(remote, server string, usesSSH bool) error {
	message := remote + " is not on " + server + ", the server in " + APIVariable
	remedy := "set " + APIVariable + " to the API of the repository's server, or unset it for github.com"
	if c.api.String() == PublicAPI {
		message = remote + " is not on " + server
		remedy = "for GitHub Enterprise, set " + APIVariable + " to https://HOST/api/v3; " +
			"otherwise use --branch without --git-live"
	}
	if usesSSH {
		remedy = "if its host is an SSH alias for " + server + ", use an alias without dots, or one such as " +
			server + "-work; if not, " + remedy
	}
	return hint.New(message, remedy)
}

// PushHeader returns the HTTP header that lets git push with the token, and the URL prefix that the header is for. Both
// are empty unless the remote is on the same server as the API, so that the token goes nowhere else.
func (c Client) PushHeader(r Repository) (site, header string) {
	apiHost := strings.ToLower(c.api.Host)
	isSameServer := r.remote.host == apiHost || "api."+r.remote.host == apiHost
	if r.remote.scheme != c.api.Scheme || !isSameServer {
		return "", ""
	}
	credentials := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + c.token))
	return r.remote.scheme + "://" + r.remote.host + "/", "Authorization: Basic " + credentials
}

// repositoryURL returns the URL of a repository in the API.
func (c Client) repositoryURL(r Repository) string {
	return c.api.String() + "/repos/" + url.PathEscape(r.Owner) + "/" + url.PathEscape(r.Name)
}
