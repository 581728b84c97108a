//! Restates a module in what Cranelift and LLVM have in common, so that each only has to translate.
//!
//! Afterwards functions are in SSA and have only copies, arithmetic that cannot fault, loads,
//! stores, calls, jumps, branches, switches and returns. `halt` marks a place that is never reached.

mod boundary;
mod exceptions;
mod runtime;
mod spill;
mod start;
mod statements;

use cfgopt_analysis::CallGraph;
use cfgopt_ir::{
    BinaryOp, Block, Condition, Const, Declaration, Edge, EdgeKind, Function, Inst, Location, Module, Set,
    Storage, Symbol, Table, Terminator,
};
use cfgopt_passes::{Registry, RunOptions, Runner};
use cfgopt_support::map_in_parallel;
use cfgopt_target::{Target, legalise};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use self::exceptions::Exceptions;
use self::runtime::Runtime;
use self::statements::Lowering;
use crate::{Debugging, Error, Options, Platform};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Linkage {
    Import,
    Local,
    Export,
}

/// A module that is ready for [`object`](Self::object) or [`llvm`](Self::llvm).
///
/// One with a `main` or a fragment is a whole program. Any other exports its functions to C.
pub struct Program {
    pub(crate) module: Module,
    pub(crate) platform: Platform,
    pub(crate) debugging: Debugging,
    /// The file of the lines that name no other.
    pub(crate) file: String,
    /// The name and linkage of each symbol that is used. Imports may share a name.
    pub(crate) links: Table<Symbol, Option<(String, Linkage)>>,
    /// The string literals other than the empty one.
    pub(crate) texts: IndexSet<String>,
}

impl Program {
    /// For this machine, with the given [`Options::inputs`].
    pub fn new(module: Module, inputs: &[(String, String)]) -> Result<Self, Error> {
        Self::with_options(module, &Options { inputs: inputs.to_vec(), ..Options::default() })
    }

    pub fn with_options(mut module: Module, options: &Options) -> Result<Self, Error> {
        let (inputs, platform) = (&options.inputs, options.platform.map_or_else(Platform::host, Ok)?);
        convert(&mut module, "out-of-ssa");
        let own_functions = module.functions.len();
        let runtime = Runtime::link(&mut module);
        boundary::declare_unknown_callees(&mut module);
        let exceptions = Exceptions::of(&module);
        let is_library = module.start().is_none();
        let exports = match is_library {
            true => boundary::export(&mut module, own_functions),
            false => vec![("main".to_owned(), start::add(&mut module, &runtime, &exceptions, inputs)?)],
        };
        boundary::wrap_addresses(&mut module, own_functions);

        let roots: FxHashSet<Symbol> = exports.iter().map(|&(_, symbol)| symbol).collect();
        let lowering = Lowering::new(&module, &runtime, exceptions, own_functions, is_library);
        let size = module.size();
        map_in_parallel(module.functions.iter_mut().collect(), size, |func| {
            legalise(func, &module.symbols, module.conventions.promises, Target::Native.description());
            lowering.function(func, &module.symbols);
            spill::costly_variables(func);
        });
        let is_root =
            |&index: &usize| module.functions[index].symbol().is_some_and(|symbol| roots.contains(&symbol));
        let roots = (0..module.functions.len()).filter(is_root).collect();
        CallGraph::remove_unused(&mut module, roots);
        convert(&mut module, "ssa");
        let links = links(&module, &runtime, &exports)?;
        let texts = texts(&module).into_iter().map(str::to_owned).collect();
        let file = options.file.clone().unwrap_or("<input>".to_owned());
        Ok(Self { texts, module, platform, debugging: options.debugging, file, links })
    }

    pub(crate) fn file_of<'a>(&'a self, location: Location<'a>) -> &'a str {
        location.file.unwrap_or(&self.file)
    }

    /// Whether it is a whole program.
    pub fn has_main(&self) -> bool {
        self.linked().any(|(_, name, linkage, _)| name == "main" && linkage == Linkage::Export)
    }

    /// The bytes of a string, padded to whole cells, which is how the runtime reads them.
    pub(crate) fn encoded(text: &str) -> Vec<u8> {
        let mut bytes: Vec<u8> =
            text.bytes().flat_map(|byte| if byte == 0 { vec![0xc0, 0x80] } else { vec![byte] }).collect();
        bytes.resize((bytes.len() + 1).next_multiple_of(8), 0);
        bytes
    }

    /// Whether the block should be out of the way. Beyond those that are known to run rarely, that is a
    /// detour to make a call when two variables happen to be equal.
    pub(crate) fn is_cold(&self, func: &Function, block: Block) -> bool {
        let is_taken_on_equal = |edge: Edge| match func.terminator(func.source(edge)) {
            Terminator::Branch(Condition::Compare(op, _, rhs)) if !rhs.is_const() => {
                op == if func.edge_kind(edge) == EdgeKind::True { BinaryOp::Eq } else { BinaryOp::Ne }
            }
            _ => false,
        };
        func.is_cold(block)
            || matches!(func.preds(block), &[edge] if is_taken_on_equal(edge))
                && func.jump_edge(block).is_some()
                && func.stmts(block).iter().any(|stmt| matches!(stmt.inst, Inst::Call(_)))
    }

    pub(crate) fn is_array(&self, symbol: Symbol) -> bool {
        matches!(self.module.symbols[symbol], Declaration::Array { .. })
    }

    pub(crate) fn linked(&self) -> impl Iterator<Item = (Symbol, &str, Linkage, &Declaration)> {
        self.links.iter().filter_map(|(symbol, link)| {
            link.as_ref()
                .map(|(name, linkage)| (symbol, name.as_str(), *linkage, &self.module.symbols[symbol]))
        })
    }
}

fn convert(module: &mut Module, pass: &str) {
    let pipeline = Registry::default().parse(pass).expect("the pass is built in");
    Runner::new(&pipeline, RunOptions::default()).module(module).expect("only the verifier fails");
}

/// Declares a symbol under `name`, or under a longer one if that is taken.
fn declare(module: &mut Module, name: &str, declaration: Declaration) -> Symbol {
    let names = std::iter::successors(Some(name.to_owned()), |name| Some(format!("{name}_")));
    names
        .into_iter()
        .find_map(|name| module.symbols.declare(&name, declaration.clone()).ok())
        .expect("the names never end")
}

fn constants(func: &Function) -> Vec<Const> {
    let mut constants = Vec::new();
    for block in func.all_blocks() {
        func.each_block_operand(block, |operand| constants.extend(func.const_of(operand)));
    }
    constants
}

fn texts(module: &Module) -> IndexSet<&str> {
    let mut texts = IndexSet::new();
    for func in &module.functions {
        for constant in constants(func) {
            if let Const::Str(text) = constant {
                texts.insert(func.text(text));
            }
        }
    }
    texts.extend(module.symbols.iter().filter_map(|(.., declared)| match declared {
        Declaration::Scalar { initial: Some(initial), .. } => initial.word().err(),
        _ => None,
    }));
    texts.shift_remove("");
    texts
}

fn links(
    module: &Module,
    runtime: &Runtime,
    exports: &[(String, Symbol)],
) -> Result<Table<Symbol, Option<(String, Linkage)>>, Error> {
    let mut used = Set::new(module.symbols.count());
    for func in &module.functions {
        used.extend(func.symbol());
        used.extend(constants(func).into_iter().filter_map(Const::symbol));
        for var in func.vars() {
            if let Storage::Global(symbol) = func[var].storage {
                used.insert(symbol);
            }
        }
    }
    let used = || module.symbols.iter().filter(|&(symbol, ..)| used.contains(symbol));
    let (mut links, mut taken) = (Table::new(module.symbols.count(), None), FxHashSet::default());
    for (symbol, name, _) in used().filter(|(.., declared)| matches!(declared, Declaration::Extern { .. })) {
        let name = runtime.c_name(symbol).unwrap_or(name);
        taken.insert(name.to_owned());
        links[symbol] = Some((name.to_owned(), Linkage::Import));
    }
    for (name, symbol) in exports {
        if !taken.insert(name.clone()) {
            return Err(Error::NameClash(name.clone()));
        }
        links[*symbol] = Some((name.clone(), Linkage::Export));
    }
    // The dot keeps a local name from being taken for a function that compilers know, such as `sqrt`.
    for (symbol, name, _) in used() {
        let base: String = name.chars().map(|c| if c.is_control() { '_' } else { c }).collect();
        let mut names = (0..).map(|number| {
            if number == 0 && base.starts_with("rt.") {
                base.clone()
            } else {
                format!("tac.{base}{}", ".".repeat(number))
            }
        });
        links[symbol].get_or_insert_with(|| {
            (names.find(|name| taken.insert(name.clone())).expect("the names never end"), Linkage::Local)
        });
    }
    Ok(links)
}
