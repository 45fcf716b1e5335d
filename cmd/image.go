package cmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
)

type imageBuildOptions struct {
	output   outputFlags
	settings *pflag.FlagSet
	build    provider.Build
	base     string
}

type imageDocument struct {
	Success bool   `json:"success"`
	Image   string `json:"image"`
	ImageID string `json:"imageId"`
}

func newImageGroup(p process) *cobra.Command {
	return newGroup("image", "Manage the default sandbox image", newImageBuildCommand(p))
}

func newImageBuildCommand(p process) *cobra.Command {
	var options imageBuildOptions
	command := &cobra.Command{
		Use:   "build",
		Short: "Build the default image",
		Long: `Build the default image from the Dockerfile that is embedded in parallel-cc. The
image has Node.js, Python, git, curl, ssh, build tools and ` + agent.Name + `.

The first run that needs this image builds it automatically. Use this command to
build it in advance, to update it, or to change its base image.`,
		Example: `  parallel-cc image build
  parallel-cc image build --pull --no-cache
  parallel-cc image build --base node:24-slim --tag mine`,
		Args: checkArgs(cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error { return runImageBuild(command.Context(), p, options) },
	}
	flags := command.Flags()
	addSettingFlags(command, "provider")
	options.settings = config.Only(flags, "provider") // Here --network and --pull are for the build, and not settings.
	options.output.addFlags(command)
	build := &options.build
	flags.StringVarP(&build.Tag, "tag", "t", provider.DefaultImage, "`name` of the image")
	flags.StringVar(&options.base, "base", "", "base `image`, which must be Debian or Ubuntu with Node.js")
	flags.StringArrayVar(&build.Arguments, "build-arg", nil, "set a Dockerfile build argument, as `NAME=VALUE`")
	flags.StringVar(&build.Network, "network", "", "`network` to use during the build")
	flags.BoolVar(&build.NoCache, "no-cache", false, "do not use the build cache, so that packages are updated")
	flags.BoolVar(&build.Pull, "pull", false, "pull the base image even if it is already present")
	return command
}

// request checks the build arguments, and adds the argument that --base stands for.
func (o imageBuildOptions) request() (provider.Build, error) {
	build := o.build
	for _, argument := range build.Arguments {
		if strings.Index(argument, "=") < 1 {
			return build, hint.New("--build-arg is missing a name or a value", "write it as NAME=VALUE")
		}
	}
	if o.base != "" {
		build.Arguments = append(build.Arguments, "BASE_IMAGE="+o.base)
	}
	return build, nil
}

func runImageBuild(ctx context.Context, p process, o imageBuildOptions) error {
	build, err := o.request()
	if err != nil {
		return err
	}
	l, err := newLoader(p, o.output, scope{flags: o.settings})
	if err != nil {
		return err
	}
	var imageID string
	err = l.withProviders(func(_ *config.Loaded, manager sandbox.Manager) error {
		builder := manager.Provider.Features().ImageBuilder
		if builder == nil {
			other := manager.Providers.NameOfFirst(func(f provider.Features) bool { return f.ImageBuilder != nil })
			return hint.New("the "+manager.Provider.Name()+" provider cannot build images", "use --provider "+other)
		}
		return p.signals.Interrupt(ctx, func(ctx context.Context) (err error) {
			imageID, err = builder.BuildImage(ctx, build)
			return err
		})
	})
	if err != nil {
		return err
	}
	if o.output.json {
		return printJSON(p.streams.Out, imageDocument{Success: true, Image: build.Tag, ImageID: imageID})
	}
	_, err = fmt.Fprintf(p.streams.Out, "built %s (%s)\n", build.Tag, oneLine(imageID))
	return err
}
