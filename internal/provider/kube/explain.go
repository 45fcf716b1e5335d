package kube

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"parallel-cc/internal/hint"
)

const (
	askForRoleHint    = "ask for the Role in docs/kubernetes.md, or choose another --namespace"
	raiseStartTimeout = "`parallel-cc config set providers.kubernetes.startTimeout 10m`"
	setDisk           = "`parallel-cc config set providers.kubernetes.disk SIZE`"
)

// explain gives the error of a request a plain description and a hint, unless it already has a hint.
func (c *cluster) explain(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if hint.Of(err) != "" {
		return err
	}
	if refused, ok := errors.AsType[*apiError](err); ok {
		return c.explainRefusal(refused)
	}
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return hint.With(fmt.Errorf("the cluster at %s is not the one that the kubeconfig trusts: %w", c.server, err),
			"get a fresh kubeconfig for it")
	case isCredentialError(err):
		return hint.With(fmt.Errorf("the credential plugin of the context %s failed: %w", c.context, err),
			"install it, or log in again; `kubectl auth whoami` tries it")
	}
	return hint.With(fmt.Errorf("cannot reach the cluster at %s: %w", c.server, err),
		"check your network and VPN, or choose another cluster with --context")
}

// explainRefusal explains the refusals that any request can get, and returns the others as they are.
func (c *cluster) explainRefusal(refused *apiError) error {
	switch {
	case refused.Code == http.StatusUnauthorized:
		return hint.With(
			fmt.Errorf("the cluster does not accept the credentials of the context %s: %w", c.context, refused),
			"log in again; `kubectl auth whoami` tries them")
	case refused.Code == http.StatusForbidden && strings.Contains(refused.Message, " cannot "):
		return hint.With(fmt.Errorf("a permission is missing: %w", refused.after("is forbidden: ")),
			"`parallel-cc doctor --provider kubernetes` lists what is missing; "+askForRoleHint)
	case refused.Code >= http.StatusInternalServerError && reportsUnreachableNode(refused.Message):
		return nodeUnreachableError(refused.Message)
	case refused.Code == http.StatusTooManyRequests || refused.Code >= http.StatusInternalServerError:
		return hint.With(refused, "try again when the cluster is less busy")
	case refused.Code == http.StatusNotFound && strings.HasPrefix(refused.Message, "namespaces "):
		return hint.With(fmt.Errorf("the cluster has no namespace %s: %w", c.namespace, refused),
			"create it, or choose another with --namespace")
	}
	return refused
}

var errNodeUnreachable = errors.New("the cluster's API server cannot reach the pod's node")

// reportsUnreachableNode recognises the API server's failure to connect to a kubelet, which has no code of its own.
// A new node runs pods before it has a serving certificate, and until then answers "tls: internal error".
func reportsUnreachableNode(message string) bool {
	return strings.Contains(message, "error dialing backend") || strings.Contains(message, "error sending request")
}

func nodeUnreachableError(message string) error {
	cause := strings.TrimPrefix(message, "Internal error occurred: ")
	return hint.With(fmt.Errorf("%w: %s", errNodeUnreachable, cause),
		"if the node is new, wait longer for it with "+raiseStartTimeout+"; "+
			"otherwise ask the cluster's administrator to check the node's kubelet and its serving certificate")
}

// isCredentialError recognises the failure of a credential plugin by its text, because client-go has no type for it.
func isCredentialError(err error) bool { return strings.Contains(err.Error(), "getting credentials") }

// after returns the error with only the part of its message that follows marker, if the message has marker.
// The part before it only repeats the name of the object.
func (e *apiError) after(marker string) *apiError {
	_, message, _ := strings.Cut(e.Message, marker)
	return &apiError{Code: e.Code, Reason: e.Reason, Message: cmp.Or(message, e.Message)}
}
