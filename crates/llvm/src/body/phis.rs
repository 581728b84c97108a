//! Phis. Their operands are read last, when every name and edge is known, and become the arguments of edges.

use cfgopt_formats::Diagnostic;
use cfgopt_ir::{Block, Pos};

use super::opcode::skip_flags;
use super::{LocalName, Parts, Reader};
use crate::cursor::{Cursor, Result};
use crate::types::Ty;

pub(super) struct Phi<'a> {
    block: Block,
    pos: Pos,
    ty: Ty,
    dests: Parts,
    operands: Cursor<'a>,
}

impl<'a> Reader<'a> {
    pub(super) fn phi(&mut self, name: Option<LocalName<'a>>) -> Result<()> {
        if !self.func.stmts(self.block).is_empty() || self.labelled.contains_key(&self.block) {
            return Err(Diagnostic::new(
                self.pos,
                "a phi must come before the other instructions of its block",
            ));
        }
        skip_flags(&mut self.cursor);
        let (ty, name) = (self.read_value_type()?, name.unwrap_or_else(|| self.locals.implied(self.pos)));
        let dests = self.define_unassigned(name, ty)?;
        self.phis.push(Phi { block: self.block, pos: self.pos, ty, dests, operands: self.cursor });
        while self.cursor.peek() == b'[' {
            self.cursor.skip()?;
            self.cursor.eat_operand_comma();
        }
        self.trailer().map(drop)
    }

    pub(super) fn connect_phis(&mut self) -> Result<()> {
        if self.phis.is_empty() {
            return Ok(());
        }
        // For each block, the last phi that had an operand for it, and that operand.
        let mut incoming = self.func.block_table((usize::MAX, Parts::new()));
        for (index, phi) in std::mem::take(&mut self.phis).into_iter().enumerate() {
            (self.cursor, self.pos) = (phi.operands, phi.pos);
            while self.cursor.eat(b'[') {
                let (source, parts) = self.phi_operand(phi.ty)?;
                incoming.grow(self.func.block_capacity(), (usize::MAX, Parts::new()));
                incoming[source] = (index, parts);
                self.cursor.eat_operand_comma();
            }
            let sources: Vec<_> =
                self.func.pred_blocks(phi.block).map(|source| self.labelled_block(source)).collect();
            if let Some(&missed) = sources.iter().find(|&&source| incoming[source].0 != index) {
                self.locals.check_all_defined()?;
                let error =
                    Diagnostic::new(phi.pos, "this phi lacks an operand for one of the edges into its block");
                return Err(error.related(self.func.block_pos(missed), "this block leads there"));
            }
            for (part, dest) in phi.dests.iter().enumerate() {
                let mut args = sources.iter().map(|&source| incoming[source].1[part]);
                let dest = dest.var().expect("a phi assigns variables");
                self.func
                    .add_param(phi.block, dest, |_| args.next().expect("one for each edge, in their order"));
            }
        }
        Ok(())
    }

    /// `value, %label]`
    fn phi_operand(&mut self, ty: Ty) -> Result<(Block, Parts)> {
        // A constant expression may need statements, and the first block is before every edge.
        self.block = self.func.next_block(Block::ENTRY).expect("a body has a block");
        let value = self.value(ty)?;
        self.cursor.expect(b',')?;
        let label = self.cursor.ident(b'%')?;
        self.cursor.expect(b']')?;
        Ok((self.block_named(label)?, value.parts))
    }
}
