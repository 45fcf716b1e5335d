package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	. "parallel-cc/internal/test/testrig"
)

const (
	// quietPodList has a pod that last changed long before the list was made.
	quietPodList = `{"metadata":{"resourceVersion":"900"},
		"items":[{"metadata":{"name":"p","resourceVersion":"1"},"status":` + runningStatus + `}]}`
	expiredEvent = `{"type":"ERROR","object":{"kind":"Status","status":"Failure","reason":"Expired","code":410}}`
)

func TestAWatchStartsFromTheListsVersion(t *testing.T) {
	t.Parallel()
	c, err := providerFor(t, func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if !query.Has("watch") {
			_, _ = io.WriteString(w, quietPodList)
			return
		}
		if version := query.Get("resourceVersion"); version != "900" {
			t.Errorf("the watch starts from the expired version %q", version)
		}
		_, _ = io.WriteString(w, `{"type":"MODIFIED","object":{"status":`+evictedStatus+`}}`)
	}).cluster()
	Must(t, err)
	var phases []string
	Must(t, c.watchPod(t.Context(), "p", func(current *pod) bool {
		phases = append(phases, current.Status.Phase)
		return current.hasEnded()
	}))
	Equal(t, "the phases", fmt.Sprint(phases), "[Running Failed]")
}

// handlerTransport answers requests without a connection, so that a test can use a fake clock.
type handlerTransport http.HandlerFunc

func (h handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h(recorder, r)
	return recorder.Result(), nil
}

func TestAWatchThatKeepsExpiringBacksOff(t *testing.T) {
	t.Parallel()
	for name, expire := range map[string]http.HandlerFunc{
		"with an event": RespondWith(expiredEvent),
		"with a status": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGone) },
	} {
		synctest.Test(t, func(t *testing.T) {
			watches := 0
			transport := handlerTransport(func(w http.ResponseWriter, r *http.Request) {
				if !r.URL.Query().Has("watch") {
					_, _ = io.WriteString(w, quietPodList)
					return
				}
				watches++
				expire(w, r)
			})
			c := &cluster{client: &http.Client{Transport: transport}, server: "http://cluster.invalid"}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			Equal(t, name, c.watchPod(ctx, "p", (*pod).hasEnded), context.DeadlineExceeded)
			if watches < 5 || watches > 15 {
				t.Errorf("%s: %d watches in a minute, want about 10", name, watches)
			}
		})
	}
}
