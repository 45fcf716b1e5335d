// Package ci gives a sandboxed command what a CI system gives a step: the variables that describe the job, and the
// files through which the step reports its results. It passes no credential, and nothing that runs code on the host.
package ci

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hostenv"
)

// Variables returns the harmless variables of the CI system as NAME=VALUE entries. checkout is the host path that the
// sandbox has as its workspace, or "" if it has none. The command sees it at root.
func Variables(env hostenv.Env, checkout, root string) []string {
	names := slices.Concat([]string{"CI"}, gitHubNames(), gitLabNames())
	entries := env.Select(func(name string) bool {
		return slices.Contains(names, name) && !hasCredential(name, env.Get(name))
	})
	for _, name := range []string{"GITHUB_WORKSPACE", "CI_PROJECT_DIR"} {
		if dir := env.Get(name); dir != "" {
			entries = append(entries, name+"="+sandboxPath(checkout, root, dir))
		}
	}
	// The runner's own values would be wrong in the sandbox.
	for _, entry := range []string{"RUNNER_OS=Linux", "RUNNER_TEMP=/tmp"} {
		if env.Get(hostenv.Name(entry)) != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// hasCredential reports whether the variable is a URL with a user or a query, either of which may hold a token.
func hasCredential(name, value string) bool {
	if !strings.HasSuffix(name, "_URL") {
		return false
	}
	address, err := url.Parse(value)
	return err != nil || strings.Contains(value, "@") || address.RawQuery != ""
}

func sandboxPath(checkout, root, dir string) string {
	resolved, err := fsutil.Resolve(dir)
	if err != nil || checkout == "" {
		return dir
	}
	if name, inside := fsutil.Within(checkout, resolved); inside {
		return path.Join(root, name)
	}
	return dir
}

// gitHubNames lists each name instead of matching a prefix, because users give their secrets such prefixes too.
func gitHubNames() []string {
	return strings.Fields(`
		GITHUB_ACTION GITHUB_ACTION_REPOSITORY GITHUB_ACTIONS GITHUB_ACTOR GITHUB_ACTOR_ID GITHUB_API_URL
		GITHUB_BASE_REF GITHUB_EVENT_NAME GITHUB_GRAPHQL_URL GITHUB_HEAD_REF GITHUB_JOB
		GITHUB_REF GITHUB_REF_NAME GITHUB_REF_PROTECTED GITHUB_REF_TYPE
		GITHUB_REPOSITORY GITHUB_REPOSITORY_ID GITHUB_REPOSITORY_OWNER GITHUB_REPOSITORY_OWNER_ID
		GITHUB_RETENTION_DAYS GITHUB_RUN_ATTEMPT GITHUB_RUN_ID GITHUB_RUN_NUMBER GITHUB_SERVER_URL GITHUB_SHA
		GITHUB_TRIGGERING_ACTOR GITHUB_WORKFLOW GITHUB_WORKFLOW_REF GITHUB_WORKFLOW_SHA
		RUNNER_ARCH RUNNER_DEBUG RUNNER_ENVIRONMENT RUNNER_NAME`)
}

func gitLabNames() []string {
	return strings.Fields(`
		GITLAB_CI GITLAB_USER_ID GITLAB_USER_LOGIN GITLAB_USER_NAME
		CI_API_GRAPHQL_URL CI_API_V4_URL CI_CONCURRENT_ID CI_CONCURRENT_PROJECT_ID CI_CONFIG_PATH CI_DEFAULT_BRANCH
		CI_COMMIT_AUTHOR CI_COMMIT_BEFORE_SHA CI_COMMIT_BRANCH CI_COMMIT_DESCRIPTION CI_COMMIT_MESSAGE
		CI_COMMIT_REF_NAME CI_COMMIT_REF_PROTECTED CI_COMMIT_REF_SLUG CI_COMMIT_SHA CI_COMMIT_SHORT_SHA
		CI_COMMIT_TAG CI_COMMIT_TAG_MESSAGE CI_COMMIT_TIMESTAMP CI_COMMIT_TITLE
		CI_ENVIRONMENT_NAME CI_ENVIRONMENT_SLUG CI_ENVIRONMENT_TIER CI_ENVIRONMENT_URL
		CI_EXTERNAL_PULL_REQUEST_IID CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_NAME
		CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME
		CI_JOB_GROUP_NAME CI_JOB_ID CI_JOB_MANUAL CI_JOB_NAME CI_JOB_NAME_SLUG CI_JOB_STAGE CI_JOB_STARTED_AT
		CI_JOB_STATUS CI_JOB_TIMEOUT CI_JOB_URL
		CI_MERGE_REQUEST_DIFF_BASE_SHA CI_MERGE_REQUEST_DRAFT CI_MERGE_REQUEST_EVENT_TYPE CI_MERGE_REQUEST_ID
		CI_MERGE_REQUEST_IID CI_MERGE_REQUEST_LABELS CI_MERGE_REQUEST_PROJECT_ID CI_MERGE_REQUEST_PROJECT_PATH
		CI_MERGE_REQUEST_PROJECT_URL CI_MERGE_REQUEST_REF_PATH CI_MERGE_REQUEST_SOURCE_BRANCH_NAME
		CI_MERGE_REQUEST_SOURCE_BRANCH_SHA CI_MERGE_REQUEST_SOURCE_PROJECT_PATH CI_MERGE_REQUEST_TARGET_BRANCH_NAME
		CI_MERGE_REQUEST_TARGET_BRANCH_SHA CI_MERGE_REQUEST_TITLE
		CI_NODE_INDEX CI_NODE_TOTAL CI_OPEN_MERGE_REQUESTS CI_PAGES_DOMAIN CI_PAGES_URL
		CI_PIPELINE_CREATED_AT CI_PIPELINE_ID CI_PIPELINE_IID CI_PIPELINE_NAME CI_PIPELINE_SOURCE CI_PIPELINE_URL
		CI_PROJECT_ID CI_PROJECT_NAME CI_PROJECT_NAMESPACE CI_PROJECT_PATH CI_PROJECT_PATH_SLUG
		CI_PROJECT_ROOT_NAMESPACE CI_PROJECT_TITLE CI_PROJECT_URL CI_PROJECT_VISIBILITY
		CI_REGISTRY CI_REGISTRY_IMAGE CI_RUNNER_ID
		CI_SERVER CI_SERVER_FQDN CI_SERVER_HOST CI_SERVER_NAME CI_SERVER_PORT CI_SERVER_PROTOCOL CI_SERVER_URL
		CI_SERVER_VERSION`)
}
