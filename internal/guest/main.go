//go:build linux

// Command guest is the small static program inside every sandbox.
//
//	guest init SOCKET            supervise; serve stdio as a tunnel, and end with it
//	guest init SOCKET via PATH   the same, over the host's socket PATH if it answers
//	guest init SOCKET keep       supervise, and outlive every tunnel
//	guest relay SOCKET           connect stdio to init, as a further tunnel
//	guest lfs STORE clean|smudge stand in for git-lfs as git's filter
//	guest connect HOST PORT      connect stdio to a host, through the sandbox's proxy
//	guest dial ADDRESS:PORT      connect stdio to a port of the sandbox itself
//
// init runs each command under a copy of this program, the keeper.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
)

func main() {
	if err := dispatch(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "guest:", err)
		os.Exit(1)
	}
}

func dispatch(args []string) error {
	switch {
	case len(args) == 2 && args[0] == "init":
		return runInit(args[1], func() io.ReadWriteCloser { return newStdio() })
	case len(args) == 4 && args[0] == "init" && args[2] == "via":
		return runInit(args[1], func() io.ReadWriteCloser { return dialOrStdio(args[3]) })
	case len(args) == 3 && args[0] == "init" && args[2] == "keep":
		return runInit(args[1], nil)
	case len(args) == 2 && args[0] == "relay":
		return runRelay(args[1])
	case len(args) == 3 && args[0] == "lfs":
		return runLFS(args[1], args[2])
	case len(args) == 3 && args[0] == "connect":
		return runConnect(args[1], args[2])
	case len(args) == 2 && args[0] == "dial":
		return runDial(args[1])
	case len(args) == 1 && args[0] == keeperRole:
		return runKeeper()
	}
	return errors.New("usage: guest init SOCKET [keep | via PATH] | guest relay SOCKET | guest connect HOST PORT")
}
