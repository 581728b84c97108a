//! Real programs in C, beside `opt -O2` and `llc -O2`. All start from the IR that clang hands its optimiser.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::Result;
use crate::timing::{Bench, header, run};

const GROUPS: [(&str, &[&str]); 3] = [
    ("Lua and SQLite", &["lua", "sqlite"]),
    ("compressors", &["bzip2", "lz4", "zlib"]),
    ("small programs", &["small"]),
];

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

/// `suffix` follows the names of LLVM's programs.
pub(crate) fn compare(bench: &Bench, suffix: &str) -> Result<()> {
    header(&[
        "Program",
        "`-O2` is faster by",
        "`build` is faster by",
        "Run time after `-O2` and `llc`",
        "After `build`",
    ]);
    let row = |name: &str, [optimising, building, after_llc, after_build]: [f64; 4]| {
        println!("| {name} | {optimising:.1}× | {building:.1}× | {after_llc:.2} | {after_build:.2} |");
    };
    for (title, suites) in GROUPS {
        let mut rows = Vec::new();
        for suite in suites {
            for source in fetch(suite, &format!("clang{suffix}"))? {
                rows.push(ratios(bench, &source, suffix)?);
                row(&source.file_stem().unwrap_or_default().to_string_lossy(), rows[rows.len() - 1]);
            }
        }
        let mean =
            |column| (rows.iter().map(|row| f64::ln(row[column])).sum::<f64>() / rows.len() as f64).exp();
        row(&format!("Geometric mean, {title}"), std::array::from_fn(mean));
    }
    Ok(())
}

fn ratios(bench: &Bench, source: &Path, suffix: &str) -> Result<[f64; 4]> {
    let tool = |name: &str| Command::new(format!("{name}{suffix}"));
    let [bitcode, by_opt, by_us, object] =
        ["in.bc", "opt.bc", "ours.ll", "out.o"].map(|name| bench.scratch(name));
    let executables = ["llvm", "mixed", "built"].map(|name| bench.scratch(name));
    let llc = |ir: &Path| {
        let mut llc = tool("llc");
        llc.args(["-O2", "-relocation-model=pic", "-filetype=obj", "-disable-verify", "-o"])
            .args([&object, ir]);
        llc
    };
    let link = |executable: &Path| {
        let mut clang = tool("clang");
        clang.arg(&object).args(["-lm", "-o"]).arg(executable);
        clang
    };
    run(tool("llvm-as").arg("-o").args([&bitcode, source]))?;
    let [ours, build, opt, theirs, linking] = bench.commands([
        bench.cfgopt(["-O2", "-o"]).args([&by_us, source]),
        bench.cfgopt(["build", "-o"]).args([&executables[2], source]),
        tool("opt").args(["-O2", "-disable-verify", "-o"]).args([&by_opt, &bitcode]),
        &mut llc(&by_opt),
        &mut link(&executables[0]),
    ])?;
    run(&mut llc(&by_us))?;
    run(&mut link(&executables[1]))?;

    let mut programs = executables.each_ref().map(Command::new);
    let outputs = programs.iter_mut().map(Command::output).collect::<std::io::Result<Vec<_>>>()?;
    if outputs.iter().any(|output| *output != outputs[0]) {
        return Err(format!("the builds of {} disagree", source.display()).into());
    }
    let [llvm, mixed, built] = bench.commands(programs.each_mut())?;
    Ok([opt / ours, (opt + theirs + linking) / build, mixed / llvm, built / llvm])
}
