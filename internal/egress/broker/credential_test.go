package broker

import (
	"fmt"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestAGatewaysTokenComesBeforeTheKey(t *testing.T) {
	for token, want := range map[string]string{"token": "[Bearer token] []", " ": "[] [" + key + "]"} {
		r := newRig(t, 0, Says("{}"), GatewayVariable+"="+token)
		r.post("{}")
		sent := r.api.Requests()[0].Header
		Equal(t, "the credentials that were sent", fmt.Sprint(sent["Authorization"], sent["X-Api-Key"]), want)
	}
}
