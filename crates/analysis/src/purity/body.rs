//! What one function does itself, and what it passes to which others.

use cfgopt_ir::{Builtin, Call, Declaration, Function, Inst, Operand, Storage, Symbol, Symbols, Terminator};
use cfgopt_ir::{Unassigned, Var};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::summary::{Effects, ParamSet, Reach, Summary};
use crate::Dominators;
use crate::alias::{Aliases, Root};

/// An argument, in the terms of the caller's callers.
#[derive(Clone, Copy)]
pub(super) enum Target {
    /// Nothing that they could know, or that could change.
    Unseen,
    Param(usize),
    Global(Symbol),
    Shared,
}

#[derive(Clone, Copy)]
pub(super) enum GlobalUse {
    Read,
    Write,
    Escape,
}

pub(super) enum Callee {
    /// By its place in the module.
    Defined(usize),
    Foreign(Summary),
}

type Arguments = SmallVec<[Target; 4]>;

pub(super) struct Body {
    pub(super) summary: Summary,
    /// Its calls of the module's functions.
    pub(super) calls: Vec<(usize, Arguments)>,
    pub(super) globals: Vec<(Symbol, GlobalUse)>,
}

impl Body {
    pub(super) fn of(func: &Function, symbols: &Symbols, callee: impl Fn(Call) -> Callee) -> Self {
        let aliases = func.is_ssa().then(|| func.analysis::<Aliases>());
        let mut reader = Reader {
            body: Self { summary: Summary::pure(), calls: Vec::new(), globals: Vec::new() },
            params: func.params().iter().copied().zip(0..).collect(),
            aliases: aliases.as_deref(),
            func,
            symbols,
        };
        for block in func.blocks() {
            for (inst, _) in func.insts_and_call(block) {
                match inst {
                    Inst::Call(call) => reader.call(call, callee(call)),
                    _ => reader.statement(inst),
                }
            }
            reader.terminator(func.terminator(block));
        }
        reader.finish()
    }
}

impl Summary {
    /// Adds what a call with these arguments does.
    pub(super) fn include(&mut self, callee: Self, args: &[Target]) {
        self.effects = self.effects.max(callee.effects);
        let (own, theirs) = (&mut self.footprint, callee.footprint);
        for (own, theirs) in [(&mut own.reads, theirs.reads), (&mut own.writes, theirs.writes)] {
            *own |= Reach { params: ParamSet::default(), ..theirs };
            for (_, &arg) in args.iter().enumerate().filter(|&(index, _)| theirs.params.contains(index)) {
                own.add(arg);
            }
        }
        for (index, &arg) in args.iter().enumerate() {
            if let (Target::Param(param), true) = (arg, callee.captures.contains(index)) {
                self.captures.insert(param);
            }
        }
    }
}

impl Reach {
    fn add(&mut self, target: Target) {
        match target {
            Target::Unseen => {}
            Target::Param(index) => self.params.insert(index),
            Target::Global(global) => self.globals.insert(global),
            Target::Shared => self.shared = true,
        }
    }
}

struct Reader<'a> {
    func: &'a Function,
    symbols: &'a Symbols,
    /// There are none outside SSA.
    aliases: Option<&'a Aliases>,
    params: FxHashMap<Var, usize>,
    body: Body,
}

impl Reader<'_> {
    fn target(&self, base: Operand, index: Operand) -> Target {
        match self.aliases.map_or(Root::Unknown, |aliases| aliases.trace.outer_root(self.func, base, index)) {
            Root::Own => Target::Unseen,
            Root::Param(param) => Target::Param(self.params[&param]),
            Root::Global(global) => Target::Global(global),
            Root::Unknown => Target::Shared,
        }
    }

    fn pointee(&self, address: Operand) -> Target {
        self.target(address, Operand::ZERO)
    }

    fn variable(&self, cell: Var) -> Target {
        if let Storage::Global(global) = self.func[cell].storage {
            Target::Global(global)
        } else {
            Target::Unseen
        }
    }

    fn note(&mut self, target: Target, how: GlobalUse) {
        if let Target::Global(global) = target {
            self.body.globals.push((global, how));
        }
    }

    fn read(&mut self, target: Target) {
        self.note(target, GlobalUse::Read);
        let is_const =
            |global: Symbol| matches!(&self.symbols[global], Declaration::Data(data) if data.is_const);
        if !matches!(target, Target::Global(global) if is_const(global)) {
            self.body.summary.footprint.reads.add(target);
        }
    }

    fn write(&mut self, target: Target) {
        self.note(target, GlobalUse::Write);
        self.body.summary.footprint.writes.add(target);
    }

    fn raise(&mut self, effects: Effects) {
        self.body.summary.effects = self.body.summary.effects.max(effects);
    }

    fn statement(&mut self, inst: Inst) {
        match inst {
            _ if inst.is_volatile() => self.body.summary = Summary::UNKNOWN,
            Inst::Load { base, index, .. } => self.read(self.target(base, index)),
            Inst::Store { base, index, .. } => self.write(self.target(base, index)),
            Inst::LoadVar { cell, .. } => self.read(self.variable(cell)),
            Inst::StoreVar { cell, .. } => self.write(self.variable(cell)),
            Inst::Builtin { op: op @ (Builtin::MemCopy | Builtin::MemFill), args, .. } => {
                let [to, from, _] = self.func.three_operands(args);
                self.write(self.pointee(to));
                if op == Builtin::MemCopy {
                    self.read(self.pointee(from));
                }
            }
            Inst::Free { pointer } => {
                self.write(self.pointee(pointer));
                self.raise(Effects::Any);
            }
            Inst::Alloc { .. } | Inst::Builtin { op: Builtin::Alloca, .. } => self.raise(Effects::Any),
            Inst::Builtin { op, .. } if op.has_effect() => self.body.summary = Summary::UNKNOWN,
            Inst::Print { .. } | Inst::Read { .. } => self.raise(Effects::Observable),
            _ => {}
        }
    }

    fn call(&mut self, call: Call, callee: Callee) {
        let mut args = Arguments::new();
        for (index, &arg) in self.func.operands(call.args).iter().enumerate() {
            let target = self.pointee(arg);
            if self.func.type_of(arg).layout().is_some() {
                self.read(target);
                args.push(Target::Unseen);
                continue;
            }
            args.push(target);
            match &callee {
                Callee::Foreign(summary) if !summary.captures.contains(index) => {
                    self.note(target, GlobalUse::Read);
                    if summary.footprint.writes.params.contains(index) {
                        self.note(target, GlobalUse::Write);
                    }
                }
                // To the callee's own code it is an unknown pointer.
                _ => self.note(target, GlobalUse::Escape),
            }
        }
        match callee {
            Callee::Defined(index) => self.body.calls.push((index, args)),
            Callee::Foreign(summary) => self.body.summary.include(summary, &args),
        }
    }

    fn terminator(&mut self, terminator: Terminator) {
        match terminator {
            Terminator::Throw(_) | Terminator::Halt => {
                self.body.summary.footprint.reads = Reach::ALL;
                self.raise(Effects::Observable);
            }
            // Each call makes another object.
            Terminator::Return(Some(value)) if self.func.type_of(value).layout().is_some() => {
                self.read(self.pointee(value));
                self.raise(Effects::Any);
            }
            _ => {}
        }
    }

    fn finish(mut self) -> Body {
        let func = self.func;
        if func.unassigned() == Unassigned::Input || func.analysis::<Dominators>().has_cycle() {
            self.raise(Effects::Observable);
        }
        let Body { summary, globals, .. } = &mut self.body;
        for (index, &param) in func.params().iter().enumerate() {
            if func[param].ty.layout().is_some() {
                summary.effects = summary.effects.max(Effects::Reads);
            } else if self.aliases.is_none_or(|aliases| aliases.trace.keeps(param)) {
                summary.captures.insert(index);
            }
        }
        match self.aliases {
            Some(aliases) => {
                globals
                    .extend(aliases.trace.escaped_globals.iter().map(|&global| (global, GlobalUse::Escape)));
            }
            // Outside SSA, any statement may name a global.
            None if func.vars().any(|var| !func.is_register(var)) => *summary = Summary::UNKNOWN,
            None => {}
        }
        summary.settle();
        self.body
    }
}
