package run

// NoteResults records where the batch writes, for the sweep after a kill.
func (g *Group) NoteResults(dir string) error { return g.run.session.NoteResults(dir) }
