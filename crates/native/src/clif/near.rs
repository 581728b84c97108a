//! Cranelift loads every address from the loader's table. One that is certain to be close to the code is
//! computed instead, which saves the load. GNU's assembler for AArch64 cannot express the load at all.

use cfgopt_ir::{Set, Symbol};
use cranelift_codegen::binemit::Reloc;

use super::{Code, Name};
use crate::Program;
use crate::data::Section;
use crate::lower::Linkage;

const X86_LEA: u8 = 0x8d;
const AARCH64_ADD_IMMEDIATE: u32 = 0x9100_0000;
/// The destination and the source of an instruction.
const AARCH64_REGISTERS: u32 = 0x3ff;

pub(super) fn compute_addresses(program: &Program, functions: &mut [Code<'_>]) {
    let mut far: Set<Symbol> = Set::new(program.module.symbols.count());
    far.extend(program.globals().iter().filter_map(|global| match (global.name, global.section) {
        (Name::Symbol(symbol), Section::FarZeros) => Some(symbol),
        _ => None,
    }));
    // Another library's definition can take the place of an exported one, but not in an executable.
    let own = if program.has_main() { Linkage::Export } else { Linkage::Local };
    let is_near = |name| {
        [Linkage::Local, own].contains(&program.link_of(name).1)
            && !matches!(name, Name::Symbol(symbol) if far.contains(symbol))
    };
    for Code { bytes, relocations, .. } in functions {
        for relocation in relocations.iter_mut().filter(|relocation| is_near(relocation.target)) {
            let offset = relocation.offset as usize;
            relocation.kind = match relocation.kind {
                // The opcode of the `mov` and the byte that names its register come before.
                Reloc::X86GOTPCRel4 => {
                    bytes[offset - 2] = X86_LEA;
                    Reloc::X86PCRel4
                }
                Reloc::Aarch64AdrGotPage21 => Reloc::Aarch64AdrPrelPgHi21,
                Reloc::Aarch64Ld64GotLo12Nc => {
                    let load = bytes[offset..].first_chunk_mut().expect("it is whole");
                    *load =
                        (AARCH64_ADD_IMMEDIATE | u32::from_le_bytes(*load) & AARCH64_REGISTERS).to_le_bytes();
                    Reloc::Aarch64AddAbsLo12Nc
                }
                other => other,
            };
        }
    }
}
