package e2e

import (
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// storesImage sets the variables of the official images, and has downloaded a Go module, a crate and a Maven artifact.
const storesImage = `ENV GOPATH=/go CARGO_HOME=/usr/local/cargo MAVEN_CONFIG=/root/.m2 GEM_HOME=/usr/local/bundle \
		PIP_NO_CACHE_DIR=1 NPM_CONFIG_CACHE=/tmp/npm DENO_DIR=/deno-dir/ COMPOSER_HOME=/tmp
	VOLUME /home/gradle/.gradle
	RUN for file in /go/pkg/mod/cache/download/m.zip /usr/local/cargo/registry/cache/c.crate /usr/local/cargo/config.toml \
		/usr/share/maven/ref/repository/a.jar; do mkdir -p ${file%/*}; echo ${file##*/} >$file; done`

func TestStoresAreInTheCacheWhateverTheImageSets(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	image := []string{"--image", f.buildImage(storesImage)}
	const stores = `. ~/.mavenrc; maven=${MAVEN_OPTS#*=}; maven=${maven% }
		stores="$GOMODCACHE $CARGO_HOME $GEM_HOME $npm_config_cache $DENO_DIR $COMPOSER_CACHE_DIR $GRADLE_USER_HOME
			$YARN_GLOBAL_FOLDER $NUGET_PACKAGES $maven"; `
	const readImageFiles = `cat $GOMODCACHE/cache/download/* $CARGO_HOME/registry/cache/* $CARGO_HOME/config.toml $maven/a.jar | xargs`
	const imageFiles = "m.zip c.crate config.toml a.jar"
	Equal(t, "the first run",
		f.runQuietly(stores+`for store in $stores; do mkdir -p $store; touch $store/new; done; `+readImageFiles+`
			echo "[$PIP_NO_CACHE_DIR$MAVEN_CONFIG$NPM_CONFIG_CACHE]" $GEM_PATH $GOPATH ${PATH%%:*}`, image...),
		imageFiles+"\n[] /usr/local/bundle: /home/sandbox/go /home/sandbox/.local/bin")
	Equal(t, "stores that another worktree finds filled",
		f.runQuietly(stores+`for store in $stores; do ls $store/new; done | wc -l`, append(image, "--repo", "../main")...), "10")
	Equal(t, "with --no-cache", f.runQuietly(stores+readImageFiles, append(image, "--no-cache")...), imageFiles)

	f.sh("mkdir ../modules")
	Equal(t, "beside a read-only mount that has no store",
		f.runQuietly(stores+"echo $maven $GOMODCACHE", append(image, "--mount", "../modules:/usr/share", "--mount", "../modules:/go")...),
		"/home/sandbox/.cache/maven/repository /home/sandbox/.cache/go-mod")
	Equal(t, "the user's own choices",
		f.runQuietly(`echo $CARGO_HOME $PIP_NO_CACHE_DIR $GOMODCACHE $PATH; env | grep -i ^npm_config_cache`, append(image,
			"-e", "CARGO_HOME=/mine", "-e", "PIP_NO_CACHE_DIR=1", "-e", "NPM_CONFIG_CACHE=/mine", "-e", "PATH=/bin",
			"--mount", "../modules:/go/pkg/mod:rw")...),
		"/mine 1 /go/pkg/mod /bin\nNPM_CONFIG_CACHE=/mine")
}

func TestStoresStayInTheCacheAfterARestart(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.createKept("--image", f.buildImage("ENV GOPATH=/go PIP_NO_CACHE_DIR=1"), "-e", "CARGO_HOME=/mine")
	f.cli(0, "sandbox", "hibernate", "box")
	f.cli(0, "sandbox", "resume", "box")
	Equal(t, "the variables", f.exec(`echo $GOMODCACHE $CARGO_HOME "[$PIP_NO_CACHE_DIR]"`), "/home/sandbox/.cache/go-mod /mine []")

	// The cache is in use, although no session names the main worktree.
	Equal(t, "pruned", f.cli(0, "sandbox", "prune", "--caches"), "parallel-cc: nothing to remove\n")
	f.killAndCheck()
}

func TestPNPMGetsAStoreOfItsOwnAtTheHostsPath(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		store := f.home + "/.local/share/pnpm/store"
		f.sh(`mkdir -p $1/v10; touch $1/v10/of-the-host pnpm-lock.yaml`, store)
		Contains(f, f.runForOutput(`cat ~/.config/pnpm/*; touch `+store+`/of-the-sandbox`), `store-dir="`+store+`"`, `storeDir: "`+store+`"`)
		Equal(f, "the sandbox's store", f.runForOutput("ls "+store), "of-the-sandbox")
		Equal(f, "with --no-cache", f.runForOutput("touch "+store+"/other; ls "+store, "--no-cache"), "other")
		Equal(f, "in a copy", f.runForOutput("ls "+store, "--workspace", "copy"), "of-the-sandbox")
		Equal(f, "the host's store", f.sh("ls "+store), "v10")
	})
}

func TestNativeSandboxStartsThoughPNPMsStoreCannotBeCreated(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser()).useNative()
	f.setenv("pnpm_config_store_dir=/usr/local/missing/store")
	f.sh("touch pnpm-lock.yaml")
	Contains(t, f.runForOutput("cat ~/.config/pnpm/rc"), `store-dir="/home/sandbox/.cache/pnpm-store"`)
}

// What a captured template has in the home directory takes the place of the cache, and of the image's global packages.
func TestCapturedHomeReplacesTheLinksOfPackageManagers(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.createKept("--image", f.buildImage(`RUN mkdir -p /lib/node_modules/tool; echo {} >/lib/node_modules/tool/package.json; \
		touch /bin/java /bin/node; chmod +x /bin/java /bin/node`))
	f.exec(`for dir in ~/.m2/repository ~/.local/lib/node_modules/tool; do test -L $dir; rm $dir; mkdir $dir; echo captured >$dir/a; done`)
	f.cli(0, "templates", "capture", "box", "with-links")
	Equal(t, "Maven's repository and the global package",
		f.runInSandbox(`. ~/.mavenrc; dir=${MAVEN_OPTS#*=}; cat ${dir% }/a ~/.local/lib/node_modules/tool/a`, "--use-template", "with-links"),
		"captured\ncaptured")
	f.cli(0, "templates", "delete", "--force", "with-links")
	f.killAndCheck()
}

func TestToolsOfTheImageAreFoundAfterTheirHomesMove(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	image := f.buildImage(`ENV GOPATH=/go CARGO_HOME=/cargo GEM_HOME=/bundle PATH=/usr/bin:/bin:/go/bin
		RUN for file in /go/bin/lint /go/bin/git /cargo/bin/rustup /bundle/bundler/gems/rails; do \
			mkdir -p ${file%/*}; echo "echo $file" >$file; chmod +x $file; done`)
	Equal(t, "the tools",
		f.runQuietly(`$GOPATH/bin/lint; $CARGO_HOME/bin/rustup; $GEM_HOME/bundler/gems/rails; command -v git`, "--image", image),
		"/go/bin/lint\n/cargo/bin/rustup\n/bundle/bundler/gems/rails\n/usr/bin/git")
}
