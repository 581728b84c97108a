//! How LLVM's parameters and results become ours, so that both go in the same registers.

use cfgopt_ir::{Fields, Layout, Scalar, Signature, Type};

use crate::header::{Manner, Param};
use crate::types::{Lane, Leaves, Shape, Ty, Types};

pub(crate) enum Passing {
    /// Each leaf by itself, as its [`carrier`].
    Leaves,
    /// A vector of 8 bytes, as the `float` with those bits.
    Packed,
    /// The leaves in a struct, at these offsets.
    Struct(Layout, Leaves),
    /// A pointer to a struct that the call copies.
    Copied(Layout),
    /// `sret` on x86-64: a plain pointer, which the function also returns.
    ReturnedAddress,
    /// `sret` on AArch64, whose register for it is only reached by returning a struct.
    ReturnedStruct(Layout),
    /// Not at all, for this reason. It is one opaque `int`.
    Impossible(&'static str),
}

/// The type in which a leaf is passed. C extends to 32 bits, where we would always extend the sign.
#[inline]
pub(crate) fn carrier(lane: Lane, manner: Manner) -> Scalar {
    if manner == Manner::Stacked && lane.bits() == 1 {
        Scalar::I8
    } else if lane.bits() <= 16 && (lane.is_odd() || manner == Manner::ZeroExtended) {
        Scalar::I32
    } else {
        lane.scalar()
    }
}

/// Of AArch64.
const INTEGER_REGISTERS: usize = 8;

impl Types<'_> {
    /// Keeps the parameters that Apple's AArch64 packs on the stack from being widened.
    #[inline]
    pub(crate) fn mark_stacked(&self, params: &mut [Param]) {
        if !(self.machine().is_apple && self.machine().is_aarch64) {
            return;
        }
        let mut used = 0;
        for param in params.iter_mut().filter(|param| !matches!(param.manner, Manner::Result(_))) {
            let is_narrow = matches!(param.ty, Ty::Int(..=16));
            if is_narrow && used >= INTEGER_REGISTERS && param.manner != Manner::Unusual {
                param.manner = Manner::Stacked;
            }
            if self.vector(param.ty).is_none() {
                used += self.leaves(param.ty).iter().filter(|leaf| matches!(leaf.lane, Lane::Int(_))).count();
            }
        }
    }
    #[inline]
    pub(crate) fn argument_passing(&self, param: Param) -> Passing {
        let in_memory = |pointee, passing: fn(Layout) -> Passing| {
            let layout = self.layout_in_memory(pointee, param.align).filter(|_| param.ty == Ty::Ptr);
            layout.map_or(Passing::Impossible("a struct of that size or alignment"), passing)
        };
        match param.manner {
            Manner::Unusual => Passing::Impossible("an attribute that C does not use"),
            Manner::Copied(pointee) => in_memory(pointee, Passing::Copied),
            Manner::Result(pointee) if self.machine().is_aarch64 => {
                in_memory(pointee, Passing::ReturnedStruct)
            }
            Manner::Result(_) if param.ty == Ty::Ptr => Passing::ReturnedAddress,
            _ if param.ty.lane().is_some() => Passing::Leaves,
            _ => match self.result_passing(param) {
                // Only these stay together when the registers run out.
                whole if param.ty.is_integer() => whole,
                whole
                    if self.machine().is_aarch64
                        && matches!(self.shape(param.ty), Some(Shape::Array { .. })) =>
                {
                    whole
                }
                Passing::Struct(..) => Passing::Leaves,
                other => other,
            },
        }
    }

    #[inline]
    pub(crate) fn result_passing(&self, result: Param) -> Passing {
        let ty = result.ty;
        if ty.lane().is_some() || ty == Ty::Void {
            return Passing::Leaves;
        }
        if let Some(obstacle) = self.obstacle(ty) {
            return Passing::Impossible(obstacle);
        }
        if self.has_unusual_vector(ty) {
            return Passing::Impossible("a vector that is not 8 bytes long");
        }
        if self.vector(ty).is_some() {
            return Passing::Packed;
        }
        let mut leaves = self.leaves(ty);
        let fields = match leaves[..] {
            [] | [_] => return Passing::Leaves,
            // LLVM gives each its own register, where C would pack them into one.
            [first, second] if self.size(ty) <= Some(8) && !self.is_float_array(&leaves) => {
                leaves[1].offset = 8;
                [first, second]
                    .iter()
                    .fold(Fields::default(), |all, leaf| all.then(Fields::of(leaf.lane.scalar()).aligned(8)))
            }
            _ => self.fields(ty),
        };
        let reach = leaves.iter().map(|leaf| leaf.offset + u64::from(leaf.lane.bits().div_ceil(8))).max();
        match fields.layout() {
            Some(layout) if reach <= Some(layout.size().into()) => Passing::Struct(layout, leaves),
            _ => Passing::Impossible("a struct of that size or alignment"),
        }
    }

    /// Whether AArch64 gives these a register each anyway.
    fn is_float_array(&self, leaves: &Leaves) -> bool {
        self.machine().is_aarch64 && leaves.iter().all(|leaf| leaf.lane == Lane::F32)
    }

    fn has_unusual_vector(&self, ty: Ty) -> bool {
        match self.shape(ty) {
            _ if self.leaf_count(ty) == 0 => false,
            Some(&Shape::Vector { element, count }) => {
                u64::from(element.bits()) * count != 64 || self.is_bit_packed(ty)
            }
            Some(&Shape::Array { element, .. }) => self.has_unusual_vector(element),
            Some(Shape::Struct(fields)) => fields.iter().any(|field| self.has_unusual_vector(field.ty)),
            _ => false,
        }
    }

    fn fields(&self, ty: Ty) -> Fields {
        let align = self.align(ty).min(u32::MAX.into()) as u32;
        let fields = match self.shape(ty) {
            _ if self.leaf_count(ty) == 0 => Fields::default(),
            Some(Shape::Vector { .. }) => Fields::of(Scalar::Float),
            Some(&Shape::Array { element, count }) => self.fields(element).repeated(count),
            Some(Shape::Struct(fields)) => {
                fields.iter().fold(Fields::default(), |all, field| all.then(self.fields(field.ty)))
            }
            _ if ty == Ty::BOOL => Fields::of(Scalar::I8),
            _ => Fields::of(ty.lane().map_or(Scalar::Int, Lane::scalar)).repeated(self.leaf_count(ty)),
        };
        fields.aligned(align)
    }

    /// It is exactly as large as `ty`, so that copying it stays within the object.
    fn layout_in_memory(&self, ty: Ty, stated_align: Option<u64>) -> Option<Layout> {
        let (size, align) = (self.size(ty)?, stated_align.unwrap_or(self.align(ty)));
        // The stack gives every argument 8 bytes of alignment anyway.
        let align = if align > 8 { align } else { align.min(1 << size.trailing_zeros().min(3)) };
        Fields::of(Scalar::I8).repeated(size).aligned(align.try_into().ok()?).layout_in_memory()
    }

    pub(crate) fn signature(&self, params: &[Param], result: Param, is_variadic: bool) -> Signature {
        let mut types = Vec::with_capacity(params.len());
        self.push_carriers(result, &self.result_passing(result), &mut types);
        let mut result = types.pop();
        for &param in params {
            let passing = self.argument_passing(param);
            match passing {
                Passing::ReturnedAddress => result = result.or(Some(Type::INT)),
                Passing::ReturnedStruct(layout) => result = result.or(Some(layout.into())),
                _ => {}
            }
            self.push_carriers(param, &passing, &mut types);
        }
        Signature { params: types, result, is_variadic }
    }

    /// Adds the types of our parameters for one of LLVM's.
    pub(crate) fn push_carriers(&self, param: Param, passing: &Passing, types: &mut Vec<Type>) {
        match *passing {
            Passing::Leaves => {
                types.extend(
                    self.leaves(param.ty).iter().map(|leaf| Type::of(carrier(leaf.lane, param.manner))),
                );
            }
            Passing::Packed => types.push(Type::FLOAT),
            Passing::Struct(layout, _) | Passing::Copied(layout) => types.push(layout.into()),
            Passing::ReturnedAddress | Passing::Impossible(_) => types.push(Type::INT),
            Passing::ReturnedStruct(_) => {}
        }
    }
}
