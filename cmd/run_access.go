package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/config"
	"parallel-cc/internal/egress"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/egress/sshagent"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/run"
	"parallel-cc/internal/terminal"
)

const npmTokenVariable = "PARALLEL_CC_NPM_TOKEN" //nolint:gosec // only its name

// accessOptions are the flags that lend a sandbox a credential.
type accessOptions struct {
	sshKey, npmToken, npmRegistry string
	confirmSSHKey                 bool
}

func (o *accessOptions) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&o.sshKey, "ssh-key", "", "let the sandbox sign with the private key in this `file`, which stays here")
	flags.BoolVar(&o.confirmSSHKey, "confirm-ssh-key", false, "agree to --ssh-key without being asked")
	flags.StringVar(&o.npmToken, "npm-token", "", "`token` to add to the sandbox's reads from the npm registry; safer in "+npmTokenVariable)
	flags.StringVar(&o.npmRegistry, "npm-registry", "https://registry.npmjs.org", "`URL` of that registry")
}

func (a *app) readAccessFlags(flags *pflag.FlagSet, o accessOptions, request *run.Request) (err error) {
	if request.NPM, err = a.readNPM(flags, o, request); err != nil || o.sshKey == "" {
		return err
	}
	request.SSHKeyFile = config.HostPath(a.env, o.sshKey)
	if request.SSHKey, err = a.readSSHKey(request.SSHKeyFile, o.confirmSSHKey); err != nil {
		return keyError{fmt.Errorf("--ssh-key: %w", err), request.SSHKeyFile}
	}
	return nil
}

// readNPM leaves the variable alone in a plain run that names no registry,
// which would otherwise gain a way out unasked.
func (a *app) readNPM(flags *pflag.FlagSet, o accessOptions, request *run.Request) (*egress.NPM, error) {
	named := flags.Changed("npm-registry")
	if !named && !flags.Changed("npm-token") && !request.Agent {
		return nil, nil
	}
	token, err := broker.CleanSecret("the npm token", cmp.Or(strings.TrimSpace(o.npmToken), os.Getenv(npmTokenVariable)))
	if err != nil {
		return nil, err
	}
	if token == "" && flags.Changed("npm-token") {
		a.log.Warnf("--npm-token is blank, so no token is used")
	}
	if token == "" && !named {
		return nil, nil
	}
	registry, err := outbound.ParseEndpoint(o.npmRegistry)
	if err != nil {
		return nil, fmt.Errorf("--npm-registry: %w", err)
	}
	return &egress.NPM{Registry: registry, Token: token, Scopes: egress.NPMScopes(request.Checkout.Top, registry)}, nil
}

// keyError adds the key keyPath to a failure's JSON.
type keyError struct {
	error
	path string
}

func (e keyError) Unwrap() error { return e.error }

func (a *app) readSSHKey(file string, confirmed bool) (*sshagent.Key, error) {
	key, err := sshagent.Load(file, func() ([]byte, error) { return terminal.AskSecret(a.streams, "Passphrase for "+file+": ") })
	if err != nil {
		return nil, err
	}
	if key.Exposed {
		a.log.Warnf("other users can read %s; mend that with chmod 600", file)
	}
	if !confirmed && !a.json {
		confirmed = terminal.Confirm(a.streams, fmt.Sprintf("While it runs, the sandbox could log in as you with %s (%s), to the hosts that it may reach. Allow that?", file, key.Fingerprint()))
	}
	if !confirmed {
		return nil, hint.With(errors.New("the use of the key was not confirmed"), "add --confirm-ssh-key")
	}
	return key, nil
}
