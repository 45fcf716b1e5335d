//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// descriptor is a Descriptor call, with the pipe that a command gets for it.
type descriptor struct {
	call     *tunnel.Call
	isOutput bool
	// file is our end of the pipe, and childEnd is the command's.
	file, childEnd *os.File
	// done receives the call's last event, once.
	done chan tunnel.Done
}

func newDescriptor(call *tunnel.Call) (*descriptor, error) {
	isOutput := call.Request.Descriptor.Output
	file, childEnd, err := openCommandPipe(!isOutput)
	if err != nil {
		return nil, err
	}
	return &descriptor{
		call:     call,
		isOutput: isOutput,
		file:     file,
		childEnd: os.NewFile(uintptr(childEnd), "pipe"),
		done:     make(chan tunnel.Done, 1),
	}, nil
}

// descriptorTable holds the Descriptor calls of a tunnel that no command has claimed yet.
type descriptorTable struct {
	mu      sync.Mutex
	waiting map[uint64]*descriptor
}

// serve answers a Descriptor call. The execution that claims the descriptor copies its data, and closes it.
func (t *descriptorTable) serve(call *tunnel.Call) (tunnel.Done, error) {
	d, err := newDescriptor(call)
	if err != nil {
		return tunnel.Done{}, err
	}
	id := call.Request.Descriptor.ID
	t.add(id, d)
	_ = call.SendEvent(tunnel.Event{Connected: true}) // NextControl notices a lost host.
	abandoned := make(chan struct{})
	go func() { // It ends when the host closes the call, or is gone.
		_, _ = call.NextControl()
		close(abandoned)
	}()
	select {
	case done := <-d.done:
		return done, nil
	case <-abandoned:
		if t.take(id) != nil {
			_ = d.childEnd.Close()
		}
		// A command that goes on writing now gets SIGPIPE, as it would from the host's pipe.
		_ = d.file.Close()
		return tunnel.Done{}, errors.New("the host closed the descriptor")
	}
}

func (t *descriptorTable) add(id uint64, d *descriptor) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting == nil {
		t.waiting = map[uint64]*descriptor{}
	}
	t.waiting[id] = d
}

// take removes a descriptor from the table. It returns nil if there is none with that id.
func (t *descriptorTable) take(id uint64) *descriptor {
	t.mu.Lock()
	defer t.mu.Unlock()
	d := t.waiting[id]
	delete(t.waiting, id)
	return d
}

// claimDescriptors adds a command's descriptors above 2 to its files.
func (f *commandFiles) claimDescriptors(wanted []tunnel.ExecDescriptor, table *descriptorTable) error {
	for _, w := range wanted {
		if w.Number <= unix.Stderr || w.Number > tunnel.MaxDescriptorNumber {
			return fmt.Errorf("a command cannot be given descriptor %d", w.Number)
		}
		if w.SameAs == unix.Stdout || w.SameAs == unix.Stderr {
			f.childExtras = append(f.childExtras, f.childStdio[w.SameAs])
			continue
		}
		d := table.take(w.Call)
		if d == nil {
			return fmt.Errorf("descriptor %d was closed before the command started", w.Number)
		}
		f.descriptors = append(f.descriptors, d)
		f.childExtras = append(f.childExtras, int(d.childEnd.Fd()))
	}
	return nil
}

// descriptorLayout returns the value of syscall.ProcAttr.Files that gives a shim's command its descriptors.
func descriptorLayout(extras []tunnel.ExecDescriptor) []uintptr {
	const closed = ^uintptr(0)
	files := []uintptr{commandStdinFD, commandStdoutFD, commandStderrFD}
	for i, extra := range extras {
		for len(files) <= extra.Number {
			files = append(files, closed)
		}
		files[extra.Number] = uintptr(firstExtraFD + i)
	}
	return files
}
