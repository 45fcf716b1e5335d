package e2e

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestRegistrySettingsOfGoAndPython(t *testing.T) {
	f := newFixture(t)
	f.setenv("GOPRIVATE=corp.test/*", "GOPROXY=https://dev:dummy-password@go.test,direct", "UV_INDEX_URL=https://uv.test/simple")
	f.sh(`mkdir -p ~/.config/pip; printf '[global]\nindex-url = https://pip.test/simple\n' >~/.config/pip/pip.conf`)
	const show = `echo $GOPRIVATE $GOPROXY $PIP_INDEX_URL $UV_INDEX_URL`
	Equal(t, "by default", f.runQuietly(show), "corp.test/*")
	f.cli(0, "config", "set", "sandbox.registrySettings", "go", "python")
	Equal(t, "on request", f.runForOutput(show, "-e", "UV_INDEX_URL=mine"), "corp.test/* https://go.test,direct https://pip.test/simple mine\n"+
		"parallel-cc: warning: the sandbox gets GOPROXY without its user name and password")
}

// The user's .npmrc names two registries on different hosts, each with its own token.
func TestNPMRCIsUsedOnlyOnRequestAndStaysOutside(t *testing.T) {
	f := newFixture(t)
	first, _ := f.startNPMRegistry()
	second := StartServer(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "dummy-password" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		serveNPMSite(w, r, f.root+"/second/site")
	})
	f.sh("mkdir -p ../second/start; cd ../second/start; "+publishNPMPackages, second.URL)
	f.sh(`printf '%s\r\n' registry=$1 "${1#https:}"':_authToken=${PARALLEL_CC_NPM_TOKEN}' \
		@team:registry=$2 "${2#http:}:_auth=$(printf dev:dummy-password | base64)" >~/.npmrc`, first, second.URL+"/npm/")
	flags := append(hostToolFlags(t), "--no-cache", "-e", "npm_config_update_notifier=false", "-e", "npm_config_fetch_retries=0")
	Equal(t, "by default", f.runInSandbox("env | grep -ci registry || true", flags...), "0")

	f.cli(0, "config", "set", "sandbox.registrySettings", "npm")
	f.runInSandbox("npm install --silent tool @team/tool", flags...)
	Contains(t, f.sh("cat package-lock.json; rm -r node_modules"), first+"tool/-/", second.URL+"/npm/@team/tool/-/")
	Equal(t, "from the lock file",
		f.runInSandbox(`npm ci --silent; ls node_modules; ! { env; find ~ -type f | xargs cat; } | grep -a -e npm_dummy -e ZGV2Om`, flags...),
		"@team\ntool")

	// pnpm 12 does not run on Node, so only its settings lead it to the two brokers.
	modules := os.Getenv("PARALLEL_CC_TEST_PNPM_12")
	Require(t, modules != "", "pnpm; see scripts/test.sh")
	f.sh("rm -r node_modules package-lock.json; echo 'updateNotifier: false' >pnpm-workspace.yaml")
	Equal(t, "with pnpm",
		f.runInSandbox("/opt/pnpm/@pnpm/exe.linux-*[0-9]/pnpm --config.fetch-retries=0 install >&2; ls node_modules",
			append(flags, "--mount", modules+":/opt/pnpm")...), "@team\ntool")
}

func TestNPMAddsTheFirstGitDependencyBesideAPublicLockFile(t *testing.T) {
	f := newFixture(t)
	url, flags := f.startNPMRegistry()
	f.runInSandbox("npm install --silent tool", flags...)
	f.sh(`rm -r node_modules; sed -i "s|$1|https://registry.npmjs.org/|" package-lock.json
		git init -q lib; cd lib; echo '{"name":"lib","version":"1.0.0"}' >package.json; git add .; git commit -qm lib
		git clone -q --bare . ../../lib.git; cd ..; rm -rf lib`, url)
	Equal(t, "a git dependency, and then a package of the registry",
		f.runInSandbox("npm install --silent git+file:///lib.git; npm install --silent extra; npm cache clean --force --silent; "+
			"npm ci --silent; ls node_modules; echo ${NODE_OPTIONS%% *}",
			append(flags, "--mount", f.root+"/lib.git:/lib.git", "-e", "NODE_OPTIONS=--no-warnings")...),
		"extra\nlib\ntool\n--no-warnings")
}

func TestYarnInstallsThroughTheBroker(t *testing.T) {
	t.Parallel()
	for version, script := range map[string]string{"1": "yarn/bin/yarn.js", "4": "@yarnpkg/cli-dist/bin/yarn.js"} {
		t.Run(version, func(t *testing.T) {
			modules := os.Getenv("PARALLEL_CC_TEST_YARN_" + version)
			Require(t, modules != "", "Yarn; see scripts/test.sh")
			f := newFixture(t)
			url, _ := f.startNPMRegistry()
			f.cli(0, "config", "set", "sandbox.npmRegistry", url)
			f.sh(`echo 'disable-self-update-check true' >.yarnrc
				printf 'nodeLinker: node-modules\nenableTelemetry: false\nnpmScopes: {team: {npmRegistryServer: "%s"}}\n' $1 >.yarnrc.yml`, url)
			// With a host allowed, Yarn 1 also has a proxy to use.
			flags := slices.Concat(hostToolFlags(t), []string{"--no-cache", "--mount", modules + ":/opt/yarn", "--allow-host", "other.test"})
			yarn := "node /opt/yarn/" + script
			f.runInSandbox(yarn+" add tool @team/tool", flags...)
			lock := f.sh("cat yarn.lock; rm -r node_modules")
			Equal(t, "the lock file names the broker: "+lock, strings.Contains(lock, "http://") || strings.Contains(lock, "__archiveUrl"), false)
			f.runInSandbox(yarn+" install --frozen-lockfile", flags...)
			Contains(t, f.sh("cat node_modules/{,@team/}tool/package.json"), `"tool"`, `"@team/tool"`)
		})
	}
}

// Forges such as GitLab take one token for their registry and for their API.
func TestProjectCannotTurnALoginIntoAccessToAWholeServer(t *testing.T) {
	f := newFixture(t)
	forge, caFile := StartTLS(t, RespondWith("{}"))
	f.setenv("NODE_EXTRA_CA_CERTS=" + caFile)
	f.sh(`printf '%s\n' "@team:registry=$1/packages/npm/" "${1#https:}/:_authToken=dummy" >~/.npmrc; echo "registry=$1/" >.npmrc`, forge.URL)
	const statuses = `token=$(sed -n "s|^${npm_config_registry#http:}:_authToken=||p" $NPM_CONFIG_USERCONFIG)
		for path in tool api/v4/projects/1/variables; do
			curl -so /dev/null -w '%{http_code} ' --oauth2-bearer $token $npm_config_registry$path
		done`
	flags := append(hostToolFlags(t), "--registry-settings", "npm")
	Equal(t, "at the URL that the project chose", f.runInSandbox(statuses, flags...), "200 403")
	f.sh(`echo "registry=$1" >>~/.npmrc`, forge.URL)
	Equal(t, "once the user names that URL", f.runInSandbox(statuses, flags...), "200 200")
}
