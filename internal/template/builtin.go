package template

import "parallel-cc/internal/provider"

// BinDir comes first on PATH. Any user can install programs there.
const BinDir = provider.HomeDir + "/.local/bin"

// The built-in templates have the same names as in the TypeScript parallel-cc.
const (
	nodeName   = "node-20-typescript"
	nextName   = "full-stack-nextjs"
	pythonName = "python-3.12-fastapi"
)

// These commands install programs in BinDir.
const (
	npmInstallGlobal = `npm install --global --prefix "$HOME/.local" --no-fund `
	pipInstall       = "PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --user "
)

const npmInstallProject = "if [ -f package.json ]; then npm install --no-fund; fi"

// builtInTemplates returns the templates that need no file. They expect the image to provide Node and Python.
func builtInTemplates() []Template {
	const nodeOptions = "--max-old-space-size=4096"
	templates := []Template{{
		Name:        nodeName,
		Description: "Node.js with TypeScript, ESLint and Prettier",
		SetupCommands: []string{
			npmInstallGlobal + "typescript@latest eslint@latest prettier@latest",
			npmInstallProject,
		},
		AllowHosts:  []string{"@npm"},
		Environment: Environment{"NODE_ENV": "development", "NODE_OPTIONS": nodeOptions},
	}, {
		Name:        nextName,
		Description: "Next.js, with Playwright's Chromium for browser tests",
		SetupCommands: []string{
			npmInstallGlobal + "next@latest",
			npmInstallProject,
			// Only root can install the system libraries that Chromium needs.
			`npx --yes playwright install $([ "$(id -u)" != 0 ] || echo --with-deps) chromium`,
		},
		AllowHosts: []string{
			"@npm", "@apt", "cdn.playwright.dev", "playwright.download.prss.microsoft.com", "storage.googleapis.com",
		},
		Environment: Environment{
			"NODE_ENV": "development", "NODE_OPTIONS": nodeOptions, "NEXT_TELEMETRY_DISABLED": "1",
		},
	}, {
		Name:        pythonName,
		Description: "Python with FastAPI, pytest, ruff and mypy",
		SetupCommands: []string{
			pipInstall + "--upgrade pip",
			pipInstall + "fastapi uvicorn pytest pytest-asyncio ruff mypy httpx",
		},
		AllowHosts:  []string{"@pypi"},
		Environment: Environment{"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
	}}
	for i := range templates {
		templates[i].E2BTemplate = DefaultE2B
		templates[i].BuiltIn = true
	}
	return templates
}
