package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const (
	requestTimeout = 30 * time.Second
	maxAnswer      = 64 << 20
)

// cluster is one namespace of one API server.
type cluster struct {
	config *rest.Config
	client *http.Client
	// server is a URL without a login.
	server, context, namespace string
	answered                   atomic.Bool
}

// loadCluster connects to nothing.
func loadCluster(options Options) (*cluster, error) {
	silenceClientLog()
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = options.Kubeconfig, nil
	overrides := &clientcmd.ConfigOverrides{CurrentContext: options.Context}
	overrides.Context.Namespace = options.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)

	c := &cluster{}
	raw, err := loader.RawConfig()
	if c.context = cmp.Or(options.Context, raw.CurrentContext); err == nil {
		c.config, err = loader.ClientConfig()
	}
	if err == nil {
		c.namespace, _, err = loader.Namespace()
	}
	switch {
	case clientcmd.IsEmptyConfig(err) && len(raw.Contexts) == 0:
		return nil, hint.New("there is no kubeconfig", "set KUBECONFIG, or write ~/.kube/config as your cluster's tools do")
	case err != nil && len(raw.Contexts) > 0 && raw.Contexts[c.context] == nil:
		return nil, hint.New(fmt.Sprintf("the kubeconfig has no context %q", c.context), "choose one of `kubectl config get-contexts` with --context")
	case err != nil:
		return nil, hint.With(fmt.Errorf("read the kubeconfig: %w", err), "correct it; `kubectl config view` shows it")
	case len(validation.IsDNS1123Label(c.namespace)) > 0:
		return nil, hint.New(fmt.Sprintf("%q is not the name of a namespace", c.namespace), "use lower-case letters, digits and -")
	}
	return c, c.prepare()
}

func (c *cluster) prepare() error {
	c.config.UserAgent = "parallel-cc"
	server, _, err := rest.DefaultServerUrlFor(c.config)
	if err == nil {
		server.User, server.Fragment = nil, ""
		c.server = strings.TrimSuffix(server.String(), "/")
		c.client, err = rest.HTTPClientFor(c.config)
	}
	if err != nil {
		return hint.With(fmt.Errorf("use the context %s: %w", c.context, err), "correct the kubeconfig; see what `kubectl version` says")
	}
	return nil
}

// silenceClientLog keeps client-go from writing to stderr. It runs only once,
// because replacing the logger would race with a request that another provider value has under way.
//
//nolint:gochecknoglobals // The logger that it replaces belongs to the whole process.
var silenceClientLog = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

func (c *cluster) pods() string   { return "/api/v1/namespaces/" + c.namespace + "/pods" }
func (c *cluster) events() string { return "/api/v1/namespaces/" + c.namespace + "/events" }

func (c *cluster) policies() string {
	return "/apis/networking.k8s.io/v1/namespaces/" + c.namespace + "/networkpolicies"
}

// refusal is an answer of the API that is no success.
type refusal struct {
	Code    int    `json:"code"`
	Reason  string `json:"reason"`
	Message string `json:"message"`

	retryAfter time.Duration
}

func (r *refusal) Error() string { return r.Message }

func hasCode(err error, code int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.Code == code
}

// outage is how long a cluster that has answered before is waited for.
const outage = 20 * time.Second

// persist repeats an attempt while the server is busy or out of reach, which is safe for all of ours.
func (c *cluster) persist(ctx context.Context, attempt func() error) error {
	const tries = 3
	for try, pause, began := 1, 100*time.Millisecond, time.Now(); ; try, pause = try+1, min(2*pause, 2*time.Second) {
		err := attempt()
		r, refused := errors.AsType[*refusal](err)
		passing := isConnectionFault(err) || (refused && (r.Code == http.StatusTooManyRequests || r.Code > http.StatusNotImplemented))
		switch {
		case err == nil:
			c.answered.Store(true)
			return nil
		case refused && r.Code == http.StatusUnauthorized && try == 1: // which makes a plugin renew its credential
		case !passing || (try >= tries && (time.Since(began) > outage || (!refused && !c.answered.Load()))):
			return cmp.Or(context.Cause(ctx), c.explain(err))
		case refused:
			pause = max(pause, r.retryAfter)
		}
		if err := provider.Wait(ctx, pause); err != nil {
			return err
		}
	}
}

// open sends a request, and returns the body of its success.
func (c *cluster) open(ctx context.Context, method, path string, body []byte) (answer io.ReadCloser, err error) {
	err = c.persist(ctx, func() error {
		request, err := http.NewRequestWithContext(ctx, method, c.server+path, bytes.NewReader(body))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "application/json")
		response, err := c.client.Do(request)
		if err != nil {
			return err
		}
		if answer = response.Body; response.StatusCode >= http.StatusMultipleChoices {
			return readRefusal(response)
		}
		return nil
	})
	return answer, err
}

func readRefusal(response *http.Response) error {
	defer response.Body.Close()
	content, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	r := &refusal{}
	if _ = json.Unmarshal(content, r); r.Message == "" {
		r.Message = "the cluster answered " + response.Status
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	r.Code, r.retryAfter = response.StatusCode, time.Duration(min(seconds, 10))*time.Second
	return r
}

// exchange sends a request, and reads its answer as a T.
func exchange[T any](ctx context.Context, c *cluster, method, path string, body []byte) (answer T, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, c.explain(errSilent))
	defer cancel()
	content, err := c.open(ctx, method, path, body)
	if err != nil {
		return answer, err
	}
	defer content.Close()
	if err := json.NewDecoder(io.LimitReader(content, maxAnswer)).Decode(&answer); err != nil {
		return answer, cmp.Or(context.Cause(ctx), fmt.Errorf("read the answer of the cluster at %s: %w", c.server, err))
	}
	return answer, nil
}

func get[T any](ctx context.Context, c *cluster, path string) (T, error) {
	return exchange[T](ctx, c, http.MethodGet, path, nil)
}

func post[T any](ctx context.Context, c *cluster, path string, object T) (T, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return object, err
	}
	return exchange[T](ctx, c, http.MethodPost, path, body)
}

// list fetches every page.
func list[T any](ctx context.Context, c *cluster, path string, query url.Values) (all []T, err error) {
	type page struct {
		Metadata struct{ Continue string }
		Items    []T
	}
	for query.Set("limit", "500"); ; {
		next, err := get[page](ctx, c, path+"?"+query.Encode())
		if all = append(all, next.Items...); err != nil || next.Metadata.Continue == "" {
			return all, err
		}
		query.Set("continue", next.Metadata.Continue)
	}
}

// follow shows visit a pod, and then each change to it, until that returns
// true. A pod that is not there, or no longer, is nil.
func (c *cluster) follow(ctx context.Context, name string, visit func(*pod) (done bool)) error {
	for {
		now, err := c.pod(ctx, name)
		if err != nil || visit(now) {
			return err
		}
		if now != nil {
			if done, err := c.watch(ctx, now, visit); done || err != nil {
				return err
			}
		}
		if err := provider.Wait(ctx, 200*time.Millisecond); err != nil { // a server ends each watch after a while
			return err
		}
	}
}

func (c *cluster) watch(ctx context.Context, from *pod, visit func(*pod) bool) (done bool, err error) {
	query := url.Values{"watch": {"1"}, "fieldSelector": {"metadata.name=" + from.Metadata.Name}, "resourceVersion": {from.Metadata.ResourceVersion}}
	changes, err := c.open(ctx, http.MethodGet, c.pods()+"?"+query.Encode(), nil)
	if err != nil {
		return false, err
	}
	defer changes.Close()
	for decoder := json.NewDecoder(changes); !done; {
		var change struct {
			Type   string
			Object *pod
		}
		if decoder.Decode(&change) != nil || change.Type == "ERROR" {
			return false, nil //nolint:nilerr // the caller starts afresh
		}
		if change.Type == "DELETED" {
			change.Object = nil
		}
		done = visit(change.Object)
	}
	return true, nil
}

// pod returns nil if there is none of that name.
func (c *cluster) pod(ctx context.Context, name string) (*pod, error) {
	found, err := get[*pod](ctx, c, c.pods()+"/"+name)
	if hasCode(err, http.StatusNotFound) {
		return nil, nil
	}
	return found, err
}
