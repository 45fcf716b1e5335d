package github

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"testing"

	"parallel-cc/internal/hint"
	. "parallel-cc/internal/test/testrig"
)

// response is what the mock API sends for one method.
type response struct {
	status int
	body   string
}

// newClient returns a client for a mock API, and the repository team/app.
func newClient(t *testing.T, byMethod map[string]response) (Client, Repository) {
	t.Helper()
	server := StartServer(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(byMethod[r.Method].status)
		_, _ = io.WriteString(w, byMethod[r.Method].body)
	})
	api, err := url.Parse(server.URL)
	Must(t, err)
	client := NewClient(api, "the-token", server.Client().Transport).WithLog(&Buffer{})
	return client, Repository{Owner: "team", Name: "app"}
}

// pullRequestFrom returns a pull request to team/app, from the branch work of a repository.
func pullRequestFrom(repository string) PullRequest {
	return PullRequest{Head: Branch{repository, "work"}, Base: Branch{"team/app", "main"}}
}

func TestAFailedLookupNamesItsRemedy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		response        response
		message, remedy string
	}{
		{response{401, `{"message":"the-token is bad"}`}, "status 401: [withheld] is bad", "a valid token"},
		{response{404, ``}, "status 404: Not Found", "can access the repository"},
		{response{200, `{}`}, "does not look like GitHub", "check your network"},
	} {
		client, repository := newClient(t, map[string]response{http.MethodGet: c.response})
		_, err := client.Describe(t.Context(), repository)
		Contains(t, fmt.Sprint(err), "look up team/app: ", c.message)
		Contains(t, hint.Of(err), c.remedy)
	}
}

func TestOpenReturnsANewOrAnExistingPullRequest(t *testing.T) {
	t.Parallel()
	refusal := response{422, `{"message":"Validation Failed","errors":[{"field":"head","code":"invalid"}]}`}
	for _, c := range []struct {
		post, get response
		want      string
	}{
		{post: response{201, `{"html_url":"new"}`}, want: "new"},
		{post: refusal, get: response{200, `[{"html_url":"existing"}]`}, want: "existing"},
		{post: refusal, get: response{200, `[]`}, want: "GitHub responded with status 422: Validation Failed; head is invalid"},
	} {
		client, repository := newClient(t, map[string]response{http.MethodPost: c.post, http.MethodGet: c.get})
		got, err := client.Open(t.Context(), repository, pullRequestFrom("team/app"))
		if err != nil {
			got = err.Error()
		}
		Equal(t, "the result", got, c.want)
	}
}

func TestTheHeadOfAForkNamesItsOwner(t *testing.T) {
	t.Parallel()
	for repository, want := range map[string]string{
		"team/app":  `"head":"work","base":"main"`,
		"me/copy":   `"head":"me:work","base":"main"`,
		"team/copy": `"head":"team:work","head_repo":"team/copy","base":"main"`,
	} {
		body, err := pullRequestFrom(repository).encode()
		Must(t, err)
		Contains(t, string(body), want)
	}
}

func TestVerbatimTextCannotEndItsCodeBlock(t *testing.T) {
	t.Parallel()
	Equal(t, "the block", Verbatim("```\n@user\n"), "``````text\n```\n@user\n``````\n")
}
