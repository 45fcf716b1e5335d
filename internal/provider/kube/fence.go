package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const acceptRemedy = "to accept the cluster's network, use --network bridge"

// fence takes a pod off the network. Many clusters accept a NetworkPolicy and
// ignore it, so it counts only once an address that the pod could reach is out
// of reach. That address is the API's, the one that every cluster has.
type fence struct {
	*cluster
	// addresses are the API's, as the guest takes them.
	addresses []string
	// closed means that the namespace's own policies cut the pod off already.
	closed bool
}

// planFence refuses what it can before there is a pod.
func (c *cluster) planFence(ctx context.Context, wanted *pod) (f *fence, err error) {
	type versions struct {
		ServerAddressByClientCIDRs []struct{ ServerAddress string }
	}
	f = &fence{cluster: c, addresses: []string{"$KUBERNETES_SERVICE"}}
	advertised, _ := get[versions](ctx, c, "/api") // the service's address will do
	for _, entry := range advertised.ServerAddressByClientCIDRs {
		f.addresses = append(f.addresses, entry.ServerAddress)
	}
	return f, f.checkOthers(ctx, wanted)
}

// checkOthers is needed because policies add up: one that allows anything beats one that allows nothing.
func (f *fence) checkOthers(ctx context.Context, p *pod) error {
	// Not those of other sandboxes, of which there may be many.
	others, err := list[networkPolicy](ctx, f.cluster, f.policies(), url.Values{"labelSelector": {"!" + sessionLabel}})
	if err != nil {
		return orAccept("check the namespace's network policies", err)
	}
	for _, other := range others {
		selector, err := metav1.LabelSelectorAsSelector(&other.Spec.PodSelector)
		if err == nil && !selector.Matches(labels.Set(p.Metadata.Labels)) {
			continue
		}
		inward, outward := slices.Contains(other.Spec.PolicyTypes, "Ingress"), slices.Contains(other.Spec.PolicyTypes, "Egress")
		if (inward && len(other.Spec.Ingress) > 0) || (outward && len(other.Spec.Egress) > 0) {
			return hint.New(fmt.Sprintf("the sandbox would have a network: the NetworkPolicy %s of the namespace %s allows it traffic", other.Metadata.Name, f.namespace),
				"use a namespace without that policy, or have it leave out pods with the label "+sessionLabel+"; "+acceptRemedy)
		}
		f.closed = f.closed || outward
	}
	return nil
}

// orAccept offers the open network only where that would help, and not for a login that has failed.
func orAccept(attempt string, err error) error {
	if !hasCode(err, http.StatusForbidden) {
		return err
	}
	return hint.With(fmt.Errorf("%s: %w", attempt, err), strings.TrimPrefix(hint.Of(err)+"; "+acceptRemedy, "; "))
}

// Recheck implements provider.Rechecker. Policies may have changed since the pod was made.
func (p *Provider) Recheck(ctx context.Context, id provider.ID) error {
	c, err := p.reach(id)
	if err != nil {
		return err
	}
	now, err := c.pod(ctx, podName(id))
	if err = cmp.Or(err, now.whyOver()); err != nil || now.Metadata.Annotations[fencedAnnotation] == "" {
		return err
	}
	if _, err = get[networkPolicy](ctx, c, c.policies()+"/"+podName(id)); hasCode(err, http.StatusNotFound) {
		return hint.New("the sandbox has a network: its NetworkPolicy was deleted", "end it with `parallel-cc sandbox kill "+id.Short()+"`, and make another")
	}
	return cmp.Or(err, (&fence{cluster: c}).checkOthers(ctx, now))
}

// controls returns the addresses to try before the policy exists. The fence may be nil.
func (f *fence) controls() []string {
	if f == nil || f.closed {
		return nil
	}
	return f.addresses
}

// raise is given what the guest said of the controls: how long an answer took, and those that gave one.
func (f *fence) raise(ctx context.Context, p *Provider, made *pod, reachable []string, patient bool) error {
	if f.closed {
		reachable = append([]string{"200ms"}, f.addresses...)
	} else if len(reachable) < 2 {
		return hint.New("there is no way to check that the sandbox has no network: even without a policy, its pod cannot reach the cluster's API", acceptRemedy)
	}
	name := made.Metadata.Name
	policy := networkPolicy{kind: kind{"networking.k8s.io/v1", "NetworkPolicy"}}
	policy.Spec.PodSelector.MatchLabels = map[string]string{sessionLabel: made.Metadata.Labels[sessionLabel]}
	policy.Spec.PolicyTypes = []string{"Ingress", "Egress"}
	// The cluster deletes it once the pod has gone.
	policy.Metadata = metadata{Name: name, Labels: policy.Spec.PodSelector.MatchLabels, OwnerReferences: []owner{{kind{"v1", "Pod"}, name, made.Metadata.UID}}}

	p.options.Log.Status("checking that the pod has no network")
	if _, err := admit(ctx, p, f.cluster, f.policies(), name, policy, patient); err != nil {
		return orAccept("make the pod's network policy", err)
	}
	checked := make(chan error, 1)
	go func() { checked <- f.checkOthers(ctx, made) }() // again, since admission may have given the pod more labels
	open, err := f.runGuest(ctx, name, append([]string{"cutoff"}, reachable...)...)
	if err == nil && open != "" {
		err = hint.New("this cluster does not enforce NetworkPolicy: under one that denies everything, the pod still reaches "+strings.Join(strings.Fields(open), " and "),
			"use a cluster whose network plugin does, such as Calico or Cilium; "+acceptRemedy)
	}
	return errors.Join(err, <-checked)
}
