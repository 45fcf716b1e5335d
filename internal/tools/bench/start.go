//go:build linux

package main

import (
	"errors"
	"os/exec"
	"sync"
	"time"
)

func startUp(r *rig) ([]row, error) {
	medians, err := race(41,
		func() error { return r.run(r.ours("--", "true")) },
		func() error { return r.run(r.dockerRun(image, "true")) })
	if err != nil {
		return nil, err
	}
	return []row{against("true, against docker run", medians[0], medians[1], 0.8)}, nil
}

func warmStart(r *rig) (rows []row, err error) {
	const pause = time.Second
	warm := func() error { return r.run(r.ours("--warm", "1m", "--", "true")) }
	peer := func() error { return r.run(r.dockerRun(image, "true")) }
	rested := func(work func() error) func() (time.Duration, error) {
		return func() (time.Duration, error) {
			time.Sleep(pause)
			return timed(work)
		}
	}
	const inARow = 20
	repeated := func(work func() error) func() error {
		return func() (err error) {
			for i := 0; i < inARow && err == nil; i++ {
				err = work()
			}
			return err
		}
	}
	defer func() {
		time.Sleep(pause)
		err = errors.Join(err, r.shell(`'`+r.program+`' sandbox kill --quiet $(ls ~/.parallel-cc/sessions)`))
	}()
	paused, err := raceTimed(21, rested(warm), rested(peer))
	if err != nil {
		return nil, err
	}
	hurried, err := raceTimed(3, rested(repeated(warm)), rested(repeated(peer)))
	if err != nil {
		return nil, err
	}
	return []row{
		against("true with --warm, a second apart", paused[0], paused[1], 0.15),
		against("the same, back to back", hurried[0]/inARow, hurried[1]/inARow, 0),
	}, nil
}

func crowdStart(r *rig) ([]row, error) {
	atOnce := func(command func() *exec.Cmd) func() error {
		return func() error {
			var group sync.WaitGroup
			errs := make([]error, 20)
			for i := range errs {
				group.Go(func() { errs[i] = command().Run() })
			}
			group.Wait()
			return errors.Join(errs...)
		}
	}
	medians, err := race(7,
		atOnce(func() *exec.Cmd { return r.ours("--", "true") }),
		atOnce(func() *exec.Cmd { return r.dockerRun(image, "true") }))
	if err != nil {
		return nil, err
	}
	return []row{against("20 runs at once, against docker run", medians[0], medians[1], 0.7)}, nil
}

func versionDelay(r *rig) ([]row, error) {
	medians, err := race(101,
		func() error { return r.run(r.command(r.program, "version")) },
		func() error { return r.run(r.command("docker", "version")) })
	if err != nil {
		return nil, err
	}
	return []row{against("version, against docker version", medians[0], medians[1], 0.5)}, nil
}

// devContainerStart gives the peer both its ways: a new container each time, and one that stays up.
func devContainerStart(r *rig) ([]row, error) {
	program, err := npmProgram("@devcontainers/cli@0.91.0", "devcontainer")
	if err != nil {
		return nil, err
	}
	err = r.shell(`git clone -q . ../dev; echo '{"image":"` + image + `","runArgs":["--network=none"],"userEnvProbe":"none"}' >../dev/.devcontainer.json`)
	if err != nil {
		return nil, err
	}
	peer := func(verb string, args ...string) error {
		command := r.in("dev", r.command(program, append([]string{verb, "--workspace-folder", "."}, args...)...))
		command.Stderr = nil // its progress
		return r.run(command)
	}
	ours := func() error { return r.run(r.in("dev", r.ours("--", "true"))) }
	inside := func() error { return peer("exec", "true") }
	remove := func() error {
		return r.shell(`cd ../dev; docker rm -f $(docker ps -aq --filter "label=devcontainer.local_folder=$(pwd -P)")`)
	}
	fresh, err := race(11, ours, func() error { return errors.Join(peer("up"), inside(), remove()) })
	if err == nil {
		err = peer("up")
	}
	if err != nil {
		return nil, err
	}
	standing, err := race(11, ours, inside)
	if err = errors.Join(err, remove()); err != nil {
		return nil, err
	}
	return []row{
		against("true, against devcontainer up, exec and removal", fresh[0], fresh[1], 0),
		against("the same, against devcontainer exec alone", standing[0], standing[1], 0),
	}, nil
}
