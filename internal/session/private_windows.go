package session

// refuseShared accepts every directory. Windows has access lists instead of modes, and those are left to the user.
func refuseShared(string) error { return nil }

// makePrivate changes nothing, because access lists are left to the user.
func makePrivate(string) error { return nil }
