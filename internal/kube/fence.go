package kube

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"parallel-cc/internal/hint"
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
		return hint.With(fmt.Errorf("check the namespace's network policies: %w", err), strings.TrimPrefix(hint.Of(err)+"; "+acceptRemedy, "; "))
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

// controls returns the addresses to try before the policy exists. The fence may be nil.
func (f *fence) controls() []string {
	if f == nil || f.closed {
		return nil
	}
	return f.addresses
}

// raise is given those of the controls that the pod could reach.
func (f *fence) raise(ctx context.Context, p *Provider, made *pod, reachable []string, patient bool) error {
	if f.closed {
		reachable = f.addresses
	} else if len(reachable) == 0 {
		return hint.New("there is no way to check that the sandbox has no network: even without a policy, its pod cannot reach the cluster's API", acceptRemedy)
	}
	name := made.Metadata.Name
	policy := networkPolicy{kind: kind{"networking.k8s.io/v1", "NetworkPolicy"}}
	policy.Spec.PodSelector.MatchLabels = map[string]string{sessionLabel: made.Metadata.Labels[sessionLabel]}
	policy.Spec.PolicyTypes = []string{"Ingress", "Egress"}
	// The cluster deletes it with the pod, and so never before.
	policy.Metadata = metadata{Name: name, Labels: policy.Spec.PodSelector.MatchLabels, OwnerReferences: []owner{{kind{"v1", "Pod"}, name, made.Metadata.UID}}}

	p.options.Log.Status("checking that the pod has no network")
	if _, err := admit(ctx, p, f.cluster, f.policies(), name, policy, patient); err != nil {
		return hint.With(fmt.Errorf("make the pod's network policy: %w", err), strings.TrimPrefix(hint.Of(err)+"; "+acceptRemedy, "; "))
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
