package fakee2b

import (
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
)

// sandbox is a running container that plays an E2B sandbox.
type sandbox struct {
	request   CreateRequest
	id, token string
	started   time.Time

	// Service.mu guards the remaining fields.
	deadline time.Time
	// expiry ends the sandbox at its deadline.
	expiry *time.Timer
	// stdins holds the input of each running process, by its pid.
	stdins map[int]io.WriteCloser
}

// sandboxHandler handles a request that concerns an existing sandbox.
type sandboxHandler func(w http.ResponseWriter, r *http.Request, box *sandbox)

// bootScript gives a container the user and the shell that E2B gives a template. It also adds what a provider must
// cope with: a login profile that prints text and takes a descriptor, and a file where the workspace is to be.
const bootScript = `echo user:x:1000:1000::/home/user:/bin/bash >>/etc/passwd; echo user:x:1000: >>/etc/group
mkdir -p /home/user; chown user /home/user; ln -s /usr/bin/bash /bin/bash
echo 'PATH=$PATH:/from/profile' >/etc/profile
echo '[ "$0" = /bin/bash ] || echo welcome' >>/etc/profile; echo 'exec 3>/dev/null' >>/etc/profile
mkdir -p /workspace; touch /workspace/of-the-template`

func (s *Service) startSandbox(request CreateRequest, image string) (*sandbox, error) {
	box := &sandbox{
		request: request,
		id:      "i" + strings.ToLower(rand.Text()[:20]),
		token:   rand.Text(),
		started: time.Now(),
		stdins:  map[int]io.WriteCloser{},
	}
	const idle = "while :; do sleep 3600 & wait; done"
	for _, args := range [][]string{
		{"run", "--detach", "--network", "none", "--name", box.id, image, "sh", "-c", idle},
		{"exec", box.id, "sh", "-ec", bootScript},
	} {
		if output, err := s.docker(args...).CombinedOutput(); err != nil {
			return nil, errors.New(string(output))
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	timeout := time.Duration(*request.Timeout) * time.Second
	box.deadline = time.Now().Add(timeout)
	box.expiry = time.AfterFunc(timeout, func() { s.End(box.id) })
	s.sandboxes[box.id] = box
	s.createRequests = append(s.createRequests, request)
	return box, nil
}

// End removes a sandbox, as its timeout would.
func (s *Service) End(id string) {
	s.mu.Lock()
	box := s.sandboxes[id]
	if box == nil {
		s.mu.Unlock()
		return
	}
	delete(s.sandboxes, id)
	box.expiry.Stop()
	// The removal is counted under the lock, so that stop either finds the sandbox or waits for its removal.
	s.background.Add(1)
	defer s.background.Done()
	s.mu.Unlock()
	_ = s.docker("rm", "--force", id).Run()
}

// find returns nil if there is no such sandbox.
func (s *Service) find(id string) *sandbox {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sandboxes[id]
}

// setDeadline moves the time at which the sandbox ends. The caller must hold Service.mu.
func (b *sandbox) setDeadline(deadline time.Time) {
	b.deadline = deadline
	b.expiry.Reset(time.Until(deadline))
}

// hasMetadata reports whether the sandbox's metadata has the first value of each key in wanted.
func (b *sandbox) hasMetadata(wanted map[string][]string) bool {
	for key, values := range wanted {
		if b.request.Metadata[key] != values[0] {
			return false
		}
	}
	return true
}
