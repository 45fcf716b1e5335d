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
	askForRoleHint = "ask the cluster's administrator for the Role in docs/providers/kubernetes.md, " +
		"or choose another namespace with --namespace"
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
		return hint.With(fmt.Errorf("cannot verify the TLS certificate of the cluster at %s: %w", c.server, err),
			"download the cluster's kubeconfig again")
	case isCredentialError(err):
		return hint.With(fmt.Errorf("the credential plugin of context %q failed: %w", c.context, err),
			"install the plugin, or log in again; "+kubectlCommand(c.context, "auth whoami")+" tests the login")
	}
	return hint.With(fmt.Errorf("cannot reach the cluster at %s: %w", c.server, err),
		"check your network and VPN, or choose another cluster with --context")
}

// explainRefusal explains the refusals that any request can get, and returns the others as they are.
func (c *cluster) explainRefusal(refused *apiError) error {
	switch {
	case refused.Code == http.StatusUnauthorized:
		return hint.With(
			fmt.Errorf("the cluster rejected the credentials of context %q: %w", c.context, refused),
			"log in again; "+kubectlCommand(c.context, "auth whoami")+" tests the login")
	case refused.Code == http.StatusForbidden && strings.Contains(refused.Message, " cannot "):
		return hint.With(fmt.Errorf("a permission is missing: %w", refused.after("is forbidden: ")),
			askForRoleHint+"; "+c.ownCommand("doctor")+" lists the missing permissions")
	case refused.Code >= http.StatusInternalServerError && reportsUnreachableNode(refused.Message):
		return nodeUnreachableError(refused.Message)
	case refused.Code == http.StatusTooManyRequests || refused.Code >= http.StatusInternalServerError:
		return hint.With(fmt.Errorf("the cluster at %s could not handle the request: %w", c.server, refused),
			"try again later; if it keeps failing, ask the cluster's administrator")
	case refused.Code == http.StatusNotFound && strings.HasPrefix(refused.Message, "namespaces "):
		return hint.With(fmt.Errorf("the cluster has no namespace %s: %w", c.namespace, refused),
			"choose another with --namespace, or create it with "+
				kubectlCommand(c.context, "create namespace "+c.namespace))
	}
	return refused
}

// ownCommand returns a parallel-cc command for a hint, in backticks, that uses this cluster and namespace.
func (c *cluster) ownCommand(verb string) string {
	location := contextFlag(c.context) + " --namespace " + c.namespace
	return "`parallel-cc " + verb + " --provider kubernetes" + location + "`"
}

// kubectlCommand returns a command for a hint, in backticks, that reaches the same cluster as parallel-cc did.
func kubectlCommand(contextName, args string) string {
	return "`kubectl " + args + contextFlag(contextName) + "`"
}

// contextFlag returns the flag with a space before it. Inside a cluster there may be no context, and so no flag.
func contextFlag(contextName string) string {
	if contextName == "" {
		return ""
	}
	return " --context " + hint.ShellQuote(contextName)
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
