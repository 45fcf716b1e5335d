package batch

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/signals"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// schedulerTest runs a scheduler on tasks that do only what the test tells them to. It must be used inside a synctest
// bubble. Each of its methods returns once the scheduler has nothing more to do.
type schedulerTest struct {
	t *testing.T
	*scheduler
	// steps has a channel for each task. The task ends after a step that has taken it out of Starting and Running.
	steps   []chan func() error
	openErr error
	opened  int
	done    chan error
}

func newSchedulerTest(t *testing.T, maxConcurrent int, initial ...Status) *schedulerTest {
	s := &schedulerTest{t: t, done: make(chan error, 1)}
	results := make([]Result, len(initial))
	for i, status := range initial {
		results[i] = Result{TaskID: taskID(i + 1), Status: status}
		s.steps = append(s.steps, make(chan func() error))
	}
	s.scheduler = &scheduler{
		tasks:         newTasks(results),
		maxConcurrent: maxConcurrent,
		budget:        budget.NewPool(0, 0, nil, &testLog{}),
		results: newOpener(func() error {
			s.opened++
			return s.openErr
		}),
	}
	return s
}

func (s *schedulerTest) start() {
	go func() { s.done <- s.run(s.perform) }()
	synctest.Wait()
}

func (s *schedulerTest) perform(t *task, _ attempt) error {
	for {
		step := <-s.steps[t.number-1]
		if err := step(); err != nil {
			return err
		}
		if status := t.snapshot().Status; status != Starting && status != Running {
			return nil
		}
	}
}

func (s *schedulerTest) step(number int, do func(*task) error) {
	s.steps[number-1] <- func() error { return do(s.tasks[number-1]) }
	synctest.Wait()
}

func (s *schedulerTest) createSandbox(number int) {
	s.step(number, func(t *task) error {
		t.markRunning()
		return s.results.open()
	})
}

func (s *schedulerTest) end(number int, status Status) {
	s.step(number, func(t *task) error {
		s.finish(t, Result{TaskID: t.id(), Status: status})
		return nil
	})
}

func (s *schedulerTest) expect(want ...Status) {
	s.t.Helper()
	var got []Status
	for _, t := range s.tasks {
		got = append(got, t.snapshot().Status)
	}
	Equal(s.t, "the states", fmt.Sprint(got), fmt.Sprint(want))
}

// expectSignals takes the signals that wait for a task.
func (s *schedulerTest) expectSignals(number int, want ...os.Signal) {
	s.t.Helper()
	queue := s.tasks[number-1].attempt.signals.C()
	var got []os.Signal
	for len(queue) > 0 {
		got = append(got, <-queue)
	}
	Equal(s.t, "the signals", fmt.Sprint(got), fmt.Sprint(want))
}

func inBubble(t *testing.T, test func(*testing.T)) {
	t.Parallel()
	synctest.Test(t, test)
}

func TestTheFirstTaskStartsAloneAndTheRestUpToTheLimit(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		s := newSchedulerTest(t, 2, Completed, Waiting, Waiting, Waiting)
		s.start()
		s.expect(Completed, Starting, Waiting, Waiting)
		Equal(t, "openings before the first sandbox", s.opened, 0)
		s.createSandbox(2)
		s.expect(Completed, Running, Starting, Waiting)
		s.end(3, Failed)
		s.expect(Completed, Running, Failed, Starting)
		s.expectSignals(2)
		s.end(4, Completed)
		Equal(t, "results of run while a task is under way", len(s.done), 0)
		s.end(2, Completed)
		Must(t, <-s.done)
		Equal(t, "openings", s.opened, 1)
	})
}

func TestAFirstTaskWithoutASandboxFailsTheBatch(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		s := newSchedulerTest(t, 3, Waiting, Waiting)
		s.start()
		s.step(1, func(*task) error { return errors.New("no such image") })
		expectError(t, <-s.done, "no such image")
		s.expect(Starting, Waiting)
		Equal(t, "openings", s.opened, 0)
	})
}

func TestResultsThatCannotBeOpenedFailTheBatch(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		s := newSchedulerTest(t, 3, Waiting, Waiting)
		s.openErr = errors.New("disk full")
		s.start()
		s.createSandbox(1)
		expectError(t, <-s.done, "disk full")
		s.expect(Running, Waiting)
	})
}

func TestACancelledFirstTaskDoesNotHoldUpTheRest(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		s := newSchedulerTest(t, 2, Waiting, Waiting, Waiting)
		s.start()
		s.step(1, func(t *task) error {
			t.cancel(errKilled)
			return nil
		})
		s.expect(Cancelled, Starting, Starting)
		s.end(2, Completed)
		s.end(3, Completed)
		Must(t, <-s.done)
	})
}

func TestFailFastStopsTheOtherTasksOnce(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		s := newSchedulerTest(t, 3, Waiting, Waiting, Waiting, Waiting)
		s.failFast = true
		s.start()
		s.createSandbox(1)
		s.end(2, Failed)
		s.end(3, Failed)
		s.expect(Running, Failed, Failed, Cancelled)
		s.expectSignals(1, syscall.SIGTERM)
		Equal(t, "the reason", s.tasks[3].snapshot().Error, "--fail-fast stopped the batch when task-2 failed")
		s.end(1, Failed)
		Must(t, <-s.done)
	})
}

func TestASpentBudgetCancelsTasksAndStillOpensTheResults(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		s := newSchedulerTest(t, 1, Waiting, Waiting)
		s.budget = budget.NewPool(1, 1, nil, &testLog{})
		s.start()
		Must(t, <-s.done)
		s.expect(Cancelled, Cancelled)
		Contains(t, s.tasks[1].snapshot().Error, "total budget")
		Equal(t, "the exit code", s.tasks[1].snapshot().ExitCode, -1)
		Equal(t, "openings", s.opened, 1)
	})
}

func TestOnlyARepeatedInterruptKillsTheTasks(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		s := newSchedulerTest(t, 1, Waiting, Waiting)
		s.start()
		s.createSandbox(1)
		source := signals.NewRelay()
		var log testLog
		endWatch := stopOnSignal(source, s.scheduler, &log)
		send := func(sig os.Signal) {
			source.Send(sig)
			synctest.Wait()
		}

		send(syscall.SIGINT)
		s.expectSignals(1, syscall.SIGTERM)
		send(syscall.SIGINT) // This one follows so closely that it counts as a copy of the first.
		send(syscall.SIGTERM)
		s.expectSignals(1)
		time.Sleep(time.Second)
		send(syscall.SIGINT)
		s.expectSignals(1, syscall.SIGKILL)

		s.end(1, Failed)
		Must(t, <-s.done)
		s.expect(Failed, Cancelled)
		Equal(t, "the first signal", endWatch(), tunnel.SIGINT)
		Equal(t, "the log", log.String(), "info: stopping the tasks; their changes so far are kept\n")
	})
}
