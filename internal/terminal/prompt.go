package terminal

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/term"
)

// canPrompt reports whether the user can both see a question and answer it.
func canPrompt(s Streams) bool {
	return IsTerminal(s.In) && IsTerminal(s.Err) && isForegroundOf(s.In)
}

// Confirm asks a yes-or-no question on the terminal. Without a terminal, the answer is no.
func Confirm(s Streams, question string) bool {
	return canPrompt(s) && ConfirmOrRead(s, question)
}

// ConfirmOrRead asks a yes-or-no question, and reads the answer from stdin even if stdin is not a terminal.
func ConfirmOrRead(s Streams, question string) bool {
	if !IsTerminal(s.In) {
		// No terminal echoes the newline at the end of the answer.
		defer fmt.Fprintln(s.Err)
	}
	fmt.Fprint(s.Err, Escape(question)+" [y/N] ")
	// One read is enough, because a terminal delivers a whole line at a time.
	input := make([]byte, 4096)
	n, _ := s.In.Read(input)
	line, _, _ := strings.Cut(string(input[:n]), "\n")
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}

// AskSecret asks a question on the terminal, and reads the answer without echoing it.
func AskSecret(s Streams, question string) ([]byte, error) {
	if !canPrompt(s) {
		return nil, errors.New("cannot prompt without a terminal")
	}
	fd := descriptor(s.In)
	original, err := term.GetState(fd)
	if err != nil {
		return nil, err
	}
	// Signals are caught, because being killed by a signal would leave the terminal with its echo turned off.
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	defer signal.Stop(interrupted)

	fmt.Fprint(s.Err, Escape(question))
	defer fmt.Fprintln(s.Err)

	type result struct {
		secret []byte
		err    error
	}
	answered := make(chan result, 1)
	// The read cannot be cancelled, so after a signal this goroutine ends only with the process.
	go func() {
		secret, err := term.ReadPassword(fd)
		answered <- result{secret, err}
	}()
	select {
	case answer := <-answered:
		return answer.secret, answer.err
	case <-interrupted:
		return nil, errors.Join(errors.New("the prompt was cancelled"), term.Restore(fd, original))
	}
}
