#!/usr/bin/env bash
# The one step of action.yml, which sets VERSION and REPOSITORY. The runner sets the other variables.
set -euo pipefail

fail() {
  echo "::error::$1"
  exit 1
}

build() {
  cargo install --locked --path "$GITHUB_ACTION_PATH/crates/coracle-cli" --root "$folder"
  ln -s coracle "$folder/bin/kubectl-coracle"
}

download() {
  local tag=v${1#v} target archive file
  [[ $tag =~ ^v[0-9][0-9A-Za-z.+-]*$ ]] || fail 'version must be a release, such as v0.1.0, or "source"'
  case $RUNNER_OS/$RUNNER_ARCH in
    Linux/X64) target=x86_64-unknown-linux-musl ;;
    Linux/ARM64) target=aarch64-unknown-linux-musl ;;
    macOS/X64) target=x86_64-apple-darwin ;;
    macOS/ARM64) target=aarch64-apple-darwin ;;
    *) fail "Coracle has no release for $RUNNER_OS on $RUNNER_ARCH" ;;
  esac
  archive=coracle-$target.tar.gz

  cd "$folder"
  for file in "$archive" SHA256SUMS; do
    curl --fail --silent --show-error --location --retry 3 --output "$file" \
      "$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$tag/$file" ||
      fail "cannot download $file of $REPOSITORY $tag; name a release that exists, or give version: source"
  done
  grep -F " $archive" SHA256SUMS | shasum -a 256 --check || fail "$archive does not match the release's checksum"
  mkdir bin
  tar -xzf "$archive" -C bin coracle kubectl-coracle
}

folder=$(mktemp -d "$RUNNER_TEMP/coracle.XXXXXX")
case $VERSION in
  source) build ;;
  "") download "$(sed -n 's/^version = "\(.*\)"$/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")" ;;
  *) download "$VERSION" ;;
esac
"$folder/bin/coracle" -V
echo "$folder/bin" >>"$GITHUB_PATH"
