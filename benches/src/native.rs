//! `cfgopt build`, beside `clang -O2` on the unoptimised LLVM IR of the same program.

use std::path::{Path, PathBuf};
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

/// The name, file and arguments of each long program that there is.
pub(crate) fn long_programs(
    bril: Option<&Path>,
) -> impl Iterator<Item = (&'static str, PathBuf, &'static str)> {
    let all = BRIL.iter().chain(&TIP).map(move |&(name, args)| (name, program(name, bril), args));
    all.filter(move |(_, source, _)| bril.is_some() || source.exists())
}

/// The title and the geometric mean of each group, given a ratio for each long program.
pub(crate) fn means(ratios: &[f64], bril: Option<&Path>) -> [(&'static str, f64); 3] {
    let (first, tip) = ratios.split_at(ratios.len() - TIP.len());
    let mean =
        |ratios: &[f64]| (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    [(if bril.is_some() { "Bril" } else { "TAC" }, mean(first)), ("TIP", mean(tip)), ("all", mean(ratios))]
}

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
    let mut ratios = Vec::new();
    for (name, source, args) in long_programs(bril) {
        run(bench.cfgopt(["build", "-o"]).args([&executables[0], &source]))?;
        let llvm_ir = bench.llvm_ir(&source)?;
        run(Command::new(clang).args(["-O2", "-w", "-lm", "-o"]).args([&executables[1], &llvm_ir]))?;
        let [mut ours, mut theirs] = executables.each_ref().map(Command::new);
        if ours.args(args.split(' ')).output()? != theirs.args(args.split(' ')).output()? {
            return Err(format!("the two builds of {name} disagree").into());
        }
        let [ours, theirs] = bench.commands([&mut ours, &mut theirs])?;
        println!("| `{name} {args}` | {ours:.0} ms | {theirs:.0} ms | {:.2} |", ours / theirs);
        ratios.push(ours / theirs);
    }
    for (title, mean) in means(&ratios, bril) {
        println!("| Geometric mean, {title} | | | {mean:.2} |");
    }
    Ok(())
}
