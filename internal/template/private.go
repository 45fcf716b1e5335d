package template

import (
	"bytes"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/secret"
)

// isPrivate reports whether a file must stay out of an image, and whether the user may miss it.
func (c *Capture) isPrivate(name string, content []byte) (private, tell bool) {
	if fsutil.GitPrefix(name) != "" && strings.HasPrefix(name, provider.WorkspaceDir+"/") {
		return true, false
	}
	if isBelowAny(c.Include, name) {
		return false, false
	}
	for _, home := range []string{provider.HomeDir, "/root"} {
		if own, inHome := fsutil.Below(home, name); inHome {
			if isBelowAny(strings.Fields(".config/git/config .ssh/config .claude .claude.json .bash_history .ash_history .python_history .node_repl_history .npm/_logs"), own) {
				return true, false
			}
			if isBelowAny(strings.Fields(".ssh .gnupg .aws .azure .kube .docker/config.json .config/gh .config/gcloud"), own) {
				return true, true
			}
		}
	}
	holds := func(text string) bool { return bytes.Contains(content, []byte(text)) }
	isKey := bytes.HasPrefix(content, []byte("-----BEGIN ")) && holds("PRIVATE KEY-----")
	// An image needs its CA certificates, so a file that may be one is judged by its content.
	hasSecretName := secret.IsFile(name) && !secret.MayBePublic(name)
	private = slices.ContainsFunc(c.Secrets, holds) || (!isInPackage(name) && len(content) > 0 && (isKey || hasSecretName))
	return private, true
}

// isInPackage reports whether a package manager installed a file. Packages bring sample credentials, and keys for their tests.
func isInPackage(name string) bool {
	dirs := []string{"/node_modules/", "-packages/", "/go-mod/", "/pkg/mod/", "/gems/", "/registry/src/", "/.terraform/modules/"}
	return strings.HasPrefix(name, "/usr/") || slices.ContainsFunc(dirs, func(dir string) bool { return strings.Contains(name, dir) })
}
