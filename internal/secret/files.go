// Package secret recognises the files and variables that hold credentials, and masks their values in output.
package secret

import (
	"path"
	"slices"
	"strings"
)

// IsFile reports whether a file holds credentials, going by its slash-separated path in any letter case.
//
// A match is kept from agents and from our commits, so a name is listed only if projects rarely use it for
// source: auth.json is also a translation, and a directory named secrets is often a package.
// This runs for every file of a checkout, which is why it compares names and matches no globs.
func IsFile(name string) bool {
	name = trimBackupSuffix(strings.ToLower(name))
	base := path.Base(name)
	if isConflictBackup(name) {
		return true
	}
	if isSample(base) {
		return false
	}
	return hasSecretName(base) || hasSecretExtension(base) || hasSecretPrefix(base) || isInToolDirectory(name)
}

// MayBePublic reports whether a file that IsFile accepts has a name that certificates and public keys use too.
func MayBePublic(name string) bool {
	return slices.Contains([]string{".pem", ".key", ".jks", ".keystore"}, strings.ToLower(path.Ext(name)))
}

func trimBackupSuffix(name string) string {
	name = strings.TrimSuffix(name, "~")
	switch extension := path.Ext(name); extension {
	case ".bak", ".backup", ".old", ".orig", ".save":
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// isConflictBackup recognises NAME.host-ID, where `sandbox apply --force` keeps the user's side of a
// conflict. No rule that hid or ignored NAME matches that, and it may be a directory.
func isConflictBackup(name string) bool {
	const idLength = 8
	for {
		_, rest, found := strings.Cut(name, ".host-")
		if !found || len(rest) < idLength {
			return false
		}
		if strings.Trim(rest[:idLength], "0123456789abcdef") == "" {
			return true
		}
		name = rest
	}
}

// isSample recognises .env.example, example.env and prod.example.tfvars.
func isSample(base string) bool {
	extension := path.Ext(base)
	if isSampleWord(strings.TrimPrefix(extension, ".")) {
		return true
	}
	if extension != ".env" && extension != ".tfvars" {
		return false
	}
	stem := strings.TrimSuffix(base, extension)
	return isSampleWord(stem[strings.LastIndexAny(stem, ".-_")+1:])
}

func isSampleWord(word string) bool {
	return word == "example" || word == "sample" || word == "template" || word == "dist"
}

func hasSecretName(base string) bool {
	switch base {
	case // Git, HTTP and SSH
		".git-credentials", ".gitcookies", ".netrc", "_netrc", ".authinfo", ".htpasswd",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk",
		// Package and image registries
		".npmrc", ".pypirc", ".dockercfg", ".dockerconfigjson",
		// Databases
		".pgpass", "pgpass.conf", ".pg_service.conf", ".my.cnf", ".mylogin.cnf", ".databrickscfg",
		// Clouds
		".boto", ".s3cfg", ".passwd-s3fs", "rclone.conf", ".rclone.conf", "application_default_credentials.json",
		"service-account.json", "service_account.json", "service-account-key.json", "serviceaccountkey.json", "local.settings.json",
		// Infrastructure
		"kubeconfig", "kubeconfig.yaml", "kubeconfig.yml", "talosconfig", ".terraformrc", "terraform.rc", "credentials.tfrc.json",
		".vault-token", ".vault_pass", ".vault_pass.txt", ".vault-pass", ".vault_password", ".vault-password",
		// Applications and other tools
		"credentials.json", ".credentials.json", "credentials.toml", ".secrets", "secrets.toml", ".secrets.toml",
		".dev.vars", ".flaskenv", ".sentryclirc", "kaggle.json":
		return true
	}
	return false
}

func hasSecretExtension(base string) bool {
	switch path.Ext(base) {
	case ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".kdbx", ".keytab", ".ovpn",
		".kubeconfig", ".tfstate", ".tfvars", ".tfplan":
		return true
	case ".env":
		return base != "go.env" // the defaults of a Go toolchain
	case ".keystore":
		return base != "debug.keystore" // Android's has a published password, and projects commit it
	}
	return strings.Contains(base, ".tfstate.") || strings.HasSuffix(base, ".tfvars.json")
}

func hasSecretPrefix(base string) bool {
	if strings.HasPrefix(base, ".env") || strings.HasPrefix(base, ".dev.vars.") {
		return true
	}
	if path.Ext(base) != ".json" {
		return false
	}
	// Google's consoles and actions put an id after these.
	return strings.HasPrefix(base, "client_secret") || strings.HasPrefix(base, "gha-creds-") || strings.Contains(base, "-firebase-adminsdk-")
}

// isInToolDirectory is for names that say nothing without their directory.
func isInToolDirectory(name string) bool {
	base, parent := path.Base(name), path.Base(path.Dir(name))
	switch parent + "/" + base {
	case ".aws/credentials", ".docker/config.json", "containers/auth.json", ".kube/config", ".oci/config",
		".azure/accesstokens.json", ".azure/msal_token_cache.json", ".azure/service_principal_entries.json",
		".cargo/credentials", ".gem/credentials", ".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties",
		"./auth.json", ".composer/auth.json", "pypoetry/auth.toml", ".dbt/profiles.yml", "git/credentials",
		"gh/hosts.yml", "huggingface/token", ".codex/auth.json":
		return true
	}
	switch base {
	case "secrets.json", "secrets.yaml", "secrets.yml":
		return parent != "templates" // those of a Helm chart are source
	}
	if parent == ".ssh" && strings.HasPrefix(base, "id_") {
		return true
	}
	return IsDir(path.Dir(name))
}

// IsDir reports whether everything in a directory counts as secret.
func IsDir(name string) bool {
	rooted := "/" + strings.ToLower(name) + "/"
	return slices.ContainsFunc([]string{"/.gnupg/", "/.secrets/", "/.config/gcloud/", "/.aws/sso/cache/", "/.aws/cli/cache/"}, func(dir string) bool {
		return strings.Contains(rooted, dir)
	})
}
