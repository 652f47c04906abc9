name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { platform: linux-x86_64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { platform: linux-aarch64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { platform: macos-x86_64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { platform: macos-aarch64, runner: macos-15, target: aarch64-apple-darwin }
          - { platform: windows-x86_64, runner: windows-2025, target: x86_64-pc-windows-msvc }
          - { platform: windows-aarch64, runner: windows-11-arm, target: aarch64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.100 --profile minimal --target "$TARGET"
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install -y musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
      # So that the shim starts on a machine without the Visual C++ runtime.
      - if: runner.os == 'Windows'
        run: echo "RUSTFLAGS=-C target-feature=+crt-static" >> "$GITHUB_ENV"
      # Apart, so that the shim is not built with the features that the server asks of their libraries.
      - run: |
          for program in byleave byleave-server; do
            cargo +1.100 build --locked --release --target "$TARGET" -p "$program"
            "target/$TARGET/release/$program" --version
          done
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          if-no-files-found: error
          path: |
            target/${{ matrix.target }}/release/byleave
            target/${{ matrix.target }}/release/byleave-server
            target/${{ matrix.target }}/release/byleave*.exe

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: built
      - name: Give every server the shims of all platforms
        run: |
          for build in built/*; do
            case $build in */windows-*) shim=byleave.exe ;; *) shim=byleave ;; esac
            install -D "$build/$shim" "downloads/${build#built/}/byleave"
          done
          for build in built/*; do scripts/dist.sh "$build" "${build#built/}" downloads; done
          cd dist && sha256sum -- *.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file CHANGELOG.md dist/*
        env:
          GH_TOKEN: ${{ github.token }}
