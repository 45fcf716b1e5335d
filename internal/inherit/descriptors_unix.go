//go:build unix

package inherit

import (
	"cmp"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// inheritedDescriptors returns this process's inherited descriptors above 2, in order.
func inheritedDescriptors() []hostDescriptor {
	var descriptors []hostDescriptor
	for _, number := range listDescriptors("/dev/fd") {
		// Go sets close-on-exec on all the files that it opens, and an inherited descriptor cannot have that flag.
		flags, err := unix.FcntlInt(uintptr(number), unix.F_GETFD, 0)
		if err != nil || flags&unix.FD_CLOEXEC != 0 {
			continue
		}
		if d, err := describeDescriptor(number); err == nil {
			descriptors = append(descriptors, d)
		}
	}
	slices.SortFunc(descriptors, func(a, b hostDescriptor) int { return cmp.Compare(a.number, b.number) })
	return descriptors
}

func describeDescriptor(number int) (hostDescriptor, error) {
	status, err := unix.FcntlInt(uintptr(number), unix.F_GETFL, 0)
	if err != nil {
		return hostDescriptor{}, err
	}
	// An os.File closes its descriptor in the end, so it gets a duplicate.
	duplicate, err := unix.FcntlInt(uintptr(number), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return hostDescriptor{}, err
	}
	file := os.NewFile(uintptr(duplicate), "")
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return hostDescriptor{}, err
	}
	access := status & unix.O_ACCMODE
	return hostDescriptor{
		number:     number,
		info:       info,
		readable:   access == unix.O_RDONLY || access == unix.O_RDWR,
		writable:   access == unix.O_WRONLY || access == unix.O_RDWR,
		isTerminal: info.Mode()&os.ModeCharDevice != 0 && term.IsTerminal(number),
	}, nil
}

// listDescriptors returns the numbers above 2 in a directory of descriptors, or none if it cannot be read.
func listDescriptors(dir string) []int {
	file, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(0)
	var numbers []int
	for _, name := range names {
		if number, _ := strconv.Atoi(name); number > unix.Stderr {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// open takes over the descriptor. This process's own children no longer inherit it, or they would keep a pipe open.
func (d hostDescriptor) open() *os.File {
	unix.CloseOnExec(d.number)
	return os.NewFile(uintptr(d.number), "/dev/fd/"+strconv.Itoa(d.number))
}
