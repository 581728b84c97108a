//! Globals and data, with their first values.

use cfgopt_ir::{Declaration, Item, Literal, Symbol, Type};

use super::spell::{List, Number, Spell};
use super::terms::{Quoted, Term, type_name};
use crate::Program;
use crate::lower::Linkage;

/// A constant, as its type and its value.
type Field = (String, String);

impl Program {
    /// The line for a symbol that is no function.
    pub(super) fn global_line(&self, symbol: Symbol, linkage: Linkage, declared: &Declaration) -> String {
        let name = self.name(symbol);
        let visibility = match linkage {
            Linkage::Import => return (name, " = external global [0 x i8]\n").spelled(),
            Linkage::Local => "internal ",
            Linkage::Export => "",
        };
        let (kind, fields, align) = match declared {
            Declaration::Data(data) => {
                (if data.is_const { "constant" } else { "global" }, self.fields(&data.items), data.align)
            }
            Declaration::Scalar { ty, initial } => {
                let first = cell(&Item::Value(initial.clone().unwrap_or(Literal::Int(0))), *ty);
                ("global", self.fields(&[first]), 8)
            }
            Declaration::Array { cells, element, initial } => {
                let rest = 8 * (cells.max(&1) - initial.len() as u64);
                let items = initial.iter().map(|item| cell(item, *element)).chain([Item::Zeros(rest)]);
                ("global", self.fields(&items.collect::<Vec<_>>()), 8)
            }
            Declaration::Function(_) | Declaration::Extern { .. } => unreachable!("{symbol} is a function"),
        };
        let value = match &fields[..] {
            [(ty, value)] => format!("{ty} {value}"),
            _ => {
                let types = List(fields.iter().map(|(ty, _)| ty));
                ("<{ ", types, " }> <{ ", typed_list(&fields), " }>").spelled()
            }
        };
        (name, " = ", visibility, kind, " ", value, ", align ", Number(align), "\n").spelled()
    }

    /// Numbers or addresses that follow each other and have one type become an array.
    fn fields(&self, items: &[Item]) -> Vec<Field> {
        let fields: Vec<Field> =
            items.iter().filter(|item| item.size() > 0).map(|item| self.field(item)).collect();
        let array = |run: &[Field]| match run {
            [one] => one.clone(),
            _ => (format!("[{} x {}]", run.len(), run[0].0), ("[", typed_list(run), "]").spelled()),
        };
        fields.chunk_by(|a, b| a.0 == b.0).map(array).collect()
    }

    fn field(&self, item: &Item) -> Field {
        let bytes = || format!("[{} x i8]", item.size());
        match *item {
            Item::Value(ref value) => match value.word() {
                Ok(word) => (type_name(value.ty()).to_owned(), Term::literal(word, value.ty()).spelled()),
                Err(text) => ("ptr".to_owned(), self.text(text).spelled()),
            },
            Item::Text(ref text) => (bytes(), ("c", Quoted(text)).spelled()),
            Item::Zeros(_) => (bytes(), "zeroinitializer".to_owned()),
            Item::Address { symbol, offset: 0 } => ("ptr".to_owned(), self.name(symbol).spelled()),
            Item::Address { symbol, offset } => {
                let element = ("getelementptr (i8, ptr ", self.name(symbol), ", i64 ", Number(offset), ")");
                ("ptr".to_owned(), element.spelled())
            }
        }
    }
}

/// The 8 bytes of a cell that holds `item` as a `ty`.
fn cell(item: &Item, ty: Type) -> Item {
    let Item::Value(value) = item else { return item.clone() };
    let value = value.converted(ty).unwrap_or_else(|| value.clone());
    Item::Value(match value {
        Literal::Narrow(scalar, word) => Literal::Int(scalar.bytes_of(word) as i64),
        wide => wide,
    })
}

fn typed_list(fields: &[Field]) -> impl Spell {
    List(fields.iter().map(|(ty, value)| (ty, " ", value)))
}
