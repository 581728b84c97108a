//! Turns `phi` statements into block parameters and edge arguments, once all edges exist.

use cfgopt_ir::{Block, Edge, Operand, Pos, Var};

use crate::flow::Flow;
use crate::{Diagnostic, Span};

pub(crate) struct Phi<'a> {
    pub(crate) block: Block,
    /// The index of the parameter that it became.
    pub(crate) index: usize,
    pos: Pos,
    /// Each value with the label that it comes from.
    pub(crate) operands: Vec<(&'a str, Span, Operand)>,
}

impl<'a> Phi<'a> {
    /// Adds a phi, still without operands, where the listing has got to.
    pub(crate) fn add(flow: &mut Flow<'a>, dest: Var, pos: Pos) -> Result<Self, Diagnostic> {
        let block = flow.block(pos);
        if !flow.func.stmts(block).is_empty() {
            return Err(Diagnostic::new(pos, "a phi must come before the other statements of its block"));
        }
        let index = flow.func.block_params(block).len();
        flow.func.add_param(block, dest, |_| Operand::ZERO);
        Ok(Self { block, index, pos, operands: Vec::new() })
    }

    pub(crate) fn connect_all(flow: &mut Flow<'a>, phis: &[Self]) {
        for phis in phis.chunk_by(|a, b| a.block == b.block) {
            // The edges of one block are numbered in successor order.
            let mut edges = flow.func.preds(phis[0].block).to_vec();
            edges.sort_unstable_by_key(|&edge| (flow.func.source(edge), edge));
            let mut dests: Vec<(Var, usize)> =
                flow.func.block_params(phis[0].block).iter().copied().zip(0..).collect();
            dests.sort_unstable();
            if let Some(pair) = dests.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                let message = "two phis of one block assign the same variable";
                flow.errors.push(Diagnostic::new(phis[pair[1].1].pos, message));
            }
            for phi in phis {
                if let Err(error) = phi.connect(flow, &edges) {
                    flow.errors.push(error);
                }
            }
        }
    }

    fn connect(&self, flow: &mut Flow<'a>, edges: &[Edge]) -> Result<(), Diagnostic> {
        let mut operands = Vec::with_capacity(edges.len());
        for &(label, span, value) in &self.operands {
            let source = flow.defined_label(label).or((label == "ENTRY").then_some(Block::ENTRY));
            let source =
                source.ok_or_else(|| Diagnostic::new(span, format!("the label `{label}` is not defined")))?;
            operands.push((source, label, span, value));
        }
        operands.sort_by_key(|&(source, ..)| source);
        let func = &mut flow.func;
        let mut edges = edges.iter().copied().peekable();
        for (source, label, span, value) in operands {
            match edges.next_if(|&edge| func.source(edge) == source) {
                Some(edge) => func.set_arg(edge, self.index, value),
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
        let error =
            Diagnostic::new(self.pos, "this phi lacks an operand for one of the edges into its block");
        Err(match func.spelling(func.label(missed)) {
            _ if missed == Block::ENTRY => error.help("add one for `ENTRY`"),
            "" => error
                .related(func.block_pos(missed), "this block leads there")
                .help("give that block a label"),
            label => error.help(format!("add one for `{label}`")),
        })
    }
}
