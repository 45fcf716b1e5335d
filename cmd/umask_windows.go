package cmd

// readUmask returns the usual umask of Unix, because Windows has none.
func readUmask() int { return 0o022 }
