package docker

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"parallel-cc/internal/provider"
)

// engine is a connection to an engine that has answered a ping.
type engine struct {
	api        *apiClient
	labels     labelPrefix
	containers containerService
	images     *imageService
	volumes    volumeService
	networks   networkService
	cachedInfo atomic.Pointer[engineInfo]
	// pendingInfo waits for the request that prefetchInfo has made. It is nil once info has taken it.
	pendingInfo atomic.Pointer[func() (engineInfo, error)]
}

func newEngine(api *apiClient, options Options) *engine {
	labels := labelPrefix(options.LabelPrefix)
	cache := cacheDir(options.Dir)
	return &engine{
		api:        api,
		labels:     labels,
		containers: containerService{api: api, labels: labels},
		images: &imageService{
			api:          api,
			registry:     registryService{api: api},
			cache:        cache,
			buildContext: options.BuildContext,
			baseImage:    options.BaseImage,
		},
		volumes:  volumeService{api: api, labels: labels},
		networks: networkService{api: api, labels: labels, cache: cache, bridgeName: options.NetworkName},
	}
}

// info describes the engine. The result is cached, because the engine runs three programs to produce it.
func (e *engine) info(ctx context.Context) (engineInfo, error) {
	if cached := e.cachedInfo.Load(); cached != nil {
		return *cached, nil
	}
	info, err := e.takeOrFetchInfo(ctx)
	if err != nil {
		return engineInfo{}, err
	}
	e.cachedInfo.Store(&info)
	return info, nil
}

// prefetchInfo begins the request of the next call of info. Its goroutine ends with that request.
func (e *engine) prefetchInfo(ctx context.Context) {
	pending := sync.OnceValues(func() (engineInfo, error) { return fetchInfo(ctx, e.api) })
	e.pendingInfo.Store(&pending)
	go pending() //nolint:errcheck // The caller of info gets the error.
}

func (e *engine) takeOrFetchInfo(ctx context.Context) (engineInfo, error) {
	if pending := e.pendingInfo.Swap(nil); pending != nil {
		return (*pending)()
	}
	return fetchInfo(ctx, e.api)
}

// connector connects to the engine on first use, and then shares that connection. It is safe for concurrent use.
type connector struct {
	options Options

	mu     sync.Mutex
	engine *engine
}

// connect returns the engine. A failure is not remembered, so the next call tries again.
func (c *connector) connect(ctx context.Context) (*engine, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.engine != nil {
		return c.engine, nil
	}
	api, err := openFirstEndpoint(ctx, c.options)
	if err != nil {
		return nil, err
	}
	c.engine = newEngine(api, c.options)
	return c.engine, nil
}

// connectFor is connect for an operation on one sandbox. It first validates id, which becomes part of request paths.
func (c *connector) connectFor(ctx context.Context, id provider.ID) (*engine, error) {
	if err := id.Validate(); err != nil {
		return nil, err
	}
	return c.connect(ctx)
}

func (c *connector) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.engine == nil {
		return nil
	}
	return c.engine.api.sdk.Close()
}

// openFirstEndpoint returns a client for the first endpoint that answers, or else the error of the first endpoint.
// There is more than one endpoint only if the user has configured none.
func openFirstEndpoint(ctx context.Context, options Options) (*apiClient, error) {
	endpoints, err := findEndpoints(options.Machine, options.Log)
	if err != nil {
		return nil, err
	}
	var firstErr error
	for _, at := range endpoints {
		api, err := openClient(ctx, at, options)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		options.Log.Debugf("connected to the container engine at %s, API %s", at, api.sdk.ClientVersion())
		return api, nil
	}
	return nil, firstErr
}
