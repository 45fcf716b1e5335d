package github

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
)

// PullRequest describes a pull request to open.
type PullRequest struct {
	Title, Body string
	// Head is the branch that has the changes, and Base is the branch that they are to be merged into.
	Head, Base Branch
}

// Branch is a branch of a repository.
type Branch struct {
	// Repository is OWNER/NAME, as in Details.FullName.
	Repository string
	Name       string
}

func (b Branch) owner() string {
	owner, _, _ := strings.Cut(b.Repository, "/")
	return owner
}

// label returns OWNER:BRANCH.
func (b Branch) label() string { return b.owner() + ":" + b.Name }

// HeadName returns what GitHub calls the head: the name of the branch, with its owner in front if it is in a fork.
func (p PullRequest) HeadName() string {
	if p.isFromFork() {
		return p.Head.label()
	}
	return p.Head.Name
}

func (p PullRequest) isFromFork() bool { return p.Head.Repository != p.Base.Repository }

// encode returns the body of the request that creates the pull request.
func (p PullRequest) encode() ([]byte, error) {
	body := struct {
		Title          string `json:"title"`
		Head           string `json:"head"`
		HeadRepository string `json:"head_repo,omitempty"`
		Base           string `json:"base"`
		Body           string `json:"body"`
	}{Title: p.Title, Head: p.HeadName(), Base: p.Base.Name, Body: p.Body}
	// The owner does not identify a fork that is in the same organization.
	if p.isFromFork() && p.Head.owner() == p.Base.owner() {
		body.HeadRepository = p.Head.Repository
	}
	return json.Marshal(body)
}

// pullRequestResponse is the part of GitHub's description of a pull request that the client reads.
type pullRequestResponse struct {
	URL string `json:"html_url"`
}

// Open opens a pull request, and returns the URL of its web page. If one is already open for the same branches, Open
// returns the URL of that one.
func (c Client) Open(ctx context.Context, r Repository, request PullRequest) (string, error) {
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
	body, err := request.encode()
	if err != nil {
		return pullRequestResponse{}, err
	}
	pullsURL := c.repositoryURL(r) + "/pulls"
	created, createErr := call[pullRequestResponse](ctx, c, http.MethodPost, pullsURL, body)
	if statusOf(createErr) != http.StatusUnprocessableEntity {
		return created, createErr
	}
	// A duplicate is only one cause of this status. If the search finds none, the first error is reported.
	query := url.Values{"head": {request.Head.label()}, "base": {request.Base.Name}, "state": {"open"}}
	existing, _ := call[[]pullRequestResponse](ctx, c, http.MethodGet, pullsURL+"?"+query.Encode(), nil)
	if len(existing) == 0 {
		return pullRequestResponse{}, createErr
	}
	return existing[0], nil
}
