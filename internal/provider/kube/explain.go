package kube

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

var errSilent = errors.New("it gave no answer")

const roleRemedy = "`parallel-cc doctor --provider kubernetes` lists what is missing; ask for the Role in docs/kubernetes.md, or choose another --namespace"

func isConnectionFault(err error) bool {
	return errors.As(err, new(*net.OpError)) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// isLoginFailure goes by its words, since client-go has no type for it.
func isLoginFailure(err error) bool { return strings.Contains(err.Error(), "getting credentials") }

// explain gives an error of a request its cause in plain words, and a remedy.
func (c *cluster) explain(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	r, refused := errors.AsType[*refusal](err)
	switch {
	case hint.Of(err) != "":
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return hint.With(fmt.Errorf("the cluster at %s is not the one that the kubeconfig trusts: %w", c.server, err), "get a fresh kubeconfig for it")
	case !refused && isLoginFailure(err):
		return hint.With(fmt.Errorf("the credential plugin of the context %s failed: %w", c.context, err), "install it, or log in again; `kubectl auth whoami` tries it")
	case !refused:
		return hint.With(fmt.Errorf("cannot reach the cluster at %s: %w", c.server, err), "check your network and VPN, or choose another cluster with --context")
	case r.Code == http.StatusUnauthorized:
		return hint.With(fmt.Errorf("the cluster does not accept the credentials of the context %s: %w", c.context, err), "log in again; `kubectl auth whoami` tries them")
	case r.Code == http.StatusForbidden && strings.Contains(r.Message, " cannot "):
		return hint.With(fmt.Errorf("a permission is missing: %w", shortened(r, "is forbidden: ")), roleRemedy)
	case r.Code == http.StatusTooManyRequests || r.Code >= http.StatusInternalServerError:
		return hint.With(err, "try again when the cluster is less busy")
	case r.Code == http.StatusNotFound && strings.HasPrefix(r.Message, "namespaces "):
		return hint.With(fmt.Errorf("the cluster has no namespace %s: %w", c.namespace, err), "create it, or choose another with --namespace")
	}
	return err
}

// shortened drops the part of a message that only names our object.
func shortened(r *refusal, lead string) *refusal {
	_, message, _ := strings.Cut(r.Message, lead)
	return &refusal{Code: r.Code, Reason: r.Reason, Message: cmp.Or(message, r.Message)}
}

// quotaProblem recognises a quota's refusal. passing means that others' ending would make room.
func quotaProblem(err error) (passing bool, problem error) {
	r, ok := errors.AsType[*refusal](err)
	if !ok || r.Code != http.StatusForbidden || !strings.Contains(r.Message, "exceeded quota: ") {
		return false, nil
	}
	r = shortened(r, "exceeded quota: ")
	_, amounts, _ := strings.Cut(r.Message, "requested: ")
	requested, amounts, _ := strings.Cut(amounts, ", used: ")
	_, limited, _ := strings.Cut(amounts, ", limited: ")
	limits := quantities(limited)
	for name, wanted := range quantities(requested) {
		if limit, ok := limits[name]; ok && wanted.Cmp(limit) > 0 {
			return false, hint.With(fmt.Errorf("one sandbox is more than the namespace's whole quota: %w", r), "lower --memory and --cpus, or have the quota raised")
		}
	}
	return true, hint.With(fmt.Errorf("the namespace's quota is used up: %w", r), "wait for other pods to end, or lower --memory and --cpus; `parallel-cc sandbox prune` removes those of killed runs")
}

func quantities(list string) map[string]resource.Quantity {
	all := map[string]resource.Quantity{}
	for item := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(item, "=")
		if amount, err := resource.ParseQuantity(text); err == nil {
			all[name] = amount
		}
	}
	return all
}

// explainCreate is for a pod that the cluster does not admit.
func explainCreate(err error) error {
	r, ok := errors.AsType[*refusal](err)
	switch {
	case !ok || hint.Of(err) != "":
		return err
	case strings.Contains(r.Message, "RuntimeClass"):
		return hint.With(shortened(r, "pod rejected: "), "choose one of `kubectl get runtimeclasses`")
	case r.Code == http.StatusUnprocessableEntity:
		return hint.With(fmt.Errorf("the cluster finds the pod invalid: %w", shortened(r, "is invalid: ")), "correct that setting; a label is up to 63 letters, digits and _.-")
	}
	return hint.With(fmt.Errorf("the cluster refuses the pod: %w", shortened(r, "is forbidden: ")), "meet that rule with --memory, --cpus, --user or --label, or with cpuRequest, memoryRequest or disk in providers.kubernetes; or ask the cluster's administrator")
}

// cannotStart returns why a pod will never run, if that is known.
func (p *pod) cannotStart() error {
	c, image := p.container(), p.Spec.Containers[0].Image
	failed := cmp.Or(c.State.Terminated, c.LastState.Terminated)
	var waiting containerState
	if c.State.Waiting != nil {
		waiting = *c.State.Waiting
	}
	switch reason := waiting.Reason; {
	case reason == "ErrImageNeverPull" && provider.IsDefaultImage(image):
		return hint.New("the node does not have "+image+", which is never pulled, since anyone could publish an image of that name",
			"push it to your registry, as docs/kubernetes.md shows, and name that with --image")
	case reason == "ErrImageNeverPull":
		return hint.New("the node does not have the image "+image+", and it is not to be pulled", "push it to a registry that the cluster can reach, and leave out --pull never")
	case strings.Contains(waiting.Message, "QPS exceeded"): // the node has many pulls to make
	case reason == "ErrImagePull" || reason == "ImagePullBackOff" || reason == "InvalidImageName":
		return hint.New("the node cannot pull the image "+image+": "+waiting.Message, "check its name, and that the cluster can reach its registry; a private one needs providers.kubernetes.imagePullSecrets")
	case failed != nil && strings.Contains(failed.Message, "executable file not found"):
		return hint.New("the image "+image+" has no sh", "on Kubernetes an image needs sh, cat and chmod")
	case failed != nil:
		return hint.New(fmt.Sprintf("the pod's container does not start: %s", cmp.Or(failed.Message, failed.Reason)), "check that the image is for the node's architecture, and has a working sh")
	case strings.HasSuffix(reason, "Error"):
		return hint.New("the pod's container does not start: "+waiting.Message, "check the image, and --user")
	}
	return p.whyOver()
}

// whyOver returns why a pod, which may be nil, has ended or is about to.
func (p *pod) whyOver() error {
	const again = "run it again"
	if p == nil {
		return hint.New("the pod was deleted", again)
	}
	switch disruption := p.condition("DisruptionTarget"); {
	case p.Status.Reason == "DeadlineExceeded" || (!p.isOver() && p.timeLeft() <= 0):
		return hint.New("the pod has reached its deadline", "allow longer with providers.kubernetes.lifetime")
	case p.Status.Reason == "Evicted":
		return hint.New("the pod was evicted: "+p.Status.Message, "run it again; a pod that stays within its requests is among the last to be evicted")
	case disruption.Status == "True":
		return hint.New("the pod was evicted: "+disruption.Message, again)
	case p.Metadata.DeletionTimestamp != "":
		return hint.New("the pod is being deleted", again)
	case p.Status.Phase == "Succeeded":
		return hint.New("the pod has ended itself, after its grace period", "allow longer with providers.kubernetes.gracePeriod")
	case p.Status.Phase == "Failed":
		return hint.New("the pod has failed: "+cmp.Or(p.Status.Message, p.Status.Reason), again)
	}
	return nil
}

// whyCrashed returns why the container has ended since it had been restarted so often.
func (p *pod) whyCrashed(restarts int) error {
	c := p.container()
	end := c.State.Terminated
	if c.RestartCount > restarts || c.State.Waiting != nil {
		end = cmp.Or(end, c.LastState.Terminated)
	}
	switch {
	case end == nil || end.ExitCode == 0:
		return nil
	case end.Reason == "OOMKilled":
		return hint.New("out of memory: the node killed the whole sandbox at its limit", "raise the limit with --memory")
	}
	return hint.New(fmt.Sprintf("the pod's container ended with %d", end.ExitCode), "see `kubectl describe pod "+p.Metadata.Name+"`")
}
