//! The programs in `programs/`, whose comments say what they print.

use std::path::Path;

use crate::common::{directive, programs};
use crate::toolchain::{Build, Machine, Toolchain};

pub(crate) fn check(toolchain: Toolchain) {
    let paths = programs(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/machine_code/programs"));
    assert!(!paths.is_empty());
    for path in paths {
        let (build, source) = (Build::new(toolchain), std::fs::read_to_string(&path).unwrap());
        let after = |mark: &str| -> String {
            source
                .lines()
                .filter_map(|line| line.split_once(mark))
                .map(|(_, text)| format!("{text}\n"))
                .collect()
        };
        let (stdout, fault) = (after("# prints "), after("# fault: "));
        let (tac, c) = (build.file("program.tac", &source), path.with_extension("c"));
        if toolchain.machine == Machine::Wasm && (c.exists() || source.contains("setjmp")) {
            continue;
        }
        for level in ["-O0", "-O2"] {
            let object = build.object(&tac, level);
            let inputs = Vec::from_iter([&*object].into_iter().chain(c.to_str().filter(|_| c.exists())));
            let output =
                build.run(&build.executable(&inputs), &directive(&source, "ARGS:").unwrap_or_default());
            let context = format!("{} at {level} with {toolchain:?}: {}", path.display(), output.stderr);
            assert_eq!(output.stdout, stdout, "{context}");
            assert!(output.stderr.ends_with(&fault), "{context}");
            assert_eq!(output.status, if fault.is_empty() { 0 } else { 70 }, "{context}");
        }
    }
}
