//! Makes a fragment show its result itself, for the targets that have only functions.

use cfgopt_ir::{Block, Cursor, Function, Operand, Pos, Raw, Terminator};

/// Has `show` add the code for each way out, given the returned value or else the outputs. Afterwards the
/// fragment returns nothing, and has no outputs.
pub fn show_result(func: &mut Function, mut show: impl FnMut(&mut Cursor<'_>, Shown<'_>)) {
    let (ways_out, outputs) = (func.preds(Block::EXIT).to_vec(), func.outputs().to_vec());
    let end = func.new_block_before(Block::EXIT);
    for param in func.block_params(Block::EXIT).to_vec() {
        func.add_param(end, param, |_| Operand::ZERO);
    }
    for edge in ways_out {
        let (block, args) = (func.source(edge), func.args(edge).to_vec());
        match func.terminator(block) {
            Terminator::Return(value) => {
                let mut at = Cursor { pos: func.terminator_pos(block), func, block };
                show(&mut at, Shown::Returned(value));
                at.terminate(Terminator::Return(None), &[Block::EXIT]);
            }
            Terminator::Throw(_) | Terminator::Unreachable => {}
            Terminator::Halt => _ = func.jump(block, end, &args),
            _ if func.redirect(edge, end, &args).is_ok() => {}
            _ => {
                let last = Raw(func).interpose(edge);
                func.jump(last, end, &args);
            }
        }
    }
    func.retain_params(Block::EXIT, |_, _| false);
    Raw(func).set_outputs(Vec::new());
    func.jump(end, Block::EXIT, &[]);
    show(&mut Cursor { func, block: end, pos: Pos::NONE }, Shown::Outputs(&outputs));
}

pub enum Shown<'a> {
    Returned(Option<Operand>),
    Outputs(&'a [cfgopt_ir::Var]),
}
