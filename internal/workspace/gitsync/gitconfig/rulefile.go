package gitconfig

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/secret"
)

// maxRuleFileSize is git's own limit on a file of ignore rules or attributes.
const maxRuleFileSize = 100 << 20

// RuleFile is a file of ignore rules or attributes that a setting names.
type RuleFile struct {
	// setting is spelled as in git's manual.
	setting string
	// defaultName is the name of the file in git's configuration directory that counts if the setting is absent.
	defaultName string
}

// IgnoreFile returns the file that core.excludesFile names.
func IgnoreFile() RuleFile { return RuleFile{setting: "core.excludesFile", defaultName: "ignore"} }

// AttributesFile returns the file that core.attributesFile names.
func AttributesFile() RuleFile {
	return RuleFile{setting: "core.attributesFile", defaultName: "attributes"}
}

// Read returns the content of the file that git would read in the work tree at top, or "" if there is none.
//
// The content goes into a sandbox. A repository can come from an archive or from an earlier sandbox, and so its
// settings, or a link in its work tree, can name any file of the host. Read refuses such a file if it may be a secret.
func (f RuleFile) Read(config Config, top string) (string, error) {
	setting := f.find(config)
	if setting.Value == "" {
		return "", nil
	}
	named := ruleFilePath(setting, top)
	file, err := fsutil.Resolve(named)
	if err != nil || !fsutil.IsRegular(file) {
		return "", nil //nolint:nilerr // Git does without a file that is missing.
	}
	content := readRules(file)
	_, isInWorkTree := fsutil.Within(top, named)
	if (setting.IsFromRepository() || isInWorkTree) && mayBeSecret(file, content) {
		return "", fmt.Errorf("%s has no effect in the sandbox, because %s may hold a secret; "+
			"if it does not, give it a name that ends in .%s", f.setting, file, f.defaultName)
	}
	return content, nil
}

// ruleFilePath returns the file that a setting names for the work tree at top.
func ruleFilePath(setting Setting, top string) string {
	return ResolvePath(top, expandUser(strings.TrimPrefix(setting.Value, ":(optional)")))
}

// find returns the setting that takes effect.
func (f RuleFile) find(config Config) Setting {
	for _, setting := range slices.Backward(config) {
		if strings.EqualFold(setting.Key, f.setting) {
			return setting
		}
	}
	return Setting{Value: filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config"), "git", f.defaultName)}
}

// expandUser replaces a leading "~NAME/" with that user's home directory.
func expandUser(path string) string {
	first, rest, _ := strings.Cut(path, "/")
	name, hasTilde := strings.CutPrefix(first, "~")
	if !hasTilde || name == "" {
		return path
	}
	account, err := user.Lookup(name)
	if err != nil {
		return path
	}
	return filepath.Join(account.HomeDir, rest)
}

// readRules returns "" for a file that cannot be read, which git does without too.
func readRules(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, maxRuleFileSize))
	return string(content)
}

// mayBeSecret judges a file by its name, and if that says nothing, by whether it reads like a list of rules.
func mayBeSecret(file, content string) bool {
	name := strings.ToLower(filepath.Base(file))
	hasAny := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
	}
	if hasAny("ignore", "exclude", "attr") {
		return false
	}
	path := filepath.ToSlash(file)
	if secret.IsFile(path) || hasAny("secret", "token", "passw", "credential", "key", "history") {
		return true
	}
	// A rule is a pattern without a long random word, and then perhaps attributes. Only those have an equals sign.
	const unlikeRules = `(?m)[[:alnum:]]{20}|\x00|^[^#\s]*[:="]|^[^#\n]*([^a-z]=|[:"])`
	return regexp.MustCompile(unlikeRules).MatchString(content)
}
