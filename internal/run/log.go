package run

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"parallel-cc/internal/secret"
)

// secretsTimeout bounds how long a write to the log waits for another command's secrets.
const secretsTimeout = 10 * time.Second

// isLogged reports whether nobody may be watching, or the user may want to look back.
func (r *Request) isLogged() bool {
	return (r.Agent || r.Detach != nil || r.Keep || r.Task != nil) && (!r.DryRun || r.Keep)
}

// openLog has the log take the command's output, and our own words, with every secret of the sandbox masked.
func (r *run) openLog(ctx context.Context) error {
	masker := secret.NewMasker(secret.Texts(r.plan.named))
	if r.Task != nil {
		masker = r.Task.Group.masker // so that the batch's own logs learn of later secrets too
	}
	if r.joined != nil {
		inherited, err := passedSecrets(ctx, r.box)
		if err != nil && !isGuestsAnswer(err) { // without the file, the command inherits no variable either
			return err
		}
		masker.Add(inherited)
	}
	if err := r.openMaskedLog(masker); err != nil {
		return err
	}
	sealed := newSealedSecrets(r.box, r.session.Dir)
	ctx = context.WithoutCancel(ctx) // the log outlasts the start
	r.log.BeforeWrite(func() {
		ctx, cancel := context.WithTimeout(ctx, secretsTimeout)
		defer cancel()
		_ = sealed.takeNew(ctx, masker.Add) // the next write tries again
	})
	r.Log.Tee(r.log.Messages())
	return nil
}

func (r *run) openMaskedLog(masker *secret.Masker) error {
	log, err := r.Store.OpenLog(r.session.ID, masker)
	if err != nil {
		return fmt.Errorf("open the run's log: %w", err)
	}
	r.log = log
	return nil
}

// shareSecrets lets the log's other writers mask this call's secrets, which they may come to print.
func (r *run) shareSecrets(ctx context.Context) {
	texts := secret.Texts(r.plan.named)
	storesVariables := r.joined == nil && r.lasts()
	if len(texts) == 0 || !r.session.Logged || storesVariables || r.session.Container != "" {
		return
	}
	sealed := newSealedSecrets(r.box, r.session.Dir)
	known, _ := sealed.all(ctx) // at worst, one is stored twice
	texts = slices.DeleteFunc(texts, func(text string) bool { return slices.Contains(known, text) })
	if len(texts) == 0 {
		return
	}
	if err := sealed.add(ctx, texts); err != nil && ctx.Err() == nil { // HOME may be full, and the command the remedy
		r.Log.Warnf("if another command prints this one's secrets, the sandbox's log will show them: %v", err)
	}
}

// logged adds the log, if there is one, to a destination of output.
func (r *run) logged(w io.Writer) io.Writer {
	if r.log == nil {
		return w
	}
	return io.MultiWriter(r.log.NewStream(), w)
}

// flushLog puts the end of a command's output into the log, before our own words about it.
func (r *run) flushLog() {
	if r.log != nil {
		r.log.Flush()
	}
}

// Close ends the run's log, once all that there is to say of it has been said.
func (r Result) Close() {
	if r.log != nil {
		_ = r.log.Close()
	}
}
