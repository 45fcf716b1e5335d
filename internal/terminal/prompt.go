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

func canAsk(s Streams) bool { return IsTerminal(s.In) && IsTerminal(s.Err) && ownsScreen(s.In) }

// Confirm asks a question. With no terminal to ask on, the answer is no.
func Confirm(s Streams, question string) bool { return canAsk(s) && ConfirmOrRead(s, question) }

// ConfirmOrRead is Confirm that also takes its answer from a pipe.
func ConfirmOrRead(s Streams, question string) bool {
	if !IsTerminal(s.In) {
		defer fmt.Fprintln(s.Err)
	}
	fmt.Fprint(s.Err, Escape(question)+" [y/N] ")
	line := make([]byte, 4096) // a terminal gives one line to a read
	n, _ := s.In.Read(line)
	answer, _, _ := strings.Cut(strings.ToLower(string(line[:n])), "\n")
	answer = strings.TrimSpace(answer)
	return answer == "y" || answer == "yes"
}

// AskSecret reads a line without showing it.
func AskSecret(s Streams, question string) (secret []byte, err error) {
	if !canAsk(s) {
		return nil, errors.New("there is no terminal to ask for it on")
	}
	var fd int
	withFD(s.In, func(n int) { fd = n })
	original, err := term.GetState(fd)
	if err != nil {
		return nil, err
	}
	// Dying of a signal would leave the terminal without its echo.
	interrupted, answered := make(chan os.Signal, 1), make(chan func() ([]byte, error), 1)
	signal.Notify(interrupted, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	defer signal.Stop(interrupted)
	fmt.Fprint(s.Err, Escape(question))
	defer fmt.Fprintln(s.Err)
	go func() { // after a signal, it ends with the process
		secret, err := term.ReadPassword(fd)
		answered <- func() ([]byte, error) { return secret, err }
	}()
	select {
	case answer := <-answered:
		return answer()
	case <-interrupted:
		return nil, errors.Join(errors.New("none was given"), term.Restore(fd, original))
	}
}
