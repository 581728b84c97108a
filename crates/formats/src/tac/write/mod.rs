//! The TAC writer. It writes the canonical form, which reads back to the same text.

mod annotations;
mod body;
mod listing;
mod printer;

use std::fmt::Write as _;

use cfgopt_ir::{
    Conventions, Declaration, FloatStyle, Function, Literal, Module, Symbols, Type, map_in_parallel,
};

use self::annotations::ModuleTypes;
pub use self::listing::{Line, Shows, computation_text, operand_text};
use crate::{Dialect, Names, SymbolNames};

pub(crate) const DIALECT: Dialect = Dialect {
    starts_name: super::read::starts_name,
    continues_name: super::read::continues_name,
    is_tac: true,
};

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
    types: ModuleTypes,
}

impl<'a> Writer<'a> {
    pub fn new(module: &'a Module) -> Self {
        Self { types: ModuleTypes::of(module), ..Self::for_ints(&module.symbols, module.conventions) }
    }

    /// A writer for a module that stores only `int`s, and so needs no look at its other functions.
    pub fn for_ints(symbols: &'a Symbols, conventions: Conventions) -> Self {
        Self { names: SymbolNames::new(symbols, DIALECT), conventions, types: ModuleTypes::default() }
    }

    pub fn function(&self, func: &Function) -> String {
        let names = Names::new(func, &self.names, &["ENTRY"]);
        body::write(func, &names, &self.types)
    }

    /// The pieces of the file: its declarations and then `functions`, with blank lines between.
    pub fn assemble(&self, functions: Vec<String>) -> Vec<String> {
        let mut pieces = vec![self.declarations()];
        pieces.extend(functions);
        pieces.retain(|piece| !piece.is_empty());
        pieces.iter_mut().rev().skip(1).for_each(|piece| piece.push('\n'));
        pieces
    }

    fn declarations(&self) -> String {
        let mut out = String::new();
        if self.conventions.float_style == FloatStyle::SeventeenDecimals {
            out.push_str("# print-style: bril\n");
        }
        if self.conventions.reads_missing_arguments {
            out.push_str("# arguments: or input\n");
        }
        let annotation = |ty: Type| if ty == Type::INT { String::new() } else { format!(": {ty}") };
        for (symbol, _, declaration) in self.names.symbols.iter() {
            let name = self.names.of(symbol);
            _ = match declaration {
                Declaration::Function(_) => continue,
                Declaration::Extern { signature, param_names } => {
                    let params = param_names
                        .iter()
                        .zip(&signature.params)
                        .map(|(name, &ty)| format!("{name}{}", annotation(ty)));
                    let result = signature.result.map(annotation).unwrap_or_default();
                    writeln!(out, "extern {name}({}){result}", params.collect::<Vec<_>>().join(", "))
                }
                Declaration::Array { cells, .. } => {
                    writeln!(out, "global {name}[{cells}]{}", self.types.array_annotation(symbol))
                }
                Declaration::Scalar { ty, initial } => {
                    _ = write!(out, "global {name}");
                    if *ty != initial.as_ref().map_or(Type::INT, Literal::ty)
                        || self.types.is_explicit && *ty == Type::INT
                    {
                        _ = write!(out, ": {ty}");
                    }
                    if let Some(literal) = initial {
                        out.push_str(" = ");
                        out.push_str(&printer::literal_text(literal));
                    }
                    writeln!(out)
                }
            };
        }
        out
    }
}
