package cmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

type imageDocument struct {
	Success bool   `json:"success"`
	Image   string `json:"image"`
	ImageID string `json:"imageId"`
}

func newImageBuild(a *app) *cobra.Command {
	var build provider.Build
	var base string
	command := &cobra.Command{
		Use:   "build",
		Short: "Build the default image",
		Long: `Build the default image from the Dockerfile inside this program: Node, git, curl,
ssh, Python, build tools and Claude Code. The first run does this by itself.`,
		Example: "  parallel-cc image build\n  parallel-cc image build --pull --no-cache\n  parallel-cc image build --base node:24-slim --tag mine",
		Args:    arguments(cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error {
			if base != "" {
				build.Arguments = append(build.Arguments, "BASE_IMAGE="+base)
			}
			return a.buildImage(command, build)
		},
	}
	a.addSettingFlags(command, "provider")
	a.addOutputFlags(command)
	flags := command.Flags()
	flags.StringVarP(&build.Tag, "tag", "t", provider.DefaultImage, "`name` of the image")
	flags.StringVar(&base, "base", "", "base `image`, which must be Debian or Ubuntu with Node")
	flags.StringArrayVar(&build.Arguments, "build-arg", nil, "set an argument of the Dockerfile: `NAME=VALUE`")
	flags.StringVar(&build.Network, "network", "", "`network` for the build's steps")
	flags.BoolVar(&build.NoCache, "no-cache", false, "run every step afresh, which brings the newest packages")
	flags.BoolVar(&build.Pull, "pull", false, "pull the base image even if it is present")
	return command
}

func (a *app) buildImage(command *cobra.Command, build provider.Build) error {
	for _, argument := range build.Arguments {
		if strings.Index(argument, "=") < 1 {
			return hint.New("--build-arg lacks a name or a value", "write it as NAME=VALUE")
		}
	}
	s, err := a.locate(command, "")
	if err != nil {
		return err
	}
	s.sources.Flags = subset(command.Flags(), "provider") // the others are the build's own
	document := imageDocument{Success: true, Image: build.Tag}
	err = a.withProvider(s, func(_ *config.Loaded, chosen provider.Provider) error {
		builder := chosen.Features().ImageBuilder
		if builder == nil {
			return hint.New("the provider "+chosen.Name()+" builds no images", "use --provider "+a.providers.NameOfFirst(func(f provider.Features) bool { return f.ImageBuilder != nil }))
		}
		return a.signals.Interrupt(command.Context(), func(ctx context.Context) (err error) {
			document.ImageID, err = builder.BuildImage(ctx, build)
			return err
		})
	})
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(a.streams.Out, document, true)
	}
	_, err = fmt.Fprintf(a.streams.Out, "built %s (%s)\n", document.Image, oneLine(document.ImageID))
	return err
}

func subset(flags *pflag.FlagSet, name string) *pflag.FlagSet {
	only := pflag.NewFlagSet("", pflag.ContinueOnError)
	only.AddFlag(flags.Lookup(name))
	return only
}
