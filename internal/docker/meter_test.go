package docker

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

func TestAnEngineWithoutCgroupsMeasuresNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		info       string
		wantMemory int64
	}{
		"rootful on cgroup v1":  {`"CgroupVersion":"1"`, 1000},
		"rootless on cgroup v2": {`"CgroupVersion":"2","SecurityOptions":["name=rootless"]`, 1000},
		"rootless on cgroup v1": {`"CgroupVersion":"1","SecurityOptions":["name=rootless"]`, 0},
		"no cgroup driver":      {`"CgroupVersion":"2","CgroupDriver":"none"`, 0},
	} {
		p, _ := newProvider(t, startMock(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Api-Version", oldestAPI)
			switch {
			case strings.HasSuffix(r.URL.Path, "/info"):
				fmt.Fprintf(w, `{"MemoryLimit":true,%s}`, c.info)
			case strings.HasSuffix(r.URL.Path, "/json"):
				fmt.Fprint(w, `{"Id":"1","State":{"Running":true},"Config":{},"HostConfig":{}}`)
			case strings.HasSuffix(r.URL.Path, "/stats"):
				fmt.Fprint(w, `{"memory_stats":{"usage":1000}}`)
			}
		}))
		usage, err := p.Features().Meter.Measure(t.Context(), provider.NewID())
		testrig.Must(t, err)
		testrig.Equal(t, "the memory in use, "+name, usage.Memory, c.wantMemory)
	}
}
