package inherit

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/tunnel"
)

const (
	// maxUnnamedNumber is the highest descriptor that is passed to a command which does not name it. By convention,
	// 9 is a script's lock, and shells use the higher numbers for themselves.
	maxUnnamedNumber = 8
	// maxDescriptors bounds the pipes and buffers that one command takes in a sandbox.
	maxDescriptors = 64
)

// hostDescriptor is a descriptor that this process has inherited.
type hostDescriptor struct {
	number             int
	info               fs.FileInfo
	readable, writable bool
	isTerminal         bool
}

func (d hostDescriptor) isPipe() bool { return d.info.Mode()&fs.ModeNamedPipe != 0 }

func (d hostDescriptor) isSocket() bool { return d.info.Mode()&fs.ModeSocket != 0 }

// Log takes the reasons for which a descriptor is not passed.
type Log interface {
	Debugf(format string, args ...any)
	Warnf(format string, args ...any)
}

// Recipient describes a command that may be given descriptors.
type Recipient struct {
	// Words are the arguments and the NAME=VALUE entries that the user gave for the command. They must not come from a
	// project's files, which could otherwise ask for any descriptor.
	Words []string
	// Stdout and Stderr are this process's streams, which are the command's too unless HasOtherOutput is set.
	Stdout, Stderr *os.File
	HasOtherOutput bool
	// Detached means that the command outlives the caller, who may be waiting for a descriptor to be closed.
	Detached bool
	Log      Log
}

// Descriptors returns the descriptors that are meant for a command. It may be called only once.
//
// A descriptor is meant for the command if the command names it, or if a redirection on the command opened it. Any
// other may have leaked from the program that started this one, and may be a file that the sandbox must not have.
func (p Process) Descriptors(recipient Recipient) ([]client.Descriptor, error) {
	if len(p.descriptors) == 0 {
		return nil, nil
	}
	named := findMentions(recipient.Words)
	// These include the files of parallel-cc's own flags, such as --ssh-key /dev/fd/3.
	inOwnArgs := findPathMentions(p.args)
	var passed []client.Descriptor
	for _, d := range p.descriptors {
		use, isNamed := named[d.number]
		if p.isJobserver(d) || (!isNamed && (d.number > maxUnnamedNumber || inOwnArgs[d.number])) {
			continue
		}
		if descriptor, ok := recipient.accept(d, isNamed, use); ok {
			passed = append(passed, descriptor)
		}
	}
	if len(passed) > maxDescriptors {
		return nil, hint.New(
			fmt.Sprintf("the command names %d descriptors, and at most %d can be passed", len(passed), maxDescriptors),
			"put the data in files in the checkout")
	}
	p.closeSpareEnds(passed)
	return passed, nil
}

// closeSpareEnds closes this process's other descriptors for the pipes that are passed, or the other side of such a
// pipe would not notice when the command closes it. bash leaves one open for 3> >(...).
func (p Process) closeSpareEnds(passed []client.Descriptor) {
	isPassed := func(d hostDescriptor) bool {
		return slices.ContainsFunc(passed, func(other client.Descriptor) bool { return other.Number == d.number })
	}
	for _, spare := range p.descriptors {
		isPassedTwin := func(d hostDescriptor) bool {
			return d.writable == spare.writable && os.SameFile(d.info, spare.info) && isPassed(d)
		}
		if spare.isPipe() && !isPassed(spare) && slices.ContainsFunc(p.descriptors, isPassedTwin) {
			_ = spare.open().Close()
		}
	}
}

// FirstNamed returns the lowest inherited descriptor that words name, and whether there is one.
func (p Process) FirstNamed(words []string) (int, bool) {
	if len(p.descriptors) == 0 {
		return 0, false
	}
	named := findMentions(words)
	for _, d := range p.descriptors {
		if _, isNamed := named[d.number]; isNamed && !p.isJobserver(d) {
			return d.number, true
		}
	}
	return 0, false
}

// accept decides whether the command gets one descriptor, and in which direction.
func (r Recipient) accept(d hostDescriptor, isNamed bool, use direction) (client.Descriptor, bool) {
	stream := r.sameStream(d)
	if stream != 0 && use != reading && !r.HasOtherOutput {
		// A duplicate gives the command nothing that it does not have, so it does not matter who made it.
		return client.Descriptor{Number: d.number, SameAs: stream}, true
	}
	// The two ends of a socket are different files, so one that has leaked would seem to be for this process.
	if !isNamed && (stream != 0 || d.isSocket() || !wasOpenedForThisProcess(d)) {
		r.Log.Debugf("descriptor %d is not passed, because it was not opened for this command", d.number)
		return client.Descriptor{}, false
	}
	use, obstacle := d.chooseDirection(use)
	if obstacle == "" && !isNamed {
		obstacle = r.obstacleWithoutName(d)
	}
	if obstacle != "" {
		r.Log.Warnf("descriptor %d is not passed to the command, because %s", d.number, obstacle)
		return client.Descriptor{}, false
	}
	descriptor := client.Descriptor{Number: d.number, Optional: !isNamed}
	if use == writing {
		descriptor.Output = &output{file: d.open(), isPipe: d.isPipe()}
	} else {
		descriptor.Input = newInput(d)
	}
	return descriptor, true
}

// sameStream returns 1 or 2 if d writes to the same place as stdout or stderr, and otherwise 0.
func (r Recipient) sameStream(d hostDescriptor) int {
	for i, stream := range []*os.File{r.Stdout, r.Stderr} {
		if info, err := stream.Stat(); err == nil && d.writable && os.SameFile(info, d.info) {
			return i + 1
		}
	}
	return 0
}

// obstacleWithoutName says why the command gets d only if it names d, or returns "".
func (r Recipient) obstacleWithoutName(d hostDescriptor) string {
	remedy := fmt.Sprintf("; to pass it, name it, as with `-e FD=%d`", d.number)
	switch {
	case r.Detached:
		return "the command is detached" + remedy
	case mayHoldSecret(d):
		return "its file may hold a secret" + remedy
	}
	return ""
}

// chooseDirection returns the way that data can flow through d, or else the reason that none can.
func (d hostDescriptor) chooseDirection(wanted direction) (chosen direction, obstacle string) {
	switch mode := d.info.Mode(); {
	case d.number > tunnel.MaxDescriptorNumber:
		return 0, fmt.Sprintf("its number is above %d", tunnel.MaxDescriptorNumber)
	case mode.IsDir():
		return 0, "it is a directory"
	case d.isSocket():
		return 0, "it is a socket"
	case !mode.IsRegular() && !d.isPipe() && mode&fs.ModeCharDevice == 0, !d.readable && !d.writable:
		return 0, "it is not a file or a pipe"
	case d.isTerminal && (!d.writable || wanted == reading):
		return 0, "only stdin can read a terminal"
	case d.isTerminal || !d.readable:
		return writing, ""
	case !d.writable:
		return reading, ""
	case wanted == unspecified:
		return 0, "it is open for both reading and writing"
	}
	return wanted, ""
}

// isJobserver reports whether d is an end of make's pipe of job slots, from which a reader would take every slot. Make
// names the pipe even to a command that it closes the pipe for, and that command may have reused the numbers.
func (p Process) isJobserver(d hostDescriptor) bool {
	isOtherEnd := func(other hostDescriptor) bool {
		if other.number == d.number || !d.isPipe() || !os.SameFile(d.info, other.info) {
			return false
		}
		pair := fmt.Sprintf("=%d,%d", d.number, other.number)
		if d.writable {
			pair = fmt.Sprintf("=%d,%d", other.number, d.number)
		}
		flags := strings.Fields(p.env.Get("MAKEFLAGS") + " " + p.env.Get("CARGO_MAKEFLAGS"))
		return slices.Contains(flags, "--jobserver-auth"+pair) || slices.Contains(flags, "--jobserver-fds"+pair)
	}
	return slices.ContainsFunc(p.descriptors, isOtherEnd)
}
