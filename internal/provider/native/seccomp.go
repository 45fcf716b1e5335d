//go:build linux && (amd64 || arm64)

package native

import (
	"encoding/binary"
	"runtime"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets in the kernel's struct seccomp_data. The offset of an argument is that of its low 32 bits.
const (
	syscallOffset   = 0
	archOffset      = 4
	firstArgOffset  = 16
	secondArgOffset = 24
)

// bpfProgram is a sequence of BPF instructions.
type bpfProgram []bpf.Instruction

// seccompFilter returns the sandbox's seccomp filter, in the form that bubblewrap reads. Like Docker's default
// profile, it refuses the system calls that reach past a namespace or that expose much of the kernel.
func seccompFilter() ([]byte, error) {
	const newNamespace = unix.CLONE_NEWNS | unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	deny := failWith(unix.EPERM)
	instructions, err := bpf.Assemble(slices.Concat(
		loadNativeSyscall(),
		// These calls seem not to exist, so that programs fall back to older ones.
		// A filter cannot see the flags of clone3, which are behind a pointer.
		ifAnyOf(failWith(unix.ENOSYS),
			unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER),
		ifAnyOf(deny, deniedSyscalls()...),
		ifSyscall(unix.SYS_CLONE, firstArgOffset, when(bpf.JumpBitsSet, newNamespace, deny), permit()),
		ifSyscall(unix.SYS_UNSHARE, firstArgOffset,
			when(bpf.JumpBitsSet, newNamespace|unix.CLONE_NEWTIME, deny), permit()),
		// These two requests type into a terminal.
		ifSyscall(unix.SYS_IOCTL, secondArgOffset, ifAnyOf(deny, unix.TIOCSTI, unix.TIOCLINUX), permit()),
		// Other families are refused because no namespace confines vsock, which under WSL leads to Windows.
		ifSyscall(unix.SYS_SOCKET, firstArgOffset,
			ifAnyOf(permit(), unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK),
			failWith(unix.EAFNOSUPPORT)),
		permit(),
	))
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, instructions)
}

func deniedSyscalls() []uint32 {
	return []uint32{
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
		unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
		unix.SYS_SETNS, unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT,
		unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR,
		unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK,
		unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_QUOTACTL, unix.SYS_ACCT,
		unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE,
		unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD, unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_REBOOT,
	}
}

// loadNativeSyscall loads the number of the system call. It refuses every call of another ABI,
// which numbers its calls differently and so would get past the rest of the filter.
func loadNativeSyscall() bpfProgram {
	const firstX32Syscall = 0x40000000
	nativeArch := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		nativeArch = unix.AUDIT_ARCH_AARCH64
	}
	return slices.Concat(
		load(archOffset), when(bpf.JumpNotEqual, nativeArch, failWith(unix.ENOSYS)),
		load(syscallOffset), when(bpf.JumpGreaterOrEqual, firstX32Syscall, failWith(unix.ENOSYS)),
	)
}

func load(offset uint32) bpfProgram { return bpfProgram{bpf.LoadAbsolute{Off: offset, Size: 4}} }

func permit() bpfProgram { return bpfProgram{bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}} }

func failWith(errno unix.Errno) bpfProgram {
	return bpfProgram{bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}}
}

// when runs then if the loaded value passes the test against value, and otherwise skips it.
func when(test bpf.JumpTest, value uint32, then bpfProgram) bpfProgram {
	return append(bpfProgram{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(then))}}, then...)
}

// ifAnyOf runs then if the loaded value is one of values.
func ifAnyOf(then bpfProgram, values ...uint32) bpfProgram {
	var tests bpfProgram
	for _, value := range values {
		tests = append(tests, when(bpf.JumpEqual, value, then)...)
	}
	return tests
}

// ifSyscall decides one system call by an argument. It loads the argument and runs tests.
// If none of the tests returns a verdict, it runs otherwise.
func ifSyscall(number, argOffset uint32, tests, otherwise bpfProgram) bpfProgram {
	return when(bpf.JumpEqual, number, slices.Concat(load(argOffset), tests, otherwise))
}
