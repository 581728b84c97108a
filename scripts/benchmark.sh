#!/usr/bin/env bash
# Builds cfgopt and its benchmarks, and runs those with the given arguments. Try `--help`.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
cargo build --manifest-path "$root/Cargo.toml" --release -p cfgopt -p cfgopt-benches --bin cfgopt --example benchmarks
"${CARGO_TARGET_DIR:-$root/target}/release/examples/benchmarks" "$@"
