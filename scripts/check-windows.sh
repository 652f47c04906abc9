#!/bin/sh
# Type-checks and lints the shim for Windows. TLS is left out, since ring's C code cannot be built for Windows here.
set -eu
cd "$(dirname "$0")/.."

target=x86_64-pc-windows-msvc
[ -d "$(rustc --print target-libdir --target $target)" ] || rustup target add $target
cargo clippy --locked --target $target -p byleave -p byleave-installer --no-default-features -- -D warnings
