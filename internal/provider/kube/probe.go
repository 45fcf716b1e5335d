package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"

	"k8s.io/client-go/rest"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// oldestMinor is that of the first Kubernetes with protocol.
const oldestMinor = 30

// Probe implements provider.Provider.
func (p *Provider) Probe(ctx context.Context, spec provider.Spec) (report provider.Report) {
	add := func(checks ...provider.Check) { report.Checks = append(report.Checks, checks...) }
	c, err := p.cluster()
	if err == nil {
		report.Version, err = c.version(ctx, spec.SkipAuth)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = c.explain(errSilent)
	}
	if err != nil {
		report.Version = ""
		add(provider.Failed("cluster", err))
		return report
	}
	report.EnforcesLimits = true
	detail := fmt.Sprintf("%s at %s, context %s, namespace %s", strings.TrimSpace("Kubernetes "+report.Version), c.server, c.context, c.namespace)
	if add(provider.Check{Name: "cluster", Status: provider.OK, Detail: detail}); spec.SkipAuth {
		return report
	}
	if err := check(spec); err != nil {
		add(provider.Failed("settings", err))
	}
	add(c.permissionCheck(ctx, spec.Network != provider.NetworkBridge))
	if _, failed := report.Problem(); !failed {
		add(c.admissionCheck(ctx, spec, p.options))
	}
	add(provider.Check{Name: "process limit", Status: provider.Info, Detail: "only the node's own podPidsLimit applies"})
	_, failed := report.Problem()
	report.Ready, report.Slow = !failed, true
	return report
}

// version may be empty if the cluster tells it only to those who log in.
func (c *cluster) version(ctx context.Context, anonymous bool) (string, error) {
	if anonymous {
		c = &cluster{config: rest.AnonymousClientConfig(c.config), context: c.context, namespace: c.namespace}
		if err := c.prepare(); err != nil {
			return "", err
		}
	}
	version, err := get[struct{ GitVersion, Minor string }](ctx, c, "/version")
	if anonymous && (hasCode(err, http.StatusUnauthorized) || hasCode(err, http.StatusForbidden)) {
		return "", nil
	}
	if minor, _ := strconv.Atoi(strings.TrimSuffix(version.Minor, "+")); err == nil && minor < oldestMinor {
		err = hint.New(fmt.Sprintf("the cluster at %s has Kubernetes %s", c.server, version.GitVersion), fmt.Sprintf("use one with 1.%d or later", oldestMinor))
	}
	return strings.TrimPrefix(version.GitVersion, "v"), err
}

// permissions returns those of the minimal Role, but for events, which only improve a message.
func permissions(fenced bool) (all []permission) {
	add := func(group, resource, subresource string, verbs ...string) {
		for _, verb := range verbs {
			all = append(all, permission{Verb: verb, Group: group, Resource: resource, Subresource: subresource})
		}
	}
	add("", "pods", "", "create", "get", "list", "watch", "delete")
	if add("", "pods", "exec", "get", "create"); fenced {
		add("networking.k8s.io", "networkpolicies", "", "create", "get", "list")
	}
	return all
}

func (c *cluster) permissionCheck(ctx context.Context, fenced bool) provider.Check {
	const name = "permissions"
	wanted := permissions(fenced)
	reviews, errs := make([]accessReview, len(wanted)), make([]error, len(wanted))
	var asking sync.WaitGroup
	for i := range wanted {
		review := accessReview{kind: kind{"authorization.k8s.io/v1", "SelfSubjectAccessReview"}}
		review.Spec.ResourceAttributes = wanted[i]
		review.Spec.ResourceAttributes.Namespace = c.namespace
		asking.Go(func() {
			reviews[i], errs[i] = post(ctx, c, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review)
		})
	}
	asking.Wait()
	var missing []string
	for i, review := range reviews {
		if errs[i] != nil {
			return provider.Failed(name, errs[i])
		}
		if !review.Status.Allowed {
			missing = append(missing, wanted[i].Verb+" "+path.Join(wanted[i].Resource, wanted[i].Subresource))
		}
	}
	if len(missing) > 0 {
		return provider.Failed(name, hint.New("in the namespace "+c.namespace+" you may not: "+strings.Join(missing, ", "), "ask for the Role in docs/kubernetes.md, or choose another --namespace"))
	}
	return provider.Check{Name: name, Status: provider.OK, Detail: "all that a sandbox needs"}
}

// admissionCheck has the cluster judge a pod without making it.
func (c *cluster) admissionCheck(ctx context.Context, spec provider.Spec, options Options) provider.Check {
	const name = "admission"
	spec.ID, spec.Owner = provider.NewID(), "doctor"
	_, err := post(ctx, c, c.pods()+"?dryRun=All", podFor(spec, options))
	if _, problem := quotaProblem(err); problem != nil {
		return provider.Failed(name, problem)
	}
	if err != nil {
		return provider.Failed(name, explainCreate(err))
	}
	return provider.Check{Name: name, Status: provider.OK, Detail: "the namespace admits the pod, which is fit for the level restricted"}
}
