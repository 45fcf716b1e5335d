package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/terminal"
)

type templateDeleteOptions struct {
	templateOptions
	force bool
}

func newTemplateDeleteCommand(p process) *cobra.Command {
	var options templateDeleteOptions
	command := &cobra.Command{
		Use:     "delete NAME",
		Short:   "Delete a template and its captured image",
		Example: "  parallel-cc templates delete --force web",
		Args:    checkArgs(cobra.ExactArgs(1)),
		RunE:    options.runWithName(func(ctx context.Context) error { return runTemplateDelete(ctx, p, options) }),
	}
	options.addFlags(p, command)
	command.Flags().BoolVarP(&options.force, "force", "f", false, "do not ask for confirmation")
	addDetails(command.Flags(), "force", "--json also skips the confirmation.")
	return command
}

func runTemplateDelete(ctx context.Context, p process, o templateDeleteOptions) error {
	l, err := o.newLoader(p)
	if err != nil {
		return err
	}
	store := templateStore(l.state)
	if err := store.CheckDeletable(o.name); err != nil {
		return err
	}
	mustAsk := !o.force && !o.output.json
	if mustAsk && !terminal.ConfirmOrRead(p.streams, fmt.Sprintf("Delete the template %s?", o.name)) {
		p.log.Infof("the template was not deleted; use --force to delete it without confirmation")
		return nil
	}
	removeImage := func(image string) error {
		return withImageStore(ctx, l, func(ctx context.Context, _ *config.Loaded, images provider.ImageStore) error {
			return images.RemoveImage(ctx, image)
		})
	}
	if err := store.Delete(o.name, removeImage); err != nil {
		return err
	}
	message := fmt.Sprintf("Template %q deleted", o.name)
	return printSuccess(p.output(o.output), templateDocument{Success: true, Message: message}, message)
}
