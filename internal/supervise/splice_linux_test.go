package supervise

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	. "parallel-cc/internal/test/testrig"
)

// startSplicing splices a new socket to a new pipe. The channel receives the result, and the pipe is then closed.
func startSplicing(t *testing.T, pipeFlags int) (socket, pipe *os.File, spliced <-chan int64) {
	t.Helper()
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	Must(t, err)
	ends := make([]int, 2)
	Must(t, unix.Pipe2(ends, unix.O_CLOEXEC|pipeFlags))
	open := func(fd int) *os.File {
		file := os.NewFile(uintptr(fd), "end")
		t.Cleanup(func() { _ = file.Close() })
		return file
	}
	source := open(sockets[0])
	stdout := &output{file: open(ends[1]), failed: func(error) {}}
	result := make(chan int64, 1)
	go func() {
		defer stdout.file.Close()
		result <- stdout.Splice(source)
	}()
	return open(sockets[1]), open(ends[0]), result
}

func TestSplicingKeepsLargeAndSmallWritesInOrder(t *testing.T) {
	t.Parallel()
	data := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for _, pipeFlags := range []int{0, unix.O_NONBLOCK} {
		socket, pipe, spliced := startSplicing(t, pipeFlags)
		go func() {
			defer socket.Close()
			sizes := rand.New(rand.NewPCG(1, 2))
			for rest := bytes.NewBuffer(data); rest.Len() > 0; {
				_, _ = socket.Write(rest.Next(1 << sizes.IntN(18)))
			}
		}()
		received, err := io.ReadAll(pipe)
		Must(t, err)
		Equal(t, "the output is whole", bytes.Equal(received, data), true)
		Equal(t, "the count", <-spliced, int64(len(data)))
	}
}

// A local command can leave this much in a pipe and exit, while its caller waits for that exit before it reads on.
func TestShortLinesDoNotFillAPipeThatIsSplicedTo(t *testing.T) {
	t.Parallel()
	const line, lineCount = "line\n", 100
	socket, pipe, spliced := startSplicing(t, 0)
	pipeFD := int(pipe.Fd())
	for i := range lineCount {
		_, err := socket.WriteString(line)
		Must(t, err)
		Eventually(t, "the line in the pipe", func() bool {
			unread, _ := unix.IoctlGetInt(pipeFD, unix.TIOCINQ)
			return unread == (i+1)*len(line)
		})
	}
	Must(t, socket.Close())
	Equal(t, "the count", <-spliced, int64(lineCount*len(line)))
}
