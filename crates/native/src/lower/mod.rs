//! Restates a module in what Cranelift, LLVM and WebAssembly have in common, so that each only translates.
//!
//! Afterwards functions are in SSA and have only copies, arithmetic that cannot fault, what touches memory
//! or the frame, calls, jumps, branches, switches and returns. `halt` marks a place that is never reached.
//! There is at most one constructor.

mod boundary;
mod calls;
mod constructors;
mod exceptions;
mod frame;
mod linkage;
mod runtime;
mod sparse;
mod spill;
mod start;
mod statements;
mod variadic;
mod wasm;

use cfgopt_ir::{
    BinaryOp, Block, Condition, Const, Declaration, Edge, EdgeKind, Function, Inst, Item, Location, Module,
    Operand, Pos, Symbol, Symbols, Table, Terminator, Type, map_functions,
};
use cfgopt_passes::{Registry, RunOptions, Runner};
use cfgopt_target::legalise;
use indexmap::IndexSet;

use self::boundary::Boundary;
use self::exceptions::Exceptions;
use self::linkage::Mentions;
use self::runtime::Runtime;
use self::statements::Lowering;
pub(crate) use self::wasm::FunctionTable;
use crate::convention::Convention;
use crate::{Debugging, Error, Machine, Options, Platform};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Linkage {
    Import,
    Local,
    Export,
}

/// A module that is ready for [`object`](Self::object) or [`llvm`](Self::llvm).
///
/// One with a `main` or a fragment is a whole program. Any other exports its functions to C.
pub struct Program<P = Platform> {
    pub(crate) module: Module,
    pub(crate) platform: P,
    pub(crate) triple: Option<String>,
    pub(crate) debugging: Debugging,
    /// The file of the lines that name no other.
    pub(crate) file: String,
    /// The name and linkage of each symbol that is used. Imports may share a name.
    pub(crate) links: Table<Symbol, Option<(String, Linkage)>>,
    /// The string literals other than the empty one.
    pub(crate) texts: IndexSet<String>,
    /// Empty, except for WebAssembly.
    pub(crate) table: FunctionTable,
}

impl Program {
    /// For this machine, with the given [`Options::inputs`].
    pub fn new(module: Module, inputs: &[(String, String)]) -> Result<Self, Error> {
        Self::with_options(module, &Options { inputs: inputs.to_vec(), ..Options::default() })
    }

    pub fn with_options(module: Module, options: &Options) -> Result<Self, Error> {
        Self::lower(module, options, options.platform.map_or_else(Platform::host, Ok)?)
    }

    pub(crate) fn convention(&self) -> Convention {
        Convention::of(self.platform.into())
    }
}

impl<P: Copy + Into<Machine>> Program<P> {
    pub(crate) fn lower(mut module: Module, options: &Options, platform: P) -> Result<Self, Error> {
        let (inputs, machine) = (&options.inputs, platform.into());
        if let Some((what, pos)) = module.first_opaque() {
            let place = module.sources.locate(pos).map_or(String::new(), |location| format!("{location}: "));
            return Err(Error::Opaque { place, what: what.to_owned() });
        }
        convert(&mut module, "out-of-ssa", machine);
        let (convention, exported) = (Convention::of(machine), linkage::exported(&module));
        let own_functions = module.functions.len();
        let runtime = Runtime::link(&mut module, &exported, machine);
        let file = options.file.clone().unwrap_or("<input>".to_owned());
        let boundary = Boundary::new(&mut module, own_functions, &runtime, machine, &file);
        let exceptions = Exceptions::of(&module);
        let is_library = module.start().is_none();
        if machine != Machine::Wasm {
            sparse::fill_at_start(&mut module);
        }
        constructors::combine(&mut module, &runtime, &exceptions);
        let mut exports = boundary.export(&mut module, &exported)?;
        if !is_library {
            exports.push(("main".to_owned(), start::add(&mut module, &runtime, &exceptions, inputs)?));
        }
        boundary.make_calls_exact(&mut module)?;

        let lowering = Lowering::new(&module, &runtime, exceptions, convention, own_functions, is_library);
        let ssa = runner("ssa", machine);
        let enter_ssa = |func: &mut Function, symbols: &Symbols| {
            ssa.function(func, symbols).expect("only the verifier fails");
        };
        let mut mentions = map_functions(&mut module.functions, |func| {
            legalise(func, &module.symbols, module.conventions.promises, machine.target().description());
            lowering.function(func, &module.symbols);
            frame::local_arrays(func, &runtime, machine);
            calls::function(func, &module.symbols, convention);
            frame::allocas(func, &runtime);
            match machine {
                Machine::Native(_) => spill::costly_variables(func),
                Machine::Wasm => wasm::spell_out_blocks(func),
            }
            let mentions = Mentions::of(func);
            // Now it is in the cache. But most of the runtime will go, and WebAssembly has more steps first.
            if machine != Machine::Wasm && !func.symbol().is_some_and(|own| runtime.defines(own)) {
                enter_ssa(func, &module.symbols);
            }
            mentions
        });
        calls::signatures(&mut module, convention);
        let mut table = FunctionTable::default();
        if machine == Machine::Wasm {
            table = wasm::link(&mut module, &boundary, &runtime, &mut exports, is_library, &file)?;
            mentions = Mentions::of_each(&module);
        }
        let roots = exports.iter().map(|(_, symbol)| symbol).chain(&module.symbols.constructors);
        let roots = roots.chain(&table.entries).copied().collect();
        let used = linkage::keep_used(&mut module, &mut mentions, roots);
        let taken = linkage::taken(&module, &used, &mentions);
        linkage::give_results_to_indirect_callees(&mut module, &taken);
        let rest = module.functions.iter_mut().filter(|func| !func.is_ssa());
        map_functions(rest, |func| enter_ssa(func, &module.symbols));
        let links = linkage::links(&module, &boundary, &used, &exports)?;
        let texts = texts(&module).into_iter().map(str::to_owned).collect();
        let triple = options.triple.clone().or(options.platform.map(|platform| platform.to_string()));
        Ok(Self { texts, module, platform, triple, debugging: options.debugging, file, links, table })
    }
}

impl<P> Program<P> {
    pub(crate) fn file_of<'a>(&'a self, location: Location<'a>) -> &'a str {
        location.file.unwrap_or(&self.file)
    }

    /// Whether it is a whole program.
    pub fn has_main(&self) -> bool {
        self.linked().any(|(_, name, linkage, _)| name == "main" && linkage == Linkage::Export)
    }

    /// The bytes of a string. A NUL within it takes two that are not 0, which the runtime prints as one.
    pub(crate) fn encoded(text: &str) -> Vec<u8> {
        text.bytes()
            .flat_map(|byte| if byte == 0 { vec![0xc0, 0x80] } else { vec![byte] })
            .chain([0])
            .collect()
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

/// Such as `prog.c:40`, where `file` is that of the lines that name no other.
pub(crate) fn place(module: &Module, file: &str, pos: Pos) -> String {
    match module.sources.locate(pos) {
        Some(location) => format!("{}:{}", location.file.unwrap_or(file), location.line),
        None => file.to_owned(),
    }
}

pub(crate) fn convert(module: &mut Module, passes: &str, machine: Machine) {
    runner(passes, machine).module(module).expect("only the verifier fails");
}

fn runner(passes: &str, machine: Machine) -> Runner {
    let pipeline = Registry::default().parse(passes).expect("the passes are built in");
    Runner::new(&pipeline, RunOptions { target: machine.target(), ..RunOptions::default() })
}

/// Declares a symbol under `name`, or under a longer one if that is taken.
fn declare(module: &mut Module, name: &str, declaration: Declaration) -> Symbol {
    let names = std::iter::successors(Some(name.to_owned()), |name| Some(format!("{name}_")));
    names
        .into_iter()
        .find_map(|name| module.symbols.declare(&name, declaration.clone()).ok())
        .expect("the names never end")
}

fn texts(module: &Module) -> IndexSet<&str> {
    let mut texts = IndexSet::new();
    let has_text = |func: &&Function| func.pooled_consts().any(|each| matches!(each, Const::Str(_)));
    for func in module.functions.iter().filter(has_text) {
        for block in func.all_blocks() {
            func.each_block_operand(block, |operand| {
                if let Some(Const::Str(text)) = func.const_of(operand) {
                    texts.insert(func.text(text));
                }
            });
        }
    }
    texts.extend(module.symbols.iter().filter_map(|(.., declared)| match declared {
        Declaration::Scalar { initial: Some(initial), .. } => initial.word().err(),
        _ => None,
    }));
    let items = module.symbols.iter().flat_map(|(.., declared)| declared.items());
    texts.extend(
        items.filter_map(|item| if let Item::Value(value) = item { value.word().err() } else { None }),
    );
    texts.shift_remove("");
    texts
}

/// The type that a comparison is made in. One operand may be an `int` literal where the other is narrow.
pub(crate) fn compared_type(func: &Function, lhs: Operand, rhs: Operand) -> Type {
    func.type_of(if func.scalar_of(rhs).is_narrow() { rhs } else { lhs })
}
