package cmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/template"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/workspace"
)

type templateCreateOptions struct {
	templateOptions
	description, image, e2bTemplate string
	setupCommands, env, allowHosts  []string
	fromRepo                        bool
}

func newTemplateCreateCommand(
	p process, runF func(context.Context, process, templateCreateOptions) error,
) *cobra.Command {
	var options templateCreateOptions
	command := &cobra.Command{
		Use:   "create NAME --description TEXT",
		Short: "Create a template from setup commands",
		Long: `Create a template whose setup commands run in /workspace before each run's
command.

Write NAME before the flags, because --setup-commands, --env and --allow-host
each take all the arguments that follow them, up to the next flag.`,
		Example: `  parallel-cc templates create web --description "Our web app" \
    --setup-commands "npm ci" "npm run codegen" --allow-host @npm --env CI=1`,
	}
	options.addFlags(p, command)
	flags := command.Flags()
	flags.StringVar(&options.description, "description", "", "`text` that describes the template (required)")
	flags.StringVar(&options.image, "image", "", "container `image` to use (default: the configured image)")
	flags.StringVar(&options.e2bTemplate, "e2b-template", template.DefaultE2B,
		"`name` of the E2B template to use with --provider e2b")
	flags.String("setup-commands", "", "prepare the sandbox with each shell `COMMAND...`")
	addDetails(flags, "setup-commands", "Each command can have up to 1,000 characters, and run for 15 minutes.")
	flags.String("env", "", "set environment variables for the setup and the command, as `NAME=VALUE...`")
	flags.String("allow-host", "", "let only the setup commands connect to `HOST[:PORT]...`")
	flags.BoolVar(&options.fromRepo, "from-repo", false,
		"install this project's dependencies with its own package manager")
	variadic := newVariadicFlags(flags, map[string]*[]string{
		"setup-commands": &options.setupCommands,
		"env":            &options.env,
		"allow-host":     &options.allowHosts,
	})

	command.RunE = func(command *cobra.Command, args []string) error {
		names := variadic.takeValues(args)
		if len(names) != 1 {
			return hint.New(fmt.Sprintf("expected one template name, but got %d", len(names)),
				"write the name before the flags, and quote each value that contains spaces")
		}
		if !flags.Changed("description") {
			return hint.New("--description is required", `add --description "TEXT" to say what the template is for`)
		}
		options.name = names[0]
		return runF(command.Context(), p, options)
	}
	return command
}

func runTemplateCreate(ctx context.Context, p process, o templateCreateOptions) error {
	l, err := o.newLoader(p)
	if err != nil {
		return err
	}
	environment, err := parseEnvironment(o.env)
	if err != nil {
		return err
	}
	t := template.Template{
		Name:          o.name,
		Description:   o.description,
		E2BTemplate:   o.e2bTemplate,
		Image:         o.image,
		SetupCommands: o.setupCommands,
		AllowHosts:    o.allowHosts,
		Environment:   environment,
	}
	if o.fromRepo && len(t.SetupCommands) == 0 {
		detected := detectSetup(p.log, l.checkout)
		t.SetupCommands = detected.Commands
		t.AllowHosts = append(t.AllowHosts, detected.Hosts...)
	}
	stored, err := templateStore(l.state).Add(ctx, t)
	if err != nil {
		return templateError{err: err}
	}
	return printTemplateAdded(p.output(o.output), stored, "created")
}

// parseEnvironment parses the NAME=VALUE entries of --env. It returns nil if there are none.
func parseEnvironment(entries []string) (template.Environment, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	environment := template.Environment{}
	for _, entry := range entries {
		name, value, hasValue := strings.Cut(entry, "=")
		if !hasValue || name == "" {
			// The message does not quote the entry, which may be a secret.
			return nil, hint.New("--env has an entry that is not NAME=VALUE",
				"write each entry as NAME=VALUE, and put the template's name before the flags")
		}
		environment[name] = value
	}
	return environment, nil
}

// detectSetup returns the setup of the project in the working directory, or else at the top of the checkout. If there
// is none, it warns and returns an empty setup.
func detectSetup(log *terminal.Printer, checkout workspace.Checkout) template.Setup {
	workingDir, _ := fsutil.Below(provider.WorkspaceDir, checkout.Dir)
	for _, dir := range []string{workingDir, "."} {
		if setup := template.Detect(checkout.Top, dir); len(setup.Commands) > 0 {
			return setup
		}
	}
	log.Warnf("--from-repo found no project file, such as package.json, pyproject.toml, go.mod or pom.xml, " +
		"so the template has no setup commands")
	return template.Setup{}
}
