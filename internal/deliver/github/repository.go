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

// mayBePublicGitHub reports whether the host is github.com, or looks like an SSH alias that could stand for it.
func (u remoteURL) mayBePublicGitHub() bool {
	host, _, _ := strings.Cut(u.host, ":")
	isAlias := u.scheme == "ssh" && (!strings.Contains(host, ".") || strings.HasPrefix(host, "github.com-"))
	return host == "github.com" || strings.HasSuffix(host, ".github.com") || isAlias
}

// Locate returns the repository that a remote's address names. The address must not contain a credential, because it
// appears in errors.
func (c Client) Locate(remote string) (Repository, error) {
	parsed := parseRemote(remote)
	owner, name, ok := parsed.ownerAndName()
	if !ok {
		return Repository{}, hint.New("origin, "+remote+", does not end in OWNER/REPOSITORY",
			"point it at a repository on GitHub, or use --branch alone")
	}
	if c.API.String() == PublicAPI && !parsed.mayBePublicGitHub() {
		return Repository{}, hint.New("origin, "+remote+", is not on github.com",
			"for GitHub Enterprise, set "+APIVariable+" to https://HOST/api/v3; otherwise use --branch alone")
	}
	return Repository{Owner: owner, Name: name, remote: parsed}, nil
}

// PushHeader returns the HTTP header that lets git push with the token, and the URL prefix that the header is for. Both
// are empty unless the remote is on the same server as the API, so that the token goes nowhere else.
func (c Client) PushHeader(r Repository) (site, header string) {
	apiHost := strings.ToLower(c.API.Host)
	isSameServer := r.remote.host == apiHost || "api."+r.remote.host == apiHost
	if r.remote.scheme != c.API.Scheme || !isSameServer {
		return "", ""
	}
	credentials := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + c.Token))
	return r.remote.scheme + "://" + r.remote.host + "/", "Authorization: Basic " + credentials
}

// repositoryURL returns the URL of a repository in the API.
func (c Client) repositoryURL(r Repository) string {
	return c.API.String() + "/repos/" + url.PathEscape(r.Owner) + "/" + url.PathEscape(r.Name)
}
