package pkgconfig

import (
	"cmp"
	"encoding/base64"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/hostenv"
)

// NPMRC holds the registries and logins of an .npmrc.
type NPMRC struct {
	// File is the path of the file, which need not exist.
	File     string
	settings settings
}

// NPMLogin is what a registry gets in the header Authorization. The zero value means no login.
type NPMLogin struct {
	// Basic means that Secret is a user name and a password in Base64, and not a token.
	Basic  bool
	Secret string
}

// NPMScope assigns a package scope, such as @team, to a registry.
type NPMScope struct{ Name, Registry string }

// ReadUserNPMRC reads the user's own .npmrc, and expands the variables in it.
func ReadUserNPMRC(env hostenv.Env, checkout string) NPMRC {
	h := host{env: env, checkout: checkout}
	rc := NPMRC{File: h.npmrcFile()}
	for _, entry := range parseLines(h.readOwn(rc.File), "=") {
		rc.settings = append(rc.settings, setting{key: h.expand(entry.key), value: h.expand(entry.value)})
	}
	if registry := h.npmVariable("npm_config_registry"); registry != "" {
		rc.settings = append(rc.settings, setting{key: "registry", value: registry})
	}
	return rc
}

// ReadProjectNPMRC reads the .npmrc at the top of a checkout. It expands no variable, because the file is not trusted.
func ReadProjectNPMRC(checkout string) NPMRC {
	file := filepath.Join(checkout, ".npmrc")
	return NPMRC{File: file, settings: parseLines(readText(file), "=")}
}

// UserNPMRCFile returns the path of the user's own .npmrc, which need not exist.
func UserNPMRCFile(env hostenv.Env) string { return host{env: env}.npmrcFile() }

func (h host) npmrcFile() string {
	return cmp.Or(h.npmVariable("npm_config_userconfig"), filepath.Join(h.home(), ".npmrc"))
}

// expand replaces each ${NAME} or ${NAME?} with the host's value, which is empty for a variable that is not set.
func (h host) expand(text string) string {
	var expanded strings.Builder
	for {
		before, rest, opened := strings.Cut(text, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			return expanded.String() + text
		}
		expanded.WriteString(before + h.env.Get(strings.TrimSuffix(name, "?")))
		text = after
	}
}

// Registry returns the URL of the default registry, or "" if the file names none.
func (rc NPMRC) Registry() string { return rc.settings.get("registry") }

// Scopes returns each scope that the file assigns to a registry.
func (rc NPMRC) Scopes() []NPMScope {
	var scopes []NPMScope
	for _, entry := range rc.settings {
		name, isRegistry := strings.CutSuffix(entry.key, ":registry")
		scope := NPMScope{Name: name, Registry: rc.settings.get(entry.key)}
		if isRegistry && isScopeName(name) && scope.Registry != "" && !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

// isScopeName refuses any character that would have a meaning in a file of settings or in a variable's name.
func isScopeName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-~"
	rest, hasAt := strings.CutPrefix(name, "@")
	return hasAt && rest != "" && strings.Trim(rest, allowed) == ""
}

// Login returns the login for a registry. As in npm, that is the one for the longest part of the registry's path.
func (rc NPMRC) Login(registry string) NPMLogin {
	for address := loginKey(registry); len(address) > len("//"); address = address[:strings.LastIndex(address, "/")] {
		if login := rc.loginAt(address); login.Secret != "" {
			return login
		}
	}
	return NPMLogin{}
}

// Uses reports whether the file makes exactly this URL the default registry, or that of a scope.
func (rc NPMRC) Uses(registry string) bool {
	isSame := func(other string) bool {
		return other != "" && strings.TrimRight(other, "/") == strings.TrimRight(registry, "/")
	}
	hasRegistry := func(scope NPMScope) bool { return isSame(scope.Registry) }
	return isSame(rc.Registry()) || slices.ContainsFunc(rc.Scopes(), hasRegistry)
}

// Knows reports whether the file names exactly this registry, as a registry or in a login.
func (rc NPMRC) Knows(registry string) bool {
	if rc.Uses(registry) {
		return true
	}
	// A login does not name its scheme, and must not be sent unencrypted unless the user has said so.
	return strings.HasPrefix(registry, "https://") && rc.loginAt(loginKey(registry)).Secret != ""
}

// loginKey returns the URL without its scheme and its last slash, as in //example.com/npm.
func loginKey(registry string) string {
	_, address, _ := strings.Cut(registry, "://")
	return "//" + strings.TrimRight(address, "/")
}

func (rc NPMRC) loginAt(address string) NPMLogin {
	get := func(name string) string {
		return cmp.Or(rc.settings.get(address+"/:"+name), rc.settings.get(address+":"+name))
	}
	if token := get("_authToken"); token != "" {
		return NPMLogin{Secret: token}
	}
	if pair := get("_auth"); pair != "" {
		return NPMLogin{Basic: true, Secret: pair}
	}
	password, err := base64.StdEncoding.DecodeString(get("_password"))
	if err != nil || len(password) == 0 || get("username") == "" {
		return NPMLogin{}
	}
	pair := get("username") + ":" + string(password)
	return NPMLogin{Basic: true, Secret: base64.StdEncoding.EncodeToString([]byte(pair))}
}
