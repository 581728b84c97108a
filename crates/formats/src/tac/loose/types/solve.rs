//! Lets types flow through operators, calls and named arrays until nothing changes.
//!
//! Everything with a type has a slot. A slot's type only widens, and a rule is applied again only
//! when one that it reads has, so the work is linear in the module. Slots are solved after those that
//! they read, so a rule sees a type that is still to widen only on a cycle.

use cfgopt_analysis::Components;
use cfgopt_ir::{
    Address, Call, Const, Declaration, EntityRef, Function, Inst, Operand, Pos, Raw, Role, Storage, Symbol,
    Symbols, Terminator, Text, Type, UnaryOp, Var,
};
use rustc_hash::FxHashMap;

use super::Cells;
use super::Unit;
use crate::tac::common::typing::{address_type, common_type, computed_type, gives_c_float};

/// What the solution says beyond the types of variables and symbols.
pub(super) struct Inferred {
    pub(super) thrown: Type,
    /// For each global: `Unstated` if it is an `int` only for want of anything better.
    pub(super) globals: FxHashMap<Symbol, Cells>,
}

pub(super) fn solve(
    units: &mut [Unit],
    symbols: &mut Symbols,
    annotated: &FxHashMap<Symbol, Cells>,
) -> Inferred {
    let layout = Layout::new(units, symbols);
    let mut solver = Solver {
        layout: &layout,
        units,
        symbols,
        slots: vec![Slot::default(); layout.len],
        rules: Vec::new(),
    };
    solver.fix_annotated(annotated);
    for unit in 0..units.len() {
        solver.add_rules(unit);
    }
    let components = Components::of(layout.len, |slot| solver.slots[slot].reads.iter().copied());
    for component in components.iter() {
        solver.solve(component);
    }

    let types: Vec<Type> = solver.slots.iter().map(|slot| slot.ty.unwrap_or_default()).collect();
    let cells = |stated: Option<Cells>, ty: Type| match stated {
        Some(Cells::Unstated) | None if ty != Type::INT => Cells::Of(ty),
        stated => stated.unwrap_or(Cells::Unstated),
    };
    for (unit, code) in units.iter_mut().enumerate() {
        for var in code.func.vars() {
            let ty = types[layout.var(unit, &code.func, var)];
            Raw(&mut code.func).set_type(var, ty);
        }
        for text in undeclared_arrays(&code.func) {
            code.arrays
                .insert(text, cells(code.arrays.get(&text).copied(), types[layout.arrays[&(unit, text)]]));
        }
        symbols.adopt_params(&code.func);
    }
    let mut globals = FxHashMap::default();
    for symbol in (0..symbols.count()).map(Symbol::new) {
        let inferred = types[symbol.index()];
        match &mut symbols[symbol] {
            Declaration::Scalar { ty, initial } => {
                *ty = inferred;
                *initial = initial.take().and_then(|literal| literal.converted(inferred));
            }
            Declaration::Array { element, .. } => *element = inferred,
            Declaration::Function(signature) | Declaration::Extern { signature, .. } => {
                signature.result = Some(inferred);
                continue;
            }
            Declaration::Data(_) => {}
        }
        globals.insert(symbol, cells(annotated.get(&symbol).copied(), inferred));
    }
    Inferred { thrown: types[layout.thrown], globals }
}

fn undeclared_arrays(func: &Function) -> impl Iterator<Item = Text> {
    func.pooled_consts()
        .filter_map(|constant| if let Const::Array(name) = constant { Some(name) } else { None })
}

/// Which slot belongs to what. A symbol's slot, its own index, is for its value, cells or result.
struct Layout {
    thrown: usize,
    first_var: Vec<usize>,
    arrays: FxHashMap<(usize, Text), usize>,
    unit_of: FxHashMap<Symbol, usize>,
    len: usize,
}

impl Layout {
    fn new(units: &[Unit], symbols: &Symbols) -> Self {
        let (arrays, unit_of) = Default::default();
        let mut layout = Self {
            thrown: symbols.count(),
            first_var: Vec::new(),
            arrays,
            unit_of,
            len: symbols.count() + 1,
        };
        for (unit, func) in units.iter().map(|unit| &unit.func).enumerate() {
            layout.first_var.push(layout.len);
            layout.len += func.var_count();
            for text in undeclared_arrays(func) {
                layout.arrays.insert((unit, text), layout.len);
                layout.len += 1;
            }
            layout.unit_of.extend(func.symbol().map(|symbol| (symbol, unit)));
        }
        layout
    }

    fn var(&self, unit: usize, func: &Function, var: Var) -> usize {
        match func[var].storage {
            Storage::Global(symbol) => symbol.index(),
            _ => self.first_var[unit] + var.index(),
        }
    }
}

#[derive(Clone, Default)]
struct Slot {
    ty: Option<Type>,
    is_fixed: bool,
    /// Whether its cycle is being solved, or has been.
    is_reached: bool,
    /// The rules that give it a type, and the slots that they read.
    rules: smallvec::SmallVec<[usize; 2]>,
    reads: smallvec::SmallVec<[usize; 2]>,
    /// The rules whose result depends on this slot.
    readers: smallvec::SmallVec<[usize; 2]>,
}

#[derive(Clone, Copy)]
enum Source {
    Type(Type),
    Slot(usize),
    AddressOf(usize),
    Operand(Operand),
    PointeeOf(Operand),
    Computed(Inst),
}

#[derive(Clone, Copy)]
struct Rule {
    unit: usize,
    source: Source,
    into: usize,
}

struct Solver<'a> {
    layout: &'a Layout,
    units: &'a [Unit],
    symbols: &'a Symbols,
    slots: Vec<Slot>,
    rules: Vec<Rule>,
}

impl Solver<'_> {
    fn var(&self, unit: usize, var: Var) -> usize {
        self.layout.var(unit, &self.units[unit].func, var)
    }

    /// The slot for the cells of the array that `operand` names.
    fn array(&self, unit: usize, operand: Operand) -> Option<usize> {
        match self.units[unit].func.const_of(operand)? {
            Const::Symbol(symbol) if self.symbols[symbol].signature().is_none() => Some(symbol.index()),
            Const::Array(text) => Some(self.layout.arrays[&(unit, text)]),
            _ => None,
        }
    }

    fn fix(&mut self, slot: usize, cells: Cells) {
        let ty = match cells {
            Cells::Unstated => return,
            Cells::Of(ty) => ty,
            Cells::Mixed => Type::INT,
        };
        (self.slots[slot].ty, self.slots[slot].is_fixed) = (Some(ty), true);
    }

    fn fix_annotated(&mut self, globals: &FxHashMap<Symbol, Cells>) {
        for (unit, code) in self.units.iter().enumerate() {
            for (var, ty) in code.annotated.iter().filter_map(|(var, &ty)| Some((var, ty?))) {
                self.fix(self.var(unit, var), Cells::Of(ty));
            }
            for (&text, &cells) in &code.arrays {
                if let Some(&slot) = self.layout.arrays.get(&(unit, text)) {
                    self.fix(slot, cells);
                }
            }
        }
        for (symbol, _, declaration) in self.symbols.iter() {
            let cells = match declaration {
                Declaration::Extern { signature, .. } => Cells::Of(signature.result.unwrap_or_default()),
                Declaration::Scalar { initial, .. } => {
                    // A first value of 0 suits every type.
                    let telling = initial.as_ref().filter(|&literal| *literal != cfgopt_ir::Literal::Int(0));
                    self.slots[symbol.index()].ty =
                        self.slots[symbol.index()].ty.or(telling.map(|literal| literal.ty()));
                    globals.get(&symbol).copied().unwrap_or(Cells::Unstated)
                }
                Declaration::Function(_) | Declaration::Array { .. } => {
                    globals.get(&symbol).copied().unwrap_or(Cells::Unstated)
                }
                Declaration::Data(_) => Cells::Of(Type::INT),
            };
            self.fix(symbol.index(), cells);
        }
    }

    fn add_rules(&mut self, unit: usize) {
        let func = &self.units[unit].func;
        for block in func.all_blocks() {
            for (index, (inst, pos)) in func.insts_and_call(block).enumerate() {
                match (self.units[unit].named_types.get(&(block, index)), inst.dest()) {
                    (Some(&named), Some(dest)) => self.add(unit, Source::Type(named), self.var(unit, dest)),
                    (Some(_), None) => {}
                    (None, _) => self.add_inst(unit, inst, pos),
                }
            }
            match (func.terminator(block), func.symbol()) {
                (Terminator::Return(Some(value)), Some(symbol)) => {
                    self.add(unit, Source::Operand(value), symbol.index())
                }
                (Terminator::Throw(value), _) if !self.units[unit].is_stated(value) => {
                    self.add(unit, Source::Operand(value), self.layout.thrown)
                }
                _ => {}
            }
            for &edge in func.succs(block) {
                for (&arg, &param) in func.args(edge).iter().zip(func.block_params(func.target(edge))) {
                    self.add(unit, Source::Operand(arg), self.var(unit, param));
                }
            }
        }
    }

    fn add_inst(&mut self, unit: usize, inst: Inst, pos: Pos) {
        let source = match inst {
            Inst::Copy { .. } | Inst::Unary { .. } | Inst::Binary { .. } => Source::Computed(inst),
            Inst::Builtin { op, .. } if op.operands().contains(&Role::Value) => Source::Computed(inst),
            Inst::AddressOf { target: Address::Var(var), .. } => Source::AddressOf(self.var(unit, var)),
            Inst::AddressOf { target: Address::Symbol(symbol), .. }
                if self.symbols[symbol].signature().is_none() =>
            {
                Source::AddressOf(symbol.index())
            }
            Inst::Load { base, .. } => self.array(unit, base).map_or(Source::PointeeOf(base), Source::Slot),
            Inst::Store { base, value, .. } => {
                if let Some(cells) = self.array(unit, base).filter(|_| !self.units[unit].is_stated(value)) {
                    self.add(unit, Source::Operand(value), cells);
                }
                return;
            }
            Inst::Call(call) if self.units[unit].is_stated_call(self.symbols, call, pos) => return,
            Inst::Call(call) => self.add_call(unit, call),
            Inst::Catch { .. } => Source::Slot(self.layout.thrown),
            _ => Source::Type(Type::INT),
        };
        if let Some(dest) = inst.dest() {
            self.add(unit, source, self.var(unit, dest));
        }
    }

    /// Adds the rules for the arguments, and returns the source of the result.
    fn add_call(&mut self, unit: usize, call: Call) -> Source {
        let func = &self.units[unit].func;
        let Some(symbol) = func.symbol_of(call.callee) else {
            let may_give_float =
                self.units[unit].knows_c_results && gives_c_float(func, call, |_| Type::FLOAT);
            return if may_give_float { Source::Computed(Inst::Call(call)) } else { Source::Type(Type::INT) };
        };
        if let Some(&callee) = self.layout.unit_of.get(&symbol) {
            for (&arg, &param) in func.operands(call.args).iter().zip(self.units[callee].func.params()) {
                self.add(unit, Source::Operand(arg), self.var(callee, param));
            }
        }
        Source::Slot(symbol.index())
    }

    fn add(&mut self, unit: usize, source: Source, into: usize) {
        if self.slots[into].is_fixed {
            return;
        }
        let rule = self.rules.len();
        self.rules.push(Rule { unit, source, into });
        let mut reads = smallvec::SmallVec::<[usize; 2]>::new();
        let mut read = |operand: Operand| {
            reads.extend(operand.var().map(|var| self.var(unit, var)).or(self.array(unit, operand)))
        };
        match source {
            Source::Type(_) => {}
            Source::Slot(slot) | Source::AddressOf(slot) => reads.push(slot),
            Source::Operand(operand) | Source::PointeeOf(operand) => read(operand),
            Source::Computed(inst) => self.units[unit].func.each_operand(&inst, read),
        }
        for &slot in &reads {
            self.slots[slot].readers.push(rule);
        }
        self.slots[into].rules.push(rule);
        self.slots[into].reads.extend(reads);
    }

    fn type_of(&self, unit: usize, operand: Operand) -> Option<Type> {
        match (operand.var(), self.array(unit, operand)) {
            (Some(var), _) => self.slots[self.var(unit, var)].ty,
            (_, Some(cells)) => self.slots[cells].ty.map(address_type),
            _ => Some(self.units[unit].func.type_of(operand)),
        }
    }

    /// `None` as long as the answer depends on something that has no type.
    fn evaluate(&self, Rule { unit, source, .. }: Rule) -> Option<Type> {
        match source {
            Source::Type(ty) => Some(ty),
            Source::Slot(slot) => self.slots[slot].ty,
            Source::AddressOf(slot) => self.slots[slot].ty.map(address_type),
            Source::Operand(operand) => self.type_of(unit, operand),
            Source::PointeeOf(pointer) => {
                self.type_of(unit, pointer).map(|ty| ty.pointee().unwrap_or_default())
            }
            Source::Computed(Inst::Unary { op: UnaryOp::AsChar, .. }) => Some(Type::CHAR),
            Source::Computed(inst) => {
                let mut is_ready = true;
                self.units[unit]
                    .func
                    .each_operand(&inst, |operand| is_ready &= self.type_of(unit, operand).is_some());
                let (func, type_of) =
                    (&self.units[unit].func, |operand| self.type_of(unit, operand).unwrap_or_default());
                let of_c = matches!(inst, Inst::Call(call) if gives_c_float(func, call, type_of));
                Some(if of_c { Type::FLOAT } else { computed_type(func, inst, type_of).unwrap_or_default() })
                    .filter(|&ty| is_ready || ty == Type::FLOAT && !is_bitcast(source))
            }
        }
    }

    /// Solves slots that read only each other and those that are solved. What nothing types is an `int`.
    fn solve(&mut self, cycle: &[usize]) {
        let mut pending = Vec::new();
        for &slot in cycle {
            self.slots[slot].is_reached = true;
            pending.extend(&self.slots[slot].rules);
        }
        self.propagate(&mut pending);
        for &slot in cycle {
            if self.slots[slot].ty.is_none() {
                self.widen(slot, Type::INT, &mut pending);
            }
        }
        self.propagate(&mut pending);
    }

    /// A `bitcast` or a load may change its mind when its operand widens, so these wait for all other
    /// rules and then go together, which leaves nothing to their order.
    fn propagate(&mut self, pending: &mut Vec<usize>) {
        while !pending.is_empty() {
            let mut waiting = Vec::new();
            while let Some(index) = pending.pop() {
                let rule = self.rules[index];
                if !self.slots[rule.into].is_reached {
                    continue;
                } else if is_bitcast(rule.source) || matches!(rule.source, Source::PointeeOf(_)) {
                    waiting.push(rule);
                } else if let Some(ty) = self.evaluate(rule) {
                    self.widen(rule.into, ty, pending);
                }
            }
            let results: Vec<_> =
                waiting.into_iter().filter_map(|rule| Some((rule.into, self.evaluate(rule)?))).collect();
            for (slot, ty) in results {
                self.widen(slot, ty, pending);
            }
        }
    }

    fn widen(&mut self, slot: usize, ty: Type, pending: &mut Vec<usize>) {
        let slot = &mut self.slots[slot];
        let widened = Some(slot.ty.map_or(ty, |old| common_type(old, ty)));
        if std::mem::replace(&mut slot.ty, widened) != widened {
            pending.extend(&slot.readers);
        }
    }
}

fn is_bitcast(source: Source) -> bool {
    matches!(source, Source::Computed(Inst::Unary { op: UnaryOp::Bitcast, .. }))
}
