package pool

import "time"

const (
	// MaxSize is the most warm sandboxes that one worker keeps.
	MaxSize = 32
	// headStart is how long a lone run has the machine to itself, before its sandbox is replaced.
	headStart = 100 * time.Millisecond
	// idleDelay ends a series of runs, if none has begun or ended for that long.
	idleDelay = 500 * time.Millisecond
	// maxIdleStarts limits the sandboxes that start at once between series, so that a new series is not held up.
	maxIdleStarts = 2
)

// Stock counts the warm sandboxes that no run has claimed.
type Stock struct{ Ready, Starting int }

// Demand decides when a worker creates warm sandboxes. The pool has room for one at first, and grows by one for each
// run that finds none ready. Creating a sandbox that is not needed yet would slow a series of runs down, as that of a
// parallel make. So during a series the pool only stays just ahead of the runs, and it fills up afterwards.
//
// The zero value is a new pool, which wants one sandbox.
type Demand struct {
	// growth is the pool's size, minus one.
	growth int
	// running counts the runs in progress.
	running            int
	lastBegin, lastEnd time.Time
	// paused means that the pool is not filled up until the next run.
	paused bool
	// owed means that no sandbox has been started since the last run began.
	owed bool
}

// RunBegan records a new run. stock is what the pool had for it.
func (d *Demand) RunBegan(now time.Time, stock Stock) {
	d.running++
	d.lastBegin = now
	d.paused = false
	d.owed = true
	if stock.Ready == 0 {
		d.growth = min(d.growth+1, MaxSize-1)
	}
}

// RunEnded records the end of a run.
func (d *Demand) RunEnded(now time.Time) {
	d.running--
	d.lastEnd = now
}

// SandboxStarted records that the worker has begun to create a sandbox.
func (d *Demand) SandboxStarted() { d.owed = false }

// SandboxUnused records that a sandbox has expired, been killed or failed. It is not replaced, so a pool that no run
// uses becomes empty.
func (d *Demand) SandboxUnused() {
	d.growth = max(d.growth-1, 0)
	d.paused = true
}

// ToStart returns how many sandboxes the worker should begin to create now.
func (d *Demand) ToStart(now time.Time, stock Stock) int {
	have := stock.Ready + stock.Starting
	size := d.growth + 1
	switch {
	case d.running == 1 && now.Sub(d.lastBegin) < headStart && d.lastEnd.Before(d.lastBegin):
		return 0
	case d.paused && d.owed: // Every run leaves a sandbox that waits for the whole duration.
		return 1
	case d.paused:
		return 0
	case d.IsIdle(now):
		return max(min(size-have, maxIdleStarts-stock.Starting), 0)
	}
	return max(min(size, d.running+1)-have, 0)
}

// IsIdle reports whether the last series of runs is over.
func (d *Demand) IsIdle(now time.Time) bool {
	return now.Sub(d.lastBegin) >= idleDelay && now.Sub(d.lastEnd) >= idleDelay
}

// IsOver reports whether a worker with this stock has nothing more to do.
func (d *Demand) IsOver(stock Stock) bool {
	return d.paused && !d.owed && d.running == 0 && stock == Stock{}
}
