package fakee2b

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"sync"
)

type startRequest struct {
	Process struct {
		Cmd, Cwd string
		Args     []string
		Envs     map[string]string
	}
	// Stdin is true unless the client sends false.
	Stdin *bool
}

// process is a `docker exec` that runs a process in a sandbox.
type process struct {
	command *exec.Cmd
	// pid is the process's id inside the sandbox.
	pid            int
	stdin          io.WriteCloser
	stdout, stderr io.Reader
}

// startProcess starts a process and streams its events. The process goes on if the request ends first.
func (s *Service) startProcess(w http.ResponseWriter, r *http.Request, box *sandbox) {
	request, ok := readStartRequest(r)
	if !ok {
		w.WriteHeader(http.StatusUnsupportedMediaType)
		return
	}
	w.Header().Set("Content-Type", streamContentType)
	events := &eventStream{w: w}
	defer events.detach()

	user, _, _ := r.BasicAuth()
	p, ok := s.spawn(box, cmp.Or(user, defaultUser), request)
	if !ok {
		// The real daemon also reports this failure inside a response of status 200.
		message := "there is no user '" + user + "', or no cwd '" + request.Process.Cwd + "'"
		events.end(fmt.Sprintf(`{"error":{"code":"invalid_argument","message":%q}}`, message))
		return
	}
	if request.Stdin != nil && !*request.Stdin {
		_ = p.stdin.Close()
	}
	s.mu.Lock()
	box.stdins[p.pid] = p.stdin
	s.mu.Unlock()
	events.sendEvent(`{"start":{"pid":%d}}`, p.pid)
	events.sendEvent(`{"keepalive":{}}`)

	ended := make(chan struct{})
	s.background.Go(func() {
		defer close(ended)
		s.streamUntilExit(box, p, events)
	})
	select {
	case <-ended:
	case <-r.Context().Done():
	}
}

// readStartRequest reads a request that must consist of exactly one frame.
func readStartRequest(r *http.Request) (request startRequest, ok bool) {
	frame, _ := io.ReadAll(r.Body)
	if r.Header.Get("Content-Type") != streamContentType || len(frame) < frameHeaderSize {
		return startRequest{}, false
	}
	body := frame[frameHeaderSize:]
	if int(binary.BigEndian.Uint32(frame[1:])) != len(body) || json.Unmarshal(body, &request) != nil {
		return startRequest{}, false
	}
	return request, true
}

// spawn starts a process in the sandbox, and reports whether it started.
func (s *Service) spawn(box *sandbox, user string, request startRequest) (*process, bool) {
	const printPidAndRun = `cd "${0:-$HOME}" 2>/dev/null && echo $$ && exec "$@"`
	args := []string{"exec", "-i", "-u", user}
	for name, value := range request.Process.Envs {
		args = append(args, "-e", name+"="+value)
	}
	args = append(args, box.id, "sh", "-c", printPidAndRun, request.Process.Cwd, request.Process.Cmd)
	command := s.docker(append(args, request.Process.Args...)...)
	stdin, _ := command.StdinPipe()
	stdout, _ := command.StdoutPipe()
	stderr, _ := command.StderrPipe()
	if command.Start() != nil {
		return nil, false
	}
	p := &process{command: command, stdin: stdin, stdout: bufio.NewReader(stdout), stderr: stderr}
	_, _ = fmt.Fscanln(p.stdout, &p.pid)
	if p.pid == 0 {
		_ = command.Wait()
		return nil, false
	}
	return p, true
}

func (s *Service) streamUntilExit(box *sandbox, p *process, events *eventStream) {
	var copying sync.WaitGroup
	copying.Go(func() { events.sendOutput("stderr", p.stderr) })
	events.sendOutput("stdout", p.stdout)
	copying.Wait()
	_ = p.command.Wait()

	s.mu.Lock()
	delete(box.stdins, p.pid)
	s.mu.Unlock()
	events.sendExit(p.command.ProcessState.ExitCode())
	events.end("{}")
}

// controlProcess handles the calls that act on a running process.
func (s *Service) controlProcess(w http.ResponseWriter, r *http.Request, box *sandbox) {
	var request struct {
		Process struct{ Pid int }
		Input   struct{ Stdin []byte }
		Signal  string
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	pid := strconv.Itoa(request.Process.Pid)
	s.mu.Lock()
	stdin := box.stdins[request.Process.Pid]
	s.mu.Unlock()
	if stdin == nil {
		refuseCall(w, http.StatusNotFound, "not_found", "process with pid "+pid+" not found")
		return
	}
	var err error
	switch r.PathValue("procedure") {
	case "SendInput":
		_, err = stdin.Write(request.Input.Stdin)
	case "CloseStdin":
		err = stdin.Close()
	case "SendSignal":
		err = s.docker("exec", box.id, "kill", "-"+strings.TrimPrefix(request.Signal, "SIGNAL_SIG"), pid).Run()
	default:
		refuseCall(w, http.StatusNotImplemented, "unimplemented", r.URL.Path)
		return
	}
	if err != nil {
		refuseCall(w, http.StatusInternalServerError, "internal", err.Error())
		return
	}
	respond(w, http.StatusOK, struct{}{})
}

// refuseCall responds with an error in the format of the Connect protocol.
func refuseCall(w http.ResponseWriter, status int, code, message string) {
	type connectError struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	respond(w, status, connectError{Code: code, Message: message})
}
