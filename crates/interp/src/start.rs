//! Where a run starts, and with which values.

use cfgopt_ir::{Const, Declaration, Function, InputError, Inst, Literal, Module, Var};
use rustc_hash::FxHashMap;

use crate::code::Width;
use crate::heap::{Heap, Kind};
use crate::io::Console;
use crate::{Error, Options, libc};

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
    #[error("{}{text} can be analysed, but not run", .place.as_ref().map_or_else(String::new, |place| format!("{place}: ")))]
    Opaque { text: String, place: Option<String> },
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
        options: &Options,
        console: &mut Console<'_>,
        heap: &mut Heap,
    ) -> Result<Self, Error> {
        check_runnable(module)?;
        let func = module.start().ok_or(StartError::NoMain)?;
        let function = module.functions.element_offset(func).expect("it is one of them");
        let mut start = Self { function, args: Vec::new(), inputs: FxHashMap::default() };
        for (name, text) in &options.inputs {
            let (var, value) = module.input(name, text).map_err(StartError::Input)?;
            start.inputs.insert(var, heap.literal_word(&value));
        }
        if module.has_c_main() {
            start.args = c_arguments(func, options, heap);
            return Ok(start);
        }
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
            let word = Literal::parse(&text, ty.representation()).map(|value| heap.literal_word(&value));
            start.args.push(word.ok_or(StartError::Input(InputError::BadValue { name, text, ty }))?);
        }
        Ok(start)
    }
}

/// As many of `argc`, `argv` and an empty environment as `main` takes.
fn c_arguments(main: &Function, options: &Options, heap: &mut Heap) -> Vec<i64> {
    let mut list_of = |texts: &[&String]| {
        let string = |text: &&String| heap.provide([text.as_bytes(), &[0]].concat(), Kind::Plain);
        let pointers = texts.iter().map(string).chain([0]).flat_map(i64::to_le_bytes).collect();
        heap.provide(pointers, Kind::Plain)
    };
    let texts: Vec<&String> = [&options.name].into_iter().chain(&options.args).collect();
    let words = [texts.len() as i64, list_of(&texts), list_of(&[])];
    let declared = |(word, &param): (i64, &Var)| match main[param].ty {
        ty if ty.is_pointer() => heap.cell_address(word).expect("it is the start of a living object"),
        ty => Width::of(ty.representation()).canonical(word),
    };
    words.into_iter().zip(main.params()).map(declared).collect()
}

fn check_runnable(module: &Module) -> Result<(), StartError> {
    let Some((text, pos)) = module.first_opaque() else { return Ok(()) };
    let place = module.sources.locate(pos).map(|location| location.to_string());
    Err(StartError::Opaque { text: text.to_owned(), place })
}

/// Whether a run could read its input.
pub fn reads_input(module: &Module, options: &Options) -> bool {
    let reads_arguments = module.conventions.reads_missing_arguments
        && options.args.is_empty()
        && module.start().is_some_and(|main| !main.params().is_empty());
    let declares_reader = |(_, name, declaration): (_, &str, &Declaration)| {
        matches!(declaration, Declaration::Extern { .. }) && libc::reads_input(name)
    };
    let reads = |func: &Function| {
        func.all_stmts().any(|stmt| matches!(stmt.inst, Inst::Read { .. }))
            || func
                .pooled_consts()
                .any(|named| matches!(named, Const::External(name) if libc::reads_input(func.text(name))))
    };
    reads_arguments || module.symbols.iter().any(declares_reader) || module.functions.iter().any(reads)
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
