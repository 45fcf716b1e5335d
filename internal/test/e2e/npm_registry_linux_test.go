package e2e

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// publishNPMPackages is a script that fills site/npm with packages, in the layout of npm's own registry. Its argument is
// the URL at which site is served.
const publishNPMPackages = `cd ..; mkdir package
	for name in tool extra @team/tool; do
		tarball=npm/$name/-/${name#*/}-1.0.0.tgz; mkdir -p site/npm/$name/-
		echo '{"name":"'$name'","version":"1.0.0"}' >package/package.json; tar -czf site/$tarball package
		integrity=sha512-$(openssl dgst -sha512 -binary site/$tarball | base64 -w0)
		echo '{"name":"'$name'","dist-tags":{"latest":"1.0.0"},"time":{"1.0.0":"2020-01-01T00:00:00Z"},"versions":{"1.0.0":{
			"name":"'$name'","version":"1.0.0","dist":{"integrity":"'$integrity'","tarball":"'$1/$tarball'"}}}}' >site/npm/$name/metadata
	done`

// startNPMRegistry starts a registry that needs a token, and returns its URL and the flags that use it.
func (f *fixture) startNPMRegistry() (url string, flags []string) {
	const token = "npm_dummy0123456789"
	registry, caFile := StartTLS(f, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		serveNPMSite(w, r, f.root+"/site")
	})
	f.sh(publishNPMPackages, registry.URL)
	f.sh(`echo '{"name":"mine","version":"1.0.0"}' >package.json`)
	f.setenv("PARALLEL_CC_NPM_TOKEN="+token, "NODE_EXTRA_CA_CERTS="+caFile)
	url = registry.URL + "/npm/"
	return url, append(hostToolFlags(f.T), "--npm-registry", url, "--no-cache",
		"-e", "npm_config_update_notifier=false", "-e", "npm_config_fetch_retries=0")
}

// In a lock file, npm's own registry stands for the configured one. The sandboxes here have no other way out.
func TestNPMInstallsALockFileOfThePublicRegistryFromAMirror(t *testing.T) {
	f := newFixture(t)
	url, flags := f.startNPMRegistry()
	const public = "https://registry.npmjs.org/"
	f.runInSandbox("npm install --silent tool", flags...)
	f.sh(`rm -r node_modules; sed -i "s|$1|$2|" package-lock.json`, url, public)
	Equal(t, "from the public registry's URL", f.runInSandbox("npm ci --silent; ls node_modules", flags...), "tool")

	f.runInSandbox("npm install --silent extra", flags...)
	Contains(t, f.sh("cat package-lock.json"), public+"tool/-/", url+"extra/-/")
	Equal(t, "from both registries' URLs", f.runInSandbox("npm ci --silent; ls node_modules", flags...), "extra\ntool")

	f.runInSandbox("npm uninstall --silent extra", flags...)
	f.sh(`git init -q lib; cd lib; echo '{"name":"lib","version":"1.0.0"}' >package.json; git add .; git commit -qm lib
		git clone -q --bare . ../../lib.git; cd ..; rm -rf lib`)
	flags = append(flags, "--mount", f.root+"/lib.git:/lib.git")
	f.runInSandbox("npm install --silent --package-lock-only git+file:///lib.git", flags...)
	Equal(t, "beside a git dependency", f.runInSandbox("npm ci --silent; ls node_modules", flags...), "lib\ntool")
}

func TestPNPMInstallsThroughTheBroker(t *testing.T) {
	t.Parallel()
	// Version 10 is written in JavaScript, and reads npm's settings. Version 12 is a native program, and has its own.
	for version, command := range map[string]string{
		"10": "node /opt/pnpm/pnpm/bin/pnpm.cjs",
		"12": "/opt/pnpm/@pnpm/exe.linux-*[0-9]/pnpm",
	} {
		t.Run(version, func(t *testing.T) {
			modules := os.Getenv("PARALLEL_CC_TEST_PNPM_" + version)
			Require(t, modules != "", "pnpm; see scripts/test.sh")
			f := newFixture(t)
			url, flags := f.startNPMRegistry()
			f.sh(`printf '%s\n' registry=$1 @team:registry=$1 >.npmrc; echo 'updateNotifier: false' >pnpm-workspace.yaml`, url)
			pnpm := func(args string) {
				t.Helper()
				f.cli(0, slices.Concat([]string{"sandbox-run", "--mount", modules + ":/opt/pnpm"}, flags,
					[]string{"--", "bash", "-c", command + " --store-dir /tmp/store --config.fetch-retries=0 " + args})...)
			}
			pnpm("add tool @team/tool")
			lock := f.sh("cat pnpm-lock.yaml")
			Equal(t, "the lock file has a URL: "+lock, strings.Contains(lock, "://"), false)
			f.sh("rm -r node_modules")
			pnpm("install --frozen-lockfile")
			Contains(t, f.sh("cat node_modules/{,@team/}tool/package.json"), `"tool"`, `"@team/tool"`)
		})
	}
}

// serveNPMSite answers a request to a registry from the files that publishNPMPackages wrote to site.
func serveNPMSite(w http.ResponseWriter, r *http.Request, site string) {
	file := site + r.URL.Path
	if !strings.HasSuffix(file, ".tgz") {
		w.Header().Set("Content-Type", "application/json")
		file += "/metadata"
	}
	http.ServeFile(w, r, file)
}
