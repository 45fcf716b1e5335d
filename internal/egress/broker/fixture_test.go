package broker

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"parallel-cc/internal/egress/budget"
	. "parallel-cc/internal/test/testrig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const apiKey = "sk-ant-dummy"

// fixture is a model broker in front of a mock API. Both listen on loopback.
type fixture struct {
	t       *testing.T
	model   *Model
	account *budget.Account
	api     *Server
	// upstream connects the broker to the API, and client connects the test to the broker.
	upstream, client *http.Transport
	brokerURL        string
	log              Buffer
}

// fixtureOptions holds the optional settings of a fixture.
type fixtureOptions struct {
	sessionLimit     float64
	allowServerTools bool
	// variables holds additional NAME=VALUE entries of the host's environment.
	variables []string
}

func newFixture(t *testing.T, api http.HandlerFunc) *fixture {
	return newFixtureWith(t, api, fixtureOptions{})
}

func newFixtureWith(t *testing.T, api http.HandlerFunc, settings fixtureOptions) *fixture {
	f := &fixture{t: t, api: StartServer(t, api), upstream: newTransport(t), client: newTransport(t)}
	f.account = newAccount(t, budget.Limits{Session: settings.sessionLimit}, &f.log)
	options := ModelOptions{Account: f.account, AllowServerTools: settings.allowServerTools}
	getenv := FakeGetenv(append(settings.variables,
		KeyVariable+"="+apiKey+"\r\n",
		BaseURLVariable+"="+f.api.URL+"/gateway/",
	)...)
	Must(t, options.LoadFromEnv(t.Context(), getenv, AuthAPIKey))
	f.model = NewModel(t.Context(), options, f.upstream, &f.log)
	server := httptest.NewServer(f.model)
	t.Cleanup(server.Close)
	f.brokerURL = server.URL
	return f
}

// newTransport returns a transport that uses no proxy.
func newTransport(t *testing.T) *http.Transport {
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

func newAccount(t *testing.T, limits budget.Limits, log *Buffer) *budget.Account {
	account := budget.NewAccount(budget.Ledger{Dir: t.TempDir()}, limits, log)
	Must(t, account.Begin("session", "sandbox"))
	return account
}

// send sends a request with the placeholder, and with credentials of the sandbox's own that must not be passed on.
func (f *fixture) send(ctx context.Context, method, path, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, f.brokerURL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"X-Api-Key":         {f.model.Placeholder},
		"Authorization":     {"Bearer own"},
		"Cookie":            {"own"},
		"Anthropic-Version": {"1"},
	}
	return f.client.RoundTrip(request)
}

// call returns the response's status, and its headers and body as one text.
func (f *fixture) call(method, path, body string) (int, string) {
	response, err := f.send(f.t.Context(), method, path, body)
	Must(f.t, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, fmt.Sprint(response.Header) + string(text)
}

func (f *fixture) post(body string) (int, string) {
	return f.call(http.MethodPost, messagesRoute, body)
}

// spend waits until every request has been charged, and returns the total.
func (f *fixture) spend() budget.Spend {
	f.model.Wait()
	return f.account.Spend()
}

func (f *fixture) cost() string { return formatCost(f.spend().USD) }

func formatCost(usd float64) string { return fmt.Sprintf("%.6f", usd) }
