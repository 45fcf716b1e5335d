package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/signals"
)

// task is one of a batch. The batch's lock guards all but its number and text.
type task struct {
	number int
	text   string
	result Result
	// These are set while it is under way.
	started time.Time
	share   *budget.Share
	signals *signals.Source
	latest  string
}

func (t *task) isDue() bool { return !t.result.Earlier }

// edit changes a task's state.
func (b *batch) edit(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

// carryOut returns an error only if the batch has as yet no results to put it in.
func (b *batch) carryOut(ctx context.Context, t *task) error {
	voice := newVoice(b, t)
	defer voice.close()
	request := b.runTaskFor(t)
	request.Log = voice
	request.Stdout, request.Stderr = voice.streams()
	request.OnCreated = func(id provider.ID) (string, error) {
		dir, err := b.furnish(t, voice)
		if err == nil && b.job.CostsMoney() { // by which a resume finds what it cost before a kill
			err = writeJSON(filepath.Join(dir, metadataName), metadata{TaskID: taskID(t.number), Prompt: t.text, State: Running, Details: Details{ExitCode: -1, SessionID: id}})
		}
		if err == nil {
			b.edit(func() { t.result.Status = Running })
			b.view.began(t, request.Name)
		}
		return dir, err
	}
	ran, err := b.group.RunTask(ctx, request)
	defer ran.Close()
	voice.flush()

	_, interrupted := errors.AsType[signals.InterruptedError](err)
	switch {
	case voice.dir != "":
	case interrupted:
		b.edit(func() { t.result.cancel(cmp.Or(b.stopped, errKilled)); t.signals = nil })
		return nil
	case !b.isOpen() || b.open() != nil:
		return err
	default:
		_, _ = b.furnish(t, voice) // the report has the failure either way
	}
	b.conclude(t, voice, request.Name, ran, err)
	return nil
}

var errKilled = errors.New("it was killed")

func (b *batch) isOpen() bool {
	select {
	case <-b.opened:
		return true
	default:
		return false
	}
}

// furnish gives a task its directory, and its log there.
func (b *batch) furnish(t *task, voice *voice) (dir string, err error) {
	if err = b.open(); err == nil {
		dir, err = b.results.makeTaskDir(t.number)
	}
	if err == nil {
		err = voice.open(dir)
	}
	return dir, err
}

func (b *batch) conclude(t *task, voice *voice, name string, ran run.Result, err error) {
	var result Result
	b.edit(func() {
		result = t.result
		result.take(ran, err, b.stopped)
		result.Duration, result.Cost = time.Since(t.started).Milliseconds(), t.share.Own()
	})
	if result.OutputPath = voice.dir; result.SessionID != "" {
		result.Name = name
	}
	b.maskSecrets(&result)
	if err := b.results.writeTask(&result, ran); err != nil {
		result.fail(err)
	}
	if result.Status == Failed {
		voice.note("error: ", result.Error)
	}
	b.edit(func() { t.result, t.signals = result, nil })
	if result.Status == Failed && b.FailFast {
		b.stop(fmt.Errorf("--fail-fast stopped the batch when %s failed", result.TaskID), false)
	}
	b.view.ended(result)
}

// maskSecrets is for a result that goes into a report. An error may quote what the task printed.
func (b *batch) maskSecrets(result *Result) {
	mask := b.group.Masker().Mask
	result.Description, result.Error, result.Hint = mask(result.Description), mask(result.Error), mask(result.Hint)
}

// snapshot returns how each task stands now.
func (b *batch) snapshot() []Result {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := make([]Result, len(b.tasks))
	for i, t := range b.tasks {
		if all[i] = t.result; t.signals != nil {
			all[i].Duration, all[i].Cost, all[i].latest = time.Since(t.started).Milliseconds(), t.share.Own(), t.latest
		}
		if b.group != nil { // a dry run has none
			b.maskSecrets(&all[i])
		}
	}
	return all
}
