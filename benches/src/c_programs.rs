//! Real programs in C, beside `opt -O2` and `clang -O2`. All start from the text of the IR that clang hands
//! its optimiser.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::Result;
use crate::timing::{Bench, header, run};

const GROUPS: [(&str, &[&str]); 3] = [
    ("tuned on", &["lua", "sqlite", "bzip2", "lz4", "zlib"]),
    ("not tuned on", &["duktape", "miniz", "pcre2", "xz"]),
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
        "`build -c` is faster by",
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
    let [by_opt, by_us] = ["opt.ll", "ours.ll"].map(|name| bench.scratch(name));
    let objects = ["opt.o", "mixed.o", "clang.o", "built.o"].map(|name| bench.scratch(name));
    let [ours, opt, build, clang] = bench.commands([
        bench.cfgopt(["-O2", "-o"]).args([&by_us, source]),
        tool("opt").args(["-O2", "-S", "-disable-verify", "-o"]).args([&by_opt, source]),
        bench.cfgopt(["build", "-c", "-o"]).args([&objects[3], source]),
        tool("clang").args(["-O2", "-w", "-c", "-o"]).args([&objects[2], source]),
    ])?;
    for (ir, object) in [by_opt, by_us].iter().zip(&objects) {
        let options = ["-O2", "-relocation-model=pic", "-filetype=obj", "-disable-verify", "-o"];
        run(tool("llc").args(options).args([object, ir]))?;
    }
    let executables = objects.each_ref().map(|object| object.with_extension(""));
    for (object, executable) in objects.iter().zip(&executables).take(3) {
        run(tool("clang").arg(object).args(["-lm", "-o"]).arg(executable))?;
    }
    run(bench.cfgopt(["build", "-o"]).args([&executables[3], source]))?;

    let mut programs = executables.each_ref().map(Command::new);
    let outputs = programs.iter_mut().map(Command::output).collect::<std::io::Result<Vec<_>>>()?;
    if outputs.iter().any(|output| *output != outputs[0]) {
        return Err(format!("the builds of {} disagree", source.display()).into());
    }
    let [after_opt, mixed, after_clang, built] = bench.commands(programs.each_mut())?;
    Ok([opt / ours, clang / build, mixed / after_opt, built / after_clang])
}
