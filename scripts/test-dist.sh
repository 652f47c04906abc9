#!/bin/sh
# Runs the main job from outside the checkout, with the tarball's programs and then with `cargo install`'s.
# Needs `make build` first. `cargo install` builds the last commit, not the work tree.
set -eu
cd "$(dirname "$0")/.."

outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT

main_job() {
  BYLEAVE_TEST_PROGRAMS=$1 scripts/loopback-only.sh cargo test --frozen --workspace --test e2e -- shim::codex::
}

cargo test --locked --workspace --test e2e --no-run
tar -C "$outside" -xzf "$(scripts/dist.sh)"
main_job "$outside"/byleave-*

# A build folder that is kept makes the next run quick.
cargo install --locked --git "file://$PWD" --rev "$(git rev-parse HEAD)" --root "$outside/cargo" \
  --target-dir target/install byleave byleave-server
main_job "$outside/cargo/bin"
