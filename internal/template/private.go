package template

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// Secrets returns the values, of NAME=VALUE entries, that look like secrets by
// their name or their length. A short one would be found in any file.
func Secrets(entries []string) (values []string) {
	const short, long = 6, 20
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		isWord := !strings.ContainsAny(value, " /") || strings.Contains(value, "@") // and not a path, or a URL without a login
		if (IsSecretName(name) && len(value) >= short) || (len(value) >= long && isWord && value[0] != '-') {
			values = append(values, value)
		}
	}
	return values
}

// isPrivate reports whether a file must stay out of an image, and whether the user may miss it.
func (c *Capture) isPrivate(name string, content []byte) (private, tell bool) {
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
	if gitDir := fsutil.GitPrefix(name); gitDir != "" && strings.HasPrefix(name, provider.WorkspaceDir+"/") {
		return true, false
	}
	holds := func(text string) bool { return bytes.Contains(content, []byte(text)) }
	// Packages bring files of such names, and keys for their tests.
	inPackage := strings.Contains(name, "/node_modules/") || strings.Contains(name, "-packages/") || strings.Contains(name, "/go-mod/") || strings.HasPrefix(name, "/usr/")
	isKey := bytes.HasPrefix(content, []byte("-----BEGIN ")) && holds("PRIVATE KEY-----")
	private = slices.ContainsFunc(c.Secrets, holds) || (!inPackage && len(content) > 0 && (isKey || isCredentialFile(strings.ToLower(path.Base(name)))))
	return private, true
}

func isCredentialFile(base string) bool {
	if strings.HasPrefix(base, ".env") {
		return !slices.Contains([]string{".example", ".sample", ".template", ".dist"}, path.Ext(base))
	}
	return slices.Contains([]string{".p12", ".pfx"}, path.Ext(base)) ||
		slices.Contains(strings.Fields(".npmrc .netrc .pypirc .pgpass .git-credentials credentials.json .credentials.json credentials.toml service-account.json"), base)
}
