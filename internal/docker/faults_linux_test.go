package docker

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

func TestAnAnswerThatBreaksOffIsAskedForAgain(t *testing.T) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", oldestAPI)
		switch {
		case !strings.HasSuffix(r.URL.Path, "/info"):
		case asked.Add(1) == 1:
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, `{"Server`)
		default:
			fmt.Fprint(w, `{"ServerVersion":"mock","Architecture":"x86_64"}`)
		}
	}))
	defer server.Close()
	p, _ := newProvider(t, "tcp://"+server.Listener.Addr().String())
	testrig.Contains(t, engineCheck(t, p), "ok: Docker Engine mock")
	testrig.Equal(t, "the engine's own words are transient", transient(errors.New("Error response from daemon: pull: unexpected EOF")), false)
}

func TestAFaultIsNotRememberedAsTheImages(t *testing.T) {
	// More than one request's attempts, since net/http makes one of its own.
	p, _, _ := faulty(t, "path=%2Ftmp", testrig.Reset, testrig.Reset, testrig.Reset, testrig.Reset)
	spec := plainSpec(t)
	p.remember(spec.ID, &made{})
	e, err := p.connect(t.Context())
	testrig.Must(t, err)
	_, _ = p.surveyImage(t.Context(), e, spec, "id")
	found, err := p.surveyImage(t.Context(), e, spec, "id")
	testrig.Must(t, err)
	testrig.Equal(t, "lacks /tmp", found.LacksTmp, false)
}

func TestASilentContainerIsGivenUp(t *testing.T) {
	ours, theirs := net.Pipe()
	defer theirs.Close()
	e := &engine{timeout: 10 * time.Millisecond}
	_, err := e.awaitGuest(t.Context(), newStream(ours), nil)
	testrig.Contains(t, told(err), "nothing has come from the container")
}

func TestATunnelOverANetworkIsLeased(t *testing.T) {
	for host, want := range map[string]bool{hostOverTCP(t): true, testrig.Host(t): false} {
		p, _ := newProvider(t, host)
		spec := plainSpec(t)
		_, err := p.Create(t.Context(), spec)
		testrig.Must(t, err)
		stream, err := p.Dial(t.Context(), spec.ID)
		testrig.Must(t, err)
		_, leased := stream.(provider.Leased)
		testrig.Equal(t, "leased at "+host, leased, want)
		testrig.Must(t, p.Destroy(t.Context(), spec.ID))
	}
}
