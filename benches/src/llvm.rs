//! Whole processes, beside `opt` given its best case: bitcode that is already in SSA, and no verifier.

use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::timing::{Bench, run};

const SCALAR: &str = "sccp,simplifycfg,early-cse,gvn,loop-simplify,loop-mssa(licm),adce,simplifycfg";
const PAIRS: [(&str, &str); 3] =
    [("--passes=dce,merge", "dce,simplifycfg"), ("-O1", SCALAR), ("-O2", "default<O2>")];

pub(crate) fn compare(bench: &Bench, program: &Path, opt: &str) -> Result<()> {
    let module = cfgopt::Language::Tac.read(&std::fs::read_to_string(program)?, &Default::default())?;
    let (text, bitcode) = (bench.scratch("program.ll"), bench.scratch("program.bc"));
    std::fs::write(&text, crate::llvm_ir::translate(&module)?)?;
    run(Command::new(opt).arg("-passes=mem2reg").arg(&text).arg("-o").arg(&bitcode))?;

    println!("| cfgopt | Time | Memory | LLVM | Time | Memory | Speed-up |\n|---|---|---|---|---|---|---|");
    for (ours, theirs) in PAIRS {
        let mut cfgopt = bench.cfgopt([ours.as_ref(), program.as_os_str()]);
        let mut llvm = Command::new(opt);
        llvm.args(["-disable-verify", &format!("-passes={theirs}"), "-o", "/dev/null"]).arg(&bitcode);
        let memory = [bench.peak_memory(&cfgopt)?, bench.peak_memory(&llvm)?];
        let time = bench.commands([&mut cfgopt, &mut llvm])?;
        let theirs = if theirs == SCALAR { "scalar" } else { theirs };
        println!(
            "| `{ours}` | {:.0} ms | {:.0} MiB | `{theirs}` | {:.0} ms | {:.0} MiB | {:.1}× |",
            time[0],
            memory[0],
            time[1],
            memory[1],
            time[1] / time[0]
        );
    }
    let small = bench.scratch("small.tac");
    std::fs::write(&small, "a = 1\nb = a + 2\nc = b * b\nd = c - a\nprint c\n")?;
    let [time] = bench.commands([&mut bench.cfgopt([&small])])?;
    println!("\nA five-line file at -O1: {time:.1} ms");
    Ok(())
}
