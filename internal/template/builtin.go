package template

import (
	"encoding/json"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/textfile"
)

// BinDir leads PATH in a sandbox with a template. Any user can install there.
const BinDir = provider.HomeDir + "/.local/bin"

const (
	nodeName   = "node-20-typescript"
	nextName   = "full-stack-nextjs"
	pythonName = "python-3.12-fastapi"
)

// builtIn are named as in the TypeScript parallel-cc. Node and Python come from the image.
func builtIn() []Template {
	const (
		npmGlobal  = `npm install --global --prefix "$HOME/.local" --no-fund `
		npmProject = "if [ -f package.json ]; then npm install --no-fund; fi"
		pip        = "PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --user "
		heap       = "--max-old-space-size=4096"
	)
	all := []Template{{
		Name: nodeName, Description: "Node.js with TypeScript, ESLint and Prettier",
		SetupCommands: []string{npmGlobal + "typescript@latest eslint@latest prettier@latest", npmProject},
		AllowHosts:    []string{"@npm"},
		Environment:   Environment{"NODE_ENV": "development", "NODE_OPTIONS": heap},
	}, {
		Name: nextName, Description: "Next.js, with Playwright's Chromium for browser tests",
		SetupCommands: []string{
			npmGlobal + "next@latest", npmProject,
			// Only root can add the system's libraries for it.
			`npx --yes playwright install $([ "$(id -u)" != 0 ] || echo --with-deps) chromium`,
		},
		AllowHosts:  []string{"@npm", "@apt", "cdn.playwright.dev", "playwright.download.prss.microsoft.com", "storage.googleapis.com"},
		Environment: Environment{"NODE_ENV": "development", "NODE_OPTIONS": heap, "NEXT_TELEMETRY_DISABLED": "1"},
	}, {
		Name: pythonName, Description: "Python with FastAPI, pytest, ruff and mypy",
		SetupCommands: []string{pip + "--upgrade pip", pip + "fastapi uvicorn pytest pytest-asyncio ruff mypy httpx"},
		AllowHosts:    []string{"@pypi"},
		Environment:   Environment{"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
	}}
	for i := range all {
		all[i].E2BTemplate, all[i].BuiltIn = DefaultE2B, true
	}
	return all
}

// Detect returns the built-in template that suits the project in dir, if one does.
func Detect(dir string) (Template, bool) {
	var manifest struct{ Dependencies, DevDependencies fields }
	name, file := "", filepath.Join(dir, "package.json")
	text := ""
	if fsutil.IsRegular(file) {
		text, _ = textfile.ReadForeign(file)
	}
	switch {
	case json.Unmarshal([]byte(text), &manifest) == nil:
		if name = nodeName; manifest.Dependencies["next"] != nil || manifest.DevDependencies["next"] != nil {
			name = nextName
		}
	case fsutil.Exists(filepath.Join(dir, "pyproject.toml")), fsutil.Exists(filepath.Join(dir, "requirements.txt")):
		name = pythonName
	}
	return named(builtIn(), name)
}
