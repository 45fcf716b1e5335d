package kube

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// startLimit bounds the start of a pod that is not stuck, but has a large image to pull.
const startLimit = 15 * time.Minute

// Create implements provider.Provider. The guest runs when it returns.
func (p *Provider) Create(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	if !spec.ReuseVolume {
		p.advance(spec.ID, planned)
	}
	c, err := p.reach(spec.ID)
	if err == nil && spec.ReuseVolume {
		return p.reopen(ctx, c, spec.ID)
	}
	if err = cmp.Or(err, check(spec)); err != nil {
		return provider.Instance{}, err
	}
	defer p.options.Log.Status("")
	wanted := podFor(spec, p.options)
	var fence *fence
	if spec.Network != provider.NetworkBridge {
		if fence, err = c.planFence(ctx, wanted); err != nil {
			return provider.Instance{}, err
		}
	}
	p.advance(spec.ID, requested)
	made, err := admit(ctx, p, c, c.pods(), wanted.Metadata.Name, wanted, spec.WaitForCapacity)
	if err != nil {
		if isNeverMade(err) {
			p.advance(spec.ID, planned)
		}
		return provider.Instance{}, explainCreate(err)
	}
	if made, err = p.awaitStart(ctx, c, made, spec.WaitForCapacity); err != nil {
		return provider.Instance{}, err
	}
	p.advance(spec.ID, live)
	reachable, err := p.install(ctx, c, made, fence.controls())
	if errors.Is(err, errBroken) {
		reachable, err = p.install(ctx, c, made, fence.controls())
	}
	if err == nil && fence != nil {
		err = fence.raise(ctx, p, made, reachable, spec.WaitForCapacity)
	}
	if err != nil {
		return provider.Instance{}, err
	}
	security := wanted.Spec.Containers[0].SecurityContext
	instance := made.instance(spec.ID)
	instance.Applied = provider.Applied{
		User: fmt.Sprintf("%d:%d", security.RunAsUser, security.RunAsGroup), Image: made.container().ImageID, Guest: provider.GuestPath,
		Limits: provider.Limits{Memory: spec.Limits.Memory, CPUs: spec.Limits.CPUs}, NetworkVerified: fence != nil,
	}
	return instance, nil
}

// admit creates an object. With patient, it waits for as long as a quota is only used up.
func admit[T any](ctx context.Context, p *Provider, c *cluster, collection, name string, object T, patient bool) (made T, err error) {
	for began := time.Now(); ; {
		// The cluster finishes a create that we walk away from, perhaps after our clean-up has looked.
		sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
		stop := context.AfterFunc(ctx, func() { time.AfterFunc(3*time.Second, cancel) })
		made, err = post(sending, c, collection, object)
		stop()
		cancel()
		r, _ := errors.AsType[*refusal](err)
		passing, problem := quotaProblem(err)
		switch {
		case r == nil:
			return made, cmp.Or(context.Cause(ctx), err)
		case r.Reason == "AlreadyExists": // the answer to an earlier attempt was lost
			return get[T](ctx, c, collection+"/"+name)
		case passing && patient:
			p.options.Log.Warnf("the quota of the namespace %s is used up, so tasks wait for their turn", c.namespace)
		case passing && time.Since(began) < 3*time.Second: // the quota takes a moment to notice a pod that has gone
		case problem != nil:
			return made, problem
		case !isUnsettled(r) || time.Since(began) > p.options.StartTimeout:
			return made, err
		}
		if err := provider.Wait(ctx, 500*time.Millisecond+rand.N(time.Second)); err != nil { //nolint:gosec // only so that tasks do not ask in step
			return made, err
		}
	}
}

// isNeverMade reports whether a create has surely left nothing to remove.
func isNeverMade(err error) bool {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.Code < http.StatusInternalServerError
	}
	failure, _ := errors.AsType[*net.OpError](err)
	return (failure != nil && failure.Op == "dial") || isLoginFailure(err)
}

// isUnsettled is for a quota that others are drawing on this moment, and for a namespace that is brand new.
func isUnsettled(r *refusal) bool {
	return r.Code == http.StatusConflict || strings.Contains(r.Message, "status unknown for quota") || strings.Contains(r.Message, "error looking up service account")
}

// awaitStart gives up on a pod that stays stuck. With patient, waiting for room that our other pods hold is not that.
func (p *Provider) awaitStart(ctx context.Context, c *cluster, latest *pod, patient bool) (*pod, error) {
	const interval = 2 * time.Second
	name, began, calm := latest.Metadata.Name, time.Now(), time.Now()
	for p.options.Log.Status("starting the pod"); ; {
		var fatal error
		watching, cancel := context.WithTimeout(ctx, interval)
		err := c.follow(watching, name, func(now *pod) bool {
			if latest, fatal = now, now.whyOver(); now != nil {
				fatal = now.cannotStart()
			}
			return fatal != nil || now.isRunning()
		})
		timedOut := watching.Err() != nil && ctx.Err() == nil
		if cancel(); err == nil || !timedOut {
			return latest, cmp.Or(err, fatal)
		}
		unscheduled, trouble := c.trouble(ctx, latest)
		switch {
		case unscheduled && patient && p.hasLive():
			p.options.Log.Warnf("the cluster is full, so tasks wait for their turn")
			began, calm = time.Now(), time.Now()
		case trouble == nil && time.Since(began) > startLimit:
			return nil, hint.New(fmt.Sprintf("the pod has not started in %s", startLimit), "check the node, and how long it takes to pull the image")
		case trouble == nil:
			calm = time.Now()
		case time.Since(calm) >= p.options.StartTimeout:
			return nil, trouble
		default:
			p.options.Log.Status(trouble.Error())
		}
	}
}

// trouble returns what holds a pod up for now, if that is more than a pull.
func (c *cluster) trouble(ctx context.Context, p *pod) (unscheduled bool, trouble error) {
	const longer = "providers.kubernetes.startTimeout waits longer"
	if scheduled := p.condition("PodScheduled"); scheduled.Status == "False" {
		cause, _, _ := strings.Cut(scheduled.Message, ". ") // the rest is about preemption
		return true, hint.New("no node can take the pod: "+cause, "lower providers.kubernetes.cpuRequest or memoryRequest, or make room; on a cluster that adds nodes, "+longer)
	}
	// Without the right to read them, the pod only seems slow.
	events, _ := list[event](ctx, c, c.events(), url.Values{"fieldSelector": {"involvedObject.uid=" + p.Metadata.UID + ",reason!=FailedScheduling"}})
	if len(events) > 0 && events[len(events)-1].Type == "Warning" {
		return false, hint.New("the pod does not start: "+events[len(events)-1].Message, "ask the cluster's administrator; "+longer)
	}
	return false, nil
}

// installer says which guest the node needs, stores that, and has it take over.
// Its arguments are those of `guest launch`. It needs no program but cat and chmod.
const installer = `arch=unknown
while read -r word rest; do
	case $word in flags) arch=amd64; break;; Features) arch=arm64; break;; esac
done </proc/cpuinfo
echo $arch
to=$0; (: >"$to") 2>/dev/null || to=/dev/null # it runs already, and our connection broke
cat >"$to" && chmod 755 "$0" && exec "$0" launch "$@"`

// install returns those of the addresses that the pod can reach.
func (p *Provider) install(ctx context.Context, c *cluster, made *pod, addresses []string) (reachable []string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 5*time.Minute, errors.New("the guest has not reached the pod in 5 minutes"))
	defer cancel()
	s, err := c.exec(ctx, made.Metadata.Name, append([]string{"sh", "-c", installer, provider.GuestPath, socketName}, addresses...))
	if err != nil {
		return nil, err
	}
	defer s.Close()
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	arch, err := readLine(s)
	var guest []byte
	if err == nil {
		var file string
		if file, err = p.options.Guests.Path(ctx, arch); err == nil {
			guest, err = os.ReadFile(file)
		}
	}
	if err == nil {
		go func() { // ends with the stream, which then says why
			_, _ = io.Copy(s, bytes.NewReader(guest))
			_ = s.closeInput()
		}()
		var output []byte
		output, err = io.ReadAll(io.LimitReader(s, 64<<10))
		reachable = strings.Fields(string(output))
	}
	if err = cmp.Or(context.Cause(ctx), err); err != nil && hint.Of(err) == "" {
		err = hint.With(fmt.Errorf("put the guest into the pod: %w", err), "on Kubernetes an image needs sh, cat and chmod")
	}
	return reachable, err
}

// readLine reads no further than the line's end.
func readLine(r io.Reader) (string, error) {
	var line []byte
	for next := make([]byte, 1); len(line) < 100; line = append(line, next[0]) {
		if _, err := io.ReadFull(r, next); err != nil || next[0] == '\n' {
			return string(line), err
		}
	}
	return string(line), nil
}

// reopen waits for a container that has crashed to be back.
func (p *Provider) reopen(ctx context.Context, c *cluster, id provider.ID) (provider.Instance, error) {
	const patience = 2 * time.Minute
	for began := time.Now(); ; {
		now, err := c.pod(ctx, podName(id))
		switch {
		case err != nil:
			return provider.Instance{}, err
		case now == nil:
			return provider.Instance{}, fmt.Errorf("%w: its pod was deleted, or has outlasted its grace period", provider.ErrFilesGone)
		case now.isOver():
			return provider.Instance{}, fmt.Errorf("%w: %w", provider.ErrFilesGone, now.whyOver())
		case now.isRunning():
			if _, err = c.runGuest(ctx, now.Metadata.Name, "launch", socketName); err == nil {
				return now.instance(id), nil
			}
		}
		if (hint.Of(err) != "" && !errors.Is(err, errBroken)) || time.Since(began) > patience {
			return provider.Instance{}, cmp.Or(err, errors.New("the pod's container is not running"))
		}
		if err := provider.Wait(ctx, 500*time.Millisecond); err != nil {
			return provider.Instance{}, err
		}
	}
}
