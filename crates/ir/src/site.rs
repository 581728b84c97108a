//! The places in a block where variables are read or get their value.

use crate::{Block, Edge, EntityRef, Function, InstId, Operand, Storage, Terminator, Var};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// The value that a variable or parameter has on entry.
    Initial,
    /// The block parameter with this index.
    Param(u32),
    /// Several assignments meet at the top of the block, with no phi to say so.
    Merge,
    Stmt(InstId),
    Terminator,
    /// The argument with this index on an outgoing edge.
    Arg(Edge, u32),
    /// The function's outputs are observed.
    Outputs,
}

impl Function {
    /// Makes a site assign `dest`, if given, and read `reads` in place of its register variables,
    /// from left to right.
    #[inline]
    pub fn rename(
        &mut self,
        block: Block,
        site: Site,
        dest: Option<Var>,
        mut reads: impl Iterator<Item = Operand>,
    ) {
        self.touch_code();
        let vars = &self.vars;
        let mut read = |operand: &mut Operand| {
            if operand.var().is_some_and(|var| vars[var].storage == Storage::Register) {
                *operand = reads.next().expect("one replacement for each register operand");
            }
        };
        match (site, dest) {
            (Site::Stmt(id), _) => {
                let inst = &mut self.stmts[id.index()].inst;
                inst.each_operand_mut(&mut self.operand_lists, read);
                *inst = dest.map_or(*inst, |dest| inst.with_dest(dest));
            }
            (Site::Terminator, _) => {
                let terminator = &mut self.blocks[block].terminator;
                terminator.each_operand_mut(&mut self.operand_lists, read);
                if let (Terminator::Invoke(call), Some(dest)) = (terminator, dest) {
                    call.dest = dest.into();
                }
            }
            (Site::Param(index), Some(dest)) => {
                self.blocks[block].params.as_mut_slice(&mut self.var_lists)[index as usize] = dest;
            }
            (Site::Arg(edge, index), _) => {
                read(&mut self.edges[edge].args.as_mut_slice(&mut self.operand_lists)[index as usize]);
            }
            (Site::Outputs, _) => {
                for output in &mut self.outputs {
                    let mut operand = Operand::from(*output);
                    read(&mut operand);
                    *output = operand.var().expect("an output stays a variable");
                }
            }
            (Site::Initial | Site::Merge | Site::Param(_), _) => {}
        }
    }
}
