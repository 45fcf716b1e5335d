package template

import (
	"bytes"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// looksSecret goes by the words of a variable's name, and by the shape of its value.
func looksSecret(name, value string) bool {
	const randomRun = 16
	secretWord := regexp.MustCompile(`(?i)(token|key|secret|passw(or)?d|passphrase|credential)s?(_|$)|(^|_)(auth|pass)(_|$)|_pwd$`)
	if secretWord.MatchString(name) {
		return !strings.HasPrefix(value, "/") // which is the file that holds it
	}
	if address, err := url.Parse(value); err == nil && address.Host != "" {
		return address.User != nil
	}
	return !strings.HasPrefix(value, "/") && slices.ContainsFunc(strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" -_.,:", r) }), func(run string) bool {
		return len(run) >= randomRun && strings.ContainsFunc(run, unicode.IsDigit) && strings.ContainsFunc(run, unicode.IsLetter)
	})
}

// Secrets returns the texts by which to know the secrets among NAME=VALUE entries.
// A value that is short, or a plain word, could be in any file, and so counts only with its name.
func Secrets(entries []string) (texts []string) {
	const short, word = 6, 12
	for _, entry := range entries {
		switch name, value, _ := strings.Cut(entry, "="); {
		case value == "" || !looksSecret(name, value):
		case len(value) < short || (len(value) < word && !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLower(r) })):
			texts = append(texts, entry)
		default:
			texts = append(texts, value)
		}
	}
	return texts
}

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
	// Packages bring files of such names, and keys for their tests.
	inPackage := strings.Contains(name, "/node_modules/") || strings.Contains(name, "-packages/") || strings.Contains(name, "/go-mod/") || strings.HasPrefix(name, "/usr/")
	isKey := bytes.HasPrefix(content, []byte("-----BEGIN ")) && holds("PRIVATE KEY-----")
	private = slices.ContainsFunc(c.Secrets, holds) || (!inPackage && len(content) > 0 && (isKey || isCredentialFile(strings.ToLower(path.Base(name)))))
	return private, true
}

func isCredentialFile(base string) bool {
	if strings.HasPrefix(base, ".env.") {
		return !slices.Contains([]string{".example", ".sample", ".template", ".dist"}, path.Ext(base))
	}
	return slices.Contains([]string{".p12", ".pfx"}, path.Ext(base)) ||
		slices.Contains(strings.Fields(".env .envrc .npmrc .netrc .pypirc .pgpass .git-credentials credentials.json .credentials.json credentials.toml service-account.json"), base)
}
