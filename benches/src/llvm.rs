//! Whole processes, beside `opt` given its best case: bitcode that is already in SSA, and no verifier.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::timing::{Bench, FIVE_LINES, header, run};

const SCALAR: &str = "sccp,simplifycfg,early-cse,gvn,loop-simplify,loop-mssa(licm),adce,simplifycfg";
const PAIRS: [(&str, &str); 3] =
    [("--passes=dce,merge", "dce,simplifycfg"), ("-O1", SCALAR), ("-O2", "default<O2>")];

pub(crate) fn compare(bench: &Bench, program: &Path, llvm_ir: Option<PathBuf>, opt: &str) -> Result<()> {
    let bitcode = bench.scratch("program.bc");
    let llvm_ir = llvm_ir.map_or_else(|| bench.llvm_ir(program), Ok)?;
    run(Command::new(opt).args(["-passes=mem2reg", "-o"]).args([&bitcode, &llvm_ir]))?;
    header(&["cfgopt", "Time", "Memory", "LLVM", "Time", "Memory", "Speed-up", "Against one thread"]);
    for (ours, theirs) in PAIRS {
        let [mut cfgopt, mut alone] = [(); 2].map(|()| bench.cfgopt([ours.as_ref(), program.as_os_str()]));
        let mut llvm = Command::new(opt);
        llvm.args(["-disable-verify", &format!("-passes={theirs}"), "-o", "/dev/null"]).arg(&bitcode);
        let [memory, their_memory] = [bench.peak_memory(&cfgopt)?, bench.peak_memory(&llvm)?];
        let [time, time_alone, their_time] =
            bench.commands([&mut cfgopt, alone.arg("--jobs=1"), &mut llvm])?;
        let theirs = if theirs == SCALAR { "scalar" } else { theirs };
        print!("| `{ours}` | {time:.0} ms | {memory:.0} MiB ");
        print!("| `{theirs}` | {their_time:.0} ms | {their_memory:.0} MiB ");
        println!("| {:.1}× | {:.2}× |", their_time / time, time_alone / time);
    }
    let [time] = bench.commands([&mut bench.cfgopt([bench.file("small.tac", FIVE_LINES)?])])?;
    println!("\nA five-line file at `-O1` takes {time:.1} ms.");
    Ok(())
}
