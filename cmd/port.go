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
	"parallel-cc/internal/session"
)

type portOptions struct {
	session sessionOptions
	rules   []forward.Rule
	detach  bool
}

type portDocument struct {
	sessionHeader
	// Port is the first of Ports.
	forward.Port
	Ports []forward.Port `json:"ports"`
	PID   int            `json:"pid"`
}

func newPortCommand(p process) *cobra.Command {
	var options portOptions
	command := &cobra.Command{
		Use:   "port ID [HOSTPORT:]PORT...",
		Short: "Forward a sandbox's ports to the host",
		Long: `Forward TCP ports of a running sandbox to 127.0.0.1 on the host, and print their
URLs. This does not give the sandbox network access.

Without HOSTPORT, the host uses the same port number if it is free, and
otherwise any free port. Forwarding continues until you press Ctrl-C or the
sandbox stops.`,
		Example: "  parallel-cc sandbox port dev 3000\n  url=$(parallel-cc sandbox port --detach dev 8080:3000)",
		RunE: func(command *cobra.Command, args []string) error {
			if err := options.parseArgs(command, args); err != nil {
				return err
			}
			return runPort(command.Context(), p, options)
		},
	}
	options.session.addFlags(p, command)
	command.Flags().BoolVarP(&options.detach, "detach", "d", false, "print the URLs and forward in the background")
	return command
}

func (o *portOptions) parseArgs(command *cobra.Command, args []string) error {
	ports, err := o.session.takeID(command, args)
	if err != nil {
		return err
	}
	if len(ports) == 0 {
		return hint.New("no port was given", fmt.Sprintf(
			"add a port, as in `parallel-cc sandbox port %s 3000`; "+
				"`parallel-cc sandbox status %[1]s` lists the forwarded ports",
			hint.ShellQuote(o.session.id)))
	}
	for _, port := range ports {
		rule, err := forward.Parse(port)
		if err != nil {
			return err
		}
		o.rules = append(o.rules, rule)
	}
	return nil
}

func runPort(ctx context.Context, p process, o portOptions) error {
	if o.detach && !p.inBackground {
		return p.restartInBackground()
	}
	return o.session.open(ctx, p, session.Reading, func(t target) error {
		listeners, err := forward.Bind(o.rules)
		if err != nil {
			return err
		}
		defer listeners.Close()
		onReady := func(ports []forward.Port) {
			announce := func(stdout io.Writer) { printPorts(stdout, o.session.output.json, t.header(), ports) }
			if o.detach {
				if err := t.RememberPorts(ctx, forward.Pin(o.rules, ports)); err != nil {
					p.log.Warnf("`parallel-cc sandbox restart` will not forward these ports again: %v", err)
				}
				background.Release(p.streams, announce)
			} else {
				announce(p.streams.Out)
			}
		}
		err = p.signals.Interrupt(ctx, func(ctx context.Context) error {
			return t.ForwardPorts(ctx, listeners, t.settings.PreviewURL, onReady)
		})
		if err != nil {
			return err
		}
		p.log.Infof("port forwarding has ended, because %s has stopped", t.displayName())
		return nil
	})
}

// printPorts ignores a failed write, because the ports are forwarded whether or not anyone reads their URLs.
func printPorts(stdout io.Writer, asJSON bool, header sessionHeader, ports []forward.Port) {
	if asJSON {
		_ = printJSON(stdout, portDocument{sessionHeader: header, Port: ports[0], Ports: ports, PID: os.Getpid()})
		return
	}
	for _, port := range ports {
		fmt.Fprintln(stdout, oneLine(port.URL))
	}
}
