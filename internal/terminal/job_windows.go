package terminal

// UnderJobControl always returns false, because Windows has no job control.
func UnderJobControl() bool { return false }

// StopJob does nothing, because Windows has no job control.
func StopJob() {}

// StopSelf does nothing, because Windows has no job control.
func StopSelf() {}

// PassOnInterrupt does nothing, because Windows shells look only at the exit code.
func PassOnInterrupt(_, _ bool) {}

func inForeground(int) bool { return true }
