package forward

import (
	"fmt"
	"io"
	"net"
	"testing"

	"go.uber.org/goleak"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// This test is not parallel, because another test could take the port that it has found to be free.
func TestBindPrefersExplicitPortsAndReleasesAllOnFailure(t *testing.T) {
	probe, err := Bind([]Rule{{Port: 1}})
	Must(t, err)
	free := uint16(probe.Ports(DefaultURL, "", "")[0].HostPort)
	probe.Close()

	_, err = Bind([]Rule{{Host: free, Port: 1}, {Host: free, Port: 2}})
	Contains(t, fmt.Sprint(err), "cannot listen on port")

	set, err := Bind([]Rule{{Host: free, Port: free, Preferred: true}, {Host: free, Port: 2}})
	Must(t, err)
	defer set.Close()
	ports := set.Ports("https://{name}-{sandboxPort}.test:{hostPort}", "id", "")
	Equal(t, "the explicit rule's URL", ports[1].URL, fmt.Sprint("https://id-2.test:", free))
	Equal(t, "the other rule got a different port", ports[0].HostPort != int(free), true)
}

func TestServeForwardsConnectionsAndReportsRefusals(t *testing.T) {
	t.Parallel()
	const openPort, closedPort = 1, 2
	server := ServeTCP(t, func(conn net.Conn) {
		defer conn.Close()
		_, _ = io.WriteString(conn, "hello")
	})
	dial := func(port uint16) (net.Conn, error) {
		if port == closedPort {
			return nil, &tunnel.Failure{}
		}
		return net.Dial("tcp", server)
	}
	set, err := Bind([]Rule{{Port: openPort}, {Port: closedPort}})
	Must(t, err)
	defer set.Close()
	ports := set.Ports(DefaultURL, "", "")

	// The second round shows that a stopped set can be served again.
	for range 2 {
		refused := make(chan uint16, 1)
		stop := set.Serve(dial, func(port uint16) { refused <- port })
		Equal(t, "the open port's reply", readPort(t, ports[0]), "hello")
		Equal(t, "the closed port's reply", readPort(t, ports[1]), "")
		Equal(t, "the refused port", <-refused, closedPort)
		stop()
	}
}

func readPort(t *testing.T, port Port) string {
	t.Helper()
	conn, err := net.Dial("tcp", net.JoinHostPort(loopback, fmt.Sprint(port.HostPort)))
	Must(t, err)
	defer conn.Close()
	reply, err := io.ReadAll(conn)
	Must(t, err)
	return string(reply)
}
