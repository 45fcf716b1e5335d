//go:build linux

package main

// measureNativeStart compares the native provider with Anthropic's sandbox-runtime. Both use bubblewrap.
func measureNativeStart(r *rig) ([]row, error) {
	sandboxRuntime, err := fetchNPMProgram("@anthropic-ai/sandbox-runtime@0.0.78", "srt")
	if err != nil {
		return nil, err
	}
	medians, err := compareTimes(41,
		func() error { return r.run(r.command(r.program, "sandbox-run", "--provider", "native", "--", "true")) },
		func() error { return r.run(r.command(sandboxRuntime, "true")) })
	if err != nil {
		return nil, err
	}
	return []row{ratioRow("true with --provider native, against sandbox-runtime", medians[0], medians[1], 0.2)}, nil
}

// measureNativeImageStart compares a run of `true` in an image, but without the engine, with `docker run`. The engine
// is still asked for the image's id each time.
func measureNativeImageStart(r *rig) ([]row, error) {
	ours := func() error {
		return r.run(r.command(r.program,
			"sandbox-run", "--provider", "native", "--image", image, "--pull", "never", "--quiet", "--", "true"))
	}
	if err := ours(); err != nil { // The first run unpacks the image.
		return nil, err
	}
	medians, err := compareTimes(41, ours, func() error { return r.run(r.dockerRun(image, "true")) })
	if err != nil {
		return nil, err
	}
	return []row{ratioRow("true with --provider native --image, against docker run", medians[0], medians[1], 0.2)}, nil
}
