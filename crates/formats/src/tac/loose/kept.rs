//! The [doubts](Doubt) that earlier readings of a text have found, and that the next one keeps open.

use cfgopt_ir::{Address, Doubt, Function, Inst, Module, Pos, Question, Storage, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Stop;
use super::outline::{Body, Style};
use crate::{Diagnostic, Diagnostics, doubts};

/// For each question, the names that it is open for, and where.
#[derive(Default)]
pub(super) struct Kept(FxHashMap<Question, FxHashMap<Box<str>, Pos>>);

pub(super) fn doubt(question: Question, name: &str, pos: Pos) -> Doubt {
    Doubt { question, name: name.into(), pos }
}

impl Kept {
    pub(super) fn extend(&mut self, doubts: Vec<Doubt>) {
        for Doubt { question, name, pos } in doubts {
            self.0.entry(question).or_default().entry(name).or_insert(pos);
        }
    }

    pub(super) fn place_of(&self, question: Question, name: &str) -> Option<Pos> {
        self.0.get(&question)?.get(name).copied()
    }

    pub(super) fn has_any(&self, question: Question) -> bool {
        self.0.contains_key(&question)
    }

    pub(super) fn in_order(&self) -> Vec<Doubt> {
        let mut all = Vec::new();
        for (&question, names) in &self.0 {
            all.extend(names.iter().map(|(name, &pos)| doubt(question, name, pos)));
        }
        all.sort_by_cached_key(|doubt| (doubt.pos, doubt.question as u8, doubt.name.clone()));
        all
    }

    /// Stops a reading that has met new doubts, or else errors. Keeping the former may end the latter.
    pub(super) fn check(&self, mut doubts: Vec<Doubt>, errors: Vec<Diagnostic>) -> Result<(), Stop> {
        doubts.retain(|doubt| self.place_of(doubt.question, &doubt.name).is_none());
        if doubts.is_empty() {
            return Ok(Diagnostics::check(errors)?);
        }
        Err(Stop::Open { doubts, is_sound: errors.is_empty() })
    }

    /// The doubts, with the `errors` that came only once they were kept.
    pub(super) fn refusal(&self, errors: &Diagnostics) -> Diagnostics {
        let refuse = |doubt: &Doubt| doubts::error(doubt, "and this code cannot be read without that");
        let all = self.in_order().iter().map(refuse).chain(errors.iter().cloned()).collect();
        Diagnostics::check(all).expect_err("there are errors")
    }

    /// What makes the kept form of `module` wrong for one of the answers.
    pub(super) fn hazards(&self, module: &Module, bodies: &[Body]) -> Vec<Diagnostic> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let mut errors = Vec::new();
        let mut counts = FxHashMap::default();
        for func in &module.functions {
            self.check_calls(module, func, &mut counts, &mut errors);
        }
        self.check_globals(module, bodies, &mut errors);
        errors
    }

    /// `counts` has the number of arguments in the first call of each function.
    fn check_calls(
        &self,
        module: &Module,
        func: &Function,
        counts: &mut FxHashMap<Symbol, usize>,
        errors: &mut Vec<Diagnostic>,
    ) {
        for (inst, pos) in func.blocks().flat_map(|block| func.insts_and_call(block)) {
            let Inst::Call(call) = inst else { continue };
            let Some(callee) = func.symbol_of(call.callee) else { continue };
            let (name, args) = (module.symbols.name(callee), func.operands(call.args));
            let is_open = |question| self.place_of(question, name).is_some();
            if !is_open(Question::Parameters) && !is_open(Question::ArgumentOrder) {
                continue;
            }
            if *counts.entry(callee).or_insert(args.len()) != args.len() {
                errors.push(Diagnostic::new(
                    pos,
                    format!("`{name}` gets another number of arguments elsewhere"),
                ));
            } else if args.iter().any(|&arg| func.type_of(arg).representation().is_float()) {
                errors.push(Diagnostic::new(
                    pos,
                    format!("this passes a float, which decides types in `{name}`"),
                ));
            }
        }
    }

    fn check_globals(&self, module: &Module, bodies: &[Body], errors: &mut Vec<Diagnostic>) {
        let place_of = |name| self.place_of(Question::Scope, name).or(self.place_of(Question::Result, name));
        let (mut assigned, mut addressed) = (FxHashSet::default(), Vec::new());
        for (func, body) in module.functions.iter().zip(bodies) {
            let kept = |var| {
                let name = func.var_name(var);
                place_of(name).filter(|_| matches!(func[var].storage, Storage::Global(_))).map(|_| name)
            };
            for (var, name) in func.vars().filter_map(|var| Some((var, kept(var)?))) {
                if body.style == Style::Canonical {
                    errors
                        .push(Diagnostic::new(func.pos, format!("this function has a `{name}` of its own")));
                } else if func[var].ty.representation().is_float() {
                    errors
                        .push(Diagnostic::new(func.pos, format!("`{name}` is a float here if it is global")));
                }
            }
            for (inst, pos) in func.blocks().flat_map(|block| func.insts_and_call(block)) {
                assigned.extend(inst.dest().and_then(kept));
                if let Inst::AddressOf { target: Address::Var(var), .. } = inst {
                    addressed.extend(kept(var).map(|name| (name, pos)));
                }
            }
        }
        for (name, pos) in addressed.into_iter().filter(|(name, _)| !assigned.contains(name)) {
            errors.push(Diagnostic::new(pos, format!("`{name}` could be one value or an array")));
        }
    }
}
