package gitsync

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"strings"

	"parallel-cc/internal/workspace/gitsync/gitconfig"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

const (
	// userAttributesFile, in the private directory, takes the place of the file that core.attributesFile names. Its
	// rules cannot go into info/attributes, where they would override .gitattributes.
	userAttributesFile = "info/user-attributes"
	// syncedRulesFile, in Repo.Dir, holds a hash of the rule files as the sandbox last received them.
	syncedRulesFile = "shared-rules"
	// systemAttributesFile is where the git of a Linux distribution looks for the attributes of all users.
	systemAttributesFile = "/etc/gitattributes"
)

// Rules reads the host's ignore rules and attributes that are not in the work tree's .gitignore and .gitattributes.
type Rules struct{ repo *Repo }

// Rules returns the repository's rules.
func (r *Repo) Rules() Rules { return Rules{repo: r} }

// Warnings says which files of rules the sandbox does not get.
func (r Rules) Warnings() []string {
	var warnings []string
	for _, file := range []gitconfig.RuleFile{gitconfig.IgnoreFile(), gitconfig.AttributesFile()} {
		if _, err := file.Read(r.repo.config, r.repo.Top()); err != nil {
			warnings = append(warnings, err.Error())
		}
	}
	return warnings
}

// excludes returns the ignore rules, with those that take precedence last.
func (r Rules) excludes() string {
	user, _ := gitconfig.IgnoreFile().Read(r.repo.config, r.repo.Top()) // Warnings reports the error.
	return joinRules(user, gitdir.ReadFile(r.repo.CommonDir, "info/exclude"))
}

func (r Rules) userAttributes() string {
	var system []byte
	if os.Getenv("GIT_ATTR_NOSYSTEM") == "" {
		system, _ = os.ReadFile(systemAttributesFile) // Most hosts have none.
	}
	user, _ := gitconfig.AttributesFile().Read(r.repo.config, r.repo.Top()) // Warnings reports the error.
	return joinRules(string(system), user)
}

// joinRules returns the text of one file that has the effect of all the given ones.
func joinRules(files ...string) string {
	var text strings.Builder
	for _, content := range files {
		if content != "" {
			text.WriteString(strings.TrimPrefix(content, "\ufeff") + "\n")
		}
	}
	return text.String()
}

// privateFiles returns the private directory's files of rules. Their content may be empty.
func (r Rules) privateFiles() gitdir.Files {
	var hidden []string
	for _, name := range r.repo.Hidden {
		hidden = append(hidden, ExactPattern(name))
	}
	return gitdir.Files{
		"info/exclude":     r.excludes() + joinLines(hidden),
		"info/attributes":  gitdir.ReadFile(r.repo.CommonDir, "info/attributes"),
		userAttributesFile: r.userAttributes(),
	}
}

// sandboxSettings returns the settings that make git use privateFiles, and not the files in the sandbox's home
// directory, which the repository may have replaced with others.
func (r Rules) sandboxSettings(sandboxDir string) gitconfig.Config {
	config := gitconfig.Config{{Key: "core.attributesfile", Value: sandboxDir + "/" + userAttributesFile}}
	if readGlobalRules(gitconfig.IgnoreFile(), r.repo.config, r.repo.Top()) != "" {
		config = append(config, gitconfig.Setting{Key: "core.excludesfile", Value: "/dev/null"})
	}
	return config
}

// changedFiles returns the files whose content differs from what a kept sandbox last received, and the new content of
// syncedRulesFile. It returns none for a sandbox that an earlier release created.
func (r Rules) changedFiles() (changed gitdir.Files, synced string) {
	received := gitdir.ReadFile(r.repo.Dir, syncedRulesFile)
	if received == "" {
		return nil, ""
	}
	changed = r.privateFiles()
	synced = hashRules(changed)
	maps.DeleteFunc(changed, func(name, content string) bool {
		return strings.Contains(received, hashRuleFile(name, content))
	})
	return changed, synced
}

func hashRules(files gitdir.Files) string {
	var text strings.Builder
	for _, name := range []string{"info/exclude", "info/attributes", userAttributesFile} {
		text.WriteString(hashRuleFile(name, files[name]))
	}
	return text.String()
}

func hashRuleFile(name, content string) string {
	return fmt.Sprintf("%x %s\n", sha256.Sum256([]byte(content)), name)
}
