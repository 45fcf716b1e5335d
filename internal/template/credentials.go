package template

import (
	"bytes"
	"slices"
	"strings"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/secret"
)

// rootHomeDir is where root's tools keep their files if they ignore HOME.
const rootHomeDir = "/root"

// fileAction is what a capture does with one file.
type fileAction int

const (
	keepFile fileAction = iota
	// dropSilently is for a file that the user does not expect in an image.
	dropSilently
	// dropAndReport is for a file that the user might miss.
	dropAndReport
)

// credentialRules decides which files must stay out of an image because they may hold credentials.
type credentialRules struct {
	// secrets are texts that no file may contain.
	secrets []string
	// include are paths at and below which the user wants every file.
	include []string
}

// actionFor takes a file's absolute path in the sandbox, and the start of its content.
func (r credentialRules) actionFor(name string, content []byte) fileAction {
	switch {
	case fsutil.GitPrefix(name) != "" && strings.HasPrefix(name, provider.WorkspaceDir+"/"):
		return dropSilently
	case isUnder(name, r.include...):
		return keepFile
	case isUnderHome(name, personalStatePaths()):
		return dropSilently
	case isUnderHome(name, credentialPaths()), r.containsSecret(content):
		return dropAndReport
	case !isInstalledPackage(name) && looksLikeCredentials(name, content):
		return dropAndReport
	}
	return keepFile
}

// personalStatePaths returns the per-user configuration, histories and logs in a home directory.
func personalStatePaths() []string {
	paths := []string{
		".config/git/config", ".config/git/ignore", ".config/git/attributes", ".config/jj/config.toml",
		".ssh/config", ".ssh/host-aliases",
		".bash_history", ".ash_history", ".python_history", ".node_repl_history", ".npm/_logs",
	}
	return append(paths, agent.HomePaths()...)
}

// credentialPaths returns the places in a home directory where tools keep their credentials.
func credentialPaths() []string {
	return []string{".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker/config.json", ".config/gh", ".config/gcloud"}
}

// isUnderHome reports whether name is at or below one of paths, which are relative to a home directory.
func isUnderHome(name string, paths []string) bool {
	for _, home := range []string{provider.HomeDir, rootHomeDir} {
		if relative, inHome := fsutil.Below(home, name); inHome {
			return isUnder(relative, paths...)
		}
	}
	return false
}

func (r credentialRules) containsSecret(content []byte) bool {
	return slices.ContainsFunc(r.secrets, func(text string) bool { return bytes.Contains(content, []byte(text)) })
}

// looksLikeCredentials reports whether a file is a private key, or has the name of a credentials file.
func looksLikeCredentials(name string, content []byte) bool {
	if len(content) == 0 {
		return false
	}
	if bytes.HasPrefix(content, []byte("-----BEGIN ")) && bytes.Contains(content, []byte("PRIVATE KEY-----")) {
		return true
	}
	// An image needs its CA certificates, so a name that a certificate could have is not enough.
	return secret.IsFile(name) && !secret.MayBePublic(name)
}

// isInstalledPackage reports whether a package manager installed a file. Packages come with sample credentials, and
// with keys for their tests.
func isInstalledPackage(name string) bool {
	return strings.HasPrefix(name, "/usr/") || containsAny(name,
		"/node_modules/", "-packages/", "/go-mod/", "/pkg/mod/", "/gems/", "/registry/src/", "/.terraform/modules/")
}
