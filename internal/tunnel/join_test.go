package tunnel

import (
	"errors"
	"io"
	"testing"
)

// joinedPair returns a client and an origin that Join connects.
func joinedPair(t *testing.T) (client, origin *Conn) {
	t.Helper()
	pair := newTunnelPair(t)
	client, clientSide := pair.connect(t)
	origin, originSide := pair.connect(t)
	go Join(clientSide, originSide)
	return client, origin
}

func TestJoinPassesOnAHalfClose(t *testing.T) {
	t.Parallel()
	client, origin := joinedPair(t)
	_, err := io.WriteString(client, "request")
	must(t, err)
	must(t, client.CloseWrite())
	request, err := io.ReadAll(origin)
	must(t, err)

	_, err = origin.Write(append(request, " answered"...))
	must(t, err)
	must(t, origin.Close())
	if response, err := io.ReadAll(client); string(response) != "request answered" || err != nil {
		t.Errorf("got %q, %v", response, err)
	}
}

func TestJoinResetsTheClientWhenTheOriginBreaks(t *testing.T) {
	t.Parallel()
	client, origin := joinedPair(t)
	origin.Reset()
	if _, err := io.ReadAll(client); !errors.Is(err, errReset) {
		t.Errorf("got %v", err)
	}
}

func TestJoinDeliversWhatAClientSentBeforeItsReset(t *testing.T) {
	t.Parallel()
	client, origin := joinedPair(t)
	_, err := io.WriteString(client, "request")
	must(t, err)
	client.Reset()
	if request, err := io.ReadAll(origin); string(request) != "request" || err != nil {
		t.Errorf("got %q, %v", request, err)
	}
}
