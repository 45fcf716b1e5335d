//go:build linux && (amd64 || arm64)

package native

import (
	"encoding/binary"
	"runtime"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// seccompFilter refuses the calls that reach past a namespace, or that open much of
// the kernel, as Docker's default profile does. It is in the form that bubblewrap reads.
func seccompFilter() ([]byte, error) {
	const (
		// Offsets in struct seccomp_data. An argument's low half comes first.
		number, arch, first, second = 0, 4, 16, 24
		x32Calls                    = 0x40000000
		newNamespace                = unix.CLONE_NEWNS | unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	)
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	fail := func(errno unix.Errno) bpf.Instruction {
		return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	allow := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	when := func(test bpf.JumpTest, value uint32, then ...bpf.Instruction) []bpf.Instruction {
		return append([]bpf.Instruction{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(then))}}, then...)
	}
	anyOf := func(result bpf.Instruction, values ...uint32) (tests []bpf.Instruction) {
		for _, value := range values {
			tests = append(tests, when(bpf.JumpEqual, value, result)...)
		}
		return tests
	}
	byArgument := func(call, offset uint32, tests []bpf.Instruction, otherwise bpf.Instruction) []bpf.Instruction {
		return when(bpf.JumpEqual, call, slices.Concat([]bpf.Instruction{load(offset)}, tests, []bpf.Instruction{otherwise})...)
	}
	own := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		own = unix.AUDIT_ARCH_AARCH64
	}
	program, err := bpf.Assemble(slices.Concat(
		// Another ABI numbers its calls differently, and would get past the rest.
		[]bpf.Instruction{load(arch)}, when(bpf.JumpNotEqual, own, fail(unix.ENOSYS)),
		[]bpf.Instruction{load(number)}, when(bpf.JumpGreaterOrEqual, x32Calls, fail(unix.ENOSYS)),
		// As if absent, so that programs fall back. The flags of clone3 are out of a filter's sight.
		anyOf(fail(unix.ENOSYS), unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER),
		anyOf(fail(unix.EPERM),
			unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
			unix.SYS_SETNS, unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR,
			unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_QUOTACTL, unix.SYS_ACCT,
			unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE, unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD, unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_REBOOT),
		byArgument(unix.SYS_CLONE, first, when(bpf.JumpBitsSet, newNamespace, fail(unix.EPERM)), allow),
		byArgument(unix.SYS_UNSHARE, first, when(bpf.JumpBitsSet, newNamespace|unix.CLONE_NEWTIME, fail(unix.EPERM)), allow),
		byArgument(unix.SYS_IOCTL, second, anyOf(fail(unix.EPERM), unix.TIOCSTI, unix.TIOCLINUX), allow),
		// No namespace holds vsock, which under WSL leads to Windows.
		byArgument(unix.SYS_SOCKET, first, anyOf(allow, unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK), fail(unix.EAFNOSUPPORT)),
		[]bpf.Instruction{allow},
	))
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, program)
}
