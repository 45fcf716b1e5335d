package docker

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"parallel-cc/internal/test/testrig"
)

const mockInfo = `{"ServerVersion":"mock","Architecture":"x86_64"}`

// startMock starts a mock engine on loopback, and returns its DOCKER_HOST.
func startMock(t *testing.T, handler http.HandlerFunc) string {
	return "tcp://" + testrig.StartServer(t, handler).Address()
}

// offeringVersions returns a mock engine that offers the given range of API versions.
func offeringVersions(oldest, newest string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", newest)
		w.Header().Set("Content-Type", "application/json")
		asked, route, versioned := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v"), "/")
		switch {
		case !versioned || asked == "":
			fmt.Fprintf(w, `{"ApiVersion":%q,"MinAPIVersion":%q}`, newest, oldest)
		case asked < oldest || asked > newest:
			http.Error(w, `{"message":"client version `+asked+` is not supported"}`, http.StatusBadRequest)
		case route == "info":
			fmt.Fprint(w, mockInfo)
		default:
			http.Error(w, `{"message":"absent"}`, http.StatusNotFound)
		}
	}
}

func TestAPIVersionIsNegotiated(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ oldest, newest, want string }{
		{"1.12", "1.41", "ok: Docker Engine mock, API 1.41"},
		{"1.44", "1.52", "ok: Docker Engine mock, API 1.51"},
		{"1.12", "1.39", "fail: the container engine's API is too old: it has version 1.39, and 1.41 or later is needed"},
		{"1.60", "1.62", "fail: the container engine supports API versions 1.60 to 1.62, but parallel-cc requested 1.51"},
		{"", "", "is not a Docker engine"},
	} {
		p, _ := newProvider(t, startMock(t, offeringVersions(c.oldest, c.newest)))
		testrig.Contains(t, engineCheck(t, p), c.want)
	}
}

func TestTruncatedResponseIsRetried(t *testing.T) {
	t.Parallel()
	var infoRequests atomic.Int32
	p, _ := newProvider(t, startMock(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", oldestAPI)
		if !strings.HasSuffix(r.URL.Path, "/info") {
			return
		}
		if infoRequests.Add(1) == 1 {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, `{"Server`)
			return
		}
		fmt.Fprint(w, mockInfo)
	}))
	testrig.Contains(t, engineCheck(t, p), "ok: Docker Engine mock")
}

func TestErrorResponseIsNotTransient(t *testing.T) {
	t.Parallel()
	testrig.Equal(t, "transient", isTransient(errors.New("Error response from daemon: pull: unexpected EOF")), false)
}
