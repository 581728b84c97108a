#!/usr/bin/env bash
# Installs the last commit as a user would, from git and from its packages, and runs the main job
# outside the checkout. Arguments go to `cargo install`: `--debug` is quicker.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$work/target}"

check() {
    printf 'a = 1\nb = 2\ngoto end\nend: return a\n' >in.tac
    diff <("$1/bin/cfgopt" --passes dce,merge in.tac) <(printf 'a = 1\nreturn a\n')
    echo "ok: $1"
}

cd "$work"
cargo install --locked --git "file://$root" --root from-git "$@"
check from-git

"$root/scripts/package.sh"
# The packages are in no registry, so each stands in for itself.
patches=()
for package in "$CARGO_TARGET_DIR"/package/*.crate; do
    tar -xzf "$package"
    folder=$(basename "$package" .crate)
    if [ "${folder%-*}" = cfgopt ]; then
        command=$folder
    else
        patches+=(--config "patch.crates-io.${folder%-*}.path='$work/$folder'")
    fi
done
grep -q '^lto = "fat"' "$command/Cargo.toml"
cargo install --path "$command" --root from-packages "${patches[@]}" "$@"
check from-packages
