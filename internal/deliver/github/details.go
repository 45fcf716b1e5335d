package github

import (
	"context"
	"fmt"
	"net/http"

	"parallel-cc/internal/hint"
)

// Details is what GitHub tells the token's owner of a repository.
type Details struct {
	DefaultBranch string `json:"default_branch"`
	Archived      bool   `json:"archived"`
	Permissions   struct {
		Pull bool `json:"pull"`
		Push bool `json:"push"`
	} `json:"permissions"`
}

// DeniesPush is false where the answer does not say. The permissions are those
// of a user, so an app's token has none, whatever it may do.
func (d Details) DeniesPush() bool { return d.Permissions.Pull && !d.Permissions.Push }

// Describe also shows that the token is valid, and reaches the repository.
func (c Client) Describe(ctx context.Context, r Repository) (Details, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	details, status, err := call[Details](ctx, c, http.MethodGet, c.address(r), nil)
	if err == nil && details.DefaultBranch == "" {
		err = fmt.Errorf("%s did not answer as GitHub does", c.API.Host)
	}
	if err == nil {
		return details, nil
	}
	remedy := "check the network, and " + APIVariable + " if you have set it"
	switch status {
	case http.StatusUnauthorized:
		remedy = "set " + TokenVariable + " to a token that is valid, such as that of `gh auth token`"
	case http.StatusForbidden, http.StatusNotFound: // GitHub does not admit that a private one exists
		remedy = "check that origin names the repository, and that " + TokenVariable + " has access to it"
	}
	return details, hint.With(fmt.Errorf("look up %s/%s: %w", r.Owner, r.Name, err), remedy)
}
