package cmd

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/template"
)

// variadic is a flag that also takes the arguments that follow it, as those of
// the TypeScript parallel-cc do. pflag leaves them among the positional ones, so
// each use notes how many of those came before it.
type variadic struct {
	flags *pflag.FlagSet
	uses  *[]variadicUse
	into  *[]string
}

type variadicUse struct {
	into  *[]string
	first string
	after int
}

func (v variadic) String() string { return "" }
func (v variadic) Type() string   { return "strings" }

func (v variadic) Set(value string) error {
	*v.uses = append(*v.uses, variadicUse{v.into, value, v.flags.NArg()})
	return nil
}

// distribute gives each use its values, and returns the one argument that is the name.
func distribute(uses []variadicUse, args []string) (name []string) {
	end := len(args)
	if len(uses) == 0 {
		return args
	}
	if name = args[:uses[0].after]; len(name) == 0 && end > 0 { // then it comes last
		name, end = args[end-1:], end-1
	}
	for i, use := range uses {
		next := end
		if i+1 < len(uses) {
			next = min(end, uses[i+1].after)
		}
		*use.into = append(append(*use.into, use.first), args[min(use.after, next):next]...)
	}
	return name
}

func newTemplateCreate(a *app) *cobra.Command {
	var t template.Template
	var uses []variadicUse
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
	flags.Var(variadic{flags, &uses, &t.SetupCommands}, "setup-commands", "shell `commands` to run first, in /workspace")
	flags.Var(variadic{flags, &uses, &env}, "env", "variables for them and for the command: `NAME=VALUE...`")
	flags.StringArrayVar(&t.AllowHosts, "allow-host", nil, "let the set-up reach `HOST[:PORT]`, as in sandbox-run")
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
	command.Args = func(command *cobra.Command, args []string) error {
		names := distribute(uses, args)
		if t.Name = strings.Join(names, ""); len(names) == 1 && !flags.Changed("description") {
			return hint.New("--description is needed", "say what the template is for")
		}
		return arguments(cobra.ExactArgs(1))(command, names)
	}
	return command
}
