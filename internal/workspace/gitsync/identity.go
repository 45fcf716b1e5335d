package gitsync

import (
	"cmp"

	"parallel-cc/internal/workspace/gitsync/gitconfig"
)

// Commits get this identity if the user has configured none.
const (
	defaultName  = "parallel-cc"
	defaultEmail = "sandbox@parallel-cc.invalid"
)

// Identity is the author of the commits that are made in a sandbox. An empty field is taken from the host's git.
type Identity struct{ Name, Email string }

// withDefaults fills the empty fields from the host's configuration, or else with the default identity.
func (id Identity) withDefaults(host gitconfig.Config) Identity {
	return Identity{
		Name:  cmp.Or(id.Name, host.Get("user.name"), defaultName),
		Email: cmp.Or(id.Email, host.Get("user.email"), defaultEmail),
	}
}

// isIdentityOverride reports whether a setting takes precedence over user.name or user.email.
func isIdentityOverride(s gitconfig.Setting) bool {
	return s.Section() == "author" || s.Section() == "committer"
}

// sandboxConfig returns the shareable part of the host's configuration, followed by the identity.
func sandboxConfig(host gitconfig.Config, chosen Identity) gitconfig.Config {
	config := host.Shareable().Without(func(s gitconfig.Setting) bool {
		_, _, name := gitconfig.SplitKey(s.Key)
		isChosen := (name == "name" && chosen.Name != "") || (name == "email" && chosen.Email != "")
		return isChosen && isIdentityOverride(s)
	})
	identity := chosen.withDefaults(host)
	return append(config,
		gitconfig.Setting{Key: "user.name", Value: identity.Name},
		gitconfig.Setting{Key: "user.email", Value: identity.Email},
	)
}

// gitWithCommitter returns a Git for commands that write to the host's reflogs, which git refuses to do if it knows no
// committer.
func (r *Repo) gitWithCommitter() Git {
	identity := Identity{}.withDefaults(r.config)
	return r.git().WithEnv("GIT_COMMITTER_NAME="+identity.Name, "GIT_COMMITTER_EMAIL="+identity.Email)
}
