//go:build linux

package main

import "errors"

// devContainerRepo is the directory of the repository that has a .devcontainer.json, relative to the rig's home.
const devContainerRepo = "dev"

// measureDevContainer compares a run of `true` with both ways to use the dev containers CLI: with a new container for
// each command, and with a container that stays up.
func measureDevContainer(r *rig) ([]row, error) {
	peer, err := newDevContainer(r)
	if err != nil {
		return nil, err
	}
	ours := func() error { return r.run(r.inDir(devContainerRepo, r.sandboxRun("--", "true"))) }

	fresh, err := compareTimes(11, ours, peer.runInNewContainer)
	if err != nil {
		return nil, err
	}
	if err := peer.up(); err != nil {
		return nil, err
	}
	reused, err := compareTimes(11, ours, peer.execTrue)
	removeErr := peer.remove()
	if err := errors.Join(err, removeErr); err != nil {
		return nil, err
	}
	return []row{
		ratioRow("true, against devcontainer up, exec and removal", fresh[0], fresh[1], noTarget),
		ratioRow("the same, against devcontainer exec alone", reused[0], reused[1], noTarget),
	}, nil
}

// devContainer drives the dev containers CLI in devContainerRepo.
type devContainer struct {
	rig     *rig
	program string
}

// newDevContainer fetches the CLI and creates devContainerRepo.
func newDevContainer(r *rig) (*devContainer, error) {
	program, err := fetchNPMProgram("@devcontainers/cli@0.91.0", "devcontainer")
	if err != nil {
		return nil, err
	}
	const (
		config = `{"image":"` + image + `","runArgs":["--network=none"],"userEnvProbe":"none"}`
		script = `git clone -q . "../$1"; echo "$2" >"../$1/.devcontainer.json"`
	)
	if err := r.shell(script, devContainerRepo, config).Run(); err != nil {
		return nil, err
	}
	return &devContainer{rig: r, program: program}, nil
}

// runInNewContainer tries every step, so that the container is removed even after a failure.
func (d *devContainer) runInNewContainer() error {
	upErr := d.up()
	execErr := d.execTrue()
	removeErr := d.remove()
	return errors.Join(upErr, execErr, removeErr)
}

func (d *devContainer) up() error {
	return d.run("up")
}

func (d *devContainer) execTrue() error {
	return d.run("exec", "true")
}

// remove uses docker, because the CLI has no command that removes a container.
func (d *devContainer) remove() error {
	const script = `docker rm -f $(docker ps -aq --filter "label=devcontainer.local_folder=$(pwd -P)")`
	return d.rig.inDir(devContainerRepo, d.rig.shell(script)).Run()
}

func (d *devContainer) run(verb string, args ...string) error {
	command := d.rig.command(d.program, append([]string{verb, "--workspace-folder", "."}, args...)...)
	command.Stderr = nil // The CLI's progress messages are discarded.
	return d.rig.run(d.rig.inDir(devContainerRepo, command))
}
