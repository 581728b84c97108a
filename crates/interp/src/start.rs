//! Where a run starts, and with which values.

use cfgopt_ir::{InputError, Module, Var};
use rustc_hash::FxHashMap;

use crate::io::Console;
use crate::{Error, Options};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StartError {
    #[error("there is nothing to run: the file has no `main` and no statements outside functions")]
    NoMain,
    #[error(
        "the file has both `main` and statements outside functions that do not call it; \
         move them into `main`, or call it"
    )]
    TwoStarts,
    #[error(
        "{owner} takes {wanted} argument{}, but {given} {} given",
        if *.wanted == 1 { "" } else { "s" },
        if *.given == 1 { "was" } else { "were" }
    )]
    ArgumentCount { owner: &'static str, wanted: usize, given: usize },
    #[error("nothing assigns `{}`; give each a value, as in `--set {}=1`", .0.join("`, `"), .0[0])]
    MissingInputs(Vec<String>),
    #[error(transparent)]
    Input(#[from] InputError),
}

pub(crate) struct Start {
    /// The index of the function in the module.
    pub(crate) function: usize,
    pub(crate) args: Vec<i64>,
    pub(crate) inputs: FxHashMap<Var, i64>,
}

impl Start {
    pub(crate) fn new(module: &Module, options: &Options, console: &mut Console<'_>) -> Result<Self, Error> {
        let func = module.start().ok_or(StartError::NoMain)?;
        let function = module.functions.element_offset(func).expect("it is one of them");
        let mut start = Self { function, args: Vec::new(), inputs: FxHashMap::default() };
        let mut args = options.args.clone();
        if module.conventions.reads_missing_arguments && args.is_empty() {
            args = func.params().iter().map(|_| console.read_word()).collect::<Result<_, _>>()?;
            args.retain(|word| !word.is_empty());
        }
        if args.len() != func.params().len() {
            let owner = if func.is_fragment() { "a fragment" } else { "`main`" };
            let (wanted, given) = (func.params().len(), args.len());
            return Err(StartError::ArgumentCount { owner, wanted, given }.into());
        }
        for (&param, text) in func.params().iter().zip(args) {
            let (name, ty) = (func.var_name(param).to_owned(), func[param].ty);
            let word = console.strings.parse(&text, ty.representation());
            start.args.push(word.ok_or(StartError::Input(InputError::BadValue { name, text, ty }))?);
        }
        for (name, text) in &options.inputs {
            let (var, value) = module.input(name, text).map_err(StartError::Input)?;
            start.inputs.insert(var, console.strings.of_literal(&value));
        }
        Ok(start)
    }
}

/// Refuses a run that could start in two places, or in which an input that nothing ever assigns has
/// no value.
pub fn check_start(module: &Module, options: &Options) -> Result<(), StartError> {
    let Some(func) = module.start() else { return Ok(()) };
    if func.is_fragment() && !func.precedes_main && module.function("main").is_some() {
        return Err(StartError::TwoStarts);
    }
    let is_given = |name: &String| options.inputs.iter().any(|(given, _)| given == name);
    let required = func.inputs().iter().filter(|input| input.is_required);
    let missing: Vec<String> =
        required.map(|input| func.var_name(input.var).to_owned()).filter(|name| !is_given(name)).collect();
    if missing.is_empty() { Ok(()) } else { Err(StartError::MissingInputs(missing)) }
}
