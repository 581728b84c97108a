//! Turns each cell of a private object into a variable, and removes objects that are never read.

use cfgopt_ir::{Claim, Function, Inst, Operand, Raw, Stmt, Storage, Symbols, Type, Var};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::support::alias::{Access, Aliases, Place};
use crate::{Context, Target};

#[derive(Default)]
struct Object {
    /// The number of cells, if it is a constant.
    size: Option<i64>,
    /// The cells that are accessed, with their types and then their variables.
    cells: IndexMap<i64, (Type, Option<Var>), FxBuildHasher>,
    /// Whether an access is at an unknown cell, outside the object, or of another type than the rest.
    is_irregular: bool,
    is_read: bool,
}

/// Returns whether anything changed, which leaves the function to be put back into SSA.
pub(super) fn run(
    func: &mut Function,
    symbols: &Symbols,
    aliases: &Aliases,
    max_cells: usize,
    context: &mut Context<'_>,
) -> bool {
    let mut objects = survey(func, symbols, aliases, max_cells);
    objects.retain(|_, object| !object.is_read || !object.is_irregular);
    if objects.is_empty() {
        return false;
    }
    context.count("objects removed", objects.len());
    for (&var, object) in objects.iter_mut().filter(|(_, object)| object.is_read) {
        for (index, (ty, cell)) in &mut object.cells {
            *cell = Some(if func.is_register(var) {
                let name = func.new_name(
                    &format!(
                        "{}_{index}",
                        Some(func.var_name(var)).filter(|name| !name.is_empty()).unwrap_or("cell")
                    ),
                    Claim::Preferred,
                );
                func.new_var(name, *ty)
            } else {
                var
            });
        }
    }
    let object_of = |place: Place| objects.get(&place.object?.var()?);
    let variable = |place: Place| object_of(place)?.cells.get(&place.cell()?)?.1;
    for block in func.blocks().collect::<Vec<_>>() {
        let mut stmts = Vec::with_capacity(func.stmts(block).len());
        for id in func.inst_ids(block) {
            let Stmt { inst, pos } = func[id];
            let mut emit = |inst| stmts.push(Stmt { inst, pos });
            match (aliases.access(func, symbols, inst), inst) {
                (Some(Access::Load(place, dest)), _) if let Some(cell) = variable(place) => {
                    emit(Inst::Copy { dest, src: cell.into() })
                }
                (Some(Access::Store(place, src)), _) if let Some(dest) = variable(place) => {
                    emit(Inst::Copy { dest, src })
                }
                (Some(Access::Store(place, _) | Access::Free(place)), _) if object_of(place).is_some() => {}
                (_, Inst::Alloc { dest, .. }) if let Some(object) = objects.get(&dest) => {
                    // Bril reads no cell before writing it, and has no null to put in a pointer.
                    for &(ty, cell) in object
                        .cells
                        .values()
                        .filter(|(ty, _)| context.target != Target::Bril || !ty.is_pointer())
                    {
                        cell.into_iter().for_each(|dest| emit(Inst::Copy { dest, src: func.zero(ty) }));
                    }
                }
                // What is left of the object's address is arithmetic that nothing needs.
                _ if inst
                    .dest()
                    .is_some_and(|dest| object_of(aliases.place_of(func, dest.into())).is_some()) => {}
                _ => emit(inst),
            }
        }
        func.set_stmts(block, &stmts);
    }
    objects.keys().for_each(|&var| Raw(func).set_storage(var, Storage::Register));
    true
}

/// The private objects, and how they are accessed.
fn survey(
    func: &Function,
    symbols: &Symbols,
    aliases: &Aliases,
    max_cells: usize,
) -> IndexMap<Var, Object, FxBuildHasher> {
    let mut objects: IndexMap<Var, Object, FxBuildHasher> = IndexMap::default();
    let private =
        |place: Place| place.object.and_then(Operand::var).filter(|_| aliases.is_private(func, place));
    for stmt in func.all_stmts() {
        let (place, ty, is_read) = match (aliases.access(func, symbols, stmt.inst), stmt.inst) {
            (Some(Access::Load(place, dest)), _) => (place, func[dest].ty, true),
            (Some(Access::Store(place, value)), _) => (place, func.type_of(value), false),
            (_, Inst::Alloc { dest, cells }) if private(aliases.place_of(func, dest.into())).is_some() => {
                objects.entry(dest).or_default().size = func.word_of(cells);
                continue;
            }
            _ => continue,
        };
        let Some(var) = private(place) else { continue };
        let object = objects.entry(var).or_default();
        object.is_read |= is_read;
        let own_type = (!func.is_register(var)).then(|| func[var].ty);
        object.size = own_type.map_or(object.size, |_| Some(1));
        let cell =
            place.cell().map(|cell| object.cells.entry(cell).or_insert((own_type.unwrap_or(ty), None)).0);
        object.is_irregular |= cell.is_none_or(|known| known.representation() != ty.representation());
    }
    for object in objects.values_mut() {
        let size = object.size.filter(|&size| size <= max_cells as i64).unwrap_or(0);
        object.is_irregular |= object.cells.keys().any(|cell| !(0..size).contains(cell));
    }
    objects
}
