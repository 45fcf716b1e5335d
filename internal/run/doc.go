// Package run takes one command through a sandbox, from start to finish.
//
// Runner.Resolve turns the user's Options and settings into a Job, and refuses whatever it can before anything is
// created. A Job never changes. Runner.Run then performs the job's steps, which run.go lists in order.
// Runner.ResolveExec and Runner.Exec do the same for a command in an existing sandbox, and a Group runs the tasks of a
// batch. All three start their command through one execution.
package run
