//! Machine code for what Cranelift cannot express.

use cfgopt_ir::{EntityRef, Symbol};
use cranelift_codegen::binemit::Reloc;

use super::{Code, Name, Relocation};
use crate::lower::Linkage;
use crate::{Arch, Program, libc};

/// On x86-64 the caller of a variadic function says in `al` how many vector registers it may have
/// used. Cranelift has no such calls, so they go through `mov al, 8; jmp target`.
pub(super) fn for_callee(program: &Program, symbol: Symbol) -> Option<Name> {
    let Some((name, Linkage::Import)) = &program.links[symbol] else { return None };
    (program.platform.arch == Arch::X86_64 && libc::fixed_params(name).is_some())
        .then_some(Name::Stub(symbol.index()))
}

pub(super) fn name(program: &Program, index: usize) -> String {
    format!("{}.variadic", program.module.symbols.name(Symbol::new(index)))
}

pub(super) fn all(program: &Program) -> impl Iterator<Item = Code<'_>> {
    program.linked().filter_map(|(symbol, ..)| {
        let jump =
            Relocation { offset: 3, kind: Reloc::X86CallPLTRel4, target: Name::Symbol(symbol), addend: -4 };
        let bytes = vec![0xb0, 8, 0xe9, 0, 0, 0, 0];
        Some(Code { name: for_callee(program, symbol)?, bytes, relocations: vec![jump], origin: None })
    })
}
