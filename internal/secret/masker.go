package secret

import (
	"net/url"
	"strconv"
	"strings"
	"sync"
)

const (
	// stars is the text that replaces a secret.
	stars = "********"
	// minPartLength is the length from which a part of a secret, such as one of its lines, is masked by itself.
	minPartLength = 8
)

// Masker replaces secrets with stars. The zero Masker has no secrets. It is safe for concurrent use.
type Masker struct {
	mu      sync.RWMutex
	secrets trie
}

// NewMasker returns a Masker for the given secrets.
func NewMasker(secrets []string) *Masker {
	m := &Masker{}
	m.Add(secrets)
	return m
}

// Add adds secrets, which are masked from now on.
func (m *Masker) Add(secrets []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, secret := range secrets {
		for _, form := range printedForms(secret) {
			m.secrets.add(form)
		}
	}
}

// printedForms returns the forms in which a secret may appear in output: unchanged, escaped as in a JSON or Go string,
// and in parts. Each line is a part, because a terminal or a batch changes what comes between lines. The password in a
// URL is a part too, because a client may print the password alone.
func printedForms(secret string) []string {
	secret = strings.TrimSpace(secret)
	quoted := strconv.Quote(secret)
	forms := []string{secret, quoted[1 : len(quoted)-1]}

	parts := strings.Split(secret, "\n")
	if password := urlPassword(secret); !isOrdinaryWord(password) {
		parts = append(parts, password)
	}
	for _, part := range parts {
		part = strings.TrimSpace(part)
		if len(part) >= minPartLength {
			forms = append(forms, part)
		}
	}
	return forms
}

// urlPassword returns the password in a URL, or "" if text is not a URL with a password.
func urlPassword(text string) string {
	address, err := url.Parse(text)
	if err != nil {
		return ""
	}
	password, _ := address.User.Password()
	return password
}

// Mask returns a complete text with its secrets masked.
func (m *Masker) Mask(text string) string {
	masked, _ := m.scan(unscanned{text: text}, endOfInput)
	return masked
}

// Boundary returns the length of the longest prefix of text that can be masked without knowing what follows the text.
func (m *Masker) Boundary(text string) int {
	_, rest := m.scan(unscanned{text: text}, moreMayFollow)
	return len(text) - len(rest.text) + rest.alreadyMasked
}

// unscanned is input that scan has yet to process.
type unscanned struct {
	text string
	// alreadyMasked is the number of bytes at the start of text that belong to a secret whose stars have been output.
	alreadyMasked int
}

// scanMode says whether the input of a scan is complete.
type scanMode int

const (
	endOfInput scanMode = iota
	moreMayFollow
)

// scan masks the input. With moreMayFollow, it stops where the rest of the input may be the start of a secret, and also
// returns that rest.
func (m *Masker) scan(input unscanned, mode scanMode) (string, unscanned) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var out strings.Builder
	out.Grow(len(input.text))
	maskedUntil := input.alreadyMasked
	// Positions inside a secret are matched too, because secrets can overlap.
	for i := range len(input.text) {
		length, incomplete := m.secrets.match(input.text[i:])
		if incomplete && mode == moreMayFollow {
			return out.String(), unscanned{text: input.text[i:], alreadyMasked: max(0, maskedUntil-i)}
		}
		if i >= maskedUntil {
			if length > 0 {
				out.WriteString(stars)
			} else {
				out.WriteByte(input.text[i])
			}
		}
		maskedUntil = max(maskedUntil, i+length)
	}
	return out.String(), unscanned{}
}
