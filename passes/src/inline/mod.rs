//! Inlines small functions, and those with a single caller, from the leaves of the call graph up.
//!
//! A function counts as smaller by what a call's arguments would fold, and may be larger the more often the
//! call runs. One that calls itself stays, except that where calls are costly a small one is inlined into
//! itself. What nothing mentions any more is removed. Needs SSA. Linear: the module's growth is capped.
//!
//! Bodies and calls are surveyed on all threads. The choices share one budget, and so are made in turn.

mod body;
mod policy;
mod sites;
mod splice;

use cfgopt_analysis::Components;
use cfgopt_ir::{Function, Inst, Module, Symbol, Symbols, Table, map_functions};

use self::body::{Body, Obstacle};
use self::policy::Policy;
use self::sites::{CallSite, call_sites};
use self::splice::splice;
use crate::support::unused;
use crate::{Context, Needs, Param, Pass, copyprop, merge};

const BUDGET: Param = Param {
    name: "budget",
    default: 24,
    max: 1 << 20,
    summary: "the most statements in a function that is copied outside loops",
};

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
    let mentioned = unused::remove(module, context);
    let mut index = Table::new(module.symbols.count(), None);
    for (place, func) in module.functions.iter().enumerate() {
        if let Some(own) = func.symbol() {
            index[own] = Some(place);
        }
    }
    let (mut mentions, entries) = (Table::new(module.symbols.count(), 0), module.entry_points());
    for symbol in mentioned.iter().flatten().copied().chain(entries.iter()).chain(entries.iter()) {
        mentions[symbol] += 1;
    }
    let callees = |caller: usize| mentioned[caller].iter().filter_map(|&symbol| index[symbol]);
    let components = Components::of(module.functions.len(), callees);
    let order: Vec<usize> = components.iter().flatten().copied().collect();
    let member = |place| Member {
        is_recursive: components.is_on_cycle(place, callees(place)),
        body: None,
        has_early_call: false,
    };
    let members = (0..module.functions.len()).map(member).collect();
    let policy = Policy::new(context.get(BUDGET) * context.target.costs.call, module.size());
    let mut inliner = Inliner { index, mentions, members, policy, context };

    inliner.sweep(module, &order);
    // Within a cycle some callees come after their callers, so it takes a second sweep to reach them.
    let is_unfinished =
        |&place: &usize| inliner.members[place].is_recursive && inliner.members[place].has_early_call;
    let unfinished: Vec<usize> = order.iter().copied().filter(is_unfinished).collect();
    inliner.sweep(module, &unfinished);
    unused::remove(module, context);
}

/// What the inliner knows of a function.
struct Member {
    is_recursive: bool,
    /// `None` until its own calls have been dealt with.
    body: Option<Result<Body, Obstacle>>,
    /// Whether it has a call that was met before its callee was ready.
    has_early_call: bool,
}

struct Inliner<'a> {
    /// The place in the module of each function that has a body.
    index: Table<Symbol, Option<usize>>,
    /// A function that can be called from outside counts as mentioned many times.
    mentions: Table<Symbol, usize>,
    members: Vec<Member>,
    policy: Policy,
    context: &'a Context<'a>,
}

impl Inliner<'_> {
    fn sweep(&mut self, module: &mut Module, callers: &[usize]) {
        let survey = |func: &Function| {
            let sites =
                call_sites(func, &module.symbols, self.context, |callee| self.index[callee].is_some());
            let body = self.body_of(func, &module.symbols);
            (sites, body)
        };
        let functions = callers.iter().map(|&caller| &module.functions[caller]);
        for (&caller, (sites, mut body)) in callers.iter().zip(map_functions(functions, survey)) {
            if module.functions[caller].symbol().is_some_and(|own| self.mentions[own] == 0) {
                continue;
            }
            let mut has_grown = false;
            for site in &sites {
                has_grown |= self.try_inline(module, caller, site);
            }
            if has_grown && body.is_ok() {
                body = self.body_of(&module.functions[caller], &module.symbols);
            }
            let is_first_sweep = self.members[caller].body.replace(body).is_none();
            if !is_first_sweep || !self.members[caller].has_early_call {
                self.inline_into_itself(caller, &mut module.functions[caller], &module.symbols);
            }
        }
    }

    fn body_of(&self, func: &Function, symbols: &Symbols) -> Result<Body, Obstacle> {
        let body = Body::of(func, symbols, self.policy.largest(func.inlining));
        func.forget_analyses();
        body
    }

    fn try_inline(&mut self, module: &mut Module, caller: usize, site: &CallSite) -> bool {
        let callee = self.index[site.callee].expect("it has a body");
        let (func, is_only_call) = (&module.functions[caller], self.mentions[site.callee] == 1);
        let choice = match &self.members[callee].body {
            _ if callee == caller => Err(Obstacle::Recursive),
            Some(Ok(body)) if body.calls_itself => Err(Obstacle::Recursive),
            Some(Ok(body)) => {
                let into = policy::Caller { func, is_recursive: self.members[caller].is_recursive };
                self.policy.choose(into, site, body, is_only_call, self.context.target)
            }
            Some(Err(obstacle)) => Err(*obstacle),
            None => {
                self.members[caller].has_early_call = true;
                return false;
            }
        };
        let call = func.stmts(site.block)[site.at];
        match choice {
            Ok(merit) => self.context.changed(func, call.pos, "calls inlined", |say| {
                format!("inlined {}: {} {merit}", say.code(call.inst), say.symbol(site.callee))
            }),
            Err(obstacle) => {
                let is_costly = matches!(obstacle, Obstacle::TooLarge { .. } | Obstacle::NoRoom);
                let figure = is_costly.then_some("calls over the budget");
                self.context.declined(func, call.pos, figure, |say| {
                    format!("{} stays a call: {} {obstacle}", say.code(call.inst), say.symbol(site.callee))
                });
                return false;
            }
        }
        self.members[caller].has_early_call |= self.members[callee].has_early_call;
        let [func, callee] = module.functions.get_disjoint_mut([caller, callee]).expect("the two differ");
        self.policy.note_copy(callee.size());
        self.mentions[site.callee] -= 1;
        callee.prefetch();
        splice(func, site.block, site.at, callee, self.context.target);
        if is_only_call {
            // It is removed at the end. Until then, a chain of such calls would hold its code at every level.
            let mut husk = Function::new(callee.name(), site.callee);
            husk.pos = callee.pos;
            *callee = husk;
        } else {
            self.mention_again(callee);
        }
        true
    }

    fn mention_again(&mut self, copied: &Function) {
        for symbol in unused::mentions(copied) {
            self.mentions[symbol] += 1;
        }
    }

    /// Replaces all of the function's calls to itself by its body, for as many rounds as there is room for.
    /// Most calls in a recursion are to its base cases, and these become tests.
    fn inline_into_itself(&mut self, place: usize, func: &mut Function, symbols: &Symbols) {
        const MAX_ROUNDS: usize = 3;
        let (context, mut room) = (self.context, self.policy.room_for_recursion());
        let is_fit = matches!(&self.members[place].body,
            Some(Ok(body)) if body.calls_itself && body.frame_bytes == 0 && body.size <= room);
        let Some(own) = func.symbol().filter(|_| is_fit && context.target.costs.call > 1) else { return };
        let body = func.clone();
        for _ in 0..MAX_ROUNDS {
            let calls = call_sites(func, symbols, context, |callee| callee == own);
            let growth = calls.len() * body.size();
            if growth > room {
                break;
            }
            room -= growth;
            self.policy.note_growth(growth);
            for CallSite { block, at, .. } in calls {
                context.changed(func, func.stmts(block)[at].pos, "recursive calls inlined", |say| {
                    format!("inlined {} into itself: most calls of a recursion end it", say.symbol(own))
                });
                splice(func, block, at, &body, context.target);
                self.mention_again(&body);
            }
        }
    }
}
