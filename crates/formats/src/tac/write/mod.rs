//! The TAC writer. It writes strict TAC, which reads back to the same text.

mod body;
mod declarations;
mod header;
mod listing;
mod machine;
mod printer;

use cfgopt_ir::{
    Const, Conventions, Declaration, Function, Inst, Module, Sources, Symbols, Type, map_functions,
};

use self::body::Body;
pub use self::listing::{
    Line, Shows, computation_text, constant_text, operand_text, plain_computation, plain_operand,
};
use self::printer::Printer;

use super::common::typing::{Typing, is_typed_function};
use super::common::verbatim::Verbatim;
use crate::Names;

use crate::names::{Dialect, SymbolNames};

/// The whole module as text.
pub fn write(module: &Module) -> String {
    let writer = Writer::new(module);
    let functions = map_functions(&module.functions, |func| writer.function(func));
    writer.assemble(functions).concat()
}

/// Writes the parts of one module, each by itself.
pub struct Writer<'a> {
    names: SymbolNames<'a>,
    conventions: Conventions,
    sources: &'a Sources,
    /// If so, every indirect call states its types, since any function might take the address.
    has_typed_function: bool,
}

impl<'a> Writer<'a> {
    pub fn new(module: &'a Module) -> Self {
        let mut names = SymbolNames::new(&module.symbols, Dialect::Tac);
        let functions =
            module.symbols.iter().filter(|(.., declared)| matches!(declared, Declaration::Function(_)));
        names.removed.extend(functions.map(|(symbol, ..)| symbol));
        for symbol in module.functions.iter().filter_map(Function::symbol) {
            names.removed.remove(&symbol);
        }
        Self::with_names(names, module.conventions, &module.sources)
    }

    /// A writer for functions that are never all in memory.
    pub(super) fn for_symbols(symbols: &'a Symbols, conventions: Conventions, sources: &'a Sources) -> Self {
        Self::with_names(SymbolNames::new(symbols, Dialect::Tac), conventions, sources)
    }

    fn with_names(names: SymbolNames<'a>, conventions: Conventions, sources: &'a Sources) -> Self {
        let is_typed =
            |(symbol, _, declared)| is_typed_function(declared) && !names.removed.contains(&symbol);
        let has_typed_function = names.symbols.iter().any(is_typed);
        Self { names, conventions, sources, has_typed_function }
    }

    pub fn function(&self, func: &Function) -> String {
        self.copying(func, None)
    }

    /// The same text, for which it copies what it can of the function's source.
    pub(super) fn copying(&self, func: &Function, verbatim: Option<&Verbatim<'_>>) -> String {
        let names = Names::new(func, &self.names, &["ENTRY"]);
        let verbatim = verbatim.filter(|verbatim| verbatim.holds_for(func) && names.are_all_own());
        Body::new(self.printer(func, &names)).write(self.sources, verbatim)
    }

    /// The pieces of the file: its declarations and then `functions`, with blank lines between.
    pub fn assemble(&self, functions: Vec<String>) -> Vec<String> {
        let mut pieces = vec![declarations::write(&self.names, self.conventions)];
        pieces.extend(functions);
        pieces.retain(|piece| !piece.is_empty());
        for piece in pieces.iter_mut().rev().skip(1) {
            piece.push('\n');
        }
        pieces
    }

    /// An undeclared array is declared with the type of its first access.
    fn printer<'f>(&'f self, func: &'f Function, names: &'f Names<'f>) -> Printer<'f> {
        let mut typing = Typing::new(self.names.symbols);
        let is_int = |constant: Const| typing.element(constant).unwrap_or(constant.ty()) == Type::INT;
        typing.has_only_ints =
            func.vars().all(|var| func[var].ty == Type::INT) && func.pooled_consts().all(is_int);
        if !typing.has_only_ints && func.pooled_consts().any(|constant| matches!(constant, Const::Array(_))) {
            for stmt in func.all_stmts() {
                let (base, ty) = match stmt.inst {
                    Inst::Load { dest, base, .. } => (base, func[dest].ty),
                    Inst::Store { base, value, .. } if !func.is_undefined(value) => {
                        (base, func.type_of(value))
                    }
                    Inst::Store { base, value, .. } => (base, typing.value(func, value)),
                    _ => continue,
                };
                if let Some(Const::Array(name)) = func.const_of(base) {
                    typing.arrays.entry(name).or_insert(ty);
                }
            }
        }
        let mut printer = Printer::new(func, names, Some(typing));
        printer.states_all_calls = self.has_typed_function;
        printer
    }
}
