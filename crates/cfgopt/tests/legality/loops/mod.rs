//! The passes on counted loops, for any target.

mod blocks;
mod counters;
mod random;
mod shapes;
mod short_runs;

use std::collections::BTreeMap;

use cfgopt::passes::{RunOptions, Runner};
use cfgopt::{Language, Module, Target, interp};

/// Near 0, and at the ends of 8 bits.
const ARGUMENTS: [[i64; 2]; 14] = [
    [0, 0],
    [0, 1],
    [1, 0],
    [0, 7],
    [2, 13],
    [9, 2],
    [-3, 4],
    [120, 127],
    [126, -128],
    [-120, -128],
    [127, 127],
    [-6, -1],
    [-1, 3],
    [5, 6],
];
const MAX_STEPS: u64 = 6000;

/// What each pass counted, by `pass: figure`.
#[derive(Default)]
struct Counts(BTreeMap<String, u64>);

impl Counts {
    fn of(&self, figure: &str) -> u64 {
        self.0.get(figure).copied().unwrap_or(0)
    }
}

/// Checks that `main(a, b)` with this body, in which `;` ends a line, behaves as before after `passes`.
/// A run that is cut off must be so afterwards too, unless the body has a line `# may be long`.
fn counts(passes: &str, target: Target, body: &str) -> Counts {
    let source = format!("func main(a, b) {{\n{body}\n}}").replace(';', "\n");
    let original = Language::Tac
        .read(&source, &Default::default())
        .unwrap_or_else(|error| panic!("{source}\n{error:?}"));
    let mut module = original.clone();
    let options = RunOptions { verify: true, report: true, target, ..Default::default() };
    let runner = Runner::new(&cfgopt::registry().parse(passes).unwrap(), options);
    runner.module(&mut module).unwrap_or_else(|error| panic!("{passes}: {error}\n{source}"));
    for arguments in ARGUMENTS {
        let before = output(&original, arguments, MAX_STEPS);
        if before.is_some() || !body.contains("# may be long") {
            let after = output(&module, arguments, if before.is_some() { 4 * MAX_STEPS } else { MAX_STEPS });
            let text = || Language::Tac.write(&module, Default::default());
            assert_eq!(
                after,
                before,
                "{passes} for {target:?} on {arguments:?}:\n{source}\n{}",
                text().unwrap()
            );
        }
    }
    let mut counts = Counts::default();
    for step in runner.into_report().steps {
        for (figure, amount) in step.counts {
            *counts.0.entry(format!("{}: {figure}", step.name)).or_default() += amount;
        }
    }
    counts
}

/// What it prints, if it gets to its end.
fn output(module: &Module, arguments: [i64; 2], max_steps: u64) -> Option<String> {
    let args = arguments.map(|argument| argument.to_string()).into();
    let (options, mut output) =
        (interp::Options { args, max_steps: Some(max_steps), ..Default::default() }, Vec::new());
    let ending = interp::run(module, &options, &mut &b""[..], &mut output).unwrap().ending;
    (!matches!(ending, interp::Ending::Faulted(_))).then(|| String::from_utf8(output).unwrap())
}

/// `for (i = start; i STAYS bound; i += step) { body }` at 8 bits, where `x` and `y` are the arguments.
fn narrow_loop(start: &str, stays: &str, step: i64, body: &str) -> String {
    format!(
        "x = (i8) a; y = (i8) b; i = {start}; L: c = i {stays}; ifFalse c goto done
        {body}; i = i + {step}; goto L; done:"
    )
}
