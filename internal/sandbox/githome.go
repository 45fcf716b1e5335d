package sandbox

import (
	"context"
	"os"
	"path"

	"parallel-cc/internal/egress/sshalias"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/tunnel"
)

// gitHomeFiles returns the files in the sandbox's home directory that make git there behave as it does on the host.
func (o *Owned) gitHomeFiles(ctx context.Context) []client.File {
	var files []client.File
	for name, content := range o.provisioner.GitUserFiles(ctx) {
		files = append(files, client.File{Name: name, Content: content})
	}
	for program, script := range o.provisioner.StandIns() {
		name := path.Join(tunnel.StandInDir, program, program)
		files = append(files, client.File{Name: name, Content: script, Executable: true})
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return files
	}
	aliases := sshalias.Config(home, o.provisioner.SSHHosts())
	if aliases == "" {
		return files
	}
	// A gateway replaces the second file with one that starts in the same way.
	return append(files,
		client.File{Name: sshalias.File, Content: aliases},
		client.File{Name: ".ssh/config", Content: sshalias.Include})
}

// TranslateGitPaths returns a command's arguments or variables with the sandbox's path in place of the host's, for
// each file in which git hands a commit message to a hook.
func (s *Sandbox) TranslateGitPaths(texts []string) []string {
	if s.work == nil {
		return texts
	}
	return s.work.TranslateGitPaths(texts)
}
