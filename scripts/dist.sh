#!/bin/sh
# Packs both programs into dist/byleave-VERSION-PLATFORM.tar.gz, and prints its path.
#
#   scripts/dist.sh [BUILD_FOLDER [PLATFORM [DOWNLOADS_FOLDER]]]
#
# DOWNLOADS_FOLDER holds other platforms' shims, as PLATFORM/byleave, for the server to offer.
set -eu
cd "$(dirname "$0")/.."

build=${1:-target/release}
platform=${2:-$(uname -sm | tr ' [:upper:]' '-[:lower:]' | sed -e s/darwin/macos/ -e s/arm64/aarch64/)}
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
name=byleave-$version-$platform
case $platform in windows-*) exe=.exe ;; *) exe= ;; esac

rm -rf "dist/$name"
mkdir -p "dist/$name"
install -m 755 "$build/byleave$exe" "$build/byleave-server$exe" "dist/$name"
cp -R README.md CHANGELOG.md LICENSE docs "dist/$name"
[ -z "${3:-}" ] || cp -R "$3" "dist/$name/downloads"
tar -C dist -czf "dist/$name.tar.gz" "$name"
rm -r "dist/$name"
echo "dist/$name.tar.gz"
