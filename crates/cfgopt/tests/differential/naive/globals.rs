//! What globals and data hold at the start.

use cfgopt::ir::{Declaration, EntityRef, Item, Literal, Scalar, Symbol};

use super::memory::Kind;
use super::value::{Address, Unit, Value};
use super::{Machine, arithmetic};
use crate::outcome::End;

impl Machine<'_> {
    /// Every object is made before any is filled, since they may hold each other's addresses.
    pub(super) fn create_globals(&mut self) -> Result<(), End> {
        for (symbol, _, declaration) in self.module.symbols.iter() {
            let address = match declaration {
                Declaration::Array { cells, .. } => self.memory.cells(Kind::Declared, *cells as i64),
                Declaration::Scalar { .. } => self.memory.cells(Kind::Declared, 1),
                Declaration::Data(data) => {
                    let size = data.items.iter().map(size_of_item).sum();
                    self.memory.bytes(Kind::Declared, size, data.align.into())?
                }
                Declaration::Function(_) | Declaration::Extern { .. } => Value::Function(symbol),
            };
            self.symbols.push(address);
        }
        self.module.symbols.iter().try_for_each(|(symbol, _, declaration)| self.fill(symbol, declaration))
    }

    fn fill(&mut self, symbol: Symbol, declaration: &Declaration) -> Result<(), End> {
        let mut at = self.symbols[symbol.index()];
        match declaration {
            Declaration::Scalar { initial: Some(literal), .. } => {
                self.put(at, Unit::Cell, &Item::Value(literal.clone()))
            }
            Declaration::Array { initial, .. } => {
                (0..).zip(initial).try_for_each(|(index, item)| self.put(at.plus(index), Unit::Cell, item))
            }
            Declaration::Data(data) => {
                for item in &data.items {
                    self.put(at, Unit::Byte, item)?;
                    at = at.plus(size_of_item(item));
                }
                if data.is_const {
                    self.memory.set_kind(at, Kind::Const);
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn put(&mut self, at: Value, unit: Unit, item: &Item) -> Result<(), End> {
        let (value, ty) = match *item {
            Item::Zeros(_) => return Ok(()),
            Item::Text(ref text) => return self.memory.write_text(at, text),
            Item::Value(ref literal) => (self.literal(literal), literal.ty().representation()),
            Item::Address { symbol, offset } => match self.symbols[symbol.index()] {
                cell @ Value::Address(Address { unit: Unit::Cell, .. }) if unit == Unit::Byte => {
                    (cell.in_bytes().plus(offset), Scalar::Int)
                }
                address => (if offset == 0 { address } else { address.plus(offset) }, Scalar::Int),
            },
        };
        self.memory.store(at, unit, value, ty)
    }

    fn literal(&mut self, literal: &Literal) -> Value {
        match *literal {
            Literal::Int(number) => Value::Word(number),
            Literal::Float(number) => Value::float(number),
            Literal::Bool(truth) => Value::Word(truth.into()),
            Literal::Char(letter) => Value::Word(letter as i64),
            Literal::Str(ref text) => self.console.string(text),
            Literal::Narrow(ty, word) => Value::Word(arithmetic::narrow_literal(word, ty)),
        }
    }
}

fn size_of_item(item: &Item) -> i64 {
    match item {
        Item::Value(literal) => literal.ty().representation().size().into(),
        Item::Text(text) => text.len() as i64,
        Item::Zeros(count) => *count as i64,
        Item::Address { .. } => 8,
    }
}
