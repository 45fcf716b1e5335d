package kube

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
)

// providerFor returns a provider whose API server is handler, in the namespace "n".
// Tests use it for the faults that a real cluster does not show on demand.
func providerFor(t *testing.T, handler http.HandlerFunc) *Provider {
	kubeconfig := TempDir(t) + "/kubeconfig"
	Write(t, kubeconfig, `{"current-context":"c","contexts":[{"name":"c","context":{"cluster":"c"}}],
		"clusters":[{"name":"c","cluster":{"server":"`+StartServer(t, handler).URL+`"}}]}`)
	return New(Options{
		Kubeconfig: kubeconfig,
		Namespace:  "n",
		Guests:     binary.Store{Source: os.DirFS(ModuleRoot(t)), Dir: TempDir(t)},
		Log:        &Buffer{},
	})
}

// The statuses that tests give a fakeCluster's pod.
const (
	runningStatus = `{"phase":"Running","containerStatuses":[{"name":"sandbox","imageID":"id","state":{"running":{}}}]}`
	evictedStatus = `{"phase":"Failed","reason":"Evicted","message":"low on storage"}`
)

// fakeCluster is an API server that holds at most one pod, and that plays the guest's commands without running them.
type fakeCluster struct {
	// policies is the JSON of the namespace's own network policies, separated by commas.
	policies string
	// stillReachable is what the guest can reach under the pod's policy.
	stillReachable string
	// refusals are the messages with which the first requests to create a pod are forbidden, after any dry runs.
	refusals []string
	// admit, if set, plays the admission control. It may change the pod, or return a message that refuses the pod.
	admit func(p *pod) (refusal string)
	// intercept, if set, sees each request first, and reports whether it has answered the request.
	intercept func(w http.ResponseWriter, r *http.Request) bool

	mu sync.Mutex
	// pod is nil if there is no pod.
	pod    map[string]json.RawMessage
	status string
	// actions describes each change to the cluster, and each command.
	actions []string
}

func (f *fakeCluster) start(t *testing.T) *Provider {
	const (
		pods     = "/api/v1/namespaces/n/pods"
		policies = "/apis/networking.k8s.io/v1/namespaces/n/networkpolicies"
	)
	routes := http.NewServeMux()
	routes.Handle("GET /api", RespondWith(`{"serverAddressByClientCIDRs":[{"serverAddress":"api.invalid:443"}]}`))
	routes.Handle("GET "+policies, RespondWith(`{"items":[`+f.policies+`]}`))
	routes.HandleFunc("GET "+pods, f.listPods)
	routes.HandleFunc("POST "+policies, f.createPolicy)
	routes.HandleFunc("POST "+pods, f.createPod)
	routes.HandleFunc("GET "+pods+"/{name}", f.getPod)
	routes.HandleFunc("DELETE "+pods+"/{name}", f.deletePod)
	routes.HandleFunc("GET "+pods+"/{name}/exec", f.exec)
	return providerFor(t, func(w http.ResponseWriter, r *http.Request) {
		if f.intercept == nil || !f.intercept(w, r) {
			routes.ServeHTTP(w, r)
		}
	})
}

func (f *fakeCluster) record(action string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.actions = append(f.actions, action)
}

func (f *fakeCluster) history() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.actions, "; ")
}

func (f *fakeCluster) setStatus(status string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.status = status
}

func (f *fakeCluster) createPolicy(w http.ResponseWriter, r *http.Request) {
	f.record("create policy")
	_, _ = io.Copy(w, r.Body)
}

func (f *fakeCluster) createPod(w http.ResponseWriter, r *http.Request) {
	var received pod
	_ = json.NewDecoder(r.Body).Decode(&received)
	if f.admit != nil {
		if refusal := f.admit(&received); refusal != "" {
			http.Error(w, `{"message":`+JSON(refusal)+`}`, http.StatusForbidden)
			return
		}
	}
	if r.URL.Query().Has("dryRun") {
		_, _ = io.WriteString(w, JSON(received))
		return
	}
	f.record("create pod")
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.refusals) > 0 {
		http.Error(w, `{"message":`+JSON(f.refusals[0])+`}`, http.StatusForbidden)
		f.refusals = f.refusals[1:]
		return
	}
	_ = json.Unmarshal([]byte(JSON(received)), &f.pod)
	_ = json.NewEncoder(w).Encode(f.pod)
}

// storedPod returns the pod that the provider has created.
func (f *fakeCluster) storedPod(t *testing.T) *pod {
	var stored pod
	Must(t, json.Unmarshal([]byte(f.podJSON()), &stored))
	return &stored
}

// podJSON returns "" if there is no pod.
func (f *fakeCluster) podJSON() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pod == nil {
		return ""
	}
	f.pod["status"] = json.RawMessage(f.status)
	return JSON(f.pod)
}

func (f *fakeCluster) getPod(w http.ResponseWriter, r *http.Request) {
	current := f.podJSON()
	if current == "" {
		http.NotFound(w, r)
		return
	}
	_, _ = io.WriteString(w, current)
}

// listPods serves a watch as well, which sends the pod's current state again and again.
func (f *fakeCluster) listPods(w http.ResponseWriter, r *http.Request) {
	if !r.URL.Query().Has("watch") {
		fmt.Fprintf(w, `{"items":[%s]}`, f.podJSON())
		return
	}
	for provider.Wait(r.Context(), 10*time.Millisecond) == nil {
		current := f.podJSON()
		if current == "" {
			return
		}
		fmt.Fprintf(w, `{"type":"MODIFIED","object":%s}`, current)
		_ = http.NewResponseController(w).Flush()
	}
}

// deletePod ends the pod at once, but removes it only if the request allows no grace period.
func (f *fakeCluster) deletePod(w http.ResponseWriter, r *http.Request) {
	var options struct{ GracePeriodSeconds int }
	_ = json.NewDecoder(r.Body).Decode(&options)
	f.record(fmt.Sprint("delete pod in ", time.Duration(options.GracePeriodSeconds)*time.Second))
	f.setStatus(`{"phase":"Succeeded"}`)
	f.getPod(w, r)
	f.mu.Lock()
	defer f.mu.Unlock()
	if options.GracePeriodSeconds == 0 {
		f.pod = nil
	}
}

func (f *fakeCluster) exec(w http.ResponseWriter, r *http.Request) {
	conn, ok := acceptExec(w, r)
	if !ok {
		return
	}
	defer conn.Close()
	command := r.URL.Query()["command"]
	if command[0] == "sh" {
		addresses := command[5:]
		f.record(fmt.Sprint("install ", addresses))
		conn.print("amd64\n")
		conn.discardStdin()
		conn.print("3ms\n" + strings.Join(addresses, "\n"))
		conn.succeed()
		return
	}
	f.record(strings.Join(command[1:], " "))
	conn.discardStdin()
	if command[1] == "cutoff" {
		conn.print(f.stillReachable)
	}
	conn.succeed()
}

// execConn is the server's side of an exec. It ignores errors, because the provider's result shows them.
type execConn struct{ *websocket.Conn }

func acceptExec(w http.ResponseWriter, r *http.Request) (execConn, bool) {
	conn, err := (&websocket.Upgrader{Subprotocols: []string{execProtocol}}).Upgrade(w, r, nil)
	return execConn{Conn: conn}, err == nil
}

func (c execConn) send(channel byte, text string) {
	_ = c.WriteMessage(websocket.BinaryMessage, append([]byte{channel}, text...))
}

func (c execConn) print(text string) { c.send(stdoutChannel, text) }
func (c execConn) succeed()          { c.send(statusChannel, `{"status":"Success"}`) }

// discardStdin returns once the client has closed stdin, or the connection.
func (c execConn) discardStdin() {
	for {
		_, message, err := c.ReadMessage()
		if err != nil || message[0] == closeChannel {
			return
		}
	}
}
