package makeflags

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/hostenv"
)

// readAncestor reads the environment only of a make or a shell.
func readAncestor(pid int) (ancestor, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return ancestor{}, false
	}
	found := ancestor{name: unix.ByteSliceToString(info.Proc.P_comm[:]), parent: int(info.Eproc.Ppid)}
	if !isMake(found.name) && !isShell(found.name) {
		return found, true
	}
	block, err := unix.SysctlRaw("kern.procargs2", pid)
	const countSize = 4
	if err != nil || len(block) < countSize {
		return ancestor{}, false
	}
	// The block holds the number of arguments, the program's path with padding, the arguments, and the variables.
	argumentCount := int(binary.NativeEndian.Uint32(block))
	_, afterPath, _ := strings.Cut(string(block[countSize:]), "\x00")
	texts := strings.Split(strings.TrimLeft(afterPath, "\x00"), "\x00")
	found.env = hostenv.New(texts[min(argumentCount, len(texts)):])
	// The system leaves out the variables of a protected program. Every variable would then count as exported.
	_, hasVariables := found.env.Lookup("PATH")
	return found, hasVariables
}
