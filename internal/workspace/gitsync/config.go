package gitsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Who commits when the user has told git nothing.
const (
	defaultName  = "parallel-cc"
	defaultEmail = "sandbox@parallel-cc.invalid"
)

// setting is one line of git's configuration. Keys are as git lists them.
type setting struct{ key, value, scope, file string }

type config []setting

func listConfig(ctx context.Context, g Git, source ...string) (config, error) {
	output, err := g.Run(ctx, append([]string{"config", "--list", "-z", "--show-scope", "--show-origin"}, source...)...)
	var c config
	for fields := strings.Split(output, "\x00"); len(fields) >= 3; fields = fields[3:] {
		key, value, hasValue := strings.Cut(fields[2], "\n")
		if !hasValue {
			value = "true"
		}
		file, _ := strings.CutPrefix(fields[1], "file:")
		c = append(c, setting{key, value, fields[0], file})
	}
	return c, err
}

func (r *Repo) readConfig(ctx context.Context) (err error) {
	if r.config, err = listConfig(ctx, r.host()); err != nil {
		return err
	}
	if !slices.ContainsFunc(r.config, func(s setting) bool { return s.scope == "local" }) {
		return errors.New("this machine's git cannot read the repository")
	}
	if r.HashSize = 20; r.config.get("extensions.objectformat") == "sha256" {
		r.HashSize = 32
	}
	return nil
}

func (c config) get(key string) string {
	for _, s := range slices.Backward(c) {
		if s.key == key {
			return s.value
		}
	}
	return ""
}

func (c config) isTrue(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(c.get(key)))
}

// format is what any repository that shares this one's objects must say.
func (c config) format() config {
	if c.get("extensions.objectformat") == "sha256" {
		return config{{key: "core.repositoryformatversion", value: "1"}, {key: "extensions.objectformat", value: "sha256"}}
	}
	return config{{key: "core.repositoryformatversion", value: "0"}}
}

// userFile reads the user's own ignore or attributes file. A repository may not
// choose which, since its content goes into the sandbox.
func (c config) userFile(key, name string) string {
	own := slices.DeleteFunc(slices.Clone(c), func(s setting) bool { return s.scope == "local" || s.scope == "worktree" })
	path := cmp.Or(own.get(key), filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config"), "git", name))
	content, _ := os.ReadFile(expandHome(path))
	return strings.TrimPrefix(string(content), "\ufeff")
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir()
		return filepath.Join(home, rest)
	}
	return path
}

// split returns a key's section, subsection and name.
func split(key string) (section, subsection, name string) {
	section, rest, _ := strings.Cut(key, ".")
	dot := strings.LastIndex(rest, ".")
	return section, rest[:max(dot, 0)], rest[dot+1:]
}

// shareable returns the settings that change what git does, and can neither
// hold a credential nor name a program of the host. It is a list of what is
// allowed, so that a new kind of secret stays out.
func (c config) shareable() config {
	allowed := map[string]string{
		"core":        "filemode symlinks ignorecase precomposeunicode autocrlf eol safecrlf whitespace quotepath abbrev commentchar sparsecheckout sparsecheckoutcone",
		"branch":      "autosetupmerge autosetuprebase sort",
		"branch.*":    "remote pushremote merge rebase",
		"remote.*":    "url pushurl fetch push tagopt promisor partialclonefilter",
		"submodule":   "active recurse",
		"submodule.*": "url active branch ignore",
		"filter.*":    "required", // so that a file which needs git-crypt is not committed in the clear
		"extensions":  "partialclone",
		"pull":        "rebase ff",
		"push":        "default",
		"merge":       "ff conflictstyle",
		"rebase":      "autosquash autostash updaterefs",
		"diff":        "algorithm renames",
	}
	var kept config
	for _, s := range c {
		section, subsection, name := split(s.key)
		if subsection != "" {
			section += ".*"
		}
		if name == "url" || name == "pushurl" || name == "remote" || name == "pushremote" {
			s.value = withoutCredentials(s.value)
		}
		if slices.Contains(strings.Fields(allowed[section]), name) && !strings.Contains(subsection, "://") {
			kept = append(kept, s)
		}
	}
	return kept
}

// missingFilters stands in for the host's own filters, so that git inside says
// when it goes without one. A required filter makes git fail instead.
func (c config) missingFilters() config {
	const complain = `echo "warning: your git filter cannot run in the sandbox, so this is taken unfiltered:" %f >&2; cat`
	var standIns config
	for _, s := range c {
		section, filter, name := split(s.key)
		if section == "filter" && filter != "lfs" && (name == "clean" || name == "process") && !c.isTrue("filter."+filter+".required") {
			standIns = append(standIns, setting{key: "filter." + filter + ".clean", value: complain})
		}
	}
	return standIns
}

// withoutCredentials keeps only an ssh user: over HTTP, a token often poses as one.
func withoutCredentials(address string) string {
	const withheld = "withheld://"
	scheme, rest, isURL := strings.Cut(address, "://")
	switch {
	case strings.Contains(scheme, "::"): // a helper's own syntax, which may hold anything
		return withheld
	case !isURL && strings.Contains(address[:max(0, strings.LastIndex(address, "@"))], ":"):
		return withheld
	case !isURL:
		return address
	}
	u, err := url.Parse(address)
	if err != nil || (u.User == nil && strings.Contains(rest, "@") && strings.Contains(u.Host, ":")) {
		return withheld
	}
	if u.RawQuery, u.Fragment = "", ""; u.User != nil && strings.Contains(u.Scheme, "ssh") {
		u.User = url.User(u.User.Username())
	} else {
		u.User = nil
	}
	return u.String()
}

// scrubURLs applies withoutCredentials to each URL in a text.
func scrubURLs(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return regexp.MustCompile(`[^\s']+://[^\s']+`).ReplaceAllStringFunc(text, withoutCredentials)
}

// String returns the settings as a config file.
func (c config) String() string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var file strings.Builder
	header := ""
	for _, s := range c {
		section, subsection, name := split(s.key)
		if subsection != "" {
			section += ` "` + escape.Replace(subsection) + `"`
		}
		if section != header {
			header = section
			fmt.Fprintf(&file, "[%s]\n", header)
		}
		fmt.Fprintf(&file, "\t%s = \"%s\"\n", name, escape.Replace(s.value))
	}
	return file.String()
}

// Identity is who commits inside. An empty part comes from the host's git.
type Identity struct{ Name, Email string }

func (c config) identity(chosen Identity) config {
	return config{
		{key: "user.name", value: cmp.Or(chosen.Name, c.get("user.name"), defaultName)},
		{key: "user.email", value: cmp.Or(chosen.Email, c.get("user.email"), defaultEmail)},
	}
}

// UserConfig returns the sandbox user's own config file, which serves the
// repositories that a command makes. r is the checkout's repository, or nil.
func UserConfig(ctx context.Context, checkout string, r *Repo, chosen Identity) string {
	var c config
	if r != nil {
		c = r.config
	} else {
		g := hostGit(checkout, os.DevNull)
		g.dir = ""
		c, _ = listConfig(ctx, g) // with no git here, the defaults do
	}
	// File sharing, or --user, can make the checkout seem someone else's.
	own := append(c.identity(chosen), setting{key: "safe.directory", value: "*"})
	if branch := c.get("init.defaultbranch"); branch != "" {
		own = append(own, setting{key: "init.defaultBranch", value: branch})
	}
	return own.String()
}
