package cmd

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"parallel-cc/internal/background"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/hint"
)

type portDocument struct {
	sessionHead
	// Port is the first of Ports.
	forward.Port
	Ports []forward.Port `json:"ports"`
	PID   int            `json:"pid"`
}

func newPort(a *app) *cobra.Command {
	var detach bool
	command := &cobra.Command{
		Use:   "port ID [HOSTPORT:]PORT...",
		Short: "Forward ports of a running sandbox to 127.0.0.1",
		Long: `Forward ports of a running sandbox to 127.0.0.1, and print their URLs. With no
HOSTPORT, it is the same one if that is free, and otherwise any. The forwarding
lasts until Ctrl-C, or until the sandbox stops. The sandbox's network stays off.`,
		Example: "  parallel-cc sandbox port dev 3000\n  url=$(parallel-cc sandbox port --detach dev 8080:3000)",
		RunE:    func(command *cobra.Command, args []string) error { return a.port(command, args, detach) },
	}
	a.addSessionFlags(command)
	command.Flags().BoolVarP(&detach, "detach", "d", false, "print the URLs, and go on in the background")
	return command
}

func (a *app) port(command *cobra.Command, args []string, detach bool) error {
	id, words, err := takeID(command, args)
	if err == nil && len(words) == 0 {
		err = hint.New("no port was given", "add one; `parallel-cc sandbox status` shows those that are forwarded")
	}
	rules := make([]forward.Rule, len(words))
	for i := 0; i < len(words) && err == nil; i++ {
		rules[i], err = forward.Parse(words[i])
	}
	if err != nil {
		return err
	}
	if detach && !a.inBackground {
		return a.goToBackground()
	}
	return a.withSession(command, id, func(t target) error {
		set, err := forward.Bind(rules)
		if err != nil {
			return err
		}
		defer set.Close()
		err = a.signals.Interrupt(command.Context(), func(ctx context.Context) error {
			return t.ForwardPorts(ctx, set, t.config.PreviewURL, func(ports []forward.Port) {
				announce := func(out io.Writer) { a.printPorts(out, t, ports) }
				if detach {
					background.Release(a.streams, announce)
				} else {
					announce(a.streams.Out)
				}
			})
		})
		if err == nil {
			a.log.Infof("the sandbox has stopped")
		}
		return err
	})
}

// printPorts ignores a reader that has gone: the ports work without it.
func (a *app) printPorts(out io.Writer, t target, ports []forward.Port) {
	if a.json {
		_ = printJSON(out, portDocument{t.head(), ports[0], ports, os.Getpid()}, true)
		return
	}
	for _, port := range ports {
		fmt.Fprintln(out, oneLine(port.URL))
	}
}
