//go:build linux

package main

import (
	_ "embed"
	"fmt"
	"os"
	"strconv"
	"strings"
)

//go:embed job.sh
var jobScript string

const (
	// jobMount is the directory in a sandbox that holds job.sh and the journals.
	jobMount = "/soak"
	// exitCannotWrite is the exit code of job.sh if it cannot write or commit a file.
	exitCannotWrite = 99
	// jobLastLine is the last line that job.sh prints.
	jobLastLine = "soak: done\n"
)

// job is one execution of job.sh in a sandbox.
type job struct {
	// name is unique in the soak. It is part of the names of the files that the job writes.
	name     string
	exitCode int
	// sharesSandbox means that other jobs use the same sandbox, so this job may find their git locks.
	sharesSandbox  bool
	commitAttempts int
	// journalFile is the path of the job's journal on the host.
	journalFile string
}

// command returns the command that runs the job in a sandbox.
func (j job) command() []string {
	return []string{"sh", jobMount + "/job.sh", j.name, strconv.Itoa(j.exitCode), strconv.Itoa(j.commitAttempts)}
}

// journal lists the steps that a job has completed. The job writes it to a separate mount, so it shows what really
// happened whatever parallel-cc reports.
type journal struct {
	started  bool
	files    []string
	commits  []string
	exited   bool
	exitCode int
}

func (j job) readJournal() journal {
	text, _ := os.ReadFile(j.journalFile) // The file does not exist until the job starts.
	return parseJournal(string(text))
}

func parseJournal(text string) journal {
	var result journal
	for line := range strings.Lines(text) {
		line, complete := strings.CutSuffix(line, "\n")
		if !complete {
			break // The job is still writing this line, or was killed while it did.
		}
		step, detail, _ := strings.Cut(line, " ")
		switch step {
		case "started":
			result.started = true
		case "wrote":
			result.files = append(result.files, detail)
		case "committed":
			result.commits = append(result.commits, detail)
		case "exited":
			code, err := strconv.Atoi(detail)
			result.exited = err == nil
			result.exitCode = code
		}
	}
	return result
}

func (j journal) exitedWith(code int) bool {
	return j.exited && j.exitCode == code
}

// expectedContent returns what a job writes to the file with this name.
func expectedContent(name string) string {
	return name + "\n" + seq(5000)
}

// expectedStdout returns what a job prints if it runs to its end.
func expectedStdout() string {
	return "soak: started\nsoak: committed\n" + seq(20_000) + jobLastLine
}

// seq returns the output of the command `seq last`.
func seq(last int) string {
	var text strings.Builder
	for number := range last {
		fmt.Fprintln(&text, number+1)
	}
	return text.String()
}
