//go:build linux

// Command guest is the small static program inside every sandbox.
//
//	guest init SOCKET            supervise; serve stdio as a tunnel, and end with it
//	guest init SOCKET via PATH   the same, over the host's socket PATH if it answers
//	guest init SOCKET keep       supervise, and outlive every tunnel
//	guest visit SOCKET           init in a container that is not ours; it deletes itself at its end
//	guest relay SOCKET           connect stdio to init, as a further tunnel
//	guest lfs STORE clean|smudge stand in for git-lfs as git's filter
//	guest connect HOST PORT      connect stdio to a host, through the sandbox's proxy
//	guest dial ADDRESS:PORT      connect stdio to a port of the sandbox itself
//	guest seed FROM TO PARTIAL [MOUNT...]
//	                             copy a template's files to where a mount hides them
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
	role := ""
	if len(args) > 0 {
		role, args = args[0], args[1:]
	}
	is := func(name string, count int) bool { return role == name && len(args) == count }
	onStdio := func() io.ReadWriteCloser { return newStdio() }
	switch {
	case is("init", 1):
		return runInit(args[0], onStdio)
	case is("init", 3) && args[1] == "via":
		return runInit(args[0], func() io.ReadWriteCloser { return dialOrStdio(args[2]) })
	case is("init", 2) && args[1] == "keep":
		return runInit(args[0], nil)
	case is("visit", 1):
		defer os.Remove(os.Args[0])
		return runInit(args[0], onStdio)
	case is("relay", 1):
		return runRelay(args[0])
	case is("lfs", 2):
		return runLFS(args[0], args[1])
	case is("connect", 2):
		return runConnect(args[0], args[1])
	case is("dial", 1):
		return runDial(args[0])
	case role == "seed" && len(args) >= 3:
		return runSeed(args[0], args[1], args[2], args[3:])
	case is(keeperRole, 0):
		return runKeeper()
	}
	return errors.New("this program is parallel-cc's own; its roles are listed in its source")
}
