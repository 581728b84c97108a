//! Turns each cell or field of a private object into a variable, and removes objects that are never read. It is the
//! first step of `memory`.
//!
//! ```text
//!   p = alloc 2;  p[1] = a;  x = p[1];  free p   ⇒   p_1 = 0;  p_1 = a;  x = p_1
//! ```
//!
//! Needs SSA. Near-linear.

use cfgopt_ir::{Builtin, Claim, Cursor, Function, Inst, Operand, Raw, Storage, Symbols, Type, Var};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::support::alias::{Access, Aliases, Place};
use crate::support::{into_ssa, remove_unreachable};
use crate::{Context, Param, Pass, copyprop};

pub(crate) const CELLS: Param =
    Param { name: "cells", default: 32, max: 1024, summary: "the largest object to turn into variables" };

pub(crate) fn pass() -> Pass {
    Pass::on_functions("promote", "", run).then(copyprop::pass())
}

#[derive(Default)]
struct Object {
    /// The number of addresses, if it is a constant.
    size: Option<i64>,
    /// How many bytes lie between two of them.
    scale: u8,
    /// The cells that are accessed, by their offset.
    cells: IndexMap<i64, Cell, FxBuildHasher>,
    /// Whether an access is at an unknown cell, or of another type than the rest.
    is_irregular: bool,
    is_read: bool,
}

impl Object {
    /// Whether its cells lie apart and within it, and it is no larger than `max_cells`.
    fn can_be_split(&self, max_cells: usize) -> bool {
        let scale = i64::from(self.scale);
        let Some(size) = self.size.filter(|&size| size <= max_cells as i64 * 8 / scale) else { return false };
        let mut cells: Vec<(i64, &Cell)> = self.cells.iter().map(|(&offset, cell)| (offset, cell)).collect();
        cells.sort_unstable_by_key(|&(offset, _)| offset);
        let mut end = 0;
        for (offset, cell) in cells {
            if !(end..size).contains(&offset) {
                return false;
            }
            end = offset + i64::from(cell.ty.representation().size().div_ceil(self.scale.into()));
        }
        !self.is_irregular && end <= size
    }
}

struct Cell {
    ty: Type,
    var: Option<Var>,
}

type Objects = IndexMap<Var, Object, FxBuildHasher>;

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    remove_unreachable(func, context);
    let aliases = func.analysis::<Aliases>();
    let mut objects = survey(func, &aliases, context);
    objects.retain(|_, object| !object.is_read || object.can_be_split(context.get(CELLS)));
    if objects.is_empty() {
        return;
    }
    context.count("objects removed", objects.len());
    for (&var, object) in objects.iter_mut().filter(|(_, object)| object.is_read) {
        for (index, cell) in &mut object.cells {
            cell.var = Some(if func.is_register(var) { new_cell(func, var, *index, cell.ty) } else { var });
        }
    }
    Cursor::rewrite(func, |at, inst| rewrite(at, inst, &objects, &aliases, context), |_| {});
    for &var in objects.keys() {
        Raw(func).set_storage(var, Storage::Register);
    }
    into_ssa::rebuild(func, context);
}

fn new_cell(func: &mut Function, address: Var, index: i64, ty: Type) -> Var {
    let stem = Some(func.var_name(address)).filter(|name| !name.is_empty()).unwrap_or("cell");
    let name = func.new_name(&format!("{stem}_{index}"), Claim::Preferred);
    func.new_var(name, ty)
}

fn rewrite(at: &mut Cursor<'_>, inst: Inst, objects: &Objects, aliases: &Aliases, context: &Context<'_>) {
    let object_of = |place: Place| objects.get(&place.object?.var()?);
    let variable = |place: Place| object_of(place)?.cells.get(&place.offset()?)?.var;
    match (aliases.access(at.func, context.purity, inst), inst) {
        (Some(Access::Load(place, dest)), _) if let Some(cell) = variable(place) => {
            at.copy(dest, cell.into())
        }
        (Some(Access::Store(place, src)), _) if let Some(dest) = variable(place) => at.copy(dest, src),
        (Some(Access::Store(place, _) | Access::Free(place)), _) if object_of(place).is_some() => {}
        (_, Inst::Alloc { .. } | Inst::Builtin { op: Builtin::Slot, .. })
            if let Some(object) = inst.dest().and_then(|dest| objects.get(&dest)) =>
        {
            for cell in object.cells.values().filter_map(|cell| cell.var) {
                let zero = at.func.zero(at.func[cell].ty);
                if context.target.may_stand_for(at.func, zero, cell) {
                    at.copy(cell, zero);
                }
            }
        }
        // What is left of the object's address is arithmetic that nothing needs.
        _ if inst.dest().is_some_and(|dest| object_of(aliases.place_of(at.func, dest.into())).is_some()) => {}
        _ => at.push(inst),
    }
}

/// The private objects, and how they are accessed.
fn survey(func: &Function, aliases: &Aliases, context: &Context<'_>) -> Objects {
    let mut objects: Objects =
        aliases.promotable(func).map(|var| (var, Object { scale: 8, ..Object::default() })).collect();
    if objects.is_empty() {
        return objects;
    }
    for stmt in func.all_stmts() {
        match (stmt.inst, stmt.inst.dest().and_then(|dest| objects.get_mut(&dest))) {
            (Inst::Alloc { cells, .. }, Some(object)) => object.size = func.word_of(cells),
            (Inst::Builtin { op: Builtin::Slot, args, .. }, Some(object)) => {
                (object.size, object.scale) = (func.word_of(func.operands(args)[0]), 1);
            }
            _ => {}
        }
    }
    for stmt in func.all_stmts() {
        let (place, ty, is_read) = match aliases.access(func, context.purity, stmt.inst) {
            Some(Access::Load(place, dest)) => (place, func[dest].ty, true),
            Some(Access::Store(place, value)) => (place, func.type_of(value), false),
            _ => continue,
        };
        let Some(var) = place.object.and_then(Operand::var) else { continue };
        let Some(object) = objects.get_mut(&var) else { continue };
        object.is_read |= is_read;
        let mut first_type = ty;
        if !func.is_register(var) {
            (object.size, first_type) = (Some(1), func[var].ty);
        }
        let cell = place
            .offset()
            .filter(|_| place.scale == object.scale)
            .map(|index| object.cells.entry(index).or_insert(Cell { ty: first_type, var: None }));
        object.is_irregular |= cell.is_none_or(|cell| cell.ty.representation() != ty.representation());
    }
    objects
}
