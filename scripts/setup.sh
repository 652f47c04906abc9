#!/bin/sh
# Installs what the tests need and the machine lacks. For Debian and Ubuntu; only system packages need root.
set -eu
cd "$(dirname "$0")/.."

node -e 'process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)' 2>/dev/null ||
  { echo "Install Node.js 26 or later, which runs the agents and the browser tests." >&2; exit 1; }

packages=
for pair in cc:build-essential chromium:chromium curl:curl git:git ip:iproute2 jq:jq make:make openssl:openssl \
  shellcheck:shellcheck sqlite3:sqlite3 unshare:util-linux; do
  PATH=$PATH:/usr/sbin command -v "${pair%:*}" >/dev/null || packages="$packages ${pair#*:}"
done
ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || packages="$packages postgresql"
if [ -n "$packages" ]; then
  [ "$(id -u)" = 0 ] || sudo=sudo
  ${sudo:-} apt-get update -qq
  # shellcheck disable=SC2086
  ${sudo:-} env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends fonts-dejavu-core $packages
fi

for program in actionlint docker-compose mailpit opa pwsh; do
  [ -x ".tools/conda/bin/$program" ] && continue
  command -v micromamba >/dev/null || { echo "Install micromamba, which fetches $program from conda-forge." >&2; exit 1; }
  micromamba create -y -q -p "$PWD/.tools/conda" -c conda-forge actionlint docker-compose mailpit opa powershell
done

if ! cmp -s tests/package-lock.json tests/node_modules/.installed; then
  # One agent's install script runs the agent, so scripts get a scratch home, an empty environment and no network.
  npm --prefix tests ci --ignore-scripts --no-audit --no-fund
  home=$(mktemp -d)
  scripts/loopback-only.sh env -i PATH="$PATH" HOME="$home" npm --prefix tests rebuild @anthropic-ai/claude-code opencode-ai
  rm -rf "$home"
  cp tests/package-lock.json tests/node_modules/.installed
fi
