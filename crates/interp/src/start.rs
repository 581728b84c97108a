//! Where a run starts, and with which values.

use cfgopt_ir::{InputError, Module, Type, Var};
use rustc_hash::FxHashMap;

use crate::Options;
use crate::io::Strings;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StartError {
    #[error("there is nothing to run: the file has no `main` and no statements outside functions")]
    NoMain,
    #[error(
        "the file has both `main` and statements outside functions that do not call it; move them into `main`, or call it"
    )]
    TwoStarts,
    #[error("{owner} takes {wanted} argument{}, but {given} {} given", if *.wanted == 1 { "" } else { "s" }, if *.given == 1 { "was" } else { "were" })]
    ArgumentCount { owner: &'static str, wanted: usize, given: usize },
    #[error("`{text}` is not a value of type `{ty}`, which `{name}` has")]
    BadValue { name: String, text: String, ty: Type },
    #[error("nothing assigns {}; give each a value, as in `--set {}=1`", .0.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", "), .0[0])]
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
    pub(crate) fn new(
        module: &Module,
        args: &[String],
        given: &[(String, String)],
        strings: &mut Strings,
    ) -> Result<Self, StartError> {
        let func = module.start().ok_or(StartError::NoMain)?;
        let function =
            module.functions.iter().position(|other| std::ptr::eq(other, func)).expect("it is one of them");
        if args.len() != func.params().len() {
            let owner = if func.is_fragment() { "a fragment" } else { "`main`" };
            return Err(StartError::ArgumentCount { owner, wanted: func.params().len(), given: args.len() });
        }
        let mut parse = |var: Var, text: &str| {
            let bad_value = || StartError::BadValue {
                name: func.var_name(var).to_owned(),
                text: text.to_owned(),
                ty: func[var].ty,
            };
            strings.parse(text, func[var].ty.representation()).ok_or_else(bad_value)
        };
        let args = func
            .params()
            .iter()
            .zip(args)
            .map(|(&param, text)| parse(param, text))
            .collect::<Result<_, _>>()?;
        let mut inputs = FxHashMap::default();
        for (name, text) in given {
            let (var, value) = module.input(name, text)?;
            inputs.insert(var, strings.of_literal(&value));
        }
        Ok(Self { function, args, inputs })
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
