//! Each condition on which a pass may act, from both sides: it acts where the condition holds, and the
//! program still runs alike where it does not. Random programs rarely get this near the line.

mod across_functions;
mod by_name;
mod bytes;
mod callees;
mod dead_stores;
mod delete_loops;
mod licm;
mod loop_cells;
mod loops;
mod memory;
mod out_of_ssa;
mod pre;
mod precompute;
mod thread;

use cfgopt::passes::RunOptions;
use cfgopt::{Language, Options, interp, optimize_text};

/// What `main(a, b)` is run with.
const ARGUMENTS: [[i64; 2]; 6] = [[0, 0], [0, 1], [1, 0], [1, 1], [2, 3], [3, 1]];

/// The verified result of `passes` on `main(a, b)` with this body, after `declarations`. In both, `;` ends
/// a line.
fn optimised(passes: &str, declarations: &str, body: &str) -> String {
    let source = format!("{declarations}\nfunc main(a, b) {{\n{body}\n}}").replace(';', "\n");
    let pipeline = cfgopt::registry().parse(passes).unwrap();
    let options = Options { run: RunOptions { verify: true, ..Default::default() }, ..Default::default() };
    let result = optimize_text(&source, Language::Tac, Language::Tac, &pipeline, &options).unwrap().text();
    for arguments in ARGUMENTS {
        assert_eq!(run(&result, arguments), run(&source, arguments), "{arguments:?}:\n{source}\n{result}");
    }
    result[result.find("func main").unwrap()..].to_owned()
}

/// What it prints, and whether it gets to its end.
fn run(source: &str, arguments: [i64; 2]) -> (String, bool) {
    let module = Language::Tac.read(source, &Default::default()).unwrap();
    let args = arguments.map(|argument| argument.to_string()).into();
    let (options, mut output) =
        (interp::Options { args, max_steps: Some(100_000), ..Default::default() }, Vec::new());
    let ending = interp::run(&module, &options, &mut &b""[..], &mut output).unwrap().ending;
    (String::from_utf8(output).unwrap(), !matches!(ending, interp::Ending::Faulted(_)))
}
