//! `cfgopt run` at -O0, beside the same algorithms in C.

use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::timing::{Bench, run};

const PROGRAMS: [(&str, &[&str]); 4] = [
    ("ackermann", &["3", "11"]),
    ("delannoy", &["12"]),
    ("mat-mul", &["800", "109658"]),
    ("harmonic-sum", &["250000000"]),
];

pub(crate) fn compare(bench: &Bench, bril: Option<&Path>, cc: &str) -> Result<()> {
    let ours = Path::new(env!("CARGO_MANIFEST_DIR")).join("programs");
    let native = bench.scratch("native");
    run(Command::new(cc).arg("-O2").arg(ours.join("native.c")).arg("-o").arg(&native))?;
    println!("| Program | `cfgopt run` | C | Ratio |\n|---|---|---|---|");
    for (name, args) in PROGRAMS {
        let source = bril
            .map_or_else(|| ours.join(format!("{name}.tac")), |folder| folder.join(format!("{name}.bril")));
        let [interpreted, compiled] = bench.commands([
            bench.cfgopt(["run".as_ref(), source.as_os_str()]).args(args),
            Command::new(&native).arg(name).args(args),
        ])?;
        println!(
            "| `{name} {}` | {interpreted:.0} ms | {compiled:.0} ms | {:.1}× |",
            args.join(" "),
            interpreted / compiled
        );
    }
    Ok(())
}
