package proxy

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"sync"

	"parallel-cc/internal/egress/allow"
)

const (
	// maxDestinations limits the length of each list in Traffic.
	maxDestinations = 1000
	// maxWarnings limits the warnings about refused targets, and separately the warnings about unreachable targets.
	maxWarnings = 20
)

// Destination counts the requests and connections to one host and port.
type Destination struct {
	Host string `json:"host"`
	// Port is zero for a DNS lookup that was refused, because a lookup names no port.
	Port  uint16 `json:"port"`
	Count int    `json:"count"`
	// Flag is the command-line flag that would allow a refused destination.
	Flag string `json:"flag,omitempty"`
}

// String returns HOST:PORT, or only the host for a DNS lookup.
func (d Destination) String() string {
	if d.Port == 0 {
		return d.Host
	}
	return net.JoinHostPort(d.Host, strconv.Itoa(int(d.Port)))
}

// Traffic lists the destinations that a sandbox requested, in the order of their first request.
type Traffic struct {
	Allowed []Destination `json:"allowed"`
	Refused []Destination `json:"refused"`
	// Unlisted counts the requests to destinations that did not fit in the lists.
	Unlisted int `json:"unlisted,omitempty"`
}

// trafficRecorder counts requests, and warns about the first refusal or failure of each target.
type trafficRecorder struct {
	log           Log
	updateCommand string

	mu      sync.Mutex
	traffic Traffic
	// suggested holds the flag of each refusal that has had its warning.
	suggested []string
	// unreachable holds the allowed targets whose failure has had its warning.
	unreachable []allow.Target
}

// snapshot returns a copy of the traffic. Its lists are never nil, so that they appear in JSON as [].
func (r *trafficRecorder) snapshot() Traffic {
	r.mu.Lock()
	defer r.mu.Unlock()
	return Traffic{
		Allowed:  append([]Destination{}, r.traffic.Allowed...),
		Refused:  append([]Destination{}, r.traffic.Refused...),
		Unlisted: r.traffic.Unlisted,
	}
}

// record counts a request whose outcome was err. A failure after ctx has ended gets no warning.
func (r *trafficRecorder) record(ctx context.Context, target allow.Target, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if refusal, isRefused := errors.AsType[*refusedError](err); isRefused {
		r.recordRefusal(target, refusal)
		return
	}
	r.count(&r.traffic.Allowed, Destination{Host: target.Host(), Port: target.Port})
	if err != nil && ctx.Err() == nil {
		r.warnUnreachable(target, err)
	}
}

func (r *trafficRecorder) recordRefusal(target allow.Target, refusal *refusedError) {
	isNew := r.count(&r.traffic.Refused, Destination{Host: target.Host(), Port: target.Port, Flag: refusal.flag()})
	if !isNew || r.repeatsLookupAdvice(target, refusal) {
		return
	}
	r.suggested = append(r.suggested, refusal.flag())
	switch refused := len(r.suggested); {
	case refused <= maxWarnings:
		r.log.Warnf("%s", refusal.advice(r.updateCommand))
	case refused == maxWarnings+1:
		r.log.Warnf("more hosts were blocked than are shown here; use --json to list them")
	}
}

// repeatsLookupAdvice reports whether the warning about a lookup has already given a flag that lifts a refusal. One
// preset covers several names, and on an internal network the proxy looks for a container before it refuses a name.
func (r *trafficRecorder) repeatsLookupAdvice(target allow.Target, refusal *refusedError) bool {
	if target.Port == 0 {
		return slices.Contains(r.suggested, refusal.flag())
	}
	isLookupOfTarget := func(d Destination) bool { return d.Port == 0 && d.Host == target.Name }
	return refusal.rule() == target.Name && slices.ContainsFunc(r.traffic.Refused, isLookupOfTarget)
}

func (r *trafficRecorder) warnUnreachable(target allow.Target, err error) {
	if len(r.unreachable) == maxWarnings || slices.Contains(r.unreachable, target) {
		return
	}
	r.unreachable = append(r.unreachable, target)
	r.log.Warnf("%s is allowed, but cannot be reached: %v", target, err)
}

// count adds one request to a list, and reports whether the list gained a destination.
func (r *trafficRecorder) count(list *[]Destination, destination Destination) bool {
	i := slices.IndexFunc(*list, func(d Destination) bool {
		return d.Host == destination.Host && d.Port == destination.Port
	})
	if i >= 0 {
		(*list)[i].Count++
		return false
	}
	if len(*list) == maxDestinations {
		r.traffic.Unlisted++
		return false
	}
	destination.Count = 1
	*list = append(*list, destination)
	return true
}
