// Package batch runs many tasks on one checkout, each in a sandbox of its own, and writes a result for each to review.
//
// Run first makes a plan, which says what the tasks are and which of them an earlier run has completed. The scheduler
// then decides when each remaining task starts and when all must stop, and a taskRunner takes each through a run.Group.
// The view shows their progress, and the resultsDir receives their logs, their changes and the report.
package batch
