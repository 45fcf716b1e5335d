package cmd

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/sandbox/files"
	"parallel-cc/internal/terminal"
)

type copyDocument struct {
	sessionHead
	Files     int   `json:"filesCopied"`
	SizeBytes int64 `json:"sizeBytes"`
}

func newCopy(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "cp SRC DST",
		Short: "Copy files into a sandbox, or out of it",
		Long: `Copy a file or a directory, as cp -R would. One side is ID:PATH, in a sandbox,
where a relative path starts at /workspace.

As DST, - is a tar archive on stdout. As SRC, it is stdin: a tar archive for a
directory, and for any other destination, the content of that file.`,
		Example: `  parallel-cc sandbox cp fixtures/ dev:/tmp/
  parallel-cc sandbox cp dev:/tmp/report.html .
  parallel-cc sandbox cp dev:dist - | gzip >dist.tgz`,
		Args: arguments(cobra.ExactArgs(2)),
		RunE: func(command *cobra.Command, args []string) error { return a.copy(command, args[0], args[1]) },
	}
	a.addSettingFlags(command, "provider", "show")
	a.addOutputFlags(command)
	return command
}

// splitInside takes a path with a drive letter, or with a slash before its colon, for one of the host.
func splitInside(argument string) (id, path string, inside bool) {
	id, path, inside = strings.Cut(argument, ":")
	return id, path, inside && id != "" && !strings.ContainsAny(id, `/\`) && filepath.VolumeName(argument) == ""
}

func (a *app) copy(command *cobra.Command, from, to string) error {
	fromID, fromPath, outward := splitInside(from)
	id, toPath, inward := splitInside(to)
	switch {
	case inward == outward || from == "" || to == "":
		return hint.New("exactly one side must be in a sandbox, and the other here", "write that side as ID:PATH, and a name of this machine with a colon as ./NAME")
	case to == files.Stream && (a.json || terminal.IsTerminal(a.streams.Out)):
		return hint.New("an archive on stdout suits neither a terminal nor --json", "pipe it into `tar -x`, or name a destination")
	case outward:
		id = fromID
	}
	return a.withSession(command, id, func(t target) error {
		return a.signals.Interrupt(command.Context(), func(ctx context.Context) (err error) {
			var copied files.Copied
			if outward {
				copied, err = a.copier(t).CopyOut(ctx, fromPath, config.HostPath(a.env, to))
			} else {
				copied, err = a.copier(t).CopyIn(ctx, config.HostPath(a.env, from), toPath, t.config.Sandbox)
			}
			if err != nil || !a.json {
				return unlessClosedPipe(err)
			}
			return printJSON(a.streams.Out, copyDocument{t.head(), copied.Files, copied.Bytes}, true)
		})
	})
}

func (a *app) copier(t target) files.Copier {
	return files.Copier{Sandbox: t.Handle, In: a.streams.In, Out: a.streams.Out, Umask: readUmask()}
}

type downloadDocument struct {
	sessionHead
	OutputPath string `json:"outputPath"`
	Files      int    `json:"filesDownloaded"`
	SizeBytes  int64  `json:"sizeBytes"`
}

func newDownload(a *app) *cobra.Command {
	var output string
	command := &cobra.Command{
		Use:     "download ID --output DIR",
		Short:   "Write the files that a run has changed to a directory",
		Long:    "Write the files of the checkout that have been made or changed since a sandbox\nstarted to a directory. The checkout itself is left as it is.",
		Example: "  parallel-cc sandbox download dev --output ../results",
	}
	command.Flags().StringVarP(&output, "output", "o", "", "`directory` to write to, which is made if need be")
	return a.sessionCommand(command, func(ctx context.Context, t target) error {
		if output == "" || output == files.Stream {
			return hint.New("--output needs a directory", "name one; `parallel-cc sandbox cp` writes to stdout")
		}
		dir, err := filepath.Abs(config.HostPath(a.env, output))
		if err != nil {
			return err
		}
		copied, err := a.copier(t).Download(ctx, dir)
		if err != nil {
			return err
		}
		return conclude(a, downloadDocument{t.head(), dir, copied.Files, copied.Bytes}, "files written to %s: %d (%s)", dir, copied.Files, units.BytesSize(float64(copied.Bytes)))
	})
}
