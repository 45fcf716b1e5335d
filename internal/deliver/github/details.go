package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"parallel-cc/internal/hint"
)

// Details describes a repository as the token's owner sees it.
type Details struct {
	// FullName is OWNER/NAME. It differs from the name that was asked for if the repository was renamed or moved.
	FullName string `json:"full_name"`
	// Source is set for a fork. It is the repository that the first fork was made from.
	Source struct {
		FullName string `json:"full_name"`
	} `json:"source"`
	DefaultBranch string `json:"default_branch"`
	Archived      bool   `json:"archived"`
	Permissions   struct {
		Pull bool `json:"pull"`
		Push bool `json:"push"`
	} `json:"permissions"`
}

// Network returns a name that a repository shares with all its forks. A pull request cannot leave its network.
func (d Details) Network() string { return cmp.Or(d.Source.FullName, d.FullName) }

// DeniesPush reports whether GitHub says that the token may not push. GitHub reports only the permissions of users, so
// an app's token appears to have none at all, whatever it may do. That case does not count as a denial.
func (d Details) DeniesPush() bool { return d.Permissions.Pull && !d.Permissions.Push }

// Describe fetches the details of a repository. Success also shows that the token is valid and has access to it.
func (c Client) Describe(ctx context.Context, r Repository) (Details, error) {
	details, err := call[Details](ctx, c, http.MethodGet, c.repositoryURL(r), nil)
	if err != nil {
		return Details{}, lookupError(r, err)
	}
	if details.DefaultBranch == "" {
		return Details{}, lookupError(r, c.notGitHubError())
	}
	details.FullName = cmp.Or(details.FullName, r.String())
	return details, nil
}

// lookupError adds the repository's name and a remedy to the cause of a failed lookup.
func lookupError(r Repository, cause error) error {
	err := fmt.Errorf("look up %s: %w", r, cause)
	if _, isRateLimit := errors.AsType[*rateLimitError](cause); isRateLimit {
		return hint.With(err, "try again later, or use --branch without --git-live")
	}
	switch statusOf(cause) {
	case http.StatusUnauthorized:
		return hint.With(err, "set a valid token, for example with `export "+TokenVariable+"=$(gh auth token)`")
	case http.StatusForbidden, http.StatusNotFound: // GitHub answers 404 for a private repository.
		return hint.With(err, "check the URLs in `git remote -v`, and that "+TokenVariable+" can access the repository")
	}
	return hint.With(err, "check your network connection, and "+APIVariable+" if you set it")
}
