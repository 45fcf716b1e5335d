package tunnel

// MaxDescriptorNumber is the highest number that a command's descriptor can have.
const MaxDescriptorNumber = 1023

// Descriptor describes a call that carries the data of one of a command's descriptors above 2. The guest answers with
// a Connected event. An Exec on the same tunnel then names the call, which ends with that command at the latest.
//
// For an input, the guest passes on the first data, and sends a Drained event once the command has read it all. At the
// end it sends a Consumed event. The host therefore need not take any data from a pipe that the command never reads.
type Descriptor struct {
	// ID tells the Descriptor calls of a tunnel apart. It is not zero.
	ID uint64 `json:"id"`
	// Output means that the command writes to the descriptor. Otherwise the command reads it.
	Output bool `json:"output,omitempty"`
}

// ExecDescriptor gives a command one descriptor above 2. Either Call or SameAs is set.
type ExecDescriptor struct {
	Number int `json:"number"`
	// Call is the ID of a Descriptor call.
	Call uint64 `json:"call,omitempty"`
	// SameAs is 1 for a duplicate of the command's stdout, or 2 for one of its stderr.
	SameAs int `json:"sameAs,omitempty"`
}
