package kube

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"

	"parallel-cc/internal/hint"
)

// cluster is a client for one namespace of one API server.
type cluster struct {
	config *rest.Config
	client *http.Client
	// server is the API server's URL, without any credentials.
	server string
	// context is the name of the kubeconfig's context.
	context   string
	namespace string
	// hasAnswered is set once any request has succeeded.
	hasAnswered atomic.Bool
}

// loadCluster reads the kubeconfig. It opens no connection.
func loadCluster(options Options) (*cluster, error) {
	silenceClientLog()
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = options.Kubeconfig
	rules.MigrationRules = nil // A migration would write to the user's home directory.
	overrides := &clientcmd.ConfigOverrides{CurrentContext: options.Context}
	overrides.Context.Namespace = options.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)

	kubeconfig, err := loader.RawConfig()
	contextName := cmp.Or(options.Context, kubeconfig.CurrentContext)
	if err != nil {
		return nil, explainKubeconfigError(err, kubeconfig, contextName)
	}
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, explainKubeconfigError(err, kubeconfig, contextName)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, explainKubeconfigError(err, kubeconfig, contextName)
	}
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, hint.New(fmt.Sprintf("%q is not a valid namespace name", namespace),
			"use up to 63 lower-case letters, digits and hyphens")
	}
	return newCluster(config, contextName, namespace)
}

func explainKubeconfigError(err error, kubeconfig clientcmdapi.Config, contextName string) error {
	const chooseContextHint = "list the contexts with `kubectl config get-contexts`, and choose one with --context"
	switch {
	case clientcmd.IsEmptyConfig(err) && len(kubeconfig.Contexts) == 0:
		return hint.New("no kubeconfig was found",
			"set KUBECONFIG, or create ~/.kube/config with your cluster's login command")
	case contextName == "" && len(kubeconfig.Contexts) > 0:
		return hint.New("the kubeconfig has no current context", chooseContextHint)
	case len(kubeconfig.Contexts) > 0 && kubeconfig.Contexts[contextName] == nil:
		return hint.New(fmt.Sprintf("the kubeconfig has no context %q", contextName), chooseContextHint)
	}
	return hint.With(fmt.Errorf("read the kubeconfig: %w", err), "fix the kubeconfig; `kubectl config view` checks it")
}

func newCluster(config *rest.Config, contextName, namespace string) (*cluster, error) {
	unusable := func(err error) error {
		return hint.With(fmt.Errorf("cannot use the kubeconfig context %q: %w", contextName, err),
			"fix the kubeconfig; "+kubectlCommand(contextName, "version")+" tests the connection")
	}
	config.UserAgent = "parallel-cc"
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, unusable(err)
	}
	server.User = nil
	server.Fragment = ""
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, unusable(err)
	}
	return &cluster{
		config:    config,
		client:    client,
		server:    strings.TrimSuffix(server.String(), "/"),
		context:   contextName,
		namespace: namespace,
	}, nil
}

// withoutCredentials returns a client for the same cluster that sends no credential, and runs no credential plugin.
func (c *cluster) withoutCredentials() (*cluster, error) {
	return newCluster(rest.AnonymousClientConfig(c.config), c.context, c.namespace)
}

// silenceClientLog keeps client-go from writing to stderr. It runs only once,
// because replacing the logger would race with a request that another provider value has under way.
//
//nolint:gochecknoglobals // The logger that it replaces belongs to the whole process.
var silenceClientLog = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

func (c *cluster) podsPath() string   { return "/api/v1/namespaces/" + c.namespace + "/pods" }
func (c *cluster) eventsPath() string { return "/api/v1/namespaces/" + c.namespace + "/events" }

func (c *cluster) policiesPath() string {
	return "/apis/networking.k8s.io/v1/namespaces/" + c.namespace + "/networkpolicies"
}
