//! Takes an input through the pipeline, as the shared options ask.

use std::path::Path;

use cfgopt::formats::{ReadOptions, weights};
use cfgopt::ir::Module;
use cfgopt::native::{self, Machine, Platform, Program, Wasm};
use cfgopt::passes::{Level, Pipeline, Report, RunOptions, Runner, Target};
use cfgopt::view::{self, Diff, Page};
use cfgopt::{Language, Options, interp};

use crate::common::{Common, split_list};
use crate::failure::{Failure, to_stderr};
use crate::input::{Input, PARALLEL_BYTES, load_saved};

/// What may call into a native program from outside, other than C's library.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Callers {
    None,
    Any,
}

pub(crate) struct Driver<'a> {
    pub(crate) common: &'a Common,
    pub(crate) pipeline: Pipeline,
    pub(crate) options: Options,
}

impl<'a> Driver<'a> {
    pub(crate) fn new(common: &'a Common, default: Level) -> Result<Self, Failure> {
        let registry = cfgopt::registry();
        let pipeline = match (&common.passes, common.level) {
            (Some(passes), _) => registry.parse(passes).map_err(Failure::usage)?,
            (None, Some(level)) => registry.level([Level::O0, Level::O1, Level::O2][usize::from(level)]),
            (None, None) => registry.level(default),
        };
        let live_out = common.live_out.as_deref().map(|list| split_list(list).map(str::to_owned).collect());
        let (first_line, spellings, result) = (common.first_line, common.spelling.clone(), common.result);
        let read = ReadOptions { live_out, first_line, spellings, result };
        let report = common.stats || common.time_passes;
        let mut run =
            RunOptions { verify: common.verify, report, explain: common.explain, ..RunOptions::default() };
        if let Some(path) = &common.use_profile {
            run.weights = load_saved(path, weights::read)?;
        }
        Ok(Self { common, pipeline, options: Options { read, run, ..Options::default() } })
    }

    pub(crate) fn run_options(&self, target: Target) -> RunOptions {
        RunOptions { target, ..self.options.run.clone() }
    }

    pub(crate) fn view_options(&self) -> view::Options {
        let (functions, weights) = (self.common.function.clone(), self.options.run.weights.clone());
        view::Options { functions, weights, ..view::Options::default() }
    }

    pub(crate) fn load(&self, path: &Path) -> Result<Input, Failure> {
        let start_threads_for = |bytes: u64| {
            if self.common.jobs.is_some() || bytes > PARALLEL_BYTES {
                // This thread is one of them, which saves a thread's heap.
                start_threads(self.common.threads_or(0).use_current_thread());
            }
        };
        // They start up while a file is being read. The size of a pipe is known only afterwards.
        start_threads_for(std::fs::metadata(path).map_or(0, |file| file.len()));
        let input = Input::load(path, self.common.from)?;
        start_threads_for(input.text.len() as u64);
        Ok(input)
    }

    pub(crate) fn read(&self, input: &Input) -> Result<Module, Failure> {
        input.language.read(&input.text, &self.options.read).map_err(|error| input.failure(error))
    }

    /// For code that will run on `machine`, which by default is this one.
    pub(crate) fn read_to_run(
        &self,
        input: &Input,
        machine: Option<Machine>,
        callers: Callers,
    ) -> Result<Module, Failure> {
        let triple =
            machine.or_else(|| Platform::host().ok().map(Machine::from)).map(|machine| machine.to_string());
        let module = input.language.read_for(&input.text, &self.options.read, triple.as_deref());
        let mut module = module.map_err(|error| input.failure(error))?;
        cfgopt::formats::refuse_doubts(&module, "running or compiling the program")
            .map_err(|error| input.failure(error))?;
        // LLVM IR exports all that is not `static`, which would all count as reached.
        if callers == Callers::None && input.language == Language::Llvm {
            native::drop_exports(&mut module);
        }
        input.language.refuse_opaque(&mut module).map_err(|error| input.failure(error))?;
        Ok(module)
    }

    pub(crate) fn read_and_optimize(&self, input: &Input, target: Target) -> Result<Module, Failure> {
        self.optimize(input, self.read(input)?, target, None)
    }

    /// Each step is added to `page`, if there is one.
    pub(crate) fn optimize(
        &self,
        input: &Input,
        mut module: Module,
        target: Target,
        mut page: Option<&mut Page>,
    ) -> Result<Module, Failure> {
        let explain = self.common.explain || page.is_some();
        let runner = Runner::new(&self.pipeline, RunOptions { explain, ..self.run_options(target) });
        if self.common.explain {
            self.view_options().check_functions_among(module.functions.iter().map(|func| func.name()))?;
        }
        cfgopt::check_pipeline(&module, &runner).map_err(|error| input.failure(error))?;
        let mut diff = if self.common.diff { Some(Diff::new(&module, &self.view_options())?) } else { None };
        let outcome = if diff.is_none() && page.is_none() {
            runner.module(&mut module)
        } else {
            runner.module_stepwise(&mut module, |pass, module| {
                if let Some(diff) = &mut diff {
                    to_stderr(&diff.after(pass.name, module));
                }
                if let Some(page) = &mut page {
                    page.after(pass, runner.new_explanations(), module);
                }
            })
        };
        outcome.map_err(|error| input.failure(error))?;
        let (mut report, wanted) = (runner.into_report(), &self.common.function);
        if !wanted.is_empty() {
            report
                .explanations
                .retain(|each| each.function.as_ref().is_some_and(|name| wanted.contains(name)));
        }
        self.show(&report);
        Ok(module)
    }

    /// The inputs as one program.
    fn join(&self, inputs: &[Input], machine: Option<Machine>, callers: Callers) -> Result<Module, Failure> {
        if let [input] = inputs {
            return self.read_to_run(input, machine, callers);
        }
        let parts = inputs
            .iter()
            .map(|input| Ok((input.name.clone(), self.read_to_run(input, machine, Callers::Any)?)));
        let parts = parts.collect::<Result<Vec<_>, Failure>>()?;
        if machine != Some(Machine::Wasm) {
            native::check_joinable(&parts, machine.and_then(Machine::platform))?;
        }
        Module::join(parts).map_err(Failure::other)
    }

    pub(crate) fn lower(
        &self,
        inputs: &[Input],
        options: native::Options,
        callers: Callers,
    ) -> Result<Program, Failure> {
        let machine = options.platform.map(Machine::from);
        let (module, options) = self.prepare(inputs, options, machine, callers)?;
        Ok(Program::with_options(module, &options)?)
    }

    /// The host may call whatever is exported.
    pub(crate) fn wasm(&self, inputs: &[Input], options: native::Options) -> Result<Wasm, Failure> {
        let triples = inputs.iter().filter(|input| input.language == Language::Llvm);
        let mut triples = triples.filter_map(|input| Some((&input.name, cfgopt::llvm::triple(&input.text)?)));
        if let Some((file, triple)) = triples.next() {
            return Err(Failure::Other(format!(
                "{file}: LLVM IR that is made for `{triple}` cannot be compiled to WebAssembly here; \
                 give its source to `clang --target=wasm32-wasip1`"
            )));
        }
        let (module, options) = self.prepare(inputs, options, Some(Machine::Wasm), Callers::Any)?;
        Ok(Wasm::new(module, &options)?)
    }

    /// The optimised program, and the options with its file.
    fn prepare(
        &self,
        inputs: &[Input],
        options: native::Options,
        machine: Option<Machine>,
        callers: Callers,
    ) -> Result<(Module, native::Options), Failure> {
        let (input, mut module) = (&inputs[0], self.join(inputs, machine, callers)?);
        let start = interp::Options { inputs: options.inputs.clone(), ..interp::Options::default() };
        interp::check_start(&module, &start).map_err(Failure::other)?;
        if callers == Callers::None {
            native::drop_exports(&mut module);
        }
        let options = native::Options { file: Some(input.name.clone()), ..options };
        Ok((self.optimize(input, module, machine.map_or(Target::Native, Machine::target), None)?, options))
    }

    /// Prints the parts of `report` that were asked for.
    pub(crate) fn show(&self, report: &Report) {
        if self.common.explain {
            to_stderr(&report.reasons());
        }
        if self.common.stats {
            to_stderr(&report.changes());
        }
        if self.common.time_passes {
            to_stderr(&report.times());
        }
    }
}

/// Only the first call counts. Signals are left to the main thread, which is the one that replaces files.
pub(crate) fn start_threads(threads: rayon::ThreadPoolBuilder) {
    _ = cfgopt_files::without_signals(|| threads.build_global());
}
