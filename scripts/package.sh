#!/usr/bin/env bash
# Makes the packages of the last commit, in the folder `package` of Cargo's target folder.
#
# Cargo leaves a workspace's profiles out of its packages, and warns of one that a member has. So the command's
# manifest gets the release profile only here, and an install from the packages is as fast as one from git.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$root/target}"
checkout=$(mktemp -d)
trap 'rm -rf "$checkout"' EXIT

git clone --quiet "$root" "$checkout"
cd "$checkout"
awk '/^\[/ { is_release = /^\[profile\.release/ } is_release' Cargo.toml >>crates/cfgopt/Cargo.toml
cargo package --locked --workspace --no-verify --allow-dirty --exclude cfgopt-benches --exclude cfgopt-examples \
    --exclude 'cfgopt-playground*' "$@"
