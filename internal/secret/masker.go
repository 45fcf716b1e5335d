package secret

import (
	"io"
	"net/url"
	"strconv"
	"strings"
	"sync"
)

const (
	stars = "********"
	// minPart is the length from which a part of a secret, such as one of its lines, is masked by itself.
	minPart = 8
)

// Masker replaces secrets with stars. The zero value knows none. It is safe for concurrent use.
type Masker struct {
	mu      sync.RWMutex
	secrets trie
}

// NewMasker takes texts as Texts returns them.
func NewMasker(texts []string) *Masker {
	m := &Masker{}
	m.Add(texts)
	return m
}

// Add masks more texts from now on.
func (m *Masker) Add(texts []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, text := range texts {
		for _, form := range printedForms(text) {
			m.secrets.add(form)
		}
	}
}

// printedForms returns a secret as it is, as JSON or Go would quote it, and in its parts. A
// terminal and a batch change what is between lines, and a client prints a URL's password alone.
func printedForms(text string) []string {
	text = strings.TrimSpace(text)
	quoted := strconv.Quote(text)
	forms := []string{text, quoted[1 : len(quoted)-1]}
	parts := strings.Split(text, "\n")
	if address, err := url.Parse(text); err == nil {
		if password, _ := address.User.Password(); !isPlainWord(password) {
			parts = append(parts, password)
		}
	}
	for _, part := range parts {
		part = strings.TrimSpace(part)
		if len(part) >= minPart {
			forms = append(forms, part)
		}
	}
	return forms
}

// Mask returns a whole text with its secrets masked.
func (m *Masker) Mask(text string) string {
	masked, _ := m.scan(held{text: text}, true)
	return masked
}

// held is input that is not written yet. Its first covered bytes belong to a secret whose stars are written.
type held struct {
	text    string
	covered int
}

// scan masks the input. Unless that is final, it stops where the rest may be the start of a secret.
func (m *Masker) scan(in held, final bool) (masked string, rest held) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var out strings.Builder
	out.Grow(len(in.text))
	covered := in.covered
	for i := range len(in.text) {
		length, unfinished := m.secrets.match(in.text[i:])
		if unfinished && !final {
			return out.String(), held{text: in.text[i:], covered: max(0, covered-i)}
		}
		if i >= covered && length > 0 {
			out.WriteString(stars)
		} else if i >= covered {
			out.WriteByte(in.text[i])
		}
		covered = max(covered, i+length) // secrets may overlap
	}
	return out.String(), held{}
}

// Boundary returns the length of the longest start of text that can be masked without seeing what follows.
func (m *Masker) Boundary(text string) int {
	_, rest := m.scan(held{text: text}, false)
	return len(text) - len(rest.text) + rest.covered
}

// Stream masks one sequence of writes, which may split a secret. It is safe for concurrent use.
type Stream struct {
	masker *Masker
	out    io.Writer

	mu   sync.Mutex
	held held
}

// Stream returns a writer to out, which must be flushed at its end.
func (m *Masker) Stream(out io.Writer) *Stream { return &Stream{masker: m, out: out} }

// Write holds back only an end that may be the start of a secret.
func (s *Stream) Write(p []byte) (int, error) { return len(p), s.pass(string(p), false) }

// Flush writes what was held back.
func (s *Stream) Flush() error { return s.pass("", true) }

func (s *Stream) pass(text string, final bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held.text += text
	masked, rest := s.masker.scan(s.held, final)
	s.held = rest
	if masked == "" {
		return nil
	}
	_, err := io.WriteString(s.out, masked)
	return err
}
