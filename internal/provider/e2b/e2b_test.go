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
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/providertest"
	"parallel-cc/internal/test/fakee2b"
	. "parallel-cc/internal/test/testrig"
)

func newProvider(t *testing.T, lease time.Duration, env ...string) (*Provider, *fakee2b.Service) {
	service := fakee2b.Start(t)
	return New(Options{
		Getenv: Variables(append(env, service.Env()...)...), Grace: lease, KeepFor: lease,
		Guests: binary.Store{Source: os.DirFS(Root(t)), Dir: TempDir(t)}, Log: &Buffer{},
	}), service
}

func plainSpec(*testing.T) provider.Spec {
	return provider.Spec{ID: provider.NewID(), Owner: "test", Image: "base"}
}

func TestConformance(t *testing.T) {
	// Short enough to see run out, and long enough for a busy machine.
	p, _ := newProvider(t, 20*time.Second)
	providertest.Run(t, providertest.Target{Provider: p, Spec: plainSpec})
}

func TestTheStandInSatisfiesTheOfficialSDK(t *testing.T) {
	t.Parallel()
	modules := os.Getenv("PARALLEL_CC_TEST_E2B_SDK")
	Need(t, modules != "", "the SDK that `make test` fetches")
	service := fakee2b.Start(t)
	node := exec.Command("node", Root(t)+"/testdata/e2b-sdk.cjs")
	node.Env = append(service.Env(), "NODE_PATH="+modules)
	Equal(t, "its verdict", Output(t, node), "the SDK is content")

	// We ask for a closed sandbox in the words that the SDK does.
	p := New(Options{Getenv: Variables(service.Env()...), Grace: time.Minute, Guests: binary.Store{Source: os.DirFS(Root(t)), Dir: TempDir(t)}, Log: &Buffer{}})
	_, err := p.Create(t.Context(), plainSpec(t))
	Must(t, err)
	for _, order := range service.Orders() {
		Equal(t, "internet and public ports", fmt.Sprint(*order.Internet, *order.Network.AllowPublicTraffic), "false false")
	}
}

// failing has the first requests to a route meet faults, in turn.
func failing(service *fakee2b.Service, route string, faults ...fakee2b.Fault) {
	var seen atomic.Int64
	service.Inject(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if strings.HasSuffix(r.Method+" "+r.URL.Path, route) {
			if n := int(seen.Add(1)); n <= len(faults) {
				faults[n-1](w, r, serve)
				return
			}
		}
		serve(w, r)
	})
}

func status(code int) fakee2b.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) { fakee2b.Refuse(w, code, "injected") }
}

func TestACreateIsNeverPaidForTwice(t *testing.T) {
	t.Parallel()
	p, service := newProvider(t, time.Hour/2)
	answeredLate := func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		serve(httptest.NewRecorder(), r)
		fakee2b.Refuse(w, http.StatusGatewayTimeout, "injected")
	}
	// After the last, the older route is taken.
	failing(service, "POST /v2/sandboxes", status(429), status(503), answeredLate, status(404))
	spec := plainSpec(t)
	instance, err := p.Create(t.Context(), spec)
	Must(t, err)
	Equal(t, "sandboxes", fmt.Sprint(len(service.Orders()), service.Running()), fmt.Sprint(2, []string{instance.Handle}))
	Equal(t, "a token is asked for", service.Orders()[1].Secure, true)

	failing(service, instance.Handle, status(500), status(429))
	Must(t, p.Destroy(t.Context(), spec.ID))
	Equal(t, "sandboxes", len(service.Running()), 0)
}

func TestAStreamCutAtItsStartIsBegunAgain(t *testing.T) {
	t.Parallel()
	p, service := newProvider(t, time.Hour/2)
	cut := func(frames ...byte) fakee2b.Fault {
		return func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) { _, _ = w.Write(frames) }
	}
	cuts := []fakee2b.Fault{cut(), cut(fakee2b.Frame(0, `{"event":{"start":{"pid":999}}}`)...)}
	spec := plainSpec(t)
	failing(service, "/Start", cuts...)
	_, err := p.Create(t.Context(), spec)
	Must(t, err)
	failing(service, "/Start", cuts...)
	box, err := client.Connect(t.Context(), p, spec.ID)
	Must(t, err)
	Must(t, box.Close())
}

func TestASlowUplinkIsNotSilence(t *testing.T) {
	t.Parallel()
	p, service := newProvider(t, time.Hour/2)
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

// deafened is a connection that hears no more once it is dead, as after a change of network.
type deafened struct {
	net.Conn
	dead *atomic.Bool
}

func (c deafened) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.dead.Load() {
			return n, err
		}
	}
}

func TestADeadConnectionIsNotUsedAgain(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(Says("[]"))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	const silence = 2 * time.Second
	client := newClient(silence)
	defer client.CloseIdleConnections()
	transport := client.Transport.(*http.Transport)
	transport.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
	var latest atomic.Pointer[atomic.Bool]
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		latest.Store(new(atomic.Bool))
		return deafened{conn, latest.Load()}, err
	}
	r := request{method: http.MethodGet, url: server.URL, header: http.Header{}, repeatable: true, patience: 5 * silence}
	_, _, err := r.do(t.Context(), client)
	Must(t, err)
	latest.Load().Store(true)
	_, _, err = r.do(t.Context(), client)
	Must(t, err)
}

func TestListFollowsPages(t *testing.T) {
	t.Parallel()
	p, service := newProvider(t, time.Hour/2)
	for range 3 {
		_, err := p.Create(t.Context(), plainSpec(t))
		Must(t, err)
	}
	failing(service, "GET /v2/sandboxes", status(502), func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) { serve(w, r) }, status(429))
	instances, err := p.List(t.Context(), "test")
	Must(t, err)
	Equal(t, "sandboxes", len(instances), 3)
}

func TestRefusalsNameTheirCause(t *testing.T) {
	t.Parallel()
	told := func(p *Provider, adjust func(*provider.Spec)) string {
		spec := plainSpec(t)
		adjust(&spec)
		_, err := p.Create(t.Context(), spec)
		Must(t, p.Destroy(t.Context(), spec.ID))
		return fmt.Sprint(err, "; ", hint.Of(err))
	}
	p, service := newProvider(t, time.Hour/2)
	Contains(t, told(p, func(s *provider.Spec) { s.Image = "absent" }), "there is no template absent", "--template")
	Contains(t, told(p, func(s *provider.Spec) { s.User = "absent" }), "the user absent", "--user")
	Contains(t, told(p, func(s *provider.Spec) { s.User = "1000" }), "no number")
	failing(service, "/Start", func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		_, _ = w.Write(fakee2b.Frame(lastFrame, `{"error":{"code":"internal","message":"inside a 200"}}`))
	})
	Contains(t, told(p, func(*provider.Spec) {}), "inside a 200")
	Equal(t, "sandboxes", len(service.Running()), 0)

	p, _ = newProvider(t, 2*time.Hour)
	Contains(t, told(p, func(*provider.Spec) {}), "greater than 1 hours", "gracePeriod")
	p, _ = newProvider(t, time.Minute, "E2B_API_KEY=wrong-key")
	Equal(t, "a wrong key", told(p, func(*provider.Spec) {}), "E2B does not accept E2B_API_KEY; set it to a current key from your E2B dashboard")

	elsewhere := StartServer(t, Says("[]"))
	p, _ = newProvider(t, time.Minute, "E2B_API_URL="+StartServer(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP).URL)
	Contains(t, told(p, func(*provider.Spec) {}), "307")
	Equal(t, "requests that took the key elsewhere", len(elsewhere.Requests()), 0)
}

func TestTheDaemonsAddress(t *testing.T) {
	for domain, want := range map[string]string{"": "https://sandbox.e2b.app", "e2b.example": "https://49983-i1.e2b.example"} {
		s, err := newService(Options{Getenv: Variables("E2B_API_KEY=key", "E2B_DOMAIN="+domain)})
		Must(t, err)
		Equal(t, "for "+domain, s.machineOf(listed{}, listed{SandboxID: "i1"}).url, want)
	}
}

func TestOnlyAWholeStreamIsASuccess(t *testing.T) {
	whole := bytes.Join([][]byte{
		fakee2b.Frame(0, `{"event":{"data":{"stdout":"aGk="}}}`), fakee2b.Frame(0, `{"event":{"keepalive":{}}}`), fakee2b.Frame(0, `{"event":{"end":{"exited":true}}}`),
	}, nil)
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
