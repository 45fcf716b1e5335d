package cmd

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/sandbox/files"
	"parallel-cc/internal/session"
	"parallel-cc/internal/terminal"
)

type copyOptions struct {
	session sessionOptions
	// toHost means that the files are copied out of the sandbox.
	toHost bool
	// hostPath is files.Stream for stdin or stdout.
	hostPath, sandboxPath string
}

type copyDocument struct {
	sessionHeader
	Files     int   `json:"filesCopied"`
	SizeBytes int64 `json:"sizeBytes"`
}

func newCopyCommand(p process) *cobra.Command {
	var options copyOptions
	command := &cobra.Command{
		Use:   "cp SRC DST",
		Short: "Copy files between the host and a sandbox",
		Long: `Copy a file or a directory into or out of a running sandbox, as cp -R does.
Write the path in the sandbox as ID:PATH. A relative PATH starts at /workspace.

If DST is -, a tar archive is written to stdout. If SRC is -, stdin is read: as
a tar archive if DST is a directory, and otherwise as the content of the file
DST.

Files that look like secrets are left out of a directory or an archive that is
copied in, unless --show matches them.`,
		Example: `  parallel-cc sandbox cp fixtures/ dev:/tmp/
  parallel-cc sandbox cp dev:/tmp/report.html .
  parallel-cc sandbox cp dev:dist - | gzip >dist.tgz`,
		Args: checkArgs(cobra.ExactArgs(2)),
		RunE: func(command *cobra.Command, args []string) error {
			if err := options.parseArgs(args[0], args[1]); err != nil {
				return err
			}
			return runCopy(command.Context(), p, options)
		},
	}
	// The ID is part of a path here, so the command has neither --session-id nor a completion of IDs.
	options.session.settings = command.Flags()
	options.session.output.addFlags(command)
	addSettingFlags(command, "provider", "show")
	describeProviderAsCheck(command)
	return command
}

func (o *copyOptions) parseArgs(source, destination string) error {
	o.toHost = isSandboxPath(source)
	if o.toHost == isSandboxPath(destination) || source == "" || destination == "" {
		return hint.New("exactly one of SRC and DST must be in a sandbox, and the other on the host",
			"write the sandbox path as ID:PATH; if a host path contains a colon, start it with ./")
	}
	if o.toHost {
		o.session.id, o.sandboxPath, _ = strings.Cut(source, ":")
		o.hostPath = destination
		return nil
	}
	o.session.id, o.sandboxPath, _ = strings.Cut(destination, ":")
	o.hostPath = source
	return nil
}

// isSandboxPath reports whether an argument has the form ID:PATH. An argument with a drive letter, or with a slash
// before its first colon, is a path on the host.
func isSandboxPath(argument string) bool {
	id, _, hasColon := strings.Cut(argument, ":")
	return hasColon && id != "" && !strings.ContainsAny(id, `/\`) && filepath.VolumeName(argument) == ""
}

func runCopy(ctx context.Context, p process, o copyOptions) error {
	out := p.output(o.session.output)
	if o.toHost && o.hostPath == files.Stream && (out.json || terminal.IsTerminal(p.streams.Out)) {
		return hint.New("cannot write a tar archive to stdout when it is a terminal or --json is given",
			"pipe the output into `tar -x` without --json, or give a destination path instead of -")
	}
	return o.session.openInterruptible(ctx, p, session.Changing, func(ctx context.Context, t target) error {
		copied, err := copyFiles(ctx, p, t, o)
		if err != nil || !out.json {
			return exitOnClosedPipe(err)
		}
		document := copyDocument{sessionHeader: t.header(), Files: copied.Files, SizeBytes: copied.Bytes}
		return printJSON(out.stdout, document)
	})
}

func copyFiles(ctx context.Context, p process, t target, o copyOptions) (files.Copied, error) {
	copier := newCopier(ctx, p, t)
	hostPath := config.HostPath(p.env, o.hostPath)
	if o.toHost {
		return copier.CopyOut(ctx, o.sandboxPath, hostPath)
	}
	return copier.CopyIn(ctx, hostPath, o.sandboxPath, t.settings.Sandbox)
}

func newCopier(ctx context.Context, p process, t target) files.Copier {
	return files.Copier{
		Sandbox: t.Handle,
		In:      p.streams.In,
		Out:     newCancellableWriter(ctx, p.streams.Out),
		Umask:   readUmask(),
	}
}
