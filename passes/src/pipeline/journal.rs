//! What one run of a pass tells: figures for `--stats`, and reasons for `--explain`.

use std::sync::{Mutex, MutexGuard, PoisonError};

use cfgopt_ir::{Function, Pos, Sources, Symbol, Symbols};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::wording::{At, Definitions, Wording};
use super::{Context, Explanation, Origin, Verdict};

/// A name for `--stats` to count under, such as `"blocks removed"`, or `None`.
pub trait Figure: Into<Option<&'static str>> + Copy {}

impl Figure for &'static str {}
impl Figure for Option<&'static str> {}

impl Context<'_> {
    /// Tells of a change, best just before making it. It counts as one more of `figure`, and `why` is called
    /// only under `--explain`.
    #[inline(always)]
    pub fn changed(
        &self,
        func: &Function,
        at: impl Into<At>,
        figure: impl Figure,
        why: impl Fn(&Wording<'_>) -> String,
    ) {
        if let Some(journal) = self.journal {
            journal.tell(Verdict::Changed, func, at.into(), figure.into(), &why);
        }
    }

    /// Tells of a near miss in the same way. One that is looked for only if the pass
    /// [`explains`](Self::explains) should have no figure.
    #[inline(always)]
    pub fn declined(
        &self,
        func: &Function,
        at: impl Into<At>,
        figure: impl Figure,
        why: impl Fn(&Wording<'_>) -> String,
    ) {
        if let Some(journal) = self.journal {
            journal.tell(Verdict::Declined, func, at.into(), figure.into(), &why);
        }
    }

    /// Whether reasons are wanted, for a pass that has to search for them.
    #[inline]
    pub fn explains(&self) -> bool {
        self.journal.is_some_and(|journal| journal.program.is_some())
    }

    /// Whether anything that the pass tells is used, for one that has a loop only for telling.
    #[inline]
    pub fn is_heard(&self) -> bool {
        self.journal.is_some()
    }

    /// Adds to a figure without giving a reason.
    #[inline]
    pub fn count(&self, figure: &'static str, amount: usize) {
        if let Some(journal) = self.journal {
            journal.lock().count(figure, amount);
        }
    }

    /// Tells of a change to a global, which is in no function.
    pub(crate) fn changed_global(&self, global: Symbol, figure: &'static str, why: impl Fn() -> String) {
        self.count(figure, 1);
        if let Some(journal) = self.journal.filter(|_| self.explains()) {
            let explanation = journal.explanation(Verdict::Changed, None, Pos::NONE, why());
            journal.lock().explanations.push(Explanation { symbol: Some(global), ..explanation });
        }
    }
}

/// What reasons are worded from, besides the function.
#[derive(Clone, Copy)]
pub(super) struct Program<'a> {
    pub(super) symbols: &'a Symbols,
    pub(super) sources: &'a Sources,
}

pub(super) struct Journal<'a> {
    pass: &'static str,
    origin: Origin,
    /// `None` if only figures are wanted.
    program: Option<Program<'a>>,
    entries: Mutex<Entries>,
}

#[derive(Default)]
pub(super) struct Entries {
    pub(super) counts: IndexMap<&'static str, u64, FxBuildHasher>,
    pub(super) explanations: Vec<Explanation>,
    /// Of each function, as it was when the pass first spoke of it.
    definitions: FxHashMap<Option<Symbol>, Definitions>,
}

impl Entries {
    fn count(&mut self, figure: &'static str, amount: usize) {
        if amount > 0 {
            *self.counts.entry(figure).or_default() += amount as u64;
        }
    }
}

impl<'a> Journal<'a> {
    pub(super) fn new(pass: &'static str, origin: Origin, program: Option<Program<'a>>) -> Self {
        Self { pass, origin, program, entries: Mutex::default() }
    }

    fn lock(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cold]
    fn tell(
        &self,
        verdict: Verdict,
        func: &Function,
        at: At,
        figure: Option<&'static str>,
        why: &dyn Fn(&Wording<'_>) -> String,
    ) {
        let entries = &mut *self.lock();
        if let Some(figure) = figure {
            entries.count(figure, 1);
        }
        let Some(program) = self.program else { return };
        let definitions = entries.definitions.entry(func.symbol()).or_insert_with(|| Definitions::of(func));
        let wording = Wording { func, program, definitions, is_obscure: false.into() };
        let text = why(&wording);
        // What tidies up the temporaries of another pass would only puzzle.
        let is_puzzling = wording.is_obscure.get() && self.origin != Origin::Named;
        let verdict = match verdict {
            _ if wording.is_seen(at) && !is_puzzling => verdict,
            Verdict::Declined => return,
            _ => Verdict::Unseen,
        };
        entries.explanations.push(self.explanation(verdict, Some(func), wording.pos(at), text));
    }

    fn explanation(&self, verdict: Verdict, func: Option<&Function>, pos: Pos, text: String) -> Explanation {
        let location = self.program.and_then(|program| program.sources.locate(pos));
        Explanation {
            pass: self.pass,
            origin: self.origin,
            verdict,
            symbol: func.and_then(Function::symbol),
            function: func.map(|func| func.name().to_owned()),
            pos,
            location: location.map(|location| location.to_string()),
            text,
            times: 1,
            start: func.map_or(Pos::NONE, |func| func.pos),
        }
    }

    /// Its explanations are by function and line, and each of the `changed` functions has one.
    pub(super) fn close(self, changed: &[&Function]) -> Entries {
        let mut entries = std::mem::take(&mut *self.lock());
        if self.program.is_none() {
            return entries;
        }
        let changes = entries.explanations.iter().filter(|each| each.verdict != Verdict::Declined);
        let explained: FxHashSet<_> = changes.map(|each| each.symbol).collect();
        for &func in changed.iter().filter(|func| !explained.contains(&func.symbol())) {
            let text = "changed the code, and gave no reason".to_owned();
            entries.explanations.push(self.explanation(Verdict::Unexplained, Some(func), func.pos, text));
        }
        // Whoever asked to see SSA sees its phis too.
        let in_ssa: FxHashSet<_> =
            changed.iter().filter(|func| func.shows_ssa()).map(|func| func.symbol()).collect();
        let mut distinct = IndexMap::<_, Explanation, FxBuildHasher>::default();
        for mut each in entries.explanations {
            if each.verdict == Verdict::Unseen && each.pos != Pos::NONE && in_ssa.contains(&each.symbol) {
                each.verdict = Verdict::Changed;
            }
            let key = (each.symbol, each.pos, each.verdict, each.text.clone());
            distinct.entry(key).and_modify(|first| first.times += 1).or_insert(each);
        }
        entries.explanations = distinct.into_values().collect();
        entries.explanations.sort_by_key(|each| (each.subject(), each.pos));
        entries
    }
}
