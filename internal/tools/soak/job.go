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
	// jobMount is where a sandbox finds job.sh and the journals.
	jobMount = "/soak"
	// cannotWrite is the exit code of job.sh if it cannot write or commit.
	cannotWrite = 99
	saidDone    = "soak: done\n"
)

// job is one execution of job.sh.
type job struct {
	name string
	code int
	// sharesSandbox means that it may meet the git locks of other jobs. tries is how often it tries to commit.
	sharesSandbox bool
	tries         int
	journalFile   string
}

func (j job) args() []string {
	return []string{"sh", jobMount + "/job.sh", j.name, strconv.Itoa(j.code), strconv.Itoa(j.tries)}
}

// journal is what a job has seen succeed.
type journal struct {
	started, exited bool
	code            int
	files, commits  []string
}

func (j job) journal() journal {
	text, _ := os.ReadFile(j.journalFile) // absent until the job starts
	var seen journal
	for line := range strings.Lines(string(text)) {
		line, whole := strings.CutSuffix(line, "\n")
		if !whole {
			break
		}
		switch step, detail, _ := strings.Cut(line, " "); step {
		case "started":
			seen.started = true
		case "wrote":
			seen.files = append(seen.files, detail)
		case "committed":
			seen.commits = append(seen.commits, detail)
		case "exited":
			code, err := strconv.Atoi(detail)
			seen.exited, seen.code = err == nil, code
		}
	}
	return seen
}

func (j journal) exitedWith(code int) bool { return j.exited && j.code == code }

// fileContent is what a job writes to the file of that name.
func fileContent(name string) string { return name + "\n" + seq(5000) }

// wholeOutput is the stdout of a job that reached its end.
func wholeOutput() string { return "soak: started\nsoak: committed\n" + seq(20_000) + saidDone }

func seq(last int) string {
	var text strings.Builder
	for number := range last {
		fmt.Fprintln(&text, number+1)
	}
	return text.String()
}
