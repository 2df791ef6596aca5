name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile minimal --target "$TARGET" && rustup default 1.95.0
      - name: Build the wheel, and the static binary in it
        if: runner.os == 'Linux'
        env:
          TARGET_CC: musl-gcc
          # GCC's helpers for these are in a libgcc that was built for glibc.
          CFLAGS_aarch64_unknown_linux_musl: -mno-outline-atomics
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq musl-tools
          rustup component add llvm-tools
          cargo xtask pgo --target "$TARGET" --only-profile
          export RUSTFLAGS="-Cprofile-use=$PWD/target/pgo/coracle.profdata"
          # With both tags, pip takes the one wheel on glibc and on musl.
          pipx run maturin==1.16.0 build --locked --release --target "$TARGET" --out dist \
            --compatibility manylinux2014 musllinux_1_2
          if readelf --dynamic "target/$TARGET/release/coracle" | grep NEEDED; then exit 1; fi
      - name: Build the wheel, and the binary in it
        if: runner.os == 'macOS'
        run: pipx run maturin==1.16.0 build --locked --release --target "$TARGET" --out dist
      - name: Make the archive, with the link that kubectl finds as a plugin
        run: |
          ln -s coracle "target/$TARGET/release/kubectl-coracle"
          tar -czf "dist/coracle-$TARGET.tar.gz" LICENSE README.md -C "target/$TARGET/release" coracle kubectl-coracle
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz *.whl > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}

  try:
    needs: publish
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./
      - run: kubectl-coracle run --apply examples/web.yaml -- coracle tree deployment/web
