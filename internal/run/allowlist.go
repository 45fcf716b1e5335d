package run

import (
	"context"
	"slices"
	"strings"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/session"
)

// withAddedHosts returns hosts, followed by those that `sandbox update` has added to a sandbox.
func withAddedHosts(hosts allow.List, dir session.Dir) (allow.List, error) {
	added, err := dir.AddedHosts()
	if err != nil || len(added) == 0 {
		return hosts, err
	}
	rules, err := allow.Parse(strings.Join(added, " "))
	return slices.Concat(hosts, rules), err
}

// updateCommand returns the start of the command that allows one more host. It returns "" for an ordinary command,
// which has usually failed by the time that the user reads about a blocked host.
func (e *execution) updateCommand() string {
	isShell := len(e.command.Args) == 0
	if !e.command.usesModel() && !e.command.Detached && !isShell {
		return ""
	}
	return "parallel-cc sandbox update " + e.box.ID().Short()
}

// watchAddedHosts makes `sandbox update --allow-host` reach the open gateway, until closeGateway.
func (e *execution) watchAddedHosts(ctx context.Context) {
	if !e.command.access.Isolated {
		return
	}
	stop, err := e.box.Dir().WatchAddedHosts(ctx, func(ctx context.Context, hosts []string) error {
		rules, err := allow.Parse(strings.Join(hosts, " "))
		if err != nil {
			return err
		}
		return e.gateway.Allow(ctx, rules)
	})
	if err != nil {
		e.log.Warnf("`parallel-cc sandbox update --allow-host` will not affect this command: %v", err)
		return
	}
	e.stopHostWatch = stop
}
