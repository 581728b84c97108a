//! `cfgopt build --target wasm32-wasi` under Node, beside `clang -O2` with wasi-libc on the unoptimised LLVM
//! IR of the same program.
//!
//! Each runs twice: with Node's optimising compiler alone, and as Node is by default, where a call that has
//! started in the baseline compiler's code stays there. The time that Node takes for an empty program is left
//! out.

use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::native::{long_programs, means};
use crate::timing::{Bench, header, program, run};

const TARGET: &str = "--target=wasm32-wasi";
const MODES: [&str; 2] = ["--no-liftoff", "--liftoff"];

pub(crate) fn compare(bench: &Bench, bril: Option<&Path>, clang: &str) -> Result<()> {
    let [ours, theirs, empty] = ["ours.wasm", "theirs.wasm", "empty.wasm"].map(|name| bench.scratch(name));
    let build =
        |source: &Path, module: &Path| run(bench.cfgopt(["build", TARGET, "-o"]).args([module, source]));
    build(&bench.file("empty.tac", "func main() {\n}\n")?, &empty)?;
    let [start] = bench.commands([&mut node(MODES[1], &empty, "")])?;

    header(&["Program", "`cfgopt build`", "`clang -O2`", "Ratio", "Ratio in Node's default mode"]);
    let mut ratios = [Vec::new(), Vec::new()];
    for (name, source, args) in long_programs(bril) {
        build(&source, &ours)?;
        build_with_clang(bench, &source, &theirs, clang)?;
        let [[mut a, mut b], [mut c, mut d]] =
            MODES.map(|mode| [&ours, &theirs].map(|module| node(mode, module, args)));
        if a.output()? != b.output()? {
            return Err(format!("the two builds of {name} disagree").into());
        }
        let [a, b, c, d] = bench.commands([&mut a, &mut b, &mut c, &mut d])?.map(|time| time - start);
        println!("| `{name} {args}` | {a:.0} ms | {b:.0} ms | {:.2} | {:.2} |", a / b, c / d);
        ratios[0].push(a / b);
        ratios[1].push(c / d);
    }
    let [optimised, default] = ratios.map(|ratios| means(&ratios, bril));
    for ((title, optimised), (_, default)) in optimised.into_iter().zip(default) {
        println!("| Geometric mean, {title} | | | {optimised:.2} | {default:.2} |");
    }
    Ok(())
}

fn node(mode: &str, module: &Path, args: &str) -> Command {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/run-wasm.mjs");
    let mut command = Command::new("node");
    command.arg(mode).args([&script, module]).args(args.split_whitespace());
    command
}

/// The IR passes addresses in 64 bits, so it meets C through the wrappers of `wide.c`, which are inlined.
fn build_with_clang(bench: &Bench, source: &Path, module: &Path, clang: &str) -> Result<()> {
    let text = std::fs::read_to_string(bench.llvm_ir(source)?)?;
    let declared = text.lines().filter_map(|line| line.strip_prefix("declare ")?.split(['@', '(']).nth(1));
    let of_c = declared.filter(|name| !name.starts_with("llvm.")).chain(["main"]);
    let renamed =
        of_c.fold(text.clone(), |text, name| text.replace(&format!("@{name}("), &format!("@wide_{name}(")));
    let inputs = [bench.file("renamed.ll", &renamed)?, program("wide.c", None)];
    run(Command::new(clang)
        .args([TARGET, "-O2", "-flto", "-w", "-Wl,-z,stack-size=8388608", "-o"])
        .arg(module)
        .args(inputs))
}
