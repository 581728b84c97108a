//! Chooses the fields that an object is cut into. Any cut of bytes is right, so this only aims to make most
//! accesses whole fields. Linear in the accesses and the object's size.

use std::cmp::Reverse;

use cfgopt_ir::{Builtin, Function, Inst, Type, Var};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::bytes::integer_of_size;
use crate::support::alias::Place;

/// One block copy is better than moving more fields than this.
const MAX_COPIED_FIELDS: usize = 16;

/// An offset and a type.
pub(super) type Field = (i64, Type);

#[derive(Clone, Copy, Default)]
struct Accesses {
    loads: u32,
    stores: u32,
}

#[derive(Default)]
pub(super) struct Object {
    /// The number of addresses, if it is a constant.
    size: Option<i64>,
    /// How many bytes lie between two of them.
    scale: u8,
    fields: IndexMap<Field, Accesses, FxBuildHasher>,
    /// The offsets and sizes that are copied or filled.
    blocks: Vec<(i64, i64)>,
    is_copied: bool,
    /// Whether an access is at an unknown place.
    is_irregular: bool,
    is_read: bool,
}

fn size_of(ty: Type) -> i64 {
    ty.representation().size().into()
}

impl Object {
    pub(super) fn new(func: &Function, var: Var) -> Self {
        let mut object = Self { scale: 8, ..Self::default() };
        if !func.is_register(var) {
            object.size = Some(1);
            object.fields.insert((0, func[var].ty), Accesses::default());
        }
        object
    }

    pub(super) fn define(&mut self, func: &Function, inst: Inst) {
        match inst {
            Inst::Alloc { cells, .. } => self.size = func.word_of(cells),
            Inst::Builtin { op: Builtin::Slot, args, .. } => {
                (self.size, self.scale) = (func.word_of(func.operands(args)[0]), 1);
            }
            _ => {}
        }
    }

    fn offset(&mut self, place: Place) -> Option<i64> {
        let offset =
            place.offset().filter(|offset| (0..1 << 32).contains(offset) && place.scale == self.scale);
        self.is_irregular |= offset.is_none();
        offset
    }

    pub(super) fn load(&mut self, place: Place, ty: Type) {
        self.is_read = true;
        if let Some(offset) = self.offset(place) {
            self.fields.entry((offset, ty)).or_default().loads += 1;
        }
    }

    pub(super) fn store(&mut self, place: Place, ty: Type) {
        // A truth value or a character is stored as a number, and its bytes may come back as any other.
        let ty = if place.scale == 1 && ty.representation().is_word() { Type::INT } else { ty };
        if let Some(offset) = self.offset(place) {
            self.fields.entry((offset, ty)).or_default().stores += 1;
        }
    }

    fn block(&mut self, place: Place) {
        if let Some(offset) = self.offset(place) {
            self.blocks.push((offset, place.size.into()));
        }
    }

    pub(super) fn fill(&mut self, place: Place, is_literal: bool) {
        self.is_irregular |= !is_literal;
        self.block(place);
    }

    pub(super) fn copy(&mut self, place: Place, is_source: bool) {
        (self.is_read, self.is_copied) = (self.is_read || is_source, true);
        self.block(place);
    }

    /// The fields so far that `place` holds, by their distance from its start.
    pub(super) fn fields_within(&self, place: Place) -> Vec<Field> {
        let Some(start) = place.offset().filter(|_| !self.is_irregular) else { return Vec::new() };
        let fields = self.fields.keys().take(2 * MAX_COPIED_FIELDS).map(|&(offset, ty)| (offset - start, ty));
        fields.filter(|&(offset, ty)| offset >= 0 && offset + size_of(ty) <= place.size.into()).collect()
    }

    pub(super) fn suggest(&mut self, place: Place, fields: &[Field]) {
        if let Some(start) = self.offset(place) {
            for &(offset, ty) in fields {
                self.fields.entry((start + offset, ty)).or_default();
            }
        }
    }

    /// The fields in order, if it can go: none if it is never read.
    pub(super) fn fields(&self, max_cells: usize) -> Option<Vec<Field>> {
        if !self.is_read {
            return Some(Vec::new());
        }
        let scale = i64::from(self.scale);
        let size = self.size.filter(|&size| size <= max_cells as i64 * 8 / scale && !self.is_irregular)?;
        let mut fields = if scale == 1 { self.cut_bytes(size)? } else { self.cells(size)? };
        fields.sort_unstable_by_key(|&(offset, _)| offset);
        Some(fields)
            .filter(|fields| !fields.is_empty() && (!self.is_copied || fields.len() <= MAX_COPIED_FIELDS))
    }

    /// Each cell must hold one kind of value.
    fn cells(&self, size: i64) -> Option<Vec<Field>> {
        let mut cells = IndexMap::<i64, Type, FxBuildHasher>::default();
        for &(offset, ty) in self.fields.keys() {
            if offset >= size || cells.entry(offset).or_insert(ty).representation() != ty.representation() {
                return None;
            }
        }
        Some(cells.into_iter().collect())
    }

    fn cut_bytes(&self, size: i64) -> Option<Vec<Field>> {
        let (mut is_wanted, mut is_cut) = (vec![false; size as usize], vec![false; size as usize + 1]);
        let scalars = self.fields.keys().map(|&(offset, ty)| (offset, size_of(ty)));
        for (offset, len) in scalars.chain(self.blocks.iter().copied()) {
            let (start, end) = (offset as usize, (offset + len) as usize);
            is_wanted.get_mut(start..end)?.fill(true);
            (is_cut[start], is_cut[end]) = (true, true);
        }
        // What is both stored and loaded whole stays whole. Otherwise small fields come first, since putting
        // them together is cheaper than changing a part of a large one.
        let mut candidates: Vec<(&Field, &Accesses)> = self.fields.iter().collect();
        candidates.sort_by_key(|&(&(_, ty), &Accesses { loads, stores })| {
            let is_whole = loads > 0 && stores > 0;
            let width = if is_whole { -size_of(ty) } else { size_of(ty) };
            (loads + stores == 0, width, Reverse(loads + stores))
        });
        let mut fields = Vec::new();
        for (&(offset, ty), _) in candidates {
            let bytes = &mut is_wanted[offset as usize..][..size_of(ty) as usize];
            if !bytes.contains(&false) {
                bytes.fill(false);
                fields.push((offset, ty));
            }
        }
        for start in 0..is_wanted.len() {
            let fits = |&len: &usize| {
                start.is_multiple_of(len)
                    && is_wanted.get(start..start + len).is_some_and(|bytes| !bytes.contains(&false))
                    && !is_cut[start + 1..start + len].contains(&true)
            };
            if let Some(len) = [8, 4, 2, 1].into_iter().find(fits) {
                is_wanted[start..start + len].fill(false);
                fields.push((start as i64, Type::of(integer_of_size(len as i64)?)));
            }
        }
        Some(fields)
    }
}
