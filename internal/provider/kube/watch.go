package kube

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"

	"parallel-cc/internal/provider"
)

// maxWatchPause is well below terminationGrace, so that an eviction is noticed while the files can still be fetched.
const maxWatchPause = 10 * time.Second

// watchPod calls isDone with the pod, and again after each change, until that returns true.
// The pod is nil if it does not exist.
func (c *cluster) watchPod(ctx context.Context, name string, isDone func(*pod) bool) error {
	pauses := &backoff.ExponentialBackOff{
		InitialInterval:     500 * time.Millisecond,
		RandomizationFactor: 0.2,
		Multiplier:          2,
		MaxInterval:         maxWatchPause,
	}
	// The server ends each watch after a while, so this loop starts another.
	for {
		current, version, err := c.listPod(ctx, name)
		if err != nil || isDone(current) {
			return err
		}
		began := time.Now()
		if done, err := c.watchPodFrom(ctx, name, version, isDone); done || err != nil {
			return err
		}
		if time.Since(began) > maxWatchPause { // Only watches that keep ending early are slowed down.
			pauses.Reset()
		}
		if err := provider.Wait(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
	}
}

// listPod returns the pod, or nil if it does not exist, and the version to watch from. That is the list's version.
// The pod's own version dates from its last change, which may be older than the history that the server keeps.
func (c *cluster) listPod(ctx context.Context, name string) (current *pod, version string, err error) {
	found, err := get[listPage[*pod]](ctx, c, c.podsPath()+"?"+selectByName(name).Encode())
	if len(found.Items) > 0 {
		current = found.Items[0]
	}
	return current, found.Metadata.ResourceVersion, err
}

func selectByName(name string) url.Values {
	return url.Values{"fieldSelector": {"metadata.name=" + name}}
}

// watchPodFrom makes one watch request, for the changes after version. It returns false if the watch ends first.
func (c *cluster) watchPodFrom(ctx context.Context, name, version string, isDone func(*pod) bool) (bool, error) {
	query := selectByName(name)
	query.Set("watch", "1")
	query.Set("resourceVersion", version)
	changes, err := c.open(ctx, http.MethodGet, c.podsPath()+"?"+query.Encode(), nil)
	// The server reports an expired version either like this, or with a change of the type ERROR.
	if hasCode(err, http.StatusGone) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer changes.Close()
	decoder := json.NewDecoder(changes)
	for {
		var change struct {
			Type   string
			Object *pod
		}
		if decoder.Decode(&change) != nil || change.Type == "ERROR" {
			return false, nil //nolint:nilerr // The caller starts another watch.
		}
		if change.Type == "DELETED" {
			change.Object = nil
		}
		if isDone(change.Object) {
			return true, nil
		}
	}
}
