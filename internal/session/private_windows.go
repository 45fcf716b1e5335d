package session

// refuseShared accepts every directory. Windows has access lists in place of modes, and we leave those to the user.
func (Store) refuseShared() error { return nil }

// makePrivate changes nothing, for the same reason.
func (Store) makePrivate() error { return nil }
