//! Whole jobs: optimising a module or a text, and building an executable.

use cfgopt_formats::bril::Positions;
use cfgopt_formats::tac::{self, Reader};
use cfgopt_formats::{Diagnostics, ReadOptions};
use cfgopt_ir::Module;
use cfgopt_passes::{BrokenInvariant, Level, Pipeline, Registry, Report, RunOptions, Runner, Target};

use crate::Language;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub read: ReadOptions,
    /// Its target is ignored in favour of that of the language written.
    pub run: RunOptions,
    pub positions: Positions,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] Diagnostics),
    #[error(transparent)]
    Pass(#[from] BrokenInvariant),
}

#[derive(Clone, Debug)]
pub struct Optimized {
    /// The output, in pieces so that a large one is never copied just to be joined.
    pub pieces: Vec<String>,
    /// Empty figures unless [`RunOptions::report`] asked for them.
    pub report: Report,
}

impl Optimized {
    pub fn text(&self) -> String {
        self.pieces.concat()
    }
}

/// Runs a standard pipeline. For any other, see [`Runner`].
pub fn optimize(module: &mut Module, level: Level, target: Target) {
    let runner =
        Runner::new(&Registry::default().level(level), RunOptions { target, ..RunOptions::default() });
    runner.module(module).expect("only the verifier fails, and it is off");
}

/// Optimises a module that has a `main`, and makes an executable of it. For an object file, LLVM IR
/// or more to link with, see [`native::Program`](crate::native::Program).
///
/// ```no_run
/// let module = cfgopt::Language::Tac.read("print 6 * 7", &Default::default())?;
/// cfgopt::build(module, cfgopt::Level::O2, "answer")?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[cfg(feature = "native")]
pub fn build(
    mut module: Module,
    level: Level,
    executable: impl AsRef<std::path::Path>,
) -> Result<(), crate::native::Error> {
    crate::native::drop_exports(&mut module);
    optimize(&mut module, level, Target::Native);
    crate::native::link(&crate::native::Program::new(module, &[])?.object()?, &[], executable.as_ref())
}

/// Optimises a module, and makes [WebAssembly](crate::native::Wasm) of it.
///
/// ```
/// let module = cfgopt::Language::Tac.read("func twice(x) { return 2 * x }", &Default::default())?;
/// let wasm = cfgopt::build_wasm(module, cfgopt::Level::O2)?;
/// assert!(wasm.binary().starts_with(b"\0asm") && wasm.text().contains("(export \"twice\""));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[cfg(feature = "native")]
pub fn build_wasm(mut module: Module, level: Level) -> Result<crate::native::Wasm, crate::native::Error> {
    optimize(&mut module, level, Target::Wasm);
    crate::native::Wasm::new(module, &Default::default())
}

/// Refuses a pipeline that would have to know what the module's source [left open](cfgopt_ir::Doubt).
pub fn check_pipeline(module: &Module, runner: &Runner) -> Result<(), Diagnostics> {
    let Some(pass) = runner.pass_across_calls() else { return Ok(()) };
    cfgopt_formats::refuse_doubts(module, &format!("the pass `{pass}`"))
}

/// Reads `text`, runs `pipeline` on it and writes the result, on all of rayon's threads.
pub fn optimize_text(
    text: &str,
    from: Language,
    to: Language,
    pipeline: &Pipeline,
    options: &Options,
) -> Result<Optimized, Error> {
    let runner = || Runner::new(pipeline, RunOptions { target: to.target(), ..options.run.clone() });
    // Explanations need the module's map of source lines.
    let may_stream = (from, to) == (Language::Tac, Language::Tac) && !options.run.explain;
    let mut module = if may_stream && runner().is_per_function() {
        let text = cfgopt_formats::with_line_feeds(text);
        for reader in [Reader::Strict, Reader::Loose] {
            let runner = runner();
            let edit = |func: &mut _, symbols: &_| runner.function(func, symbols);
            if let Some(pieces) = tac::stream(&text, reader, &options.read, edit) {
                return Ok(Optimized { pieces: pieces?, report: runner.into_report() });
            }
        }
        tac::read_loose(&text, &options.read)?
    } else {
        from.read(text, &options.read)?
    };
    from.refuse_opaque(&mut module)?;
    let runner = runner();
    check_pipeline(&module, &runner)?;
    runner.module(&mut module)?;
    Ok(Optimized { pieces: vec![to.write(&module, options.positions)?], report: runner.into_report() })
}
