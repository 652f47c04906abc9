#!/bin/sh
# Downloads the Byleave shim from the server that sent this script, and runs `byleave install`.
#
#   curl -fsSL URL/install.sh | sh
#   curl -fsSL URL/install.sh | sh -s -- --token ENROLL_TOKEN --yes [--agent NAME]...
#
# The braces make the shell read to the last line first, so a truncated copy runs nothing.
{
set -eu

server='@BYLEAVE_URL@'

fail() {
    printf 'byleave: %s\n' "$1" >&2
    exit 1
}

# Only a literal loopback host passes: `127.0.0.1.example.com` and `localhost@example.com` do not.
require_safe_server() {
    case $server in https://*) return ;; esac
    printf '%s\n' "$server" | grep -Eq '^http://(localhost|127(\.[0-9]+){3}|\[::1\])(:[0-9]+)?(/|$)' ||
        fail "$server is not https, and plain http is accepted only for this machine. Ask your admin to turn on TLS."
}

platform() {
    case $(uname -s) in
        Linux) os=linux ;;
        Darwin) os=macos ;;
        MINGW* | MSYS* | CYGWIN*) fail "on Windows, run this in PowerShell: irm $server/install.ps1 | iex" ;;
        *) os=$(uname -s | tr '[:upper:]' '[:lower:]') ;;
    esac
    case $(uname -m) in
        amd64) arch=x86_64 ;;
        arm64) arch=aarch64 ;;
        *) arch=$(uname -m) ;;
    esac
    echo "$os-$arch"
}

# Redirects are not followed, so nothing can move the download to another host or to plain http.
download() {
    status=$(curl -sS --connect-timeout 10 --speed-limit 1 --speed-time 30 -o "$2" -w '%{http_code}' "$1") ||
        fail "could not download $1. Nothing was changed."
    [ "$status" = 200 ] || fail "$1 answered $status: $(head -c 600 "$2")"
}

sha256() {
    if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

require_safe_server
command -v curl >/dev/null || fail "curl is needed to download the shim."
[ -d "${HOME:-}" ] || fail "HOME must name your home folder."
url=$server/downloads/$(platform)/byleave

# Not the temp folder, where running programs is often forbidden.
scratch=$(mktemp -d "$HOME/.byleave-download.XXXXXX") || fail "cannot write to $HOME."
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM

download "$url" "$scratch/byleave"
download "$url.sha256" "$scratch/digest"
[ "$(sha256 "$scratch/byleave")" = "$(cut -d ' ' -f 1 "$scratch/digest")" ] ||
    fail "the download does not match its SHA-256. Nothing was changed; try again."
chmod 755 "$scratch/byleave"
"$scratch/byleave" --version >/dev/null </dev/null ||
    fail "the server's shim does not start on this machine. Ask your admin for a build that suits it."

# Stdin is this script, so the installer puts its questions to the terminal itself.
"$scratch/byleave" install --server "$server" "$@" </dev/null
}
