package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/template"
)

// variadic lets flags take the arguments that follow them, as those of the
// TypeScript parallel-cc do. pflag leaves those among the positional ones, so each
// use of any flag is noted, with how many of them came before it.
type variadic struct {
	flags *pflag.FlagSet
	uses  []flagUse
}

type flagUse struct {
	// into is nil for a flag that takes no more.
	into  *[]string
	first string
	after int
}

type notedValue struct {
	pflag.Value
	note func(value string)
}

func (v notedValue) Set(value string) error {
	v.note(value)
	return v.Value.Set(value)
}

// watch takes the variadic flags, by name, once all flags are defined.
func (v *variadic) watch(lists map[string]*[]string) {
	v.flags.VisitAll(func(flag *pflag.Flag) {
		flag.Value = notedValue{flag.Value, func(value string) { v.uses = append(v.uses, flagUse{lists[flag.Name], value, v.flags.NArg()}) }}
	})
}

// distribute gives each use its values, and returns the arguments that remain.
func (v *variadic) distribute(args []string) (rest []string) {
	for _, use := range slices.Backward(v.uses) {
		following := slices.Clone(args[use.after:])
		if args = args[:use.after]; use.into == nil {
			rest = append(following, rest...)
		} else {
			*use.into = slices.Concat([]string{use.first}, following, *use.into)
		}
	}
	return slices.Concat(args, rest)
}

func newTemplateCreate(a *app) *cobra.Command {
	var t template.Template
	var env []string
	var fromRepo bool
	command := &cobra.Command{
		Use: "create NAME --description TEXT", Short: "Make a template",
		Example: `  parallel-cc templates create web --description "Our web app" \
    --setup-commands "npm ci" "npm run codegen" --allow-host @npm --env CI=1`,
	}
	flags := command.Flags()
	flags.StringVar(&t.Description, "description", "", "`text` that says what it is for")
	flags.StringVar(&t.Image, "image", "", "`image` to run in; by default, the usual one")
	flags.StringVar(&t.E2BTemplate, "e2b-template", template.DefaultE2B, "`name` of the image on E2B")
	flags.String("setup-commands", "", "shell `commands` to run first, in /workspace")
	flags.String("env", "", "variables for them and for the command: `NAME=VALUE...`")
	flags.String("allow-host", "", "let the set-up reach `HOST[:PORT]...`, as in sandbox-run")
	flags.BoolVar(&fromRepo, "from-repo", false, "take the set-up of the built-in template that suits this project")
	a.templateCommand(command, 1, func(command *cobra.Command, s place, _ []string) error {
		for _, entry := range env {
			name, value, ok := strings.Cut(entry, "=")
			if !ok || name == "" { // not quoted, since it may be a secret
				return hint.New("--env has an entry that is not NAME=VALUE", "write each so, and the template's name before the flags")
			}
			if t.Environment == nil {
				t.Environment = template.Environment{}
			}
			t.Environment[name] = value
		}
		if fromRepo && len(t.SetupCommands) == 0 {
			detected, ok := template.Detect(".")
			if !ok {
				detected, ok = template.Detect(s.checkout.Top)
			}
			if t.SetupCommands, t.AllowHosts = detected.SetupCommands, append(t.AllowHosts, detected.AllowHosts...); !ok {
				a.log.Warnf("there is no package.json, pyproject.toml or requirements.txt here, so the template has no set-up")
			}
		}
		stored, err := templatesOf(s).Add(command.Context(), t)
		if err != nil {
			return storeError{err}
		}
		return a.added(stored, "created")
	})
	lists := &variadic{flags: flags}
	lists.watch(map[string]*[]string{"setup-commands": &t.SetupCommands, "env": &env, "allow-host": &t.AllowHosts})
	command.Args = func(_ *cobra.Command, args []string) error {
		names := lists.distribute(args)
		if len(names) != 1 {
			return hint.New(fmt.Sprintf("one name is needed, and there are %d", len(names)), "write it before the flags, and quote each text that has spaces")
		}
		if t.Name = names[0]; !flags.Changed("description") {
			return hint.New("--description is needed", "say what the template is for")
		}
		return nil
	}
	return command
}
