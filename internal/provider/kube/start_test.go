package kube

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
)

// newNodeMessage is what the API server reports about a kubelet that has no serving certificate yet.
const newNodeMessage = `Internal error occurred: error sending request: Post "https://node.invalid:10250/exec": ` +
	`remote error: tls: internal error`

// failFirst returns a fakeCluster.intercept that has fail answer the first count requests that match.
func failFirst(
	count int64, matches func(*http.Request) bool, fail http.HandlerFunc,
) func(http.ResponseWriter, *http.Request) bool {
	var seen atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) bool {
		if !matches(r) || seen.Add(1) > count {
			return false
		}
		fail(w, r)
		return true
	}
}

func isExec(r *http.Request) bool   { return strings.HasSuffix(r.URL.Path, "/exec") }
func isCutoff(r *http.Request) bool { return slices.Contains(r.URL.Query()["command"], "cutoff") }
func isPost(r *http.Request) bool   { return r.Method == http.MethodPost }

func isPodList(r *http.Request) bool { return !isPost(r) && strings.HasSuffix(r.URL.Path, "/pods") }

// failOnStatusChannel accepts an exec, and then reports a failure.
func failOnStatusChannel(reason, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		conn, ok := acceptExec(w, r)
		if !ok {
			return
		}
		defer conn.Close()
		conn.send(statusChannel, fmt.Sprintf(`{"status":"Failure","reason":%q,"message":%q}`, reason, message))
		conn.discardStdin()
	}
}

// internalError answers with the status 500, and with a Retry-After unless retryAfter is empty.
func internalError(message, retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		details := "{}"
		if retryAfter != "" {
			w.Header().Set("Retry-After", retryAfter)
			details = `{"retryAfterSeconds":` + retryAfter + `}`
		}
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprintf(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","code":500,"message":%q,"details":%s}`,
			message, details)
	}
}

func TestTheStartWaitsOutTemporaryFailures(t *testing.T) {
	t.Parallel()
	const dialMessage = "error dialing backend: remote error: tls: internal error"
	for name, intercept := range map[string]func(http.ResponseWriter, *http.Request) bool{
		"a new node, on the status channel":   failFirst(3, isExec, failOnStatusChannel("InternalError", newNodeMessage)),
		"a new node, in the handshake":        failFirst(3, isExec, internalError(dialMessage, "")),
		"a new node, in the network check":    failFirst(2, isCutoff, failOnStatusChannel("InternalError", newNodeMessage)),
		"500 with Retry-After, for a create":  failFirst(3, isPost, internalError("timeout", "0")),
		"500 with Retry-After, for a list":    failFirst(3, isPodList, internalError("timeout", "0")),
		"500 with Retry-After, for a command": failFirst(1, isExec, internalError("timeout", "1")),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := (&fakeCluster{status: runningStatus, intercept: intercept}).start(t)
			p.options.StartTimeout = WaitTimeout
			_, err := p.Create(t.Context(), provider.Spec{ID: provider.NewID()})
			Must(t, err)
		})
	}
}

func TestOnlyAFailedInstallScriptIsBlamedOnTheImage(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		fail        http.HandlerFunc
		want        string
		blamesImage bool
	}{
		{failOnStatusChannel("InternalError", newNodeMessage), "providers.kubernetes.startTimeout", false},
		{failOnStatusChannel("InternalError", "container not found"), "container not found", false},
		{internalError("a bug", ""), "a bug", false},
		{failOnStatusChannel("NonZeroExitCode", "exit code 127"), "exit code 127", true},
	} {
		// The provider's StartTimeout is zero, so the first failure is final.
		p := (&fakeCluster{status: runningStatus, intercept: failFirst(1, isExec, test.fail)}).start(t)
		_, err := p.Create(t.Context(), provider.Spec{ID: provider.NewID()})
		Contains(t, fmt.Sprint(err, hint.Of(err)), test.want)
		Equal(t, test.want+": blames the image", hint.Of(err) == imageNeedsHint, test.blamesImage)
	}
}
