package run

import (
	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/template"
)

// templateSetup is a template, resolved for one job.
type templateSetup struct {
	template template.Template
	// image and pull replace the user's settings.
	image string
	pull  provider.Pull
	// hosts and network are set if the template has commands. Only those commands may reach the hosts.
	hosts   allow.List
	network *outbound.Network
	// quiet holds back the commands' output, unless a command fails.
	quiet bool
}

// resolveTemplate returns nil for a run without a template.
func (r Runner) resolveTemplate(options Options) (*templateSetup, error) {
	if !options.Given.Has("use-template") {
		return nil, nil
	}
	t, err := template.Store{Dir: r.Sandboxes.State.TemplateDir()}.Get(options.Template)
	if err != nil {
		return nil, err
	}
	settings := options.Config.Sandbox
	setup := &templateSetup{template: t, image: settings.Image, pull: settings.Pull, quiet: options.Quiet}
	if err := setup.chooseImage(r.Sandboxes.Provider, options.Given); err != nil {
		return nil, err
	}
	if !setup.hasCommands() {
		return setup, nil
	}
	setup.hosts, err = t.Hosts()
	if err != nil {
		return nil, err
	}
	setup.network, err = outbound.New(r.Env.Get)
	return setup, err
}

func (s *templateSetup) chooseImage(p provider.Provider, given Flags) error {
	t := s.template
	if resolver := p.Features().Templates; resolver != nil {
		image, err := resolver.TemplateImage(t.Name, t.E2BTemplate, t.Captured())
		s.image = image
		return err
	}
	switch {
	case t.Captured() && given.Has("image"):
		return hint.New("--image cannot be used with template "+t.Name+", which has its own captured image",
			"remove --image")
	case t.Captured():
		s.image = t.Image
		s.pull = provider.PullNever
	case t.Image != "" && !given.Has("image"):
		s.image = t.Image
	}
	return nil
}

// hasCommands may be called on nil.
func (s *templateSetup) hasCommands() bool { return s != nil && len(s.template.SetupCommands) > 0 }

// name returns "" for nil.
func (s *templateSetup) name() string {
	if s == nil {
		return ""
	}
	return s.template.Name
}
