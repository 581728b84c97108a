//! The changes that several passes make, each worded once.

use cfgopt_ir::{Block, Edge, Function, Inst};

use crate::{At, Context, Figure, Wording};

/// Tells that a branch or switch always takes `edge`.
#[inline]
pub(crate) fn tell_decided(
    func: &Function,
    edge: Edge,
    figure: impl Figure,
    context: &Context<'_>,
    reason: impl Fn(&Wording<'_>) -> String,
) {
    context.changed(func, At::End(func.source(edge)), figure, |say| {
        format!("removed a branch, since {} every time: {}", say.outcome(edge), reason(say))
    });
}

/// Tells that the readers of a copy now read its source.
#[inline]
pub(crate) fn tell_propagated(func: &Function, copy: Inst, figure: impl Figure, context: &Context<'_>) {
    let Some(dest) = copy.dest() else { return };
    context.changed(func, dest, figure, |say| {
        format!("propagated {}: its uses now read {}", say.code(copy), say.expression(copy))
    });
}

/// The reason that `writer` gives for leaving a load or store as it is.
pub(crate) fn may_change_it(say: &Wording<'_>, writer: Inst, at: At) -> String {
    let kind = match writer {
        Inst::Call(_) => "call",
        Inst::Store { .. } => "store",
        Inst::StoreVar { .. } => "assignment",
        _ => "statement",
    };
    format!("the {kind} on {} may change it", say.line(at))
}

/// Lets every jump to the next block fall through, and tells of each.
pub(crate) fn drop_jumps_to_next_line(func: &mut Function, figure: impl Figure, context: &Context<'_>) {
    let jumping: Vec<Block> = match context.is_heard() {
        true => func.all_blocks().filter(|&block| func.fallthrough(block).is_none()).collect(),
        false => Vec::new(),
    };
    func.drop_jumps_to_next_line();
    for edge in jumping.into_iter().filter_map(|block| func.fallthrough(block)) {
        context.changed(func, At::End(func.source(edge)), figure, |say| {
            format!("let the way to {} fall through: that comes next", say.block(func.target(edge)))
        });
    }
}
