package pool

import (
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
)

// simulation drives a Demand as a worker does, with sandboxes that start when it says so.
type simulation struct {
	demand Demand
	stock  Stock
	now    time.Time
}

// newSimulation returns a pool whose first sandbox is ready.
func newSimulation() *simulation {
	s := &simulation{now: time.Unix(1e9, 0)}
	s.settle()
	return s
}

// wait lets time pass, and returns how many sandboxes the worker then starts.
func (s *simulation) wait(d time.Duration) int {
	s.now = s.now.Add(d)
	count := s.demand.ToStart(s.now, s.stock)
	for range count {
		s.demand.SandboxStarted()
		s.stock.Starting++
	}
	return count
}

func (s *simulation) settle() {
	for s.wait(time.Second) > 0 || s.stock.Starting > 0 {
		s.stock = Stock{Ready: s.stock.Ready + s.stock.Starting}
	}
}

func (s *simulation) beginRuns(count int) {
	for range count {
		s.demand.RunBegan(s.now, s.stock)
		s.stock.Ready = max(s.stock.Ready-1, 0)
	}
}

func (s *simulation) endRuns(count int) {
	for range count {
		s.demand.RunEnded(s.now)
	}
}

func (s *simulation) expire(count int) {
	for range count {
		s.stock.Ready--
		s.demand.SandboxUnused()
	}
}

func TestOccasionalRunsKeepOneSandbox(t *testing.T) {
	s := newSimulation()
	for range 5 {
		s.beginRuns(1)
		Equal(t, "sandboxes started during the head start", s.wait(headStart/2), 0)
		Equal(t, "sandboxes started after it", s.wait(headStart), 1)
		s.endRuns(1)
		s.settle()
		Equal(t, "the stock", s.stock, Stock{Ready: 1})
	}
}

func TestThePoolGrowsWithEachMissUpToItsLimit(t *testing.T) {
	for runs, want := range map[int]int{2: 2, 5: 5, 100: MaxSize} {
		s := newSimulation()
		s.beginRuns(runs)
		s.endRuns(runs)
		s.settle()
		Equal(t, "the stock", s.stock, Stock{Ready: want})
	}
}

func TestThePoolFillsUpOnlyAfterASeries(t *testing.T) {
	s := newSimulation()
	s.beginRuns(10)
	s.endRuns(10)
	s.settle()

	s.beginRuns(4)
	Equal(t, "sandboxes started with 6 ready for 4 runs", s.wait(headStart), 0)
	s.endRuns(4)
	s.beginRuns(4)
	Equal(t, "sandboxes started with 2 ready for 4 runs", s.wait(headStart), 3)
	s.endRuns(4)
	Equal(t, "sandboxes started while others are starting", s.wait(idleDelay), 0)
	s.settle()
	Equal(t, "the stock", s.stock, Stock{Ready: 10})
}

func TestAnUnusedPoolBecomesEmpty(t *testing.T) {
	s := newSimulation()
	s.beginRuns(3)
	s.endRuns(3)
	s.settle()
	for range 3 {
		Equal(t, "the worker is done", s.demand.IsOver(s.stock), false)
		s.expire(1)
		Equal(t, "replacements", s.wait(time.Second), 0)
	}
	Equal(t, "the worker is done", s.demand.IsOver(s.stock), true)
}

func TestARunLeavesASandboxEvenIfTheRestExpire(t *testing.T) {
	s := newSimulation()
	s.beginRuns(2)
	s.endRuns(2)
	s.settle()
	s.beginRuns(1)
	s.expire(1)
	s.endRuns(1)
	Equal(t, "the worker is done", s.demand.IsOver(s.stock), false)
	s.settle()
	Equal(t, "the stock", s.stock, Stock{Ready: 1})
}
