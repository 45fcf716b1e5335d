package batch

import (
	"cmp"
	"fmt"
	"os"
	"sync"
	"syscall"

	"parallel-cc/internal/egress/budget"
)

// scheduler decides when each task starts, and when all of them must stop. It is safe for concurrent use.
type scheduler struct {
	tasks         []*task
	maxConcurrent int
	failFast      bool
	budget        *budget.Pool
	results       opener

	// mu is held while a task is admitted, so that no task can start unsignalled after a stop.
	mu sync.Mutex
	// stopErr is the reason that no further task may start.
	stopErr error
}

// taskFunc performs a task, and ends it with scheduler.finish or task.cancel. It opens the results once the task has a
// sandbox. It returns an error only if the results are not open, so that there is nowhere to record the failure.
type taskFunc func(*task, attempt) error

// run starts the waiting tasks in order, and returns once all have ended and the results are open.
//
// The first task starts alone. Whatever keeps it from getting a sandbox would keep every other task from getting one
// too, so that failure is returned as the batch's own.
func (s *scheduler) run(perform taskFunc) error {
	var running sync.WaitGroup
	defer running.Wait()
	slots := make(chan struct{}, s.maxConcurrent)
	for _, t := range s.tasks {
		if t.snapshot().Status != Waiting {
			continue
		}
		slots <- struct{}{}
		admitted, ok := s.admit(t)
		if !ok {
			<-slots
			continue
		}
		ended := make(chan error, 1)
		running.Go(func() {
			defer func() { <-slots }()
			ended <- perform(t, admitted)
		})
		if err := s.awaitOpenResults(ended); err != nil {
			return err
		}
	}
	return s.results.open() // Even a batch that started no task gets a report.
}

// awaitOpenResults waits until a task has opened the results or has ended. Only the first task makes it wait.
func (s *scheduler) awaitOpenResults(taskEnded <-chan error) error {
	select {
	case <-s.results.done:
	case err := <-taskEnded:
		if err != nil {
			return err
		}
	}
	return s.results.open() // A task that was cancelled has not opened them.
}

// admit begins a task. If the batch has stopped or its budget is spent, it cancels the task and returns false.
func (s *scheduler) admit(t *task) (attempt, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if reason := cmp.Or(s.stopErr, s.budget.Check()); reason != nil {
		t.cancel(reason)
		return attempt{}, false
	}
	return t.begin(s.budget.Share()), true
}

// finish stores the result of a task that has run, and applies --fail-fast.
func (s *scheduler) finish(t *task, result Result) {
	t.end(result)
	if s.failFast && result.Status == Failed {
		s.stop(fmt.Errorf("--fail-fast stopped the batch when %s failed", result.TaskID), false)
	}
}

// stop keeps further tasks from starting. The first call asks the tasks that are under way to end, and its reason
// stands. A later call kills them if force is set, and otherwise does nothing.
func (s *scheduler) stop(reason error, force bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.stopErr == nil:
		s.stopErr = reason
		s.signalTasks(syscall.SIGTERM)
	case force:
		s.signalTasks(syscall.SIGKILL)
	}
}

func (s *scheduler) signalTasks(sig os.Signal) {
	for _, t := range s.tasks {
		t.signal(sig)
	}
}

// stopReason returns nil unless stop has been called.
func (s *scheduler) stopReason() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stopErr
}
