#!/usr/bin/env bash
# Builds the playground into target/playground, a static folder for any web server.
# With --debug it is unoptimised, which builds sooner.
set -euo pipefail
cd "$(dirname "$0")/.."

case "${1:-}" in
    "") profile=playground output=playground ;;
    --debug) profile=dev output=debug ;;
    *) echo "usage: $0 [--debug]" >&2 && exit 2 ;;
esac
platform=wasm32-unknown-unknown
folder=target/playground
work=${CARGO_TARGET_DIR:-target}/playground-build
if [ ! -d "$(rustc --print target-libdir --target $platform)" ]; then
    echo "Rust has no library for $platform here; add it with: rustup target add $platform" >&2
    exit 1
fi

options=(--locked --target-dir "$work" --config profile.dev.opt-level=0 --config profile.dev.debug=false)
# The readers' limits on nesting are made for the stack that a main thread has.
cargo rustc "${options[@]}" -p cfgopt-playground --target $platform --profile $profile \
    -- -C link-arg=-zstack-size=$((8 << 20))
cargo run "${options[@]}" -p cfgopt-playground-bind --all-features --example bind \
    -- "$work/$platform/$output/cfgopt_playground.wasm" "$work/bound"

rm -rf $folder
mkdir -p $folder
cp crates/view/web/*.{css,js} crates/view/src/picture/graph.css playground/web/* LICENSE $folder
rm $folder/page.js
cp "$work"/bound/cfgopt.{js,d.ts} $folder
# The page unpacks it, so that it is small from a server that compresses nothing.
gzip -9 --no-name <"$work/bound/cfgopt_bg.wasm" >$folder/cfgopt.bin
echo "$folder: $(($(cat $folder/* | wc -c) / 1000)) kB"
