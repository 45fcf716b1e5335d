package template

import (
	"encoding/json"
	"slices"
	"strings"
)

type packageJSON struct {
	PackageManager  string     `json:"packageManager"`
	Dependencies    jsonObject `json:"dependencies"`
	DevDependencies jsonObject `json:"devDependencies"`
}

func (m packageJSON) dependsOn(name string) bool {
	return m.Dependencies[name] != nil || m.DevDependencies[name] != nil
}

func (p project) nodeSetup() Setup {
	var manifest packageJSON
	if json.Unmarshal([]byte(p.read("package.json")), &manifest) != nil {
		return Setup{}
	}
	setup := Setup{Commands: p.nodeCommands(manifest), Hosts: []string{"@npm"}}
	if !manifest.dependsOn("next") {
		return setup
	}
	// A Next.js project also gets the tools of its built-in template, which installs the project with npm.
	next, _ := findByName(builtInTemplates(), nextName)
	isProjectInstall := func(command string) bool { return command == npmInstallProject }
	return setup.followedBy(Setup{
		Commands: slices.DeleteFunc(next.SetupCommands, isProjectInstall),
		Hosts:    next.AllowHosts,
	})
}

// nodeCommands returns the commands that install the project's package manager, if it is missing, and then the
// project's packages. They leave a lock file as it is.
func (p project) nodeCommands(manifest packageJSON) []string {
	const enableCorepack = "{ command -v corepack >/dev/null || " + npmInstallGlobal + "--force corepack; } && " +
		"corepack enable"
	provide := func(program string) string {
		if manifest.PackageManager != "" && program != "bun" {
			return enableCorepack
		}
		return "command -v " + program + " >/dev/null || " + npmInstallGlobal + program
	}
	install := func(program, frozenFlag string, locks ...string) []string {
		if p.has(locks...) {
			return []string{provide(program), program + " install " + frozenFlag}
		}
		return []string{provide(program), program + " install"}
	}
	switch p.nodePackageManager(manifest) {
	case "pnpm":
		return install("pnpm", "--frozen-lockfile", "pnpm-lock.yaml")
	case "bun":
		return install("bun", "--frozen-lockfile", "bun.lock", "bun.lockb")
	case "yarn":
		if strings.Contains(p.read("yarn.lock"), "\n__metadata:") { // Only Yarn 2 and later write this key.
			return install("yarn", "--immutable", "yarn.lock")
		}
		return install("yarn", "--frozen-lockfile", "yarn.lock")
	}
	if p.has("package-lock.json", "npm-shrinkwrap.json") {
		return []string{"npm ci --no-fund"}
	}
	return []string{"npm install --no-fund --no-package-lock"}
}

func (p project) nodePackageManager(manifest packageJSON) string {
	named, _, _ := strings.Cut(manifest.PackageManager, "@")
	switch {
	case named != "":
		return named
	case p.has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		return "pnpm"
	case p.has("yarn.lock"):
		return "yarn"
	case p.has("bun.lock", "bun.lockb"):
		return "bun"
	}
	return "npm"
}
