package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	. "parallel-cc/internal/test/testrig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRetryReturnsTheFirstOtherResult(t *testing.T) {
	t.Parallel()
	for _, want := range []error{nil, errors.New("refused")} {
		tries, err := Retry(t.Context(), Every(0), func(try int) (int, error) {
			if try < 3 {
				return 0, TryAgain()
			}
			return try, want
		})
		Equal(t, "tries", tries, 3)
		Equal(t, "the error", err, want)
	}
}

func TestRetryAddsADelayToOnePause(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		results := []error{TryAgainAfter(5 * time.Second), TryAgain(), nil}
		_, err := Retry(t.Context(), Every(time.Second), func(try int) (int, error) { return 0, results[try-1] })
		Must(t, err)
		Equal(t, "the time taken", time.Since(began), 7*time.Second)
	})
}

// A batch may wait for hours for a quota.
func TestRetryGoesOnUntilTheContextEnds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		cause := errors.New("interrupted")
		ctx, cancel := context.WithTimeoutCause(t.Context(), 5*time.Hour, cause)
		defer cancel()
		_, err := Retry(ctx, Around(time.Minute), func(int) (int, error) { return 0, TryAgain() })
		Equal(t, "the error", err, cause)
	})
}

func TestRetryAfterIsBounded(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-1": 0, "2": 2 * time.Second, "3600": 10 * time.Second,
	} {
		Equal(t, value, RetryAfter(&http.Response{Header: http.Header{"Retry-After": {value}}}), want)
	}
}

func TestACreateOutlastsItsCancellation(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		parent, cancelParent := context.WithCancel(t.Context())
		ctx, cancel := CreateContext(parent)
		defer cancel()
		began := time.Now()
		cancelParent()
		<-ctx.Done()
		Equal(t, "the delay", time.Since(began), 3*time.Second)
	})
}

func TestALeaseIsRenewedEvenAfterAFailure(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 40*time.Second)
		defer cancel()
		var log Buffer
		var renewals []string
		began := time.Now()
		Lease{Duration: time.Minute}.KeepRenewed(ctx, &log, func(_ context.Context, timeout time.Duration) error {
			renewals = append(renewals, fmt.Sprint(timeout, " at ", time.Since(began)))
			return errors.New("busy")
		})
		Equal(t, "the renewals", strings.Join(renewals, ", "), "1m15s at 0s, 1m15s at 15s, 1m15s at 30s")
		Contains(t, log.String(), "may be deleted within 1m0s: busy")
	})
}

func TestReadOutputEndsWithItsContext(t *testing.T) {
	t.Parallel()
	cause := errors.New("no answer")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	stdout, _ := io.Pipe()
	_, err := ReadOutput(ctx, stdout, func() { _ = stdout.Close() })
	Equal(t, "the error", err, cause)
}

func TestStderrKeepsOnlyTheStart(t *testing.T) {
	t.Parallel()
	var stderr Stderr
	for _, letter := range []string{"a", "b", "c"} {
		_, err := io.WriteString(&stderr, strings.Repeat(letter, 1500))
		Must(t, err)
	}
	Equal(t, "the text", stderr.String(), strings.Repeat("a", 1500)+strings.Repeat("b", 500))
}
