//! `cfgopt build`, beside `clang -O2` on the unoptimised LLVM IR of the same program.

use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::timing::{Bench, header, program, run};

/// Bril's benchmarks whose arguments can make them long. The first four are also here as TAC.
const BRIL: [(&str, &str); 10] = [
    ("ackermann", "3 11"),
    ("delannoy", "12"),
    ("mat-mul", "600 109658"),
    ("harmonic-sum", "250000000"),
    ("check-primes", "60000"),
    ("fib_recursive", "40"),
    ("lcm", "10007 5003"),
    ("orders", "3000000 false"),
    ("pythagorean_triple", "25000"),
    ("quicksort-hoare", "5 500000 109658"),
];
const TIP: [(&str, &str); 3] =
    [("trees.tip", "18 300"), ("closures.tip", "1000 100000"), ("sort.tip", "10000 300")];

pub(crate) fn compare_builds(bench: &Bench, source: &Path, clang: &str) -> Result<()> {
    let (object, mut theirs) = (bench.scratch("program.o"), Command::new(clang));
    theirs.args(["-O2", "-w", "-c", "-o"]).args([&object, &bench.llvm_ir(source)?]);
    let [ours, theirs] =
        bench.commands([bench.cfgopt(["build", "-c", "-o"]).args([&object, source]), &mut theirs])?;
    header(&["`build -c`", "`clang -O2 -c`", "Speed-up"]);
    println!("| {ours:.0} ms | {theirs:.0} ms | {:.1}× |", theirs / ours);
    Ok(())
}

pub(crate) fn compare_runs(bench: &Bench, bril: Option<&Path>, clang: &str) -> Result<()> {
    header(&["Program", "`cfgopt build`", "`clang -O2`", "Ratio"]);
    let executables = ["ours", "theirs"].map(|name| bench.scratch(name));
    let mut logs = Vec::new();
    for &(name, args) in BRIL.iter().chain(&TIP) {
        let source = program(name, bril);
        if bril.is_none() && !source.exists() {
            continue;
        }
        run(bench.cfgopt(["build", "-o"]).args([&executables[0], &source]))?;
        let llvm_ir = bench.llvm_ir(&source)?;
        run(Command::new(clang).args(["-O2", "-w", "-lm", "-o"]).args([&executables[1], &llvm_ir]))?;
        let [mut ours, mut theirs] = executables.each_ref().map(Command::new);
        if ours.args(args.split(' ')).output()? != theirs.args(args.split(' ')).output()? {
            return Err(format!("the two builds of {name} disagree").into());
        }
        let [ours, theirs] = bench.commands([&mut ours, &mut theirs])?;
        println!("| `{name} {args}` | {ours:.0} ms | {theirs:.0} ms | {:.2} |", ours / theirs);
        logs.push((ours / theirs).ln());
    }
    let (first, tip) = logs.split_at(logs.len() - TIP.len());
    let language = if bril.is_some() { "Bril" } else { "TAC" };
    for (title, logs) in [(language, first), ("TIP", tip), ("all", &logs)] {
        let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
        println!("| Geometric mean, {title} | | | {mean:.2} |");
    }
    Ok(())
}
