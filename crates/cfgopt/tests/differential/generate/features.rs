//! The kinds of code that a program may have. Each case switches a random subset off, since
//! programs with few kinds reach the passes that one odd statement would stop.

use cfgopt::Language;
use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Feature {
    // What every language has.
    Copies,
    Swaps,
    Prints,
    Unary,
    Truths,
    Divisions,
    Diamonds,
    Loops,
    Gotos,
    Switches,
    Calls,
    NestedCalls,
    Recursion,
    // What Bril adds.
    Extremes,
    Floats,
    Heap,
    // What only TAC has, apart from the Nanjing IR's `read`.
    Reads,
    Globals,
    Addresses,
    Escapes,
    Arrays,
    Bits,
    Casts,
    Bitcasts,
    TypedLoads,
    Texts,
    Exits,
    Unwinding,
    ComputedJumps,
    IndirectCalls,
    Faults,
    Strays,
    // What `docs/machine.md` adds. The first is needed for the rest.
    Machine,
    Singles,
    Conversions,
    Chains,
    Selects,
    WrappingLoops,
    Bytes,
    Blocks,
    StoredAddresses,
    Volatiles,
    Frames,
    NarrowVariables,
    ManyArguments,
    Variadics,
    Structs,
    LongJumps,
    Libc,
    Linkage,
    Lines,
}

impl Feature {
    fn is_in(self, language: Language) -> bool {
        match language {
            Language::Nju => self as u8 <= Self::Recursion as u8 || self == Self::Reads,
            Language::Bril | Language::BrilJson => self as u8 <= Self::Heap as u8,
            _ => true,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Features {
    language: Language,
    bits: u64,
}

impl Features {
    /// A quarter, a half or three quarters of what `language` can express.
    pub(super) fn random(rng: &mut Rng, language: Language) -> Self {
        let bits = match rng.u8(..4) {
            0 => rng.u64(..) & rng.u64(..),
            1 => rng.u64(..) | rng.u64(..),
            _ => rng.u64(..),
        };
        let mut features = Self { language, bits };
        // A fault hides the rest of its run.
        for rare in [Feature::Faults, Feature::Strays] {
            if rng.u8(..4) > 0 {
                features.remove(rare);
            }
        }
        if !features.has(Feature::Machine) {
            features.bits &= (1 << Feature::Machine as u8) - 1;
        }
        // With a narrow variable's address about, every load through an untyped pointer needs a type.
        if features.has(Feature::NarrowVariables) {
            use Feature::{Addresses, Escapes, Faults, Heap, Strays};
            [Heap, Addresses, Escapes, Faults, Strays].into_iter().for_each(|loose| features.remove(loose));
        }
        features
    }

    pub(super) fn remove(&mut self, feature: Feature) {
        self.bits &= !(1 << feature as u8);
    }

    pub(super) fn has(self, feature: Feature) -> bool {
        self.bits >> feature as u8 & 1 == 1 && feature.is_in(self.language)
    }
}
