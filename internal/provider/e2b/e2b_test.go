package e2b

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/providertest"
	"parallel-cc/internal/test/fakee2b"
	. "parallel-cc/internal/test/testrig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// longLease outlasts every test, and is within the fake service's limit of an hour.
const longLease = 30 * time.Minute

// newProvider returns a provider that uses a new fake service. The entries of env override the service's variables.
func newProvider(t *testing.T, lease time.Duration, env ...string) (*Provider, *fakee2b.Service) {
	service := fakee2b.Start(t)
	p := New(Options{
		Getenv:  FakeGetenv(append(env, service.Env()...)...),
		Grace:   lease,
		KeepFor: lease,
		Guests:  binary.Store{Source: os.DirFS(ModuleRoot(t)), Dir: TempDir(t)},
		Log:     &Buffer{},
	})
	return p, service
}

func plainSpec(*testing.T) provider.Spec {
	return provider.Spec{ID: provider.NewID(), Owner: "test", Image: "base"}
}

func TestConformance(t *testing.T) {
	// The lease is short enough for the tests to see it run out, and long enough for a busy machine.
	p, _ := newProvider(t, 20*time.Second)
	providertest.Run(t, providertest.Target{Provider: p, Spec: plainSpec})
}

func TestTheFakeServiceSatisfiesTheOfficialSDK(t *testing.T) {
	t.Parallel()
	modules := os.Getenv("PARALLEL_CC_TEST_E2B_SDK")
	Require(t, modules != "", "the SDK that `make test` fetches")
	p, service := newProvider(t, time.Minute)
	node := exec.Command("node", ModuleRoot(t)+"/testdata/e2b-sdk.cjs")
	node.Env = append(service.Env(), "NODE_PATH="+modules)
	Equal(t, "its verdict", Output(t, node), "the SDK is content")

	// The provider asks for a sandbox without a network through the same fields as the SDK.
	_, err := p.Create(t.Context(), plainSpec(t))
	Must(t, err)
	for _, create := range service.CreateRequests() {
		got := fmt.Sprint(*create.Internet, *create.Network.AllowPublicTraffic)
		Equal(t, "internet and public ports", got, "false false")
	}
}

// injectFaults applies the faults, one each and in order, to the first requests whose method and path end with route.
func injectFaults(service *fakee2b.Service, route string, faults ...fakee2b.Fault) {
	var seen atomic.Int64
	service.Inject(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		fault := noFault
		if strings.HasSuffix(r.Method+" "+r.URL.Path, route) {
			if n := int(seen.Add(1)); n <= len(faults) {
				fault = faults[n-1]
			}
		}
		fault(w, r, serve)
	})
}

func noFault(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) { serve(w, r) }

// respondWith returns a fault that sends body in place of the real response.
func respondWith(body []byte) fakee2b.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) { _, _ = w.Write(body) }
}

func status(code int) fakee2b.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		fakee2b.Refuse(w, code, "injected")
	}
}

func TestACreateIsNeverPaidForTwice(t *testing.T) {
	t.Parallel()
	p, service := newProvider(t, longLease)
	loseResponse := func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		serve(httptest.NewRecorder(), r)
		fakee2b.Refuse(w, http.StatusGatewayTimeout, "injected")
	}
	// The 404 makes the provider use the older route.
	injectFaults(service, "POST /v2/sandboxes", status(429), status(503), loseResponse, status(404))
	spec := plainSpec(t)
	instance, err := p.Create(t.Context(), spec)
	Must(t, err)
	running := service.Running()
	Equal(t, "sandboxes", fmt.Sprint(len(service.CreateRequests()), running), fmt.Sprint(2, []string{instance.Handle}))
	Equal(t, "a token is asked for", service.CreateRequests()[1].Secure, true)

	injectFaults(service, instance.Handle, status(500), status(429))
	Must(t, p.Destroy(t.Context(), spec.ID))
	Equal(t, "sandboxes", len(service.Running()), 0)
}

func TestAStreamCutAtItsStartIsRetried(t *testing.T) {
	t.Parallel()
	p, service := newProvider(t, longLease)
	cuts := []fakee2b.Fault{respondWith(nil), respondWith(fakee2b.Frame(0, `{"event":{"start":{"pid":999}}}`))}
	spec := plainSpec(t)
	injectFaults(service, "/Start", cuts...)
	_, err := p.Create(t.Context(), spec)
	Must(t, err)
	injectFaults(service, "/Start", cuts...)
	box, err := client.Connect(t.Context(), p, spec.ID)
	Must(t, err)
	Must(t, box.Close())
}

func TestASlowUplinkIsNotSilence(t *testing.T) {
	t.Parallel()
	p, service := newProvider(t, longLease)
	p.options.Silence = 5 * time.Second
	spec := plainSpec(t)
	_, err := p.Create(t.Context(), spec)
	Must(t, err)
	box, err := client.Connect(t.Context(), p, spec.ID)
	Must(t, err)
	defer box.Close()
	service.Inject(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		const bytesPerSecond = 200_000
		time.Sleep(time.Duration(r.ContentLength) * time.Second / bytesPerSecond)
		serve(w, r)
	})
	Must(t, box.Put(t.Context(), provider.HomeDir, client.File{Name: "large", Content: strings.Repeat("x", 3<<19)}))
}

// lossyConn discards everything that it receives once dead is set, as happens after a change of network.
type lossyConn struct {
	net.Conn
	dead *atomic.Bool
}

func (c lossyConn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.dead.Load() {
			return n, err
		}
	}
}

func TestADeadConnectionIsNotUsedAgain(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(RespondWith("[]"))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	const silence = 2 * time.Second
	httpClient := newHTTPClient(silence)
	defer httpClient.CloseIdleConnections()
	transport := httpClient.Transport.(*http.Transport)
	transport.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
	var latest atomic.Pointer[atomic.Bool]
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		latest.Store(new(atomic.Bool))
		return lossyConn{Conn: conn, dead: latest.Load()}, err
	}
	r := request{method: http.MethodGet, url: server.URL, header: http.Header{}, idempotent: true, timeout: 5 * silence}
	_, err := r.do(t.Context(), httpClient)
	Must(t, err)
	latest.Load().Store(true)
	_, err = r.do(t.Context(), httpClient)
	Must(t, err)
}

func TestListFollowsPages(t *testing.T) {
	t.Parallel()
	p, service := newProvider(t, longLease)
	for range 3 {
		_, err := p.Create(t.Context(), plainSpec(t))
		Must(t, err)
	}
	injectFaults(service, "GET /v2/sandboxes", status(502), noFault, status(429))
	instances, err := p.List(t.Context(), "test")
	Must(t, err)
	Equal(t, "sandboxes", len(instances), 3)
}

func TestRefusalsNameTheirCause(t *testing.T) {
	t.Parallel()
	// createError returns the message and the hint of the error from creating a sandbox.
	createError := func(p *Provider, image, user string) string {
		spec := plainSpec(t)
		spec.Image = image
		spec.User = user
		_, err := p.Create(t.Context(), spec)
		Must(t, p.Destroy(t.Context(), spec.ID))
		return fmt.Sprint(err, "; ", hint.Of(err))
	}
	p, service := newProvider(t, longLease)
	Contains(t, createError(p, "absent", ""), `E2B has no template "absent"`, "--template")
	Contains(t, createError(p, "base", "absent"), "the user absent", "--user")
	Contains(t, createError(p, "base", "1000"), "numeric user")
	errorFrame := fakee2b.Frame(endOfStreamFlag, `{"error":{"code":"internal","message":"inside a 200"}}`)
	injectFaults(service, "/Start", respondWith(errorFrame))
	Contains(t, createError(p, "base", ""), "inside a 200")
	Equal(t, "sandboxes", len(service.Running()), 0)

	p, _ = newProvider(t, 2*time.Hour)
	Contains(t, createError(p, "base", ""), "greater than 1 hours", "gracePeriod")
	p, _ = newProvider(t, time.Minute, "E2B_API_KEY=wrong-key")
	Equal(t, "a wrong key", createError(p, "base", ""),
		"E2B rejected the key in E2B_API_KEY; set it to a current key from your E2B dashboard")

	elsewhere := StartServer(t, RespondWith("[]"))
	redirecting := StartServer(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)
	p, _ = newProvider(t, time.Minute, "E2B_API_URL="+redirecting.URL)
	Contains(t, createError(p, "base", ""), "307")
	Equal(t, "requests that took the key elsewhere", len(elsewhere.Requests()), 0)
}

func TestTheDaemonsAddress(t *testing.T) {
	t.Parallel()
	for domain, want := range map[string]string{
		"":            "https://sandbox.e2b.app",
		"e2b.example": "https://49983-i1.e2b.example",
	} {
		api, err := newAPIClient(Options{Getenv: FakeGetenv("E2B_API_KEY=key", "E2B_DOMAIN="+domain)})
		Must(t, err)
		Equal(t, "for "+domain, api.daemonOf(sandboxInfo{SandboxID: "i1"}).url, want)
	}
}

func TestOnlyAWholeStreamIsASuccess(t *testing.T) {
	t.Parallel()
	whole := slices.Concat(
		fakee2b.Frame(0, `{"event":{"data":{"stdout":"aGk="}}}`),
		fakee2b.Frame(0, `{"event":{"keepalive":{}}}`),
		fakee2b.Frame(0, `{"event":{"end":{"exited":true}}}`),
	)
	read := func(stream []byte) (string, error) {
		output, err := io.ReadAll(&process{frames: bufio.NewReader(bytes.NewReader(stream))})
		return string(output), err
	}
	output, err := read(whole)
	Equal(t, "a whole stream", fmt.Sprint(output, err), "hi<nil>")
	random := rand.New(rand.NewPCG(2, 2))
	for cut := range whole {
		if _, err := read(whole[:cut]); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("a stream cut at %d gave %v", cut, err)
		}
		garbled := bytes.Clone(whole[:len(whole)-1])
		garbled[random.IntN(len(garbled))] = byte(random.Uint32())
		if _, err := read(garbled); err == nil {
			t.Errorf("%q was a success", garbled)
		}
	}
}
