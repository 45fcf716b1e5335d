package github

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"parallel-cc/internal/hint"
	. "parallel-cc/internal/test/testrig"
)

// refusingAPI is a transport that answers in memory, so that the tests can run on a fake clock.
type refusingAPI struct {
	refusal refusal
	// refusalsLeft is the number of requests that are still to be refused.
	refusalsLeft int
	started      time.Time
	// arrivals holds the time of each request, counted from started.
	arrivals []time.Duration
}

// refusal is an error response. headers holds NAME=VALUE entries.
type refusal struct {
	status  int
	message string
	headers []string
}

func (a *refusingAPI) RoundTrip(*http.Request) (*http.Response, error) {
	a.arrivals = append(a.arrivals, time.Since(a.started))
	w := httptest.NewRecorder()
	if a.refusalsLeft == 0 {
		fmt.Fprint(w, `{"html_url":"new","default_branch":"main"}`)
		return w.Result(), nil
	}
	a.refusalsLeft--
	for _, header := range a.refusal.headers {
		name, value, _ := strings.Cut(header, "=")
		w.Header().Set(name, value)
	}
	w.WriteHeader(a.refusal.status)
	fmt.Fprintf(w, `{"message":%q}`, a.refusal.message)
	return w.Result(), nil
}

func newRefusedClient(r refusal, count int) (Client, *refusingAPI, *Buffer) {
	api := &refusingAPI{refusal: r, refusalsLeft: count, started: time.Now()}
	log := &Buffer{}
	return NewClient(&url.URL{Scheme: "https", Host: "hub.test"}, "the-token", api).WithLog(log), api, log
}

func openPullRequest(ctx context.Context, client Client) string {
	address, err := client.Open(ctx, Repository{Owner: "team", Name: "app"}, pullRequestFrom("team/app"))
	if err != nil {
		return err.Error()
	}
	return address
}

func TestRateLimitsAreWaitedFor(t *testing.T) {
	t.Parallel()
	const secondary = "You have exceeded a secondary rate limit"
	// The reset is 90 seconds after the date, which is far from the test's own clock.
	usedUp := []string{"X-RateLimit-Remaining=0", "X-RateLimit-Reset=90", "Date=Thu, 01 Jan 1970 00:00:00 GMT"}
	notUsedUp := []string{"X-RateLimit-Remaining=7", "X-RateLimit-Reset=90"}
	for _, test := range []struct {
		refusal          refusal
		count            int
		arrivals, result string
	}{
		{refusal{403, "", []string{"Retry-After=30"}}, 1, "[0s 30s]", "new"},
		{refusal{429, "", []string{"Retry-After=0"}}, 2, "[0s 1s 2s]", "new"},
		{refusal{403, "", usedUp}, 1, "[0s 1m30s]", "new"},
		{refusal{403, secondary, notUsedUp}, 2, "[0s 1m0s 3m0s]", "new"},
		{refusal{429, "", nil}, 9, "[0s 1m0s 3m0s 7m0s]", "rate limit is exceeded"},
		{refusal{429, "", []string{"Retry-After=3600"}}, 1, "[0s]", "rate limit is exceeded for another 1h0m0s"},
		{refusal{403, "Resource not accessible", notUsedUp}, 1, "[0s]", "403: Resource not accessible"},
		// The request may have had its effect, so it is not repeated.
		{refusal{502, "", []string{"Retry-After=1"}}, 1, "[0s]", "502"},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, api, _ := newRefusedClient(test.refusal, test.count)
			Contains(t, openPullRequest(t.Context(), client), test.result)
			Equal(t, fmt.Sprint("the requests after ", test.refusal), fmt.Sprint(api.arrivals), test.arrivals)
		})
	}
}

func TestCopiesOfAClientPauseBetweenPullRequests(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		client, api, log := newRefusedClient(refusal{}, 0)
		for range 3 {
			Equal(t, "the result", openPullRequest(t.Context(), client.WithLog(log)), "new")
		}
		Equal(t, "the requests", fmt.Sprint(api.arrivals), "[0s 1s 2s]")
		Equal(t, "the warnings", log.String(), "")
	})
}

func TestNoRequestIsSentDuringALongRateLimit(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		client, api, _ := newRefusedClient(refusal{403, "", []string{"Retry-After=3600"}}, 1)
		_, err := client.Describe(t.Context(), Repository{Owner: "team", Name: "app"})
		Contains(t, hint.Of(err), "try again later")
		Contains(t, openPullRequest(t.Context(), client), "rate limit is exceeded")
		Equal(t, "requests", len(api.arrivals), 1)
	})
}

func TestAWaitIsAnnouncedAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		client, api, log := newRefusedClient(refusal{429, "", []string{"Retry-After=60"}}, 1)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		time.AfterFunc(time.Second, cancel)
		Equal(t, "the result", openPullRequest(ctx, client), context.Canceled.Error())
		Equal(t, "the time taken", time.Since(api.started), time.Second)
		Contains(t, log.String(), "waiting 1m0s")
	})
}
