//! Real programs in C, beside `clang -O2`. Both start from the IR that clang hands to its own optimiser.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::Result;
use crate::timing::{Bench, header};

const SUITES: [&str; 3] = ["lua", "sqlite", "small"];

/// The files of a suite. Its sources are fetched and compiled the first time.
pub(crate) fn fetch(suite: &str, clang: &str) -> Result<Vec<PathBuf>> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/c_programs.py");
    let mut command = Command::new(script);
    let output = command
        .args([suite, "--print-ir", "--jobs=1", "--clang", clang])
        .stderr(Stdio::inherit())
        .output()?;
    if !output.status.success() {
        return Err(format!("{command:?} failed: {}", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?.lines().map(PathBuf::from).collect())
}

pub(crate) fn compare(bench: &Bench, clang: &str) -> Result<()> {
    header(&[
        "Program",
        "`cfgopt build`",
        "`clang -O2`",
        "Speed-up",
        "Ours runs in",
        "Theirs runs in",
        "Ratio",
    ]);
    let executables = ["ours", "theirs"].map(|name| bench.scratch(name));
    for suite in SUITES {
        for source in fetch(suite, clang)? {
            let name = source.file_stem().unwrap_or_default().display();
            let [our_build, their_build] = bench.commands([
                bench.cfgopt(["build", "-o"]).args([&executables[0], &source]),
                Command::new(clang).args(["-O2", "-w", "-o"]).args([&executables[1], &source]).arg("-lm"),
            ])?;
            let [mut ours, mut theirs] = executables.each_ref().map(Command::new);
            if ours.output()? != theirs.output()? {
                return Err(format!("the two builds of {name} disagree").into());
            }
            let [ours, theirs] = bench.commands([&mut ours, &mut theirs])?;
            print!("| {name} | {our_build:.0} ms | {their_build:.0} ms | {:.1}× ", their_build / our_build);
            println!("| {ours:.0} ms | {theirs:.0} ms | {:.2} |", ours / theirs);
        }
    }
    Ok(())
}
