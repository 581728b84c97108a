//! Turns `phi` statements into block parameters and edge arguments, once all edges exist.

use cfgopt_ir::{Block, Edge, Operand, Pos, Var};

use super::lower::Lowering;
use super::syntax::{Binding, List, Tree};
use crate::webs::Annotated;
use crate::{Diagnostic, Span};

pub(super) struct Phi<'a> {
    block: Block,
    /// The index of the parameter that it became.
    index: usize,
    pos: Pos,
    operands: Vec<(&'a str, Span, Operand)>,
}

impl<'a> Lowering<'a> {
    pub(super) fn phi(&mut self, tree: &Tree, dest: Binding, operands: &List) {
        let block = self.flow.block(self.pos);
        if !self.flow.func.stmts(block).is_empty() {
            let error = Diagnostic::new(self.pos, "a phi must come before the other statements of its block");
            return self.flow.errors.push(error);
        }
        let (var, index) = (self.bound(dest), self.flow.func.block_params(block).len());
        self.annotate(dest, var, Annotated::Param(block, index));
        self.flow.func.add_param(block, var, |_| Operand::ZERO);
        let items = tree.items(operands).iter().zip(tree.values(operands));
        let operands = items.map(|(item, value)| {
            (self.line.text(item.token), self.line.span(item.token), self.operand(tree, value))
        });
        let operands = operands.collect();
        self.phis.push(Phi { block, index, pos: self.pos, operands });
    }

    pub(super) fn connect_phis(&mut self) {
        let phis = std::mem::take(&mut self.phis);
        for phis in phis.chunk_by(|a, b| a.block == b.block) {
            // The edges of one block are numbered in successor order.
            let mut edges = self.flow.func.preds(phis[0].block).to_vec();
            edges.sort_unstable_by_key(|&edge| (self.flow.func.source(edge), edge));
            let mut dests: Vec<(Var, usize)> =
                self.flow.func.block_params(phis[0].block).iter().copied().zip(0..).collect();
            dests.sort_unstable();
            if let Some(pair) = dests.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                let error =
                    Diagnostic::new(phis[pair[1].1].pos, "two phis of one block assign the same variable");
                self.flow.errors.push(error);
            }
            for phi in phis {
                let connected = self.connect_phi(phi, &edges);
                self.flow.errors.extend(connected.err());
            }
        }
    }

    fn connect_phi(&mut self, phi: &Phi<'a>, edges: &[Edge]) -> Result<(), Diagnostic> {
        let mut operands = Vec::with_capacity(edges.len());
        for &(label, span, value) in &phi.operands {
            let source = self.flow.defined_label(label).or((label == "ENTRY").then_some(Block::ENTRY));
            let source =
                source.ok_or_else(|| Diagnostic::new(span, format!("the label `{label}` is not defined")))?;
            operands.push((source, label, span, value));
        }
        operands.sort_by_key(|&(source, ..)| source);
        let func = &mut self.flow.func;
        let mut edges = edges.iter().copied().peekable();
        for (source, label, span, value) in operands {
            match edges.next_if(|&edge| func.source(edge) == source) {
                Some(edge) => func.set_arg(edge, phi.index, value),
                None if edges.peek().is_some_and(|&edge| func.source(edge) < source) => break,
                None => {
                    return Err(Diagnostic::new(
                        span,
                        format!("no edge is left that leads from `{label}` to this phi"),
                    ));
                }
            }
        }
        let Some(missed) = edges.next().map(|edge| func.source(edge)) else { return Ok(()) };
        let error = Diagnostic::new(phi.pos, "this phi lacks an operand for one of the edges into its block");
        Err(match func.spelling(func.label(missed)) {
            _ if missed == Block::ENTRY => error.help("add one for `ENTRY`"),
            "" => error
                .related(func.block_pos(missed), "this block leads there")
                .help("give that block a label"),
            label => error.help(format!("add one for `{label}`")),
        })
    }
}
