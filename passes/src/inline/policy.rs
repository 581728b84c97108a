//! Which calls are worth inlining, and how much the module may still grow.

use std::fmt;

use cfgopt_ir::{Function, Inlining};
use cfgopt_target::Description;

use super::body::{Body, Obstacle};
use super::sites::{CallSite, Heat};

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
/// A function that its author wants inlined may be so many times larger, and one that always should be, so
/// many. The first kind may add half the module's size, and the second three times it, since a library of
/// templates is mostly their copies. Each has some budgets besides.
const WANTED_FACTOR: usize = 2;
const ALWAYS_FACTOR: usize = 16;
const ASKED_GROWTH_IN_BUDGETS: usize = 400;
/// Little is a budget divided by this.
const SLIGHT_SHARE: usize = 4;

/// Why a call is inlined. It prints as a statement about the callee.
#[derive(Clone, Copy)]
pub(super) enum Merit {
    OnlyCall,
    Asked,
    Small { size: usize },
}

impl fmt::Display for Merit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OnlyCall => write!(f, "has no other call left"),
            Self::Asked => write!(f, "is marked to be always inlined"),
            Self::Small { size: 1 } => write!(f, "comes to about 1 statement here"),
            Self::Small { size } => write!(f, "comes to about {size} statements here"),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Caller<'a> {
    pub(super) func: &'a Function,
    pub(super) is_recursive: bool,
}

pub(super) struct Policy {
    budget: usize,
    growth_left: usize,
    hot_growth_left: usize,
    slight_growth_left: usize,
    asked_growth_left: usize,
    demanded_growth_left: usize,
    moves_left: usize,
}

impl Policy {
    pub(super) fn new(budget: usize, module_size: usize) -> Self {
        let growth = |share: usize| module_size / share + GROWTH_IN_BUDGETS * budget;
        Self {
            budget,
            growth_left: growth(24),
            hot_growth_left: growth(12),
            slight_growth_left: growth(8),
            asked_growth_left: module_size / 2 + ASKED_GROWTH_IN_BUDGETS * budget,
            demanded_growth_left: 3 * module_size + ASKED_GROWTH_IN_BUDGETS * budget,
            moves_left: MOVES_PER_STATEMENT * module_size + MAX_FREE_MOVES,
        }
    }

    /// No larger function is ever inlined.
    pub(super) fn largest(&self, inlining: Inlining) -> usize {
        SOLE_CALLER_FACTOR * self.budget * if inlining == Inlining::Always { ALWAYS_FACTOR } else { 1 }
    }

    pub(super) fn room_for_recursion(&self) -> usize {
        self.growth_left.min(2 * self.budget)
    }

    pub(super) fn note_growth(&mut self, statements: usize) {
        self.growth_left -= statements;
    }

    pub(super) fn note_copy(&mut self, statements: usize) {
        self.moves_left = self.moves_left.saturating_sub(statements);
    }

    /// Whether to inline the call, in which case it is paid for.
    pub(super) fn choose(
        &mut self,
        caller: Caller<'_>,
        site: &CallSite,
        body: &Body,
        is_only_call: bool,
        target: &Description,
    ) -> Result<Merit, Obstacle> {
        let is_moved = is_only_call && body.size <= self.moves_left && site.heat != Heat::Cold;
        if body.halts && caller.func.is_fragment() {
            return Err(Obstacle::Halts);
        }
        if body.allocates && target.allocates_by_text && (!is_moved || caller.is_recursive) {
            return Err(Obstacle::Allocates);
        }
        if body.frame_bytes > MAX_FRAME_BYTES && caller.func.name() != "main" {
            return Err(Obstacle::LargeFrame);
        }
        if is_moved {
            return Ok(Merit::OnlyCall);
        }
        // Such a function is often a template, which its constant arguments cut down.
        if body.inlining == Inlining::Always && spend(&mut self.demanded_growth_left, body.size) {
            return Ok(Merit::Asked);
        }
        let call_size = 2 + site.arguments;
        let (limit, is_frequent) = match site.heat {
            Heat::Cold => (call_size.min(self.budget), false),
            Heat::Plain => (self.budget, false),
            Heat::InLoop => (IN_LOOP_FACTOR * self.budget, true),
            Heat::Hot => (HOT_FACTOR * self.budget, true),
        };
        let is_asked = body.inlining != Inlining::Unsaid;
        let limit = if is_asked { WANTED_FACTOR * limit } else { limit };
        let size = body.size_given(site.constants, site.locals);
        if size > limit {
            return Err(Obstacle::TooLarge { size, limit });
        }
        let growth = size.saturating_sub(call_size);
        let is_paid = is_asked && spend(&mut self.asked_growth_left, growth)
            || is_frequent && spend(&mut self.hot_growth_left, growth)
            || growth <= self.budget / SLIGHT_SHARE && spend(&mut self.slight_growth_left, growth)
            || spend(&mut self.growth_left, growth);
        if is_paid { Ok(Merit::Small { size }) } else { Err(Obstacle::NoRoom) }
    }
}

/// Takes `amount` from what is left, if that is enough.
fn spend(left: &mut usize, amount: usize) -> bool {
    left.checked_sub(amount).inspect(|&rest| *left = rest).is_some()
}
