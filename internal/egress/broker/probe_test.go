package broker

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestAProbeReachesTheAPIWithItsKey(t *testing.T) {
	t.Parallel()
	probe := Probe{Key: "made-up"}
	arrived := make(chan http.Header, 1)
	api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { arrived <- r.Header }))
	defer api.Close()
	var log Buffer
	model := NewModel(t.Context(), *probe.Options(api.Listener.Addr().String(), &log), newTransport(t), &log)
	server := httptest.NewServer(model)
	defer server.Close()

	address, request := probe.Request(model.Env(server.Listener.Addr().String()))
	Equal(t, "whether the request has the key", strings.Contains(request, probe.Key), false)
	conn, err := net.Dial("tcp", address)
	Must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, request)
	Must(t, err)
	response, err := io.ReadAll(conn)
	Must(t, err)
	if !strings.Contains(string(response), "200 OK") {
		t.Fatalf("the response is %q", response)
	}
	Equal(t, "whether the key arrived", probe.HasKey(<-arrived), true)
	Equal(t, "whether empty headers have the key", probe.HasKey(http.Header{}), false)
}
