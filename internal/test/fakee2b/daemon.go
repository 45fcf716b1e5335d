package fakee2b

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// process is one in a sandbox. It outlives its stream.
type process struct{ stdin io.WriteCloser }

type rpcError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (s *Service) addDaemonRoutes(routes *http.ServeMux) {
	inside := func(pattern string, handle func(http.ResponseWriter, *http.Request, *sandbox)) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			switch box := s.find(r.Header.Get("E2b-Sandbox-Id")); {
			case box == nil || r.Header.Get("E2b-Sandbox-Port") != "49983":
				Refuse(w, http.StatusBadGateway, "The sandbox was not found")
			case r.Header.Get("X-Access-Token") != box.token && r.URL.Path != "/health":
				Refuse(w, http.StatusUnauthorized, "unauthorized access")
			default:
				handle(w, r, box)
			}
		})
	}
	inside("GET /health", func(w http.ResponseWriter, _ *http.Request, _ *sandbox) { w.WriteHeader(http.StatusNoContent) })
	inside("POST /files", s.upload)
	inside("GET /files", s.download)
	inside("POST /process.Process/Start", s.start)
	inside("POST /process.Process/{call}", s.control)
}

func (s *Service) upload(w http.ResponseWriter, r *http.Request, box *sandbox) {
	type entry struct {
		Name string `json:"name"`
		Path string `json:"path"`
		Type string `json:"type"`
	}
	content, path := io.Reader(r.Body), r.URL.Query().Get("path")
	if form, err := r.MultipartReader(); err == nil {
		if content, err = form.NextPart(); err != nil {
			Refuse(w, http.StatusBadRequest, err.Error())
			return
		}
	}
	write := s.docker("exec", "-i", "-u", cmp.Or(r.URL.Query().Get("username"), "user"), box.id, "sh", "-ec", `mkdir -p "$(dirname "$0")"; cat >"$0"`, path)
	write.Stdin = content
	if said, err := write.CombinedOutput(); err != nil {
		Refuse(w, http.StatusInternalServerError, string(said))
		return
	}
	answer(w, http.StatusOK, []entry{{path[strings.LastIndex(path, "/")+1:], path, "file"}})
}

func (s *Service) download(w http.ResponseWriter, r *http.Request, box *sandbox) {
	if content, err := s.docker("exec", box.id, "cat", r.URL.Query().Get("path")).Output(); err == nil {
		_, _ = w.Write(content)
	} else {
		Refuse(w, http.StatusNotFound, "path does not exist")
	}
}

// stream writes frames for as long as its request lasts. What comes later is lost.
type stream struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

// Frame returns one of a process's stream. The last has the flag 2.
func Frame(flag byte, body string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{flag}, uint32(len(body))), body...)
}

func (s *stream) send(flag byte, format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.w != nil {
		_, _ = s.w.Write(Frame(flag, fmt.Sprintf(format, args...)))
		_ = http.NewResponseController(s.w).Flush()
	}
}

func (s *stream) detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.w = nil
}

func (s *stream) relay(name string, from io.Reader) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if n > 0 {
			encoded, _ := json.Marshal(buffer[:n])
			s.send(0, `{"event":{"data":{%q:%s}}}`, name, encoded)
		}
		if err != nil {
			return
		}
	}
}

func (s *Service) start(w http.ResponseWriter, r *http.Request, box *sandbox) {
	var asked struct {
		Process struct {
			Cmd, Cwd string
			Args     []string
			Envs     map[string]string
		}
		Stdin *bool
	}
	body, _ := io.ReadAll(r.Body)
	if len(body) < 5 || int(binary.BigEndian.Uint32(body[1:])) != len(body)-5 || json.Unmarshal(body[5:], &asked) != nil || r.Header.Get("Content-Type") != "application/connect+json" {
		w.WriteHeader(http.StatusUnsupportedMediaType)
		return
	}
	w.Header().Set("Content-Type", "application/connect+json")
	out := &stream{w: w}
	defer out.detach()

	user, _, _ := r.BasicAuth()
	args := []string{"exec", "-i", "-u", cmp.Or(user, "user")}
	for name, value := range asked.Process.Envs {
		args = append(args, "-e", name+"="+value)
	}
	command := s.docker(append(append(args, box.id, "sh", "-c", `cd "${0:-$HOME}" 2>/dev/null && echo $$ && exec "$@"`, asked.Process.Cwd, asked.Process.Cmd), asked.Process.Args...)...)
	stdin, _ := command.StdinPipe()
	stdout, _ := command.StdoutPipe()
	stderr, _ := command.StderrPipe()
	output, pid := bufio.NewReader(stdout), 0
	if command.Start() == nil {
		_, _ = fmt.Fscanln(output, &pid)
	}
	if pid == 0 { // as with the real one, after a 200
		_ = command.Wait()
		out.send(2, `{"error":{"code":"invalid_argument","message":%q}}`, "there is no user '"+user+"', or no cwd '"+asked.Process.Cwd+"'")
		return
	}
	if asked.Stdin != nil && !*asked.Stdin {
		_ = stdin.Close()
	}
	s.mu.Lock()
	box.processes[pid] = &process{stdin}
	s.mu.Unlock()
	out.send(0, `{"event":{"start":{"pid":%d}}}`, pid)
	out.send(0, `{"event":{"keepalive":{}}}`)

	ended := make(chan struct{})
	s.working.Go(func() {
		defer close(ended)
		var copying sync.WaitGroup
		copying.Go(func() { out.relay("stderr", stderr) })
		out.relay("stdout", output)
		copying.Wait()
		_ = command.Wait()
		s.mu.Lock()
		delete(box.processes, pid)
		s.mu.Unlock()
		switch code := command.ProcessState.ExitCode(); code {
		case 0:
			out.send(0, `{"event":{"end":{"exited":true,"status":"exit status 0"}}}`)
		case 137:
			out.send(0, `{"event":{"end":{"exitCode":-1,"status":"signal: killed","error":"signal: killed"}}}`)
		default:
			out.send(0, `{"event":{"end":{"exitCode":%d,"exited":true,"status":"exit status %[1]d","error":"exit status %[1]d"}}}`, code)
		}
		out.send(2, "{}")
	})
	select {
	case <-ended:
	case <-r.Context().Done():
	}
}

func (s *Service) control(w http.ResponseWriter, r *http.Request, box *sandbox) {
	var asked struct {
		Process struct{ Pid int }
		Input   struct{ Stdin []byte }
		Signal  string
	}
	_ = json.NewDecoder(r.Body).Decode(&asked)
	s.mu.Lock()
	p := box.processes[asked.Process.Pid]
	s.mu.Unlock()
	if p == nil {
		answer(w, http.StatusNotFound, rpcError{"not_found", fmt.Sprint("process with pid ", asked.Process.Pid, " not found")})
		return
	}
	var err error
	switch r.PathValue("call") {
	case "SendInput":
		_, err = p.stdin.Write(asked.Input.Stdin)
	case "CloseStdin":
		err = p.stdin.Close()
	case "SendSignal":
		err = s.docker("exec", box.id, "kill", "-"+strings.TrimPrefix(asked.Signal, "SIGNAL_SIG"), fmt.Sprint(asked.Process.Pid)).Run()
	default:
		answer(w, http.StatusNotImplemented, rpcError{"unimplemented", r.URL.Path})
		return
	}
	if err != nil {
		answer(w, http.StatusInternalServerError, rpcError{"internal", err.Error()})
		return
	}
	answer(w, http.StatusOK, struct{}{})
}
