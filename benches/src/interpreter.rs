//! `cfgopt run` at -O0, beside the same algorithms in C.

use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::timing::{Bench, header, program, run};

const PROGRAMS: [(&str, &[&str]); 4] = [
    ("ackermann", &["3", "11"]),
    ("delannoy", &["12"]),
    ("mat-mul", &["800", "109658"]),
    ("harmonic-sum", &["250000000"]),
];

pub(crate) fn compare(bench: &Bench, bril: Option<&Path>, cc: &str) -> Result<()> {
    let native = bench.scratch("native");
    run(Command::new(cc).arg("-O2").arg(program("native.c", None)).arg("-o").arg(&native))?;
    header(&["Program", "`cfgopt run`", "C", "Ratio"]);
    for (name, args) in PROGRAMS {
        let source = program(name, bril);
        let [interpreted, compiled] = bench.commands([
            bench.cfgopt(["run".as_ref(), source.as_os_str()]).args(args),
            Command::new(&native).arg(name).args(args),
        ])?;
        let (args, ratio) = (args.join(" "), interpreted / compiled);
        println!("| `{name} {args}` | {interpreted:.0} ms | {compiled:.0} ms | {ratio:.1}× |");
    }
    Ok(())
}
