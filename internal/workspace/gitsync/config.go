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

func (s setting) isRepositoryOwn() bool { return s.scope == "local" || s.scope == "worktree" }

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
	own := slices.DeleteFunc(slices.Clone(c), setting.isRepositoryOwn)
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
	// The repository's own settings are in its private directory. So are the URL rewrites, which
	// often turn https into ssh, for which a package manager inside has no key.
	user := slices.DeleteFunc(slices.Clone(c), func(s setting) bool {
		section, _, _ := split(s.key)
		return section == "url" || (s.isRepositoryOwn() && section != "user" && section != "init")
	})
	// File sharing, or --user, can make the checkout seem someone else's.
	return append(user.forSandbox(chosen), setting{key: "safe.directory", value: "*"}).String()
}
