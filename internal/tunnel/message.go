package tunnel

// Request is the first message of a call. Exactly one field is set.
type Request struct {
	// Exec runs a command. Its first pipe carries stdin and stdout, and its second carries stderr.
	Exec *Exec `json:"exec,omitempty"`
	// Descriptor carries the data of one more descriptor of a command on its pipe.
	Descriptor *Descriptor `json:"descriptor,omitempty"`
	// Upload unpacks the tar archive on its pipe into a directory.
	Upload *Transfer `json:"upload,omitempty"`
	// Download writes a file or directory to its pipe as a tar archive.
	Download *Transfer `json:"download,omitempty"`
	// List writes one frame with an Entry to its pipe for every path below a directory.
	List *Transfer `json:"list,omitempty"`
	// Fetch reads NUL-terminated names from its pipe, relative to a directory,
	// and writes those files and links back as a tar archive.
	Fetch *Transfer `json:"fetch,omitempty"`
	// Examine writes an Examination to its pipe, as one frame.
	Examine *Examine `json:"examine,omitempty"`
	// Listen opens a socket, sends a Listening event, and keeps the socket open until the call closes.
	Listen *Socket `json:"listen,omitempty"`
	// Accept waits for a connection to a socket that a Listening event named. It
	// then sends a Connected event, and the call becomes a Conn.
	Accept *Socket `json:"accept,omitempty"`
	// Connect is like Accept, but the guest makes the connection, to this port on the sandbox's loopback.
	Connect uint16 `json:"connect,omitempty"`
	// Dial is like Connect, for any HOST:PORT that the sandbox can reach by itself.
	Dial string `json:"dial,omitempty"`
	// Resolve receives DNS queries at this address. Its pipe carries a ResolverInfo, and then DNSMessage frames.
	Resolve string `json:"resolve,omitempty"`
	// Remove reads names as Fetch does, and deletes each one recursively.
	Remove *Transfer `json:"remove,omitempty"`
	// Lease limits the life of the sandbox, or of a file in it.
	Lease *Lease `json:"lease,omitempty"`
	// Swap changes files that commands may be using.
	Swap *Swap `json:"swap,omitempty"`
}

func (r Request) pipeCount() int {
	if r.Exec != nil {
		return 2
	}
	return 1
}

// Control is a message from the host during a call. Exactly one field is set.
type Control struct {
	// Signal is for the process group of the command of an Exec call.
	Signal Signal `json:"signal,omitempty"`
	// Resize is the new size of the terminal of an Exec call.
	Resize *Size `json:"resize,omitempty"`
	// RequestStats asks a Listen call for an event with AcceptStats.
	RequestStats bool `json:"count,omitempty"`
}

// Event is a message from the guest during a call. Exactly one field is set.
// The last event is Done or Failure, unless the call has become a Conn.
type Event struct {
	// Started means that the command is running.
	Started bool `json:"started,omitempty"`
	// Stopped means that a signal has stopped the command, as Ctrl-Z does.
	Stopped bool `json:"stopped,omitempty"`
	// IgnoredInterrupt means that Ctrl-C was typed at a command that ignores SIGINT.
	IgnoredInterrupt bool `json:"ignoredInterrupt,omitempty"`
	// Drained means that the command has read the first data of a Descriptor call.
	Drained bool `json:"drained,omitempty"`
	// Consumed is the number of bytes of a Descriptor call that the command has read in all.
	Consumed int64 `json:"consumed,omitempty"`
	// Listening is the socket of a Listen call, with the port that the kernel chose.
	Listening *Socket `json:"listening,omitempty"`
	// AcceptStats answers Control.RequestStats.
	AcceptStats *AcceptStats `json:"arrivals,omitempty"`
	// Connected means that an Accept or Connect call has its connection, or that a Descriptor call is ready.
	Connected bool     `json:"connected,omitempty"`
	Exit      *Exit    `json:"exit,omitempty"`
	Done      *Done    `json:"done,omitempty"`
	Failure   *Failure `json:"failure,omitempty"`
}

// Done is the last event of a call that succeeded.
type Done struct {
	// Sent is the number of bytes that the guest wrote to each pipe. A pipe also gives
	// io.EOF when the tunnel breaks, so only these counts prove that everything arrived.
	Sent [2]int64 `json:"sent"`
}

// Failure is the last event of a call that failed.
type Failure struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
}

func (f *Failure) Error() string { return f.Message }

// Reason classifies a Failure.
type Reason string

// These are the reasons that the host tells apart.
const (
	// NotFound means that a program, its interpreter or a file to download does not exist.
	NotFound Reason = "not-found"
	// NotExecutable means that a program exists, but cannot be executed.
	NotExecutable Reason = "not-executable"
	// BadDirectory means that a command's working directory cannot be entered.
	BadDirectory Reason = "bad-directory"
	// Changed means that a Swap found a file in another state than it expected.
	Changed Reason = "changed"
	// MountLost means that a watched mount is gone. The message is the path of that mount.
	MountLost Reason = "mount-lost"
	// Other is every other failure.
	Other Reason = "other"
)
