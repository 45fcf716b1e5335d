package hide

import (
	"path"
	"slices"
	"strings"

	"parallel-cc/internal/secret"
	"parallel-cc/internal/workspace/pathutil"
)

// Secrets recognises secret files by their paths. The zero value knows only the conventional names.
type Secrets struct {
	// EnvFiles are further secrets, as paths relative to the checkout.
	EnvFiles []string
}

// Match reports whether a slash-separated relative path is a secret, or lies in a directory of secrets such as .env.d.
func (s Secrets) Match(name string, isDir bool) bool {
	if isDir {
		return isSecretDir(name)
	}
	return s.MatchFile(name)
}

// MatchFile is Match for a path that is not a directory.
func (s Secrets) MatchFile(name string) bool {
	return s.isEnvFile(name) || secret.IsFile(name) || isSecretDir(path.Dir(name))
}

func isSecretDir(dir string) bool {
	for element := range strings.SplitSeq(strings.ToLower(dir), "/") {
		if strings.HasPrefix(element, ".env") && secret.IsFile(element) {
			return true
		}
	}
	return secret.IsDir(dir)
}

// isEnvFile ignores letter case, as the file system may.
func (s Secrets) isEnvFile(name string) bool {
	return slices.ContainsFunc(s.EnvFiles, func(file string) bool { return strings.EqualFold(file, name) })
}

func (s Secrets) hasEnvFileIn(dir string) bool {
	return slices.ContainsFunc(s.EnvFiles, func(file string) bool { return pathutil.Within(dir, file) })
}
