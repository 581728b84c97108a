//! Says why an invariant statement stays in its loop. It runs only under `--explain`.

use cfgopt_analysis::{Effects, Loop};
use cfgopt_ir::{Function, Inst, InstId};

use super::Nest;
use crate::support::alias::{Access, Place};
use crate::support::{is_speculable, may_change_it};
use crate::{At, Context, Wording};

/// How many statements are searched for the one that may change a load.
const MAX_SEARCHED: usize = 1000;

impl Nest<'_> {
    /// `is_movable` says that nothing forbade hoisting it.
    pub(super) fn tell_miss(
        &self,
        func: &Function,
        id: InstId,
        inner: Loop,
        is_movable: bool,
        context: &Context<'_>,
    ) {
        let (inst, mut is_invariant) = (func[id].inst, true);
        func.each_operand(&inst, |operand| {
            is_invariant &=
                operand.var().is_none_or(|var| self.shared_depth(var, inner) < self.loops.depth(inner));
        });
        let access = self.aliases.access(func, self.purity, inst);
        let is_computation = matches!(inst, Inst::Unary { .. } | Inst::Binary { .. } | Inst::Call(_));
        if !is_invariant || !is_computation && !matches!(access, Some(Access::Load(..))) {
            return;
        }
        context.declined(func, id, None, |say| {
            let reason = match access {
                _ if is_movable => "too few trips are expected to run it".to_owned(),
                _ if self.preheaders[inner].is_none() => "the loop has no single way in".to_owned(),
                Some(Access::Load(place, _)) if self.writes.may_write(func, self.aliases, inner, place) => {
                    self.writer(func, inner, place, say)
                }
                Some(Access::Call(_) | Access::Callee(..))
                    if !matches!(access, Some(Access::Call(Effects::Pure))) =>
                {
                    "the callee is not known to be pure".to_owned()
                }
                _ if is_speculable(func, inst) => "the nest is too deep to search".to_owned(),
                _ => "it may fault, and a test or some output comes before it".to_owned(),
            };
            format!("{} stays in the loop: {reason}", say.code(inst))
        });
    }

    fn writer(&self, func: &Function, of: Loop, place: Place, say: &Wording<'_>) -> String {
        let code = self.loops.blocks(of).iter().flat_map(|&block| func.insts_and_call(block));
        let writes = |&(inst, _): &(Inst, _)| {
            let access = self.aliases.access(func, self.purity, inst);
            access.is_some_and(|access| self.aliases.may_write(func, self.purity, access, place))
        };
        match code.take(MAX_SEARCHED).find(writes) {
            Some((inst, pos)) => may_change_it(say, inst, At::Pos(pos)),
            None => "the loop writes memory in too many ways to follow".to_owned(),
        }
    }
}
