//! The stores of a loop as block operations.

use cfgopt_ir::{Addressing, BinaryOp, Builtin, Inst, Operand};

use super::recurrences::Recurrences;
use crate::support::alias::Aliases;
use crate::support::counters::Trips;
use crate::support::formula::{Formula, Proviso};

/// Each store is compared with every other.
const MAX_STORES: usize = 8;

/// A `memfill` or `memcopy`.
pub(super) struct BlockOperation {
    pub(super) op: Builtin,
    pub(super) args: [Formula; 3],
}

/// The adjacent places that one load or store visits.
struct Sweep {
    lowest: Formula,
    stride: i64,
    /// What they lie in, if that is known.
    object: Option<Operand>,
}

impl Sweep {
    fn is_apart_from(&self, other: &Self) -> bool {
        self.object.zip(other.object).is_some_and(|(a, b)| a != b)
    }
}

/// What does the work of `stores`, each of which runs on every trip. It may add to the provisos.
pub(super) fn operations(
    recurrences: &mut Recurrences<'_>,
    stores: &[Inst],
    trips: &mut Trips,
) -> Option<Vec<BlockOperation>> {
    let counters = recurrences.counters;
    let (mut operations, mut sweeps) = (Vec::new(), Vec::<(Sweep, Option<Sweep>)>::new());
    for &store in stores {
        let Inst::Store { value, .. } = store else { return None };
        let (to, ty) = (sweep(recurrences, store, trips)?, counters.func.scalar_of(value));
        let size = (trips.repeats.clone() + 1) * ty.size() as i64;
        let (op, source, from) =
            match counters.func.word_of(value).map(|word| ty.bytes_of(word).to_le_bytes()) {
                Some(bytes) if bytes[..ty.size() as usize].iter().all(|&byte| byte == bytes[0]) => {
                    (Builtin::MemFill, i64::from(bytes[0]).into(), None)
                }
                _ if counters.varies(recurrences.cycle.of, value) => {
                    let from = sweep(recurrences, counters.def(value)?, trips)
                        .filter(|from| from.stride == to.stride)?;
                    // A copy that runs into its own results repeats a pattern, which `memcopy` does not.
                    if !to.is_apart_from(&from) {
                        let (ahead, behind) = if to.stride > 0 { (&to, &from) } else { (&from, &to) };
                        let lead = ahead.lowest.clone() - behind.lowest.clone();
                        trips.provisos.push(Proviso(BinaryOp::UGe, lead, size.clone()));
                    }
                    (Builtin::MemCopy, from.lowest.clone(), Some(from))
                }
                _ if ty.size() == 1 => (Builtin::MemFill, Formula::bits_of(counters.func, value), None),
                _ => return None,
            };
        let is_independent = |(written, read): &(Sweep, Option<Sweep>)| {
            read.iter().chain([written]).all(|other| to.is_apart_from(other))
                && from.iter().all(|from| from.is_apart_from(written))
        };
        if sweeps.len() == MAX_STORES || !sweeps.iter().all(is_independent) {
            return None;
        }
        operations.push(BlockOperation { op, args: [to.lowest.clone(), source, size] });
        sweeps.push((to, from));
    }
    Some(operations)
}

fn sweep(recurrences: &mut Recurrences<'_>, access: Inst, trips: &Trips) -> Option<Sweep> {
    let (counters, cycle) = (recurrences.counters, recurrences.cycle);
    let (base, index, value) = match access {
        Inst::Load { addressing: Addressing::Bytes, dest, base, index } => (base, index, dest.into()),
        Inst::Store { addressing: Addressing::Bytes, base, index, value } => (base, index, value),
        _ => return None,
    };
    let address = recurrences.of(base)?.combined(BinaryOp::Add, &recurrences.of(index)?);
    let [first, stride] = &address.0[..] else { return None };
    let size = u64::from(counters.func.scalar_of(value).size());
    let stride = stride.word().filter(|stride| stride.unsigned_abs() == size)?;
    let lowest = if stride > 0 { first.clone() } else { first.clone() + trips.repeats.clone() * stride };

    let aliases = counters.func.analysis::<Aliases>();
    // A pointer that the loop steps stays in the object where it starts.
    let object_of = |part| {
        let start =
            counters.phi_index(cycle, part).map_or(part, |index| counters.func.args(cycle.entry)[index]);
        aliases.object_of(counters.func, start)
    };
    Some(Sweep { lowest, stride, object: object_of(base).xor(object_of(index)) })
}
