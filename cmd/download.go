package cmd

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/sandbox/files"
	"parallel-cc/internal/session"
)

type downloadOptions struct {
	session sessionOptions
	dir     string
}

type downloadDocument struct {
	sessionHeader
	OutputPath string `json:"outputPath"`
	Files      int    `json:"filesDownloaded"`
	SizeBytes  int64  `json:"sizeBytes"`
}

func newDownloadCommand(p process) *cobra.Command {
	var options downloadOptions
	command := &cobra.Command{
		Use:   "download ID --output DIR",
		Short: "Copy a sandbox's changed files to a directory",
		Long: `Copy the files of the checkout that were created or changed since the sandbox
started to a directory on the host. The checkout itself is not changed.`,
		Example: "  parallel-cc sandbox download dev --output ../results",
		RunE:    options.session.runWithID(func(ctx context.Context) error { return runDownload(ctx, p, options) }),
	}
	options.session.addFlags(p, command)
	command.Flags().StringVarP(&options.dir, "output", "o", "", "`directory` to write to, which is created if needed")
	return command
}

func runDownload(ctx context.Context, p process, o downloadOptions) error {
	return o.session.openInterruptible(ctx, p, session.Reading, func(ctx context.Context, t target) error {
		if o.dir == "" || o.dir == files.Stream {
			return hint.New("--output needs a directory", fmt.Sprintf(
				"add --output DIR, or use `parallel-cc sandbox cp %s:PATH -` to write to stdout", t.displayName()))
		}
		dir, err := filepath.Abs(config.HostPath(p.env, o.dir))
		if err != nil {
			return err
		}
		copied, err := newCopier(ctx, p, t).Download(ctx, dir)
		if err != nil {
			return err
		}
		document := downloadDocument{
			sessionHeader: t.header(),
			OutputPath:    dir,
			Files:         copied.Files,
			SizeBytes:     copied.Bytes,
		}
		message := fmt.Sprintf("wrote %s (%s) to %s", countOf(copied.Files, "file"), byteSize(copied.Bytes), dir)
		return printSuccess(p.output(o.session.output), document, message)
	})
}
