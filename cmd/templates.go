package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/template"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/textfile"
)

func newTemplates(a *app) *cobra.Command {
	return group("templates", "Keep set-ups for sandboxes, and images of prepared ones",
		newTemplateList(a), newTemplateShow(a), newTemplateCreate(a), newTemplateDelete(a), newTemplateExport(a), newTemplateImport(a),
		newTemplateCapture(a), newTemplatePublish(a), newTemplateFetch(a))
}

// templateCommand makes a command whose count arguments start with a template's name.
func (a *app) templateCommand(command *cobra.Command, count int, use func(command *cobra.Command, s place, args []string) error) *cobra.Command {
	a.addOutputFlags(command)
	command.Args, command.ValidArgsFunction = arguments(cobra.ExactArgs(count)), a.completeTemplates
	command.RunE = func(command *cobra.Command, args []string) error {
		s, err := a.locate(command, "")
		if s.sources.IgnoreUntrusted, s.sources.Flags = true, config.Only(command.Flags(), "provider"); err != nil {
			return err
		}
		if a.quiet {
			a.log.SetLevel(terminal.LevelError)
		}
		return use(command, s, args)
	}
	return command
}

func (a *app) completeTemplates(command *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	s, _ := a.locate(command, "")
	all, _, _ := templatesOf(s).List()
	for _, t := range all {
		names = append(names, t.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

type templateDocument struct {
	Success  bool               `json:"success"`
	Message  string             `json:"message,omitempty"`
	Template *template.Template `json:"template,omitempty"`
	// Image is where it is in the registry.
	Image string `json:"image,omitempty"`
}

// added reports a new template. Its secrets stay out of what a script may log.
func (a *app) added(t template.Template, verb string) error {
	message := fmt.Sprintf("Template %q %s", t.Name, verb)
	return conclude(a, templateDocument{Success: true, Message: message, Template: new(t.Redacted())}, "%s; use it with --use-template %s", message, t.Name)
}

type templateSummary struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Type        string `json:"type"`
	E2BTemplate string `json:"e2bTemplate"`
	Image       string `json:"image,omitempty"`
}

type templatesDocument struct {
	Success   bool              `json:"success"`
	Templates []templateSummary `json:"templates"`
}

func newTemplateList(a *app) *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the built-in templates, and yours", Example: "  parallel-cc templates list"}
	return a.templateCommand(command, 0, func(_ *cobra.Command, s place, _ []string) error {
		all, skipped, err := templatesOf(s).List()
		if err != nil {
			return err
		}
		for _, problem := range skipped {
			a.log.Warnf("skipped: %v", problem)
		}
		document, rows := templatesDocument{Success: true}, [][]string{{"NAME", "TYPE", "DESCRIPTION"}}
		for _, t := range all {
			kind := "custom"
			if t.BuiltIn {
				kind = "built-in"
			}
			document.Templates = append(document.Templates, templateSummary{t.Name, t.Description, kind, t.E2BTemplate, t.Image})
			rows = append(rows, []string{t.Name, kind, t.Description})
		}
		if a.json {
			return printJSON(a.streams.Out, document, true)
		}
		return printTable(a.streams.Out, rows)
	})
}

func newTemplateShow(a *app) *cobra.Command {
	var showSecrets bool
	command := &cobra.Command{Use: "show NAME", Short: "Show what a template does", Example: "  parallel-cc templates show node-20-typescript"}
	command.Flags().BoolVar(&showSecrets, "show-secrets", false, "show the variables whose names suggest a secret too")
	return a.templateCommand(command, 1, func(_ *cobra.Command, s place, args []string) error {
		t, err := templatesOf(s).Get(args[0])
		if err != nil {
			return err
		}
		if !showSecrets {
			t = t.Redacted()
		}
		if a.json {
			return printJSON(a.streams.Out, templateDocument{Success: true, Template: &t}, true)
		}
		rows := [][]string{{"name", t.Name}, {"description", t.Description}}
		add := func(label string, values ...string) {
			for _, value := range values {
				if value != "" {
					rows = append(rows, []string{label, value})
				}
			}
		}
		add("image", t.Image)
		add("e2b template", t.E2BTemplate)
		add("captured", t.CapturedPaths...)
		add("set-up", t.SetupCommands...)
		add("set-up reaches", strings.Join(t.AllowHosts, " "))
		add("env", t.Environment.List()...)
		return printTable(a.streams.Out, rows)
	})
}

func newTemplateDelete(a *app) *cobra.Command {
	var force bool
	command := &cobra.Command{Use: "delete NAME", Short: "Delete a template, and the image that was captured for it", Example: "  parallel-cc templates delete --force web"}
	command.Flags().BoolVarP(&force, "force", "f", false, "do not ask")
	return a.templateCommand(command, 1, func(command *cobra.Command, s place, args []string) error {
		store, name := templatesOf(s), args[0]
		if err := store.CheckDeletable(name); err != nil {
			return err
		}
		if !force && !a.json && !terminal.ConfirmOrRead(a.streams, fmt.Sprintf("Delete the template %s?", name)) {
			a.log.Infof("nothing was deleted; --force does not ask")
			return nil
		}
		err := store.Delete(name, func(image string) error {
			return a.withArchivist(command, s, func(ctx context.Context, _ *config.Loaded, archivist provider.ImageStore) error {
				return archivist.RemoveImage(ctx, image)
			})
		})
		if err != nil {
			return err
		}
		message := fmt.Sprintf("Template %q deleted", name)
		return conclude(a, templateDocument{Success: true, Message: message}, "%s", message)
	})
}

func newTemplateExport(a *app) *cobra.Command {
	var output string
	command := &cobra.Command{Use: "export NAME", Short: "Write a template as JSON, with any secrets in it", Example: "  parallel-cc templates export web --output web.json"}
	command.Flags().StringVarP(&output, "output", "o", "", "`file` to write, in place of stdout")
	return a.templateCommand(command, 1, func(_ *cobra.Command, s place, args []string) error {
		t, err := templatesOf(s).Get(args[0])
		if err != nil {
			return err
		}
		if t.Captured() {
			a.log.Warnf("its image is not in the file; `parallel-cc templates publish` shares both")
		}
		if output == "" || output == "-" {
			return printJSON(a.streams.Out, t, true)
		}
		content, err := t.Encode()
		if err = errors.Join(err, os.WriteFile(config.HostPath(a.env, output), content, 0o600)); err != nil {
			return hint.With(err, "name a file in a directory that you can write")
		}
		message := fmt.Sprintf("Template %q exported to %s", t.Name, output)
		return conclude(a, templateDocument{Success: true, Message: message}, "%s", message)
	})
}

func newTemplateImport(a *app) *cobra.Command {
	var file string
	command := &cobra.Command{
		Use: "import [FILE]", Short: "Add a template from a file, or from stdin",
		Long:    "Add a template from a file, or from stdin. Read it first: its commands will run\non your checkout, and reach the hosts that it lists.",
		Example: "  parallel-cc templates import --file web.json",
	}
	command.Flags().StringVar(&file, "file", "", "`file` to read, in place of stdin")
	a.templateCommand(command, 1, func(command *cobra.Command, s place, args []string) (err error) {
		var content []byte
		if len(args) > 0 && file != "" {
			return hint.New("two files were given", "import one at a time")
		}
		switch file = cmp.Or(file, strings.Join(args, "")); {
		case file != "" && file != "-":
			content, err = textfile.ReadRaw(config.HostPath(a.env, file))
		case file == "" && terminal.IsTerminal(a.streams.In):
			return hint.New("no template was given", "add --file FILE, or pipe one in")
		default:
			file = "stdin"
			content, err = textfile.ReadFrom(file, a.streams.In)
		}
		if err != nil {
			return err
		}
		t, err := template.Parse(file, content)
		if err == nil {
			t, err = templatesOf(s).Add(command.Context(), t)
		}
		if err != nil {
			return storeError{err}
		}
		return a.added(t, "imported")
	})
	command.Args, command.ValidArgsFunction = arguments(cobra.MaximumNArgs(1)), nil
	return command
}

// storeError adds the key message to a failure's JSON.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }
