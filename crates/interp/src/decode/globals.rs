//! Gives each name of the module its address and its first contents.

use cfgopt_ir::{Data, Declaration, Item, Linkage, Scalar, Symbol};

use super::Context;
use crate::heap::{Checked, Kind, Origin};
use crate::{FaultKind, libc};

impl Context<'_> {
    pub(super) fn set_up_globals(&mut self, library: &mut libc::State) -> Checked<()> {
        let symbols = self.symbols;
        for (symbol, name, declaration) in symbols.iter() {
            self.addresses[symbol] = match declaration {
                _ if self.addresses[symbol] != 0 => continue,
                Declaration::Function(_) | Declaration::Extern { .. } => self.external(name),
                _ if symbols.linkage(symbol) == Linkage::Import => self.import(name, declaration, library)?,
                Declaration::Array { cells, .. } => self.heap.allocate(*cells as i64, Origin::Variable)?,
                Declaration::Scalar { .. } => self.heap.allocate(1, Origin::Variable)?,
                Declaration::Data(data) => self.heap.allocate_bytes(data.size(), data.align, Kind::Plain)?,
            };
        }
        for (symbol, ..) in symbols.iter().filter(|&(symbol, ..)| symbols.linkage(symbol) != Linkage::Import)
        {
            self.initialise(symbol)?;
        }
        let routine = |&symbol: &Symbol| {
            self.routine(symbol).ok_or_else(|| FaultKind::ExternalCall(symbols.name(symbol).to_owned()))
        };
        self.program.constructors = symbols.constructors.iter().map(routine).collect::<Result<_, _>>()?;
        Ok(())
    }

    fn import(&mut self, name: &str, declaration: &Declaration, library: &mut libc::State) -> Checked<i64> {
        let is_data = matches!(declaration, Declaration::Data(_));
        if let Some(address) = library.variable(name, self.heap) {
            return if is_data { Ok(address) } else { self.heap.cell_address(address) };
        }
        let empty = if is_data {
            self.heap.provide(Vec::new(), Kind::Plain)
        } else {
            self.heap.allocate(0, Origin::Variable)?
        };
        self.heap.mark_missing(empty, name);
        Ok(empty)
    }

    fn initialise(&mut self, symbol: Symbol) -> Checked<()> {
        let base = self.addresses[symbol];
        match &self.symbols[symbol] {
            Declaration::Scalar { ty, initial: Some(literal) } => {
                let word = self.heap.literal_word(literal);
                self.heap.store(base, ty.representation(), word)?;
            }
            Declaration::Array { initial, .. } => {
                for (cell, item) in (base..).zip(initial) {
                    let (ty, word) = match item {
                        Item::Value(literal) => {
                            (literal.ty().representation(), self.heap.literal_word(literal))
                        }
                        &Item::Address { symbol, offset } => {
                            (Scalar::Int, self.addresses[symbol].wrapping_add(offset))
                        }
                        Item::Text(_) | Item::Zeros(_) => unreachable!("only data has such items"),
                    };
                    self.heap.store(cell, ty, word)?;
                }
            }
            Declaration::Data(data) => self.fill(base, data)?,
            _ => {}
        }
        Ok(())
    }

    fn fill(&mut self, base: i64, data: &Data) -> Checked<()> {
        let mut address = base;
        for item in &data.items {
            match item {
                Item::Value(literal) => {
                    let word = self.heap.literal_word(literal);
                    self.heap.store_bytes(address, literal.ty().representation(), word)?;
                }
                Item::Text(bytes) => self.heap.write(address, bytes)?,
                Item::Zeros(_) => {}
                &Item::Address { symbol, offset } => {
                    let target = self.heap.c_address(self.addresses[symbol])?;
                    self.heap.store_bytes(address, Scalar::Int, target.wrapping_add(offset))?;
                }
            }
            address += item.size() as i64;
        }
        if data.is_const {
            self.heap.seal(base);
        }
        Ok(())
    }
}
