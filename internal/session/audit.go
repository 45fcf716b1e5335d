package session

// AuditFile returns the file that holds the report of a run with --audit.
func (d Dir) AuditFile() string { return d.file("audit.json") }
