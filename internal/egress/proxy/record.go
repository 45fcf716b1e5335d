package proxy

import (
	"context"
	"errors"
	"slices"
	"sync"

	"parallel-cc/internal/egress/allow"
)

// Limits on the different hosts that are listed, and that are named on stderr.
const (
	maxListed = 1000
	maxSaid   = 20
)

// Visit counts the requests and connections for one host and port.
type Visit struct {
	Host  string `json:"host"`
	Port  uint16 `json:"port"`
	Count int    `json:"count"`
	// Flag is what would allow a refused one.
	Flag string `json:"flag,omitempty"`
}

// Traffic is what a sandbox asked for, in the order of first asking.
type Traffic struct {
	Allowed []Visit `json:"allowed"`
	Refused []Visit `json:"refused"`
	// Unlisted counts the requests for hosts that the lists had no room for.
	Unlisted int `json:"unlisted,omitempty"`
}

type tally struct {
	sync.Mutex
	traffic Traffic
	// unreachable holds the allowed targets whose failure has been told.
	unreachable []allow.Target
}

// Traffic returns what has been asked for so far.
func (p *Proxy) Traffic() Traffic {
	p.tally.Lock()
	defer p.tally.Unlock()
	t := p.tally.traffic
	return Traffic{append([]Visit{}, t.Allowed...), append([]Visit{}, t.Refused...), t.Unlisted}
}

// record counts a request, and tells of each target's first refusal or failure.
func (p *Proxy) record(ctx context.Context, target allow.Target, err error) {
	t := &p.tally
	t.Lock()
	defer t.Unlock()
	visit := Visit{Host: target.Host(), Port: target.Port}
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		visit.Flag = refusal.Flag()
		if first := t.count(&t.traffic.Refused, visit); first && len(t.traffic.Refused) <= maxSaid {
			p.log.Warnf("%v", refusal)
		} else if first && len(t.traffic.Refused) == maxSaid+1 {
			p.log.Warnf("further hosts are refused, and not named here; --json lists them")
		}
		return
	}
	t.count(&t.traffic.Allowed, visit)
	if err == nil || ctx.Err() != nil || len(t.unreachable) == maxSaid || slices.Contains(t.unreachable, target) {
		return
	}
	t.unreachable = append(t.unreachable, target)
	p.log.Warnf("%s is allowed, but cannot be reached: %v", target, err)
}

func (t *tally) count(list *[]Visit, visit Visit) (first bool) {
	i := slices.IndexFunc(*list, func(v Visit) bool { return v.Host == visit.Host && v.Port == visit.Port })
	switch {
	case i >= 0:
		(*list)[i].Count++
	case len(*list) == maxListed:
		t.traffic.Unlisted++
	default:
		visit.Count = 1
		*list = append(*list, visit)
		return true
	}
	return false
}
