//! The TAC writer. It writes strict TAC, which reads back to the same text.

mod body;
mod header;
mod listing;
mod printer;

use cfgopt_ir::{
    Const, Conventions, Declaration, FloatStyle, Function, Inst, Literal, Module, Symbols, Type,
};
use cfgopt_support::map_in_parallel;

use self::body::Body;
pub use self::listing::{Line, Shows, computation_text, operand_text};
use self::printer::Printer;
use super::common::directives::{ARGUMENTS, PRINT_STYLE};
use super::common::literal;
use super::common::typing::{Typing, is_typed_function};
use crate::Names;
use crate::names::spelling::spelled;
use crate::names::{Dialect, SymbolNames};

/// The whole module as text.
pub fn write(module: &Module) -> String {
    let writer = Writer::new(module);
    let work = module.size();
    let functions = map_in_parallel(module.functions.iter().collect(), work, |func| writer.function(func));
    writer.assemble(functions).concat()
}

/// Writes the parts of one module, each by itself.
pub struct Writer<'a> {
    names: SymbolNames<'a>,
    conventions: Conventions,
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
        Self::with_names(names, module.conventions)
    }

    /// A writer for functions that are never all in memory.
    pub(super) fn for_symbols(symbols: &'a Symbols, conventions: Conventions) -> Self {
        Self::with_names(SymbolNames::new(symbols, Dialect::Tac), conventions)
    }

    fn with_names(names: SymbolNames<'a>, conventions: Conventions) -> Self {
        let is_typed =
            |(symbol, _, declared)| is_typed_function(declared) && !names.removed.contains(&symbol);
        let has_typed_function = names.symbols.iter().any(is_typed);
        Self { names, conventions, has_typed_function }
    }

    pub fn function(&self, func: &Function) -> String {
        let names = Names::new(func, &self.names, &["ENTRY"]);
        Body::new(self.printer(func, &names)).write()
    }

    /// The pieces of the file: its declarations and then `functions`, with blank lines between.
    pub fn assemble(&self, functions: Vec<String>) -> Vec<String> {
        let mut pieces = vec![self.declarations()];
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

    fn declarations(&self) -> String {
        let mut out = String::new();
        if self.conventions.float_style == FloatStyle::SeventeenDecimals {
            out += &format!("# {PRINT_STYLE}\n");
        }
        if self.conventions.reads_missing_arguments {
            out += &format!("# {ARGUMENTS}\n");
        }
        let stated = |ty: Type, implied: Type| if ty == implied { String::new() } else { format!(": {ty}") };
        for (symbol, _, declaration) in self.names.symbols.iter() {
            let name = self.names.of(symbol);
            out += &match declaration {
                Declaration::Function(_) => continue,
                Declaration::Extern { signature, param_names } => {
                    let param = |(name, &ty): (&str, &Type)| {
                        let name = if name.is_empty() { "_" } else { name };
                        format!("{}{}", spelled(name), stated(ty, Type::INT))
                    };
                    let params: Vec<String> =
                        param_names.iter().map(|name| &**name).zip(&signature.params).map(param).collect();
                    let result = stated(signature.result.unwrap_or_default(), Type::INT);
                    format!("extern {name}({}){result}\n", params.join(", "))
                }
                Declaration::Array { cells, element, .. } => {
                    format!("global {name}[{cells}]{}\n", stated(*element, Type::INT))
                }
                Declaration::Scalar { ty, initial } => {
                    let ty = stated(*ty, initial.as_ref().map_or(Type::INT, Literal::ty));
                    match initial {
                        Some(value) => format!("global {name}{ty} = {}\n", literal::text(value)),
                        None => format!("global {name}{ty}\n"),
                    }
                }
                &Declaration::Data(_) => todo!(),
            };
        }
        out
    }
}
