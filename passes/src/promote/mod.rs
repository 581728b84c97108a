//! Turns each cell or field of a private object into a variable, and removes objects that are never read. A
//! copy or fill of a single word becomes a store. It is the first step of `memory`.
//!
//! ```text
//!   p = alloc 2;  p[1] = a;  x = p[1];  free p   ⇒   p_1 = 0;  p_1 = a;  x = p_1
//! ```
//!
//! Needs SSA. Near-linear.

mod bytes;
mod partition;

use cfgopt_ir::{Builtin, Claim, Cursor, Function, Inst, Operand, Raw, Scalar, Storage, Symbols, Type, Var};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use self::bytes::{Cell, Side};
use self::partition::Object;
use crate::support::alias::{Access, Aliases, Place};
use crate::support::{into_ssa, remove_unreachable};
use crate::{Context, Param, Pass, Wording, copyprop};

pub(crate) const CELLS: Param =
    Param { name: "cells", default: 32, max: 1024, summary: "the largest object to turn into variables" };

pub(crate) fn pass() -> Pass {
    Pass::on_functions("promote", "", run).then(copyprop::pass())
}

/// The objects that go, each with its cells in order. One that is never read has none.
type Removed = IndexMap<Var, Vec<Cell>, FxBuildHasher>;

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    remove_unreachable(func, context);
    let aliases = func.analysis::<Aliases>();
    let mut removed = Removed::default();
    for (var, object) in survey(func, &aliases, context) {
        let name = |say: &Wording<'_>| match func.is_register(var) {
            true => format!("the object of {}", say.definition(var)),
            false => say.value(var),
        };
        let Some(fields) = object.fields(context.get(CELLS)) else {
            context.declined(func, var, None, |say| {
                format!("{} stays in memory: it is large, or not every access is to a known part", name(say))
            });
            continue;
        };
        context.changed(func, var, "objects removed", |say| match fields.is_empty() {
            true => format!("removed {} with its stores: nothing reads it", name(say)),
            false => format!("took {} out of memory: every access to it is in sight", name(say)),
        });
        let cell = |(offset, ty)| Cell { offset, var: new_cell(func, var, offset, ty) };
        removed.insert(var, fields.into_iter().map(cell).collect());
    }
    if removed.is_empty() && !func.all_stmts().any(|stmt| word_moved(func, stmt.inst).is_some()) {
        return;
    }
    for stmt in func.all_stmts().filter(|stmt| context.explains() && word_moved(func, stmt.inst).is_some()) {
        context.changed(func, stmt.pos, None, |say| {
            format!("made one assignment of {}: it moves a single word", say.code(stmt.inst))
        });
    }
    Cursor::rewrite(func, |at, inst| rewrite(at, inst, &removed, &aliases, context), |_| {});
    for &var in removed.keys() {
        Raw(func).set_storage(var, Storage::Register);
    }
    if !removed.is_empty() {
        into_ssa::rebuild(func, context);
    }
}

fn new_cell(func: &mut Function, object: Var, offset: i64, ty: Type) -> Var {
    if !func.is_register(object) {
        return object;
    }
    let stem = Some(func.var_name(object)).filter(|name| !name.is_empty()).unwrap_or("cell");
    let name = func.new_name(&format!("{stem}_{offset}"), Claim::Preferred);
    func.new_var(name, ty)
}

/// The integer type of all that `inst` copies or fills with a literal, if there is one.
#[inline]
fn word_moved(func: &Function, inst: Inst) -> Option<Scalar> {
    let Inst::Builtin { op: op @ (Builtin::MemCopy | Builtin::MemFill), args, .. } = inst else {
        return None;
    };
    let [_, source, size] = func.three_operands(args);
    bytes::integer_of_size(func.word_of(size)?)
        .filter(|_| op == Builtin::MemCopy || func.word_of(source).is_some())
}

fn rewrite(at: &mut Cursor<'_>, inst: Inst, removed: &Removed, aliases: &Aliases, context: &Context<'_>) {
    let cells_of = |object: Option<Operand>| removed.get(&object?.var()?).map(Vec::as_slice);
    let split = |place: Place| {
        Some(Side::Cells(cells_of(place.object).filter(|cells| !cells.is_empty())?, place.offset()?))
    };
    match (aliases.access(at.func, context.purity, inst), inst) {
        (Some(Access::Load(place, dest)), _) if let Some(side) = split(place) => {
            let value = side.read(at, 0, at.func[dest].ty);
            at.copy(dest, value);
        }
        (Some(Access::Store(place, value)), _) if let Some(side) = split(place) => side.write(at, 0, value),
        (Some(Access::Block { to, from }), Inst::Builtin { args, .. })
            if split(to).is_some() || cells_of(to.object).is_none() =>
        {
            let [target, source, _] = at.func.three_operands(args);
            let pieces = match (split(to).or(from.and_then(split)), word_moved(at.func, inst)) {
                (Some(side), _) => side.pieces(at.func, to.size),
                (None, Some(word)) => vec![(0, Type::of(word))],
                (None, None) => return at.push(inst),
            };
            let source = match from {
                Some(from) => split(from).unwrap_or(Side::Memory(source)),
                None => Side::Fill(at.func.word_of(source).expect("other fills stay") as u8),
            };
            bytes::copy(at, split(to).unwrap_or(Side::Memory(target)), source, &pieces);
        }
        (Some(Access::Store(to, _) | Access::Free(to) | Access::Block { to, .. }), _)
            if cells_of(to.object).is_some() => {}
        (_, Inst::Alloc { .. } | Inst::Builtin { op: Builtin::Slot, .. })
            if let Some(cells) = cells_of(inst.dest().map(Operand::from)) =>
        {
            for cell in cells {
                let zero = at.func.zero(at.func[cell.var].ty);
                if context.target.may_stand_for(at.func, zero, cell.var) {
                    at.copy(cell.var, zero);
                }
            }
        }
        // What is left of the object's address is arithmetic that nothing needs.
        _ if inst.dest().is_some_and(|dest| cells_of(aliases.object_of(at.func, dest.into())).is_some()) => {}
        _ => at.push(inst),
    }
}

type Objects = IndexMap<Var, Object, FxBuildHasher>;

/// The private objects, and how they are accessed.
fn survey(func: &Function, aliases: &Aliases, context: &Context<'_>) -> Objects {
    let mut objects: Objects = aliases.promotable(func).map(|var| (var, Object::new(func, var))).collect();
    if objects.is_empty() {
        return objects;
    }
    fn object(objects: &mut Objects, place: Place) -> Option<&mut Object> {
        objects.get_mut(&place.object?.var()?)
    }
    for stmt in func.all_stmts() {
        if let Some(object) = stmt.inst.dest().and_then(|dest| objects.get_mut(&dest)) {
            object.define(func, stmt.inst);
        }
    }
    let mut copies = Vec::new();
    for stmt in func.all_stmts() {
        match (aliases.access(func, context.purity, stmt.inst), stmt.inst) {
            (Some(Access::Load(place, dest)), _) if let Some(object) = object(&mut objects, place) => {
                object.load(place, func[dest].ty);
            }
            (Some(Access::Store(place, value)), _) if let Some(object) = object(&mut objects, place) => {
                object.store(place, func.type_of(value));
            }
            (Some(Access::Block { to, from: None }), Inst::Builtin { args, .. })
                if let Some(object) = object(&mut objects, to) =>
            {
                object.fill(to, func.word_of(func.operands(args)[1]).is_some());
            }
            (Some(Access::Block { to, from: Some(from) }), _) => {
                for (place, is_source) in [(to, false), (from, true)] {
                    if let Some(object) = object(&mut objects, place) {
                        object.copy(place, is_source);
                    }
                }
                copies.push((to, from));
            }
            _ => {}
        }
    }
    // Fields are handed along copies, so that a struct that is only copied is cut where its neighbours are.
    let onward = copies.iter().map(|&(to, from)| (from, to));
    for (from, to) in onward.chain(copies.iter().rev().copied()) {
        let fields = object(&mut objects, from).map(|object| object.fields_within(from)).unwrap_or_default();
        if let Some(object) = object(&mut objects, to) {
            object.suggest(to, &fields);
        }
    }
    objects
}
