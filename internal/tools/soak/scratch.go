//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"parallel-cc/internal/fsutil"
)

// scratch is the directory that holds all the files of a soak.
type scratch struct {
	root string
	// checkoutMu is held while a checkout is created, so that no trial uses one that is half copied.
	checkoutMu sync.Mutex
}

// create makes the fixed directories and files. The template repository is left empty.
func (s *scratch) create(program string) error {
	dirs := []string{s.binDir(), s.homeDir(), s.tempDir(), s.proxyDir(), s.templateRepo(), s.journalDir()}
	for _, dir := range dirs {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(s.jobDir(), "job.sh"), []byte(jobScript), 0o644); err != nil {
		return err
	}
	// The audit runs the recovery commands that parallel-cc prints, and those expect it on PATH.
	return os.Symlink(program, filepath.Join(s.binDir(), "parallel-cc"))
}

func (s *scratch) binDir() string { return filepath.Join(s.root, "bin") }

func (s *scratch) homeDir() string { return filepath.Join(s.root, "home") }

func (s *scratch) tempDir() string { return filepath.Join(s.root, "tmp") }

// proxyDir holds the Unix socket of each engineProxy.
func (s *scratch) proxyDir() string { return filepath.Join(s.root, "proxies") }

// templateRepo is the repository of which every checkout is a copy.
func (s *scratch) templateRepo() string { return filepath.Join(s.root, "template") }

// jobDir is mounted at jobMount in every sandbox.
func (s *scratch) jobDir() string { return filepath.Join(s.root, "jobs") }

func (s *scratch) journalDir() string { return filepath.Join(s.jobDir(), "journals") }

// diskFor returns the disk that a trial fills. It is mounted only if the trial's fault is a full disk.
func (s *scratch) diskFor(p plan) disk {
	return disk(filepath.Join(s.root, "disks", strconv.Itoa(p.number)))
}

// locationFor chooses a trial's directories.
//
// Four trials share a checkout, so that some use it at the same time, and some find the work of a killed run there.
// A state directory serves only 64 trials, so that the first use of a new one is also tested often. A directory that
// is to be filled is not shared, and nor is the checkout that goes with a full state directory.
func (s *scratch) locationFor(p plan) location {
	loc := location{
		stateDir: filepath.Join(s.root, "states", strconv.Itoa(p.number/64)),
		checkout: filepath.Join(s.root, "checkouts", fmt.Sprintf("%d-%d", p.number/32, p.number%8)),
	}
	switch p.fault {
	case faultFullState:
		loc.stateDir = filepath.Join(string(s.diskFor(p)), "state")
		loc.checkout = filepath.Join(s.root, "checkouts", strconv.Itoa(p.number))
	case faultFullCheckout:
		loc.checkout = filepath.Join(string(s.diskFor(p)), "checkout")
	}
	return loc
}

// ensureCheckout copies the template repository to dir, unless another trial has already done so.
func (s *scratch) ensureCheckout(dir string) error {
	s.checkoutMu.Lock()
	defer s.checkoutMu.Unlock()
	if fsutil.Exists(dir) {
		return nil
	}
	return os.CopyFS(dir, os.DirFS(s.templateRepo()))
}
