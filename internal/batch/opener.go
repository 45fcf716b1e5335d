package batch

import "sync"

// opener delays the first write to the results directory until the batch is known to be able to start. A batch that
// cannot start thus creates nothing, and moves no earlier results. It is safe for concurrent use.
type opener struct {
	// open prepares the results directory on its first call. Every call returns the error of the first.
	open func() error
	// done is closed once open has been tried, whether or not it succeeded.
	done chan struct{}
}

func newOpener(open func() error) opener {
	done := make(chan struct{})
	return opener{
		done: done,
		open: sync.OnceValue(func() error {
			defer close(done)
			return open()
		}),
	}
}

// isOpen reports whether open has succeeded. It never waits.
func (o opener) isOpen() bool {
	select {
	case <-o.done:
		return o.open() == nil
	default:
		return false
	}
}
