#!/bin/sh
# Type-checks and lints the shim for Windows. TLS is left out, since ring's C code cannot be built for Windows here.
set -eu
cd "$(dirname "$0")/.."

target=x86_64-pc-windows-msvc
if [ ! -d "$(rustc --print target-libdir --target $target)" ]; then
  # Without `rustup target add`, conda-forge has the same release's standard library.
  version=$(rustc --version | cut -d ' ' -f 2)
  sysroot=$PWD/.tools/windows-$version
  [ -d "$sysroot/lib/rustlib/$target" ] ||
    micromamba create -y -q -p "$sysroot" -c conda-forge --no-deps "rust-std-$target=$version"
  export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS="--sysroot $sysroot"
fi
cargo clippy --locked --target $target -p byleave -p byleave-installer --no-default-features -- -D warnings
