//! LLVM's types, where their parts lie in memory, and the scalars that a value of each is split into.

use cfgopt_ir::Scalar;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::machine::Machine;

/// A value with more scalars than this is opaque.
const MAX_LEAVES: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ty {
    Void,
    Int(u32),
    Ptr,
    F32,
    F64,
    Foreign(Foreign),
    /// Its index in [`Types`]. Equal ones may have several.
    Compound(u32),
}

/// A type whose values can only be opaque.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Foreign {
    Float {
        bits: u8,
    },
    FarPointer,
    Metadata,
    /// An opaque struct, a token, a scalable vector and the like.
    Unsized,
}

/// One scalar of a value. An integer has at most 64 bits here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    Int(u32),
    F32,
    F64,
    Opaque,
}

impl Lane {
    /// The type of its variable. An integer with fewer bits than that is extended with zeros.
    #[inline]
    pub(crate) fn scalar(self) -> Scalar {
        match self {
            Self::Int(2..=8) => Scalar::I8,
            Self::Int(9..=16) => Scalar::I16,
            Self::Int(17..=32) => Scalar::I32,
            Self::Int(_) | Self::Opaque => Scalar::Int,
            Self::F32 => Scalar::F32,
            Self::F64 => Scalar::Float,
        }
    }

    #[inline]
    pub(crate) fn bits(self) -> u32 {
        if let Self::Int(bits) = self { bits } else { self.scalar().bits() }
    }

    /// Whether its variable has bits to spare.
    #[inline]
    pub(crate) fn is_odd(self) -> bool {
        self.bits() != self.scalar().bits()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Leaf {
    pub(crate) lane: Lane,
    pub(crate) offset: u64,
}

pub(crate) type Leaves = SmallVec<[Leaf; 2]>;

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) ty: Ty,
    pub(crate) offset: u64,
    /// How many leaves come before it.
    pub(crate) first_leaf: u64,
}

pub(crate) enum Shape {
    Array { element: Ty, count: u64 },
    Vector { element: Ty, count: u64 },
    Struct(Box<[Field]>),
    Function { result: Ty, params: usize, is_variadic: bool },
}

pub(crate) struct Compound {
    shape: Shape,
    facts: Facts,
}

#[derive(Clone, Copy)]
struct Facts {
    /// With its padding. `None` if it has no size.
    size: Option<u64>,
    align: u64,
    leaves: u64,
    depth: u32,
    foreign: Option<Foreign>,
}

/// What all of a module shares.
pub(crate) struct TypeTable<'a> {
    pub(crate) machine: Machine,
    /// `None` until the definition has been read.
    pub(crate) named: FxHashMap<&'a str, Option<Ty>>,
    pub(crate) compounds: Vec<Compound>,
}

/// The types of a module, and after them those that one thread has met in its own function.
pub(crate) struct Types<'a> {
    pub(crate) table: &'a TypeTable<'a>,
    pub(crate) own: Vec<Compound>,
    /// Where the names stand whose definitions were needed but had not been read.
    pub(crate) missing: Vec<usize>,
}

impl<'a> Types<'a> {
    pub(crate) fn new(table: &'a TypeTable<'a>) -> Self {
        Self { table, own: Vec::new(), missing: Vec::new() }
    }

    #[inline]
    pub(crate) fn machine(&self) -> &'a Machine {
        &self.table.machine
    }

    #[inline]
    fn compound(&self, index: u32) -> &Compound {
        let shared = &self.table.compounds;
        shared.get(index as usize).unwrap_or_else(|| &self.own[index as usize - shared.len()])
    }

    #[inline]
    pub(crate) fn shape(&self, ty: Ty) -> Option<&Shape> {
        if let Ty::Compound(index) = ty { Some(&self.compound(index).shape) } else { None }
    }

    #[inline]
    fn facts(&self, ty: Ty) -> Facts {
        let machine = self.machine();
        let sized = |bytes: u64, align| (Some(bytes.next_multiple_of(align)), align);
        let float = |bits: u32| sized((bits / 8).into(), machine.float_align(bits));
        let (size, align) = match ty {
            Ty::Compound(index) => return self.compound(index).facts,
            Ty::Int(bits) => sized(bits.div_ceil(8).into(), machine.integer_align(bits)),
            Ty::Ptr | Ty::Foreign(Foreign::FarPointer) => sized(machine.pointer_size, machine.pointer_align),
            Ty::F32 => float(32),
            Ty::F64 => float(64),
            Ty::Foreign(Foreign::Float { bits }) => float(bits.into()),
            Ty::Void | Ty::Foreign(_) => (None, 1),
        };
        let leaves = match ty {
            Ty::Void => 0,
            Ty::Int(bits) => bits.div_ceil(64).into(),
            _ => 1,
        };
        let foreign = if let Ty::Foreign(foreign) = ty { Some(foreign) } else { None };
        Facts { size, align, leaves, depth: 0, foreign }
    }

    /// How far apart its elements lie in an array.
    #[inline]
    pub(crate) fn size(&self, ty: Ty) -> Option<u64> {
        self.facts(ty).size
    }

    pub(crate) fn align(&self, ty: Ty) -> u64 {
        self.facts(ty).align
    }

    pub(crate) fn depth(&self, ty: Ty) -> u32 {
        self.facts(ty).depth
    }

    /// How many scalars it has, even if they are too many to split it.
    pub(crate) fn leaf_count(&self, ty: Ty) -> u64 {
        self.facts(ty).leaves
    }

    /// Whether a value of it is one opaque variable.
    pub(crate) fn is_huge(&self, ty: Ty) -> bool {
        self.leaf_count(ty) > MAX_LEAVES
    }

    /// What keeps its values from being computed, if anything does.
    #[inline]
    pub(crate) fn obstacle(&self, ty: Ty) -> Option<&'static str> {
        if ty.lane().is_some() {
            return None;
        }
        Some(match self.facts(ty).foreign {
            _ if self.is_huge(ty) => "a value with over 1024 scalars",
            Some(Foreign::Float { bits: 16 }) => "a float of 16 bits",
            Some(Foreign::Float { bits: 80 }) => "`x86_fp80`",
            Some(Foreign::Float { .. }) => "a float of 128 bits",
            Some(Foreign::FarPointer) => "a pointer into another address space",
            Some(Foreign::Metadata | Foreign::Unsized) => "a type without a size",
            None => return None,
        })
    }

    /// The element and the count of a vector.
    #[inline]
    pub(crate) fn vector(&self, ty: Ty) -> Option<(Ty, usize)> {
        if let Some(&Shape::Vector { element, count }) = self.shape(ty) {
            Some((element, count as usize))
        } else {
            None
        }
    }

    /// The element of a vector, or else the type itself.
    #[inline]
    pub(crate) fn element(&self, ty: Ty) -> Ty {
        self.vector(ty).map_or(ty, |(element, _)| element)
    }

    /// `element`, or a vector of it if `model` is one.
    #[inline]
    pub(crate) fn shaped_like(&mut self, model: Ty, element: Ty) -> Ty {
        self.vector(model).map_or(element, |(_, count)| self.new_vector(element, count as u64))
    }

    /// Member number `index` of an array, vector or struct.
    #[inline]
    pub(crate) fn member(&self, ty: Ty, index: u64) -> Option<Field> {
        match *self.shape(ty)? {
            Shape::Struct(ref fields) => fields.get(usize::try_from(index).ok()?).copied(),
            Shape::Array { element, count } | Shape::Vector { element, count } if index < count => {
                let Facts { size, leaves, .. } = self.facts(element);
                let offset = size.unwrap_or(0).saturating_mul(index);
                Some(Field { ty: element, offset, first_leaf: leaves.saturating_mul(index) })
            }
            _ => None,
        }
    }

    pub(crate) fn leaves(&self, ty: Ty) -> Leaves {
        let mut leaves = Leaves::new();
        match ty.lane() {
            Some(lane) => leaves.push(Leaf { lane, offset: 0 }),
            None if self.is_huge(ty) => leaves.push(Leaf { lane: Lane::Opaque, offset: 0 }),
            None => self.push_leaves(ty, 0, &mut leaves),
        }
        leaves
    }

    fn push_leaves(&self, ty: Ty, offset: u64, leaves: &mut Leaves) {
        match ty {
            _ if self.leaf_count(ty) == 0 => {}
            Ty::Int(bits) => leaves.extend((0..bits).step_by(64).map(|low| Leaf {
                lane: Lane::Int((bits - low).min(64)),
                offset: offset.wrapping_add((low / 8).into()),
            })),
            Ty::Compound(_) if !matches!(self.shape(ty), Some(Shape::Function { .. })) => {
                for field in (0..).map_while(|index| self.member(ty, index)) {
                    self.push_leaves(field.ty, offset.wrapping_add(field.offset), leaves);
                }
            }
            _ => leaves.push(Leaf { lane: ty.lane().unwrap_or(Lane::Opaque), offset }),
        }
    }

    /// Whether a value of one can stand for a value of the other.
    #[inline]
    pub(crate) fn agree(&self, one: Ty, other: Ty) -> bool {
        let count = |ty| self.vector(ty).map(|(_, count)| count);
        one == other
            || matches!((one, other), (Ty::Compound(_), Ty::Compound(_)))
                && count(one) == count(other)
                && self.is_huge(one) == self.is_huge(other)
                && self.leaves(one) == self.leaves(other)
    }

    /// Whether it has a vector whose elements share bytes in memory, which its leaves do not show.
    pub(crate) fn is_bit_packed(&self, ty: Ty) -> bool {
        match self.shape(ty) {
            _ if self.leaf_count(ty) == 0 => false,
            Some(&Shape::Vector { element, .. }) => {
                self.size(element) != Some(u64::from(element.bits()).div_ceil(8)) || element.bits() % 8 != 0
            }
            Some(&Shape::Array { element, .. }) => self.is_bit_packed(element),
            Some(Shape::Struct(fields)) => fields.iter().any(|field| self.is_bit_packed(field.ty)),
            _ => false,
        }
    }

    fn add(&mut self, shape: Shape, facts: Facts) -> Ty {
        self.own.push(Compound { shape, facts });
        Ty::Compound((self.table.compounds.len() + self.own.len() - 1) as u32)
    }

    fn repeated(&self, element: Ty, count: u64) -> Facts {
        let facts = self.facts(element);
        let size = facts.size.and_then(|size| size.checked_mul(count));
        Facts { size, leaves: facts.leaves.saturating_mul(count), depth: facts.depth + 1, ..facts }
    }

    pub(crate) fn new_array(&mut self, element: Ty, count: u64) -> Ty {
        self.add(Shape::Array { element, count }, self.repeated(element, count))
    }

    /// The count has at most 32 bits.
    pub(crate) fn new_vector(&mut self, element: Ty, count: u64) -> Ty {
        let bits = u64::from(element.bits()) * count;
        let align = self.machine().vector_align(bits);
        let size = Some(bits.div_ceil(8).next_multiple_of(align));
        self.add(Shape::Vector { element, count }, Facts { size, align, ..self.repeated(element, count) })
    }

    pub(crate) fn new_struct(&mut self, members: &[Ty], is_packed: bool) -> Ty {
        let mut all = Facts { size: Some(0), align: 1, leaves: 0, depth: 1, foreign: None };
        let place = |&ty: &Ty| {
            let (facts, first_leaf) = (self.facts(ty), all.leaves);
            let align = if is_packed { 1 } else { facts.align };
            let offset = all.size.and_then(|end| end.checked_next_multiple_of(align));
            all = Facts {
                size: offset.and_then(|offset| offset.checked_add(facts.size?)),
                align: all.align.max(align),
                leaves: first_leaf.saturating_add(facts.leaves),
                depth: all.depth.max(facts.depth + 1),
                foreign: all.foreign.or(facts.foreign),
            };
            Field { ty, offset: offset.unwrap_or(0), first_leaf }
        };
        let fields = members.iter().map(place).collect();
        let size = all.size.and_then(|end| end.checked_next_multiple_of(all.align));
        self.add(Shape::Struct(fields), Facts { size, ..all })
    }

    pub(crate) fn new_function(&mut self, result: Ty, params: usize, is_variadic: bool) -> Ty {
        self.add(Shape::Function { result, params, is_variadic }, self.facts(Ty::Foreign(Foreign::Unsized)))
    }

    /// For messages.
    pub(crate) fn describe(&self, ty: Ty) -> String {
        match (ty, self.shape(ty)) {
            (Ty::Void, _) => "`void`".to_owned(),
            (Ty::Int(bits), _) => format!("an `i{bits}`"),
            (Ty::Ptr, _) => "a pointer".to_owned(),
            (Ty::F32, _) => "a `float`".to_owned(),
            (Ty::F64, _) => "a `double`".to_owned(),
            (_, Some(Shape::Array { count, .. })) => format!("an array of {count}"),
            (_, Some(Shape::Vector { count, .. })) => format!("a vector of {count}"),
            (_, Some(Shape::Struct(fields))) => format!("a struct of {}", fields.len()),
            _ => self.obstacle(ty).unwrap_or_default().to_owned(),
        }
    }
}

impl Ty {
    pub(crate) const BOOL: Self = Self::Int(1);
    pub(crate) const WORD: Self = Self::Int(64);

    /// If its values are single scalars that can be computed.
    #[inline]
    pub(crate) fn lane(self) -> Option<Lane> {
        match self {
            Self::Int(bits @ ..=64) => Some(Lane::Int(bits)),
            Self::Ptr => Some(Lane::Int(64)),
            Self::F32 => Some(Lane::F32),
            Self::F64 => Some(Lane::F64),
            _ => None,
        }
    }

    /// The width of a number or pointer.
    #[inline]
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::F32 => 32,
            Self::Foreign(Foreign::Float { bits }) => bits.into(),
            _ => 64,
        }
    }

    #[inline]
    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Self::Int(_))
    }

    #[inline]
    pub(crate) fn is_pointer(self) -> bool {
        matches!(self, Self::Ptr | Self::Foreign(Foreign::FarPointer))
    }

    #[inline]
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64 | Self::Foreign(Foreign::Float { .. }))
    }
}
