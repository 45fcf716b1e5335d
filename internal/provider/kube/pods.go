package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"parallel-cc/internal/provider"
)

// getPod returns nil if there is no pod of that name.
func (c *cluster) getPod(ctx context.Context, name string) (*pod, error) {
	found, err := get[*pod](ctx, c, c.podsPath()+"/"+name)
	if hasCode(err, http.StatusNotFound) {
		return nil, nil
	}
	return found, err
}

// deletePod returns the pod as it is after the request, or nil if there was no pod of that name.
func (c *cluster) deletePod(ctx context.Context, name string, graceSeconds int) (*pod, error) {
	options := fmt.Appendf(nil, `{"gracePeriodSeconds":%d}`, graceSeconds)
	deleted, err := do[*pod](ctx, c, http.MethodDelete, c.podsPath()+"/"+name, options)
	if hasCode(err, http.StatusNotFound) {
		return nil, nil
	}
	return deleted, err
}

// watchPod calls isDone with the pod, and again after each change, until that returns true.
// The pod is nil if it does not exist.
func (c *cluster) watchPod(ctx context.Context, name string, isDone func(*pod) bool) error {
	// The server ends each watch after a while, so this loop starts another.
	for {
		current, err := c.getPod(ctx, name)
		if err != nil || isDone(current) {
			return err
		}
		if current != nil {
			if done, err := c.watchPodFrom(ctx, current, isDone); done || err != nil {
				return err
			}
		}
		if err := provider.Wait(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

// watchPodFrom makes one watch request, for the changes after from. It returns false if the watch ends first.
func (c *cluster) watchPodFrom(ctx context.Context, from *pod, isDone func(*pod) bool) (done bool, err error) {
	query := url.Values{
		"watch":           {"1"},
		"fieldSelector":   {"metadata.name=" + from.Metadata.Name},
		"resourceVersion": {from.Metadata.ResourceVersion},
	}
	changes, err := c.open(ctx, http.MethodGet, c.podsPath()+"?"+query.Encode(), nil)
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
