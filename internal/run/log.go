package run

import (
	"fmt"
	"io"

	"parallel-cc/internal/secret"
)

// isLogged reports whether nobody may be watching, or the user may want to look back.
func (r *Request) isLogged() bool {
	return (r.Agent || r.Detach != nil || r.Keep || r.Task != nil) && (!r.DryRun || r.Keep)
}

// openLog has the log take the command's output, and our own words.
func (r *run) openLog() (err error) {
	if r.log, err = r.Store.OpenLog(r.session.ID, secret.Texts(r.plan.named)); err != nil {
		r.log = nil
		return fmt.Errorf("open the run's log: %w", err)
	}
	r.Log.Tee(r.log)
	return nil
}

// logged adds the log, if there is one, to a destination of output.
func (r *run) logged(w io.Writer) io.Writer {
	if r.log == nil {
		return w
	}
	return io.MultiWriter(r.log, w)
}

// Close ends the run's log, once all that there is to say of it has been said.
func (r Result) Close() {
	if r.log != nil {
		_ = r.log.Close()
	}
}
