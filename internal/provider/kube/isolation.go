package kube

import (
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

const useBridgeHint = "to run with access to the cluster's network, use --network bridge"

// isIsolated reports whether a sandbox must have no network.
func isIsolated(spec provider.Spec) bool { return spec.Network != provider.NetworkBridge }

// isolationPlan says how a pod is taken off the network.
//
// Many clusters accept a NetworkPolicy and then ignore it. So the pod counts as isolated only once an address that
// it could reach before the policy existed is out of reach. That address is the API server's, which every cluster has.
type isolationPlan struct {
	// enabled is false if the pod is to keep the cluster's network.
	enabled bool
	// apiAddresses are the API server's addresses, in the form that the guest takes.
	apiAddresses []string
	// alreadyDenied means that the namespace's own policies deny the pod all egress from the start.
	alreadyDenied bool
}

// reachability is the guest's report of which addresses a pod can reach.
type reachability struct {
	// latency is how long the addresses took to answer, as a Go duration.
	latency   string
	addresses []string
}

// parseReachability reads the output of `guest launch`.
func parseReachability(output string) reachability {
	fields := strings.Fields(output)
	if len(fields) == 0 {
		return reachability{}
	}
	return reachability{latency: fields[0], addresses: fields[1:]}
}

// planIsolation runs before the pod exists, so that a namespace that cannot isolate it is refused early.
func (cr *creator) planIsolation(ctx context.Context, wanted *pod) (isolationPlan, error) {
	if !isIsolated(cr.spec) {
		return isolationPlan{}, nil
	}
	addresses := cr.cluster.apiAddresses(ctx)
	deniesEgress, err := cr.cluster.checkNamespacePolicies(ctx, wanted)
	if err != nil {
		return isolationPlan{}, err
	}
	return isolationPlan{enabled: true, apiAddresses: addresses, alreadyDenied: deniesEgress}, nil
}

// baselineAddresses returns the addresses for the guest to try before the pod has its policy.
func (p isolationPlan) baselineAddresses() []string {
	if p.alreadyDenied {
		return nil
	}
	return p.apiAddresses
}

func (c *cluster) apiAddresses(ctx context.Context) []string {
	type apiVersions struct {
		ServerAddressByClientCIDRs []struct{ ServerAddress string }
	}
	// The guest replaces $KUBERNETES_SERVICE with the address of the API's service. That one address is enough to
	// probe if the cluster does not tell us its other addresses.
	addresses := []string{"$KUBERNETES_SERVICE"}
	advertised, _ := get[apiVersions](ctx, c, "/api")
	for _, entry := range advertised.ServerAddressByClientCIDRs {
		addresses = append(addresses, entry.ServerAddress)
	}
	return addresses
}

// checkNamespacePolicies fails if one of the namespace's own policies allows the pod any traffic. Policies add up,
// so one that allows something overrides one that allows nothing. It reports whether any of them denies egress.
func (c *cluster) checkNamespacePolicies(ctx context.Context, p *pod) (deniesEgress bool, err error) {
	// The selector leaves out the policies of other sandboxes, of which there may be many.
	policies, err := list[networkPolicy](ctx, c, c.policiesPath(), url.Values{"labelSelector": {"!" + sessionLabel}})
	if err != nil {
		return false, explainPolicyError("check the namespace's network policies", err)
	}
	for _, policy := range policies {
		if !policy.mayApplyTo(p) {
			continue
		}
		if policy.allowsTraffic() {
			message := fmt.Sprintf(
				"cannot isolate the sandbox: the NetworkPolicy %s in namespace %s allows traffic to or from its pod",
				policy.Metadata.Name, c.namespace)
			return false, hint.New(message, "use a namespace without that policy, "+
				"or change the policy to exclude pods with the label "+sessionLabel+"; "+useBridgeHint)
		}
		deniesEgress = deniesEgress || policy.governs(egress)
	}
	return deniesEgress, nil
}

// The values of a NetworkPolicy's policyTypes.
const (
	ingress = "Ingress"
	egress  = "Egress"
)

// mayApplyTo assumes that a policy whose selector cannot be parsed applies.
func (n networkPolicy) mayApplyTo(p *pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(&n.Spec.PodSelector)
	return err != nil || selector.Matches(labels.Set(p.Metadata.Labels))
}

func (n networkPolicy) governs(direction string) bool {
	return slices.Contains(n.Spec.PolicyTypes, direction)
}

func (n networkPolicy) allowsTraffic() bool {
	return (n.governs(ingress) && len(n.Spec.Ingress) > 0) || (n.governs(egress) && len(n.Spec.Egress) > 0)
}

// explainPolicyError suggests the cluster's network if the user lacks a permission for policies.
// It leaves other errors, such as a failed login, as they are, because that would not help with them.
func explainPolicyError(action string, err error) error {
	if !hasCode(err, http.StatusForbidden) {
		return err
	}
	remedy := useBridgeHint
	if earlier := hint.Of(err); earlier != "" {
		remedy = earlier + "; " + remedy
	}
	return hint.With(fmt.Errorf("%s: %w", action, err), remedy)
}

// isolate gives the pod a policy that denies all traffic, and checks that the policy takes effect.
// baseline is what the pod could reach of plan.baselineAddresses.
func (cr *creator) isolate(ctx context.Context, running *pod, plan isolationPlan, baseline reachability) error {
	if plan.alreadyDenied {
		// There was no baseline to measure, so every address is checked, with a generous latency.
		baseline = reachability{latency: "200ms", addresses: plan.apiAddresses}
	}
	if len(baseline.addresses) == 0 {
		return hint.New("cannot verify that the sandbox is isolated: the check needs the pod "+
			"to reach the cluster's API before its NetworkPolicy applies, and the pod could not", useBridgeHint)
	}
	cr.options.Log.Status("checking that the pod has no network access")
	c := cr.cluster
	policy := denyAllPolicy(running)
	if _, err := createObject(ctx, cr, c.policiesPath(), policy.Metadata.Name, policy); err != nil {
		return explainPolicyError("create the pod's NetworkPolicy", err)
	}

	// The namespace's policies are checked again, because an admission webhook may have added labels to the pod.
	policiesErr := make(chan error, 1)
	go func() {
		_, err := c.checkNamespacePolicies(ctx, running)
		policiesErr <- err
	}()
	reachErr := cr.awaitUnreachable(ctx, running.Metadata.Name, baseline)
	return errors.Join(reachErr, <-policiesErr)
}

// denyAllPolicy returns a policy that is owned by the pod, so that the cluster deletes it once the pod has gone.
func denyAllPolicy(p *pod) networkPolicy {
	sessionLabels := map[string]string{sessionLabel: p.Metadata.Labels[sessionLabel]}
	policy := networkPolicy{
		typeMeta: typeMeta{APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy"},
		Metadata: objectMeta{
			Name:            p.Metadata.Name,
			Labels:          sessionLabels,
			OwnerReferences: []ownerReference{{typeMeta: podType(), Name: p.Metadata.Name, UID: p.Metadata.UID}},
		},
	}
	policy.Spec.PodSelector.MatchLabels = sessionLabels
	policy.Spec.PolicyTypes = []string{ingress, egress}
	return policy
}

// awaitUnreachable has the guest wait until the pod can reach none of the baseline's addresses.
func (cr *creator) awaitUnreachable(ctx context.Context, name string, baseline reachability) error {
	command := append([]string{provider.GuestPath, "cutoff", baseline.latency}, baseline.addresses...)
	stillReachable, err := retryDuringStart(ctx, cr, func() (string, error) {
		return cr.cluster.run(ctx, name, command...)
	})
	if err != nil || stillReachable == "" {
		return err
	}
	message := "the cluster does not enforce NetworkPolicy: with a policy that denies all traffic, " +
		"the pod still reaches " + strings.Join(strings.Fields(stillReachable), " and ")
	return hint.New(message,
		"use a cluster whose network plugin enforces it, such as Calico or Cilium; "+useBridgeHint)
}

// Recheck implements provider.Rechecker. The policies may have changed since the pod was created.
func (p *Provider) Recheck(ctx context.Context, id provider.ID) error {
	c, err := p.clusterFor(id)
	if err != nil {
		return err
	}
	current, err := c.getPod(ctx, podName(id))
	if err != nil {
		return err
	}
	if err := current.endReason(); err != nil {
		return err
	}
	if current.Metadata.Annotations[isolatedAnnotation] == "" {
		return nil
	}
	_, policyErr := get[networkPolicy](ctx, c, c.policiesPath()+"/"+podName(id))
	if hasCode(policyErr, http.StatusNotFound) {
		return hint.New("the sandbox is no longer isolated: its NetworkPolicy was deleted",
			"remove it with `parallel-cc sandbox kill "+id.Short()+"`, and create a new sandbox")
	}
	if policyErr != nil {
		return policyErr
	}
	_, err = c.checkNamespacePolicies(ctx, current)
	return err
}
