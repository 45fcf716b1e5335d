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

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// minMinorVersion is the minor version of the first Kubernetes that has execProtocol.
const minMinorVersion = 30

// Probe implements provider.Provider.
func (p *Provider) Probe(ctx context.Context, spec provider.Spec) provider.Report {
	c, err := p.cluster()
	if err != nil {
		return provider.Report{Checks: []provider.Check{provider.Failed("cluster", err)}}
	}
	version, err := c.version(ctx, spec.SkipAuth)
	if errors.Is(err, context.DeadlineExceeded) {
		err = c.explain(errNoResponse)
	}
	if err != nil {
		return provider.Report{Checks: []provider.Check{provider.Failed("cluster", err)}}
	}
	report := provider.Report{Version: version, EnforcesLimits: true}
	add := func(check provider.Check) { report.Checks = append(report.Checks, check) }
	detail := fmt.Sprintf("%s at %s, context %s, namespace %s",
		strings.TrimSpace("Kubernetes "+version), c.server, c.context, c.namespace)
	add(provider.Check{Name: "cluster", Status: provider.OK, Detail: detail})
	if spec.SkipAuth {
		return report
	}

	if err := validateSpec(spec); err != nil {
		add(provider.Failed("settings", err))
	}
	add(c.checkPermissions(ctx, isIsolated(spec)))
	if _, failed := report.Problem(); !failed {
		add(c.checkAdmission(ctx, spec, p.options))
	}
	add(provider.Check{
		Name:   "process limit",
		Status: provider.Info,
		Detail: "--pids is not supported; the node's own podPidsLimit applies",
	})
	_, failed := report.Problem()
	report.Ready = !failed
	report.Slow = true
	return report
}

// version returns the cluster's version, and fails if that is too old. With skipAuth it sends no credential,
// and returns "" if the cluster tells its version only to those who log in.
func (c *cluster) version(ctx context.Context, skipAuth bool) (string, error) {
	if !skipAuth {
		return c.checkedVersion(ctx)
	}
	anonymous, err := c.withoutCredentials()
	if err != nil {
		return "", err
	}
	version, err := anonymous.checkedVersion(ctx)
	if hasCode(err, http.StatusUnauthorized) || hasCode(err, http.StatusForbidden) {
		return "", nil
	}
	return version, err
}

func (c *cluster) checkedVersion(ctx context.Context) (string, error) {
	info, err := get[struct{ GitVersion, Minor string }](ctx, c, "/version")
	if err != nil {
		return "", err
	}
	if minor, _ := strconv.Atoi(strings.TrimSuffix(info.Minor, "+")); minor < minMinorVersion {
		return "", hint.New(
			fmt.Sprintf("the cluster at %s runs Kubernetes %s, which is not supported", c.server, info.GitVersion),
			fmt.Sprintf("use a cluster with Kubernetes 1.%d or later", minMinorVersion))
	}
	return strings.TrimPrefix(info.GitVersion, "v"), nil
}

// requiredPermissions returns the permissions of the documented Role.
// It leaves out the one to read events, which only improves an error message.
func requiredPermissions(namespace string, isolated bool) []permission {
	var all []permission
	add := func(p permission, verbs ...string) {
		p.Namespace = namespace
		for _, verb := range verbs {
			p.Verb = verb
			all = append(all, p)
		}
	}
	add(permission{Resource: "pods"}, "create", "get", "list", "watch", "delete")
	add(permission{Resource: "pods", Subresource: "exec"}, "get", "create")
	if isolated {
		add(permission{Group: "networking.k8s.io", Resource: "networkpolicies"}, "create", "get", "list")
	}
	return all
}

func (c *cluster) checkPermissions(ctx context.Context, isolated bool) provider.Check {
	const name = "permissions"
	required := requiredPermissions(c.namespace, isolated)
	allowed := make([]bool, len(required))
	errs := make([]error, len(required))
	var requests sync.WaitGroup
	for i, p := range required {
		requests.Go(func() { allowed[i], errs[i] = c.isAllowed(ctx, p) })
	}
	requests.Wait()

	var missing []string
	for i, p := range required {
		if errs[i] != nil {
			return provider.Failed(name, errs[i])
		}
		if !allowed[i] {
			missing = append(missing, p.Verb+" "+path.Join(p.Resource, p.Subresource))
		}
	}
	if len(missing) > 0 {
		message := "missing permissions in namespace " + c.namespace + ": " + strings.Join(missing, ", ")
		return provider.Failed(name, hint.New(message, askForRoleHint))
	}
	return provider.Check{Name: name, Status: provider.OK, Detail: "you have every permission that a sandbox needs"}
}

func (c *cluster) isAllowed(ctx context.Context, p permission) (bool, error) {
	review := accessReview{typeMeta: typeMeta{APIVersion: "authorization.k8s.io/v1", Kind: "SelfSubjectAccessReview"}}
	review.Spec.ResourceAttributes = p
	result, err := post(ctx, c, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review)
	return result.Status.Allowed, err
}

// checkAdmission asks the cluster whether it would admit the sandbox's pod, without creating that.
func (c *cluster) checkAdmission(ctx context.Context, spec provider.Spec, options Options) provider.Check {
	const name = "admission"
	spec.ID = provider.NewID()
	spec.Owner = "doctor"
	fitted, err := fitter{cluster: c, spec: spec, options: options}.fit(ctx)
	if _, quotaErr := c.explainQuotaError(err); quotaErr != nil {
		return provider.Failed(name, quotaErr)
	}
	if err != nil {
		return provider.Failed(name, c.explainCreateError(err))
	}
	if err := fitted.checkLimits(spec.Limits, options.Log); err != nil {
		return provider.Failed(name, err)
	}
	detail := fmt.Sprintf("the namespace accepts the pod, with user %s, %s",
		fitted.admitted.user(), fitted.admitted.describeLimits())
	return provider.Check{Name: name, Status: provider.OK, Detail: detail}
}
