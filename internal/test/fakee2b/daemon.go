package fakee2b

import (
	"cmp"
	"io"
	"net/http"
	"path"
)

// defaultUser carries out the requests that name no user.
const defaultUser = "user"

func (s *Service) addDaemonRoutes() {
	handle := func(pattern string, handler sandboxHandler) { s.routes.Handle(pattern, s.routeToSandbox(handler)) }
	handle("GET /health", func(w http.ResponseWriter, _ *http.Request, _ *sandbox) {
		w.WriteHeader(http.StatusNoContent)
	})
	handle("POST /files", s.upload)
	handle("GET /files", s.download)
	handle("POST /process.Process/Start", s.startProcess)
	handle("POST /process.Process/{procedure}", s.controlProcess)
}

// routeToSandbox plays E2B's proxy, which finds the sandbox by the request's headers, and the daemon's token check.
func (s *Service) routeToSandbox(next sandboxHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		box := s.find(r.Header.Get("E2b-Sandbox-Id"))
		switch {
		case box == nil || r.Header.Get("E2b-Sandbox-Port") != "49983":
			Refuse(w, http.StatusBadGateway, "The sandbox was not found")
		case r.Header.Get("X-Access-Token") != box.token && r.URL.Path != "/health":
			Refuse(w, http.StatusUnauthorized, "unauthorized access")
		default:
			next(w, r, box)
		}
	}
}

func (s *Service) upload(w http.ResponseWriter, r *http.Request, box *sandbox) {
	type entry struct {
		Name string `json:"name"`
		Path string `json:"path"`
		Type string `json:"type"`
	}
	content, err := uploadedContent(r)
	if err != nil {
		Refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	file := r.URL.Query().Get("path")
	user := cmp.Or(r.URL.Query().Get("username"), defaultUser)
	write := s.docker("exec", "-i", "-u", user, box.id, "sh", "-ec", `mkdir -p "$(dirname "$0")"; cat >"$0"`, file)
	write.Stdin = content
	if output, err := write.CombinedOutput(); err != nil {
		Refuse(w, http.StatusInternalServerError, string(output))
		return
	}
	respond(w, http.StatusOK, []entry{{Name: path.Base(file), Path: file, Type: "file"}})
}

// uploadedContent returns the first part of a multipart form, or the whole body of any other request.
func uploadedContent(r *http.Request) (io.Reader, error) {
	if form, err := r.MultipartReader(); err == nil {
		return form.NextPart()
	}
	return r.Body, nil
}

func (s *Service) download(w http.ResponseWriter, r *http.Request, box *sandbox) {
	content, err := s.docker("exec", box.id, "cat", r.URL.Query().Get("path")).Output()
	if err != nil {
		Refuse(w, http.StatusNotFound, "path does not exist")
		return
	}
	_, _ = w.Write(content)
}
