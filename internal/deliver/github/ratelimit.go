package github

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// These values follow GitHub's advice on rate limits.
const (
	// writeInterval is the least time between a request that changes something and the next request.
	writeInterval = time.Second
	// defaultRateLimitWait is the first wait after a rate limit that does not say how long it lasts.
	defaultRateLimitWait = time.Minute
)

const (
	maxRetries = 3
	// maxRateLimitWait is the longest single wait. A request that would have to wait for longer fails instead.
	maxRateLimitWait = 5 * time.Minute
)

// rateLimitError means that GitHub's rate limit did not end soon enough to wait for.
type rateLimitError struct{ remaining time.Duration }

func (e *rateLimitError) Error() string {
	return fmt.Sprintf("GitHub's rate limit is exceeded for another %s", e.remaining.Round(time.Second))
}

// rateLimitWait returns how long to wait before a failed request is sent again. It reports false if the cause of the
// failure is not a rate limit. retries is the number of times that the request has been sent again already.
func (e *statusError) rateLimitWait(retries int) (time.Duration, bool) {
	if e.status != http.StatusForbidden && e.status != http.StatusTooManyRequests {
		return 0, false
	}
	if seconds, err := strconv.ParseUint(e.header.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	reset, err := strconv.ParseInt(e.header.Get("X-Ratelimit-Reset"), 10, 64)
	if err == nil && e.header.Get("X-Ratelimit-Remaining") == "0" {
		return time.Unix(reset, 0).Sub(serverTime(e.header)), true
	}
	// GitHub also uses the status 403 for a missing permission.
	isRateLimit := e.status == http.StatusTooManyRequests || strings.Contains(strings.ToLower(e.message), "rate limit")
	return defaultRateLimitWait << retries, isRateLimit
}

// serverTime returns the time of a response. It prefers GitHub's clock, because the host's clock may be wrong.
func serverTime(header http.Header) time.Time {
	date, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		return time.Now()
	}
	return date
}

// throttle holds back the requests of a Client and of all its copies. It is safe for concurrent use.
type throttle struct {
	mu        sync.Mutex
	notBefore time.Time
}

// pause lets no request start for the given time.
func (t *throttle) pause(duration time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	end := time.Now().Add(duration)
	if end.After(t.notBefore) {
		t.notBefore = end
	}
}

func (t *throttle) remaining() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Until(t.notBefore)
}

// wait blocks until a request may start. It fails at once if that would take too long.
func (t *throttle) wait(ctx context.Context, log Log) error {
	remaining := t.remaining()
	if remaining <= 0 {
		return nil
	}
	if remaining > maxRateLimitWait {
		return &rateLimitError{remaining: remaining}
	}
	if remaining > writeInterval {
		log.Warnf("GitHub's rate limit is exceeded; waiting %s before trying again", remaining.Round(time.Second))
	}
	select {
	case <-time.After(remaining):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
