//! Inlines small functions, and those with a single caller, from the leaves of the call graph up.
//!
//! A function counts as smaller by what a call's arguments would fold, and may be larger the more often the
//! call runs. One that calls itself stays, except that where calls are costly a small one is inlined into
//! itself. What nothing mentions any more is removed. Needs SSA. Linear: the module's growth is capped.

mod body;
mod sites;
mod splice;

use cfgopt_analysis::Components;
use cfgopt_ir::{Function, Inst, Module, Symbol, Symbols, Table};
use cfgopt_support::map_by_size;

use self::body::Body;
use self::sites::{CallSite, Heat, call_sites};
use self::splice::splice;
use crate::support::unused;
use crate::{Context, Needs, Param, Pass, copyprop, merge};

const BUDGET: Param = Param {
    name: "budget",
    default: 24,
    max: 1 << 20,
    summary: "the most statements in a function that is copied outside loops",
};
const IN_LOOP_FACTOR: usize = 2;
const HOT_FACTOR: usize = 4;
/// A function with one caller is moved rather than copied, but huge functions are slow to optimise.
const SOLE_CALLER_FACTOR: usize = 16;
/// Down a chain of such calls the same code moves again at every level, so the total is capped.
const MOVES_PER_STATEMENT: usize = 2;
const MAX_FREE_MOVES: usize = 10_000;
/// The most that the slots of an inlined function may take.
const MAX_FRAME_BYTES: i64 = 512;
/// The module may grow by a quarter of its size. Calls that run often, calls that add little and the rest
/// each have a share of that, so that none is crowded out, and this many budgets besides.
const GROWTH_IN_BUDGETS: usize = 6;
/// Little is a budget divided by this.
const SLIGHT_SHARE: usize = 4;

pub(crate) fn pass() -> Pass {
    Pass::on_module("inline", "Inline small and once-called functions, and remove unused ones", run)
        .param(BUDGET)
        .needs(Needs::Ssa)
        // An indirect call becomes direct once its address is a constant.
        .after(copyprop::pass().only_if(has_indirect_call))
        .then(copyprop::pass())
        .then(merge::pass())
        .then(Pass::purity())
}

fn has_indirect_call(func: &Function) -> bool {
    func.all_stmts().any(|stmt| matches!(stmt.inst, Inst::Call(call) if !call.callee.is_const()))
}

fn run(module: &mut Module, context: &mut Context<'_>) {
    unused::remove(module, context);
    let (budget, size) = (context.get(BUDGET) * context.target.costs.call, module.size());
    let growth = |share: usize| size / share + GROWTH_IN_BUDGETS * budget;
    let mut inliner = Inliner {
        index: Table::new(module.symbols.count(), None),
        mentions: Table::new(module.symbols.count(), 0),
        bodies: Table::new(module.symbols.count(), None),
        budget,
        growth_left: growth(24),
        hot_growth_left: growth(12),
        slight_growth_left: growth(8),
        moves_left: MOVES_PER_STATEMENT * size + MAX_FREE_MOVES,
    };
    let mentioned = map_by_size(module.functions.iter().collect(), |func| func.size(), unused::mentions);
    for (place, func) in module.functions.iter().enumerate() {
        func.symbol().inspect(|&own| inliner.index[own] = Some(place));
    }
    let entries = module.entry_points();
    for symbol in mentioned.iter().flatten().copied().chain(entries.iter()).chain(entries.iter()) {
        inliner.mentions[symbol] += 1;
    }
    let index = inliner.index.clone();
    let callees = |caller: usize| mentioned[caller].iter().filter_map(|&symbol| index[symbol]);
    let components = Components::of(module.functions.len(), callees);
    for cycle in components.iter() {
        let is_recursive = components.is_on_cycle(cycle[0], callees(cycle[0]));
        // Within a cycle some callees come after their callers, so it takes a second sweep to reach them.
        for &caller in cycle.iter().cycle().take(if cycle.len() > 1 { 2 * cycle.len() } else { 1 }) {
            inliner.inline_into(module, caller, is_recursive, context);
        }
        for &member in cycle.iter().filter(|_| is_recursive && context.target.costs.call > 1) {
            inliner.inline_into_itself(&mut module.functions[member], &module.symbols, context);
        }
    }
    unused::remove(module, context);
}

/// Takes `amount` from what is left, if that is enough.
fn spend(left: &mut usize, amount: usize) -> bool {
    left.checked_sub(amount).inspect(|&rest| *left = rest).is_some()
}

struct Inliner {
    /// The place in the module of each function that has a body.
    index: Table<Symbol, Option<usize>>,
    /// A function that can be called from outside counts as mentioned many times.
    mentions: Table<Symbol, usize>,
    /// The functions that are ready to be inlined.
    bodies: Table<Symbol, Option<Body>>,
    budget: usize,
    growth_left: usize,
    hot_growth_left: usize,
    slight_growth_left: usize,
    moves_left: usize,
}

impl Inliner {
    fn inline_into(
        &mut self,
        module: &mut Module,
        caller: usize,
        is_recursive: bool,
        context: &mut Context<'_>,
    ) {
        let own = module.functions[caller].symbol();
        if own.is_some_and(|own| self.mentions[own] == 0) {
            return;
        }
        let is_ready = |callee| {
            self.bodies[callee].as_ref().is_some_and(|body| !body.calls_itself) && Some(callee) != own
        };
        for site in call_sites(&module.functions[caller], &module.symbols, context, is_ready) {
            if !self.accept(&module.functions[caller], is_recursive, &site, context) {
                continue;
            }
            let callee = self.index[site.callee].expect("it has a body");
            let [func, callee] = module.functions.get_disjoint_mut([caller, callee]).expect("the two differ");
            self.moves_left = self.moves_left.saturating_sub(callee.size());
            self.mentions[site.callee] -= 1;
            if self.mentions[site.callee] > 0 {
                unused::mentions(callee).into_iter().for_each(|symbol| self.mentions[symbol] += 1);
            }
            splice(func, site.block, site.at, callee, context.target);
            context.count("calls inlined", 1);
        }
        if let Some(own) = own {
            let largest = 4 * HOT_FACTOR * self.budget;
            self.bodies[own] = Body::of(&module.functions[caller], &module.symbols, largest);
        }
    }

    /// Whether to inline the call, in which case it is paid for.
    fn accept(
        &mut self,
        caller: &Function,
        is_recursive: bool,
        site: &CallSite,
        context: &mut Context<'_>,
    ) -> bool {
        let body = self.bodies[site.callee].as_ref().expect("it is ready");
        let is_moved = self.mentions[site.callee] == 1
            && body.size <= self.moves_left.min(SOLE_CALLER_FACTOR * self.budget)
            && site.heat != Heat::Cold;
        // A `halt` in a fragment would show its outputs.
        let changes_meaning = body.halts && caller.is_fragment();
        let multiplies_memory =
            body.allocates && context.target.allocates_by_text && (!is_moved || is_recursive);
        // A frame that grows could make a recursion overflow the stack.
        let swells_frame = body.frame_bytes > MAX_FRAME_BYTES && caller.name() != "main";
        if changes_meaning || multiplies_memory || swells_frame {
            return false;
        }
        if is_moved {
            return true;
        }
        let call_size = 2 + site.arguments;
        let (limit, is_frequent) = match site.heat {
            Heat::Cold => (call_size.min(self.budget), false),
            Heat::Plain => (self.budget, false),
            Heat::InLoop => (IN_LOOP_FACTOR * self.budget, true),
            Heat::Hot => (HOT_FACTOR * self.budget, true),
        };
        let size = body.size_given(site.constants, site.locals);
        let growth = size.saturating_sub(call_size);
        let is_paid = size <= limit && {
            let is_slight = growth <= self.budget / SLIGHT_SHARE;
            is_frequent && spend(&mut self.hot_growth_left, growth)
                || is_slight && spend(&mut self.slight_growth_left, growth)
                || spend(&mut self.growth_left, growth)
        };
        context.count("calls over the budget", usize::from(!is_paid));
        is_paid
    }

    /// Replaces all of the function's calls to itself by its body, for as many rounds as there is room for.
    /// Most calls in a recursion are to its base cases, and these become tests.
    fn inline_into_itself(&mut self, func: &mut Function, symbols: &Symbols, context: &mut Context<'_>) {
        const MAX_ROUNDS: usize = 3;
        let mut room = self.growth_left.min(2 * self.budget);
        let is_fit = |body: &Body| body.calls_itself && body.frame_bytes == 0 && body.size <= room;
        let Some(own) = func.symbol().filter(|&own| self.bodies[own].as_ref().is_some_and(is_fit)) else {
            return;
        };
        let body = func.clone();
        for _ in 0..MAX_ROUNDS {
            let calls = call_sites(func, symbols, context, |callee| callee == own);
            let growth = calls.len() * body.size();
            if growth > room {
                break;
            }
            (room, self.growth_left) = (room - growth, self.growth_left - growth);
            context.count("recursive calls inlined", calls.len());
            for CallSite { block, at, .. } in calls {
                splice(func, block, at, &body, context.target);
                unused::mentions(&body).into_iter().for_each(|symbol| self.mentions[symbol] += 1);
            }
        }
    }
}
