package github

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
)

// PullRequest describes a pull request to open.
type PullRequest struct {
	Title string `json:"title"`
	// Head is the branch that has the changes.
	Head string `json:"head"`
	// Base is the branch that they are to be merged into.
	Base string `json:"base"`
	Body string `json:"body"`
}

// pullRequestResponse is the part of GitHub's description of a pull request that the client reads.
type pullRequestResponse struct {
	URL string `json:"html_url"`
}

// Open opens a pull request, and returns the URL of its web page. If one is already open for the same branches, Open
// returns the URL of that one.
func (c Client) Open(ctx context.Context, r Repository, request PullRequest) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	pull, err := c.createOrFind(ctx, r, request)
	if err != nil {
		return "", err
	}
	if pull.URL == "" {
		return "", c.notGitHubError()
	}
	return pull.URL, nil
}

// createOrFind creates a pull request, or finds the open one that made GitHub refuse a second.
func (c Client) createOrFind(ctx context.Context, r Repository, request PullRequest) (pullRequestResponse, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return pullRequestResponse{}, err
	}
	pullsURL := c.repositoryURL(r) + "/pulls"
	created, createErr := call[pullRequestResponse](ctx, c, http.MethodPost, pullsURL, body)
	if statusOf(createErr) != http.StatusUnprocessableEntity {
		return created, createErr
	}
	// A duplicate is only one cause of this status. If the search finds none, the first error is reported.
	query := url.Values{"head": {r.Owner + ":" + request.Head}, "base": {request.Base}, "state": {"open"}}
	existing, _ := call[[]pullRequestResponse](ctx, c, http.MethodGet, pullsURL+"?"+query.Encode(), nil)
	if len(existing) == 0 {
		return pullRequestResponse{}, createErr
	}
	return existing[0], nil
}
