//! Which paths hold credentials. Paths here are absolute and in lower case.

use super::paths::{below_any_home, is_within, name, parent};
use crate::lower::{among, glob};

/// Everything in these is secret, but for what [`is_public`] lists.
#[rustfmt::skip]
const FOLDERS: &[&str] = &[
    ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".oci", ".password-store", ".config/gcloud", ".config/op",
    ".config/sops", ".config/age", ".local/share/keyrings", "library/keychains", "etc/ssl/private", "run/secrets",
    "etc/wireguard", "etc/kubernetes/pki", ".ethereum/keystore", "microsoft/credentials", ".secrets",
    ".electrum/wallets", ".bitcoin/wallets", ".foundry/keystores", ".config/1password", ".config/bitwarden cli",
    ".subversion/auth", ".wrangler/config", "etc/networkmanager/system-connections", ".cloudflared", ".aliyun",
];
#[rustfmt::skip]
const FILES: &[&str] = &[
    ".env", ".netrc", "_netrc", ".pgpass", ".my.cnf", ".mylogin.cnf", ".git-credentials", ".pypirc", ".vault-token",
    ".htpasswd", ".s3cfg", ".boto", ".terraformrc", ".dockercfg", ".databrickscfg", ".dev.vars", ".envrc.local", "id_rsa", "id_dsa",
    "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk", "credentials.json", "credentials.toml",
    "credentials.yml", "credentials.yaml", ".credentials.json", "secrets.json", "secrets.yml", "secrets.yaml",
    "secrets.toml", "kubeconfig", "wallet.dat", "application_default_credentials.json", "oauth_creds.json",
    "credentials.tfrc.json", "login data", "logins.json", "key4.db", "cookies.sqlite", "default/cookies",
    ".docker/config.json", "containers/auth.json", ".config/gh/hosts.yml", ".config/hub", "glab-cli/config.yml",
    "git/credentials", ".gem/credentials", ".cargo/credentials", ".m2/settings.xml", ".composer/auth.json",
    "composer/auth.json", "rclone/rclone.conf", "doctl/config.yaml", ".fly/config.yml", ".netlify/config.json",
    "com.vercel.cli/auth.json", "huggingface/token", ".huggingface/token", ".kaggle/kaggle.json", ".codex/auth.json",
    "opencode/auth.json", "github-copilot/hosts.json", "github-copilot/apps.json", "etc/shadow", "etc/shadow-",
    "etc/gshadow", "etc/master.passwd", "etc/krb5.keytab", "kubernetes/admin.conf", "k3s/k3s.yaml", "config/sam",
    "terraform.tfstate", "network/cookies", "default/web data", "cookies.binarycookies", ".config/solana/id.json",
    ".authinfo", ".msmtprc", ".passwd-s3fs", ".pulumi/credentials.json", "stripe/config.toml", ".config/hcloud/cli.toml",
    "ngrok/ngrok.yml", ".ngrok2/ngrok.yml", ".snowsql/config", ".snowflake/connections.toml", ".mc/config.json",
    "filezilla/sitemanager.xml", "filezilla/recentservers.xml", "mysql/debian.cnf", ".doppler/.doppler.yaml",
    ".railway/config.json", ".circleci/cli.yml", "configstore/firebase-tools.json", "argocd/config", "helm/repositories.yaml",
    "registry/config.json", ".config/scw/config.yaml", ".config/linode-cli", ".pg_service.conf", ".smbcredentials",
];
/// A project's copy of these holds settings; the home's holds tokens, or commands that were typed with them.
const HOME_FILES: &str =
    "/.npmrc /.yarnrc.yml /.gradle/gradle.properties /.bundle/config /.sentryclirc /.dbt/profiles.yml";
const KEY_EXTENSIONS: &str = "key pem p12 pfx p8 jks keystore ppk kdbx keytab env";
const SAMPLE_WORDS: &str =
    "example examples sample template tmpl tpl dist default defaults schema stub mock fake dummy";
const SOURCE_EXTENSIONS: &str = "pub md txt ts js mjs cjs py go rs rb sh j2";
const FIXTURE_FOLDERS: &str = "testdata fixtures __fixtures__ test-fixtures node_modules site-packages";

fn same(pattern: &str, known: &str, is_glob: bool) -> bool {
    pattern == known || is_glob && glob::matches_name(pattern, known)
}

/// Whether the path's last components are `tail`. A wildcard counts only if it is aimed at the tail's first name.
pub fn ends_with(path: &str, tail: &str, is_glob: bool) -> bool {
    if !is_glob {
        return path.strip_suffix(tail).is_some_and(|rest| rest.ends_with('/'));
    }
    let mut components = path.rsplit('/');
    let mut first = "";
    let all_match = tail.rsplit('/').all(|known| {
        first = components.next().unwrap_or_default();
        same(first, known, true)
    });
    let spelled_out = first.find(['*', '?', '[']).unwrap_or(usize::MAX);
    all_match && (first.starts_with('.') || spelled_out >= 3 || tail.contains('/') && spelled_out >= 1)
}

/// The path and each folder above it.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| path.rsplit_once('/').map(|(parent, _)| parent))
}

fn is_public(path: &str) -> bool {
    let file = name(path);
    file.ends_with(".pub")
        || file.starts_with("known_hosts")
        || grants_access(path)
        || among("gpg.conf gpg-agent.conf pubring.kbx pubring.gpg allowed_signers", file)
        || ends_with(path, ".aws/config", false)
        || path.contains("/.kube/cache")
}

/// Harmless to read, but a change lets someone else in.
pub fn grants_access(path: &str) -> bool {
    name(parent(path)) == ".ssh" && among("authorized_keys authorized_keys2 config rc", name(path))
}

pub fn is_env_file(path: &str) -> bool {
    let file = name(path);
    file.ends_with(".env") || file.strip_prefix(".env").is_some_and(|rest| rest.starts_with(['.', '-', '_', '*']))
}

fn is_named_like_a_secret(path: &str) -> bool {
    let file = name(path);
    let extension = file.rsplit_once('.').map_or("", |(_, extension)| extension);
    let words = || file.split(['.', '-', '_']);
    let is_key = among(KEY_EXTENSIONS, extension) && !among("process.env import.meta.env", file);
    let is_account = extension == "json"
        && ["service-account", "service_account", "serviceaccount", "client_secret"]
            .iter()
            .any(|word| file.contains(word));
    let is_ssh_key = ["id_rsa", "id_ed25519", "id_ecdsa", "ssh_host_"].iter().any(|start| file.starts_with(start));
    let is_certificate = || {
        words().any(|word| among("pub public pubkey", word))
            || extension == "pem"
                && !file.contains("key")
                && words()
                    .any(|word| among("ca cacert cert certs certificate chain fullchain crt csr bundle dhparam", word))
            || is_within(path, "/etc/ssl/certs")
    };
    (is_key || is_account || is_ssh_key || is_env_file(path))
        && !among(SOURCE_EXTENSIONS, extension)
        && !words().any(|word| among(SAMPLE_WORDS, word))
        && !is_certificate()
}

/// A credential file, or a folder of them.
pub fn is_credential(path: &str, is_glob: bool) -> bool {
    // Most paths have no hidden or system folder in them, and need no look at each ancestor.
    let may_be_in_folder =
        path.contains("/.") || ["keychains", "/etc/", "/run/", "microsoft"].iter().any(|word| path.contains(word));
    let in_folder = || ancestors(path).any(|folder| FOLDERS.iter().any(|tail| ends_with(folder, tail, is_glob)));
    FILES.iter().any(|tail| ends_with(path, tail, is_glob))
        || is_named_like_a_secret(path)
        || may_be_in_folder && in_folder() && !is_public(path)
        || below_any_home(path).is_some_and(|rest| among(HOME_FILES, rest))
        || below_any_home(path).is_some_and(|rest| is_kept_by_a_tool(rest, is_glob))
        || path.starts_with("/proc/") && name(path) == "environ"
}

/// Tools are endless, but in their own corner of a home they give their logins much the same names.
fn is_kept_by_a_tool(in_home: &str, is_glob: bool) -> bool {
    const NAMES: &str =
        "auth credential credentials creds token tokens secret secrets password passwords pass apikey cookies";
    let (stem, extension) = name(in_home).trim_start_matches('.').split_once('.').unwrap_or((name(in_home), ""));
    let is_tools = ["/.", "/library/application support/", "/appdata/"].iter().any(|start| in_home.starts_with(start));
    let depth = in_home.matches('/').count();
    let is_login = stem.rsplit(['.', '_', '-']).next().is_some_and(|word| among(NAMES, word))
        && (extension.is_empty() || among("json toml yml yaml ini xml db txt", extension));
    let is_history = depth == 1 && (in_home.ends_with("_history") || is_glob && in_home.ends_with("history"));
    // Deeper down are the packages and checkouts that tools keep, whose folders may have any name.
    is_tools
        && (is_login && depth <= 3 + usize::from(!extension.is_empty()) && !in_home.contains("/worktrees/")
            || is_history)
}

/// Made-up credentials that come with tests or with a library.
pub fn is_fixture(path: &str) -> bool {
    path.split('/').any(|folder| among(FIXTURE_FOLDERS, folder))
}

/// Fine to look at, but not to send away: mostly folders that have credential files somewhere below.
pub fn holds_credentials(path: &str) -> bool {
    matches!(path, "/" | "/etc" | "/etc/passwd" | "/home")
        || ["/google/chrome", "/google-chrome", "/chromium", "/.mozilla", "/firefox"].iter().any(|browser| {
            below_any_home(path).is_some_and(|rest| {
                ["/.", "/library/", "/appdata/"].iter().any(|start| rest.starts_with(start)) && rest.contains(browser)
            })
        })
        || below_any_home(path)
            .is_some_and(|rest| rest.is_empty() || among("/.config /.config/gh /.docker /.codex", rest))
}
