//! Machine code for what Cranelift cannot express.
//!
//! On x86-64 the caller of a variadic function says in `al` how many vector registers it may have used.
//! Cranelift has no such calls, so they go through `mov al, 8; jmp target`.

use cfgopt_ir::Symbol;
use cranelift_codegen::binemit::Reloc;
use indexmap::IndexSet;

use super::{Code, Name, Relocation};
use crate::Program;

const SET_AL: [u8; 2] = [0xb0, 8];
const JUMP_RELATIVE: [u8; 5] = [0xe9, 0, 0, 0, 0];
/// `jmp [rsp + offset]`, but for the four bytes of the offset.
const JUMP_THROUGH_STACK: [u8; 3] = [0xff, 0xa4, 0x24];
const RETURN_ADDRESS_SIZE: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Stub {
    Direct(Symbol),
    /// The target is a last argument on the stack, at this offset.
    Indirect(u32),
}

impl Stub {
    pub(super) fn name(self, program: &Program) -> String {
        match self {
            Self::Direct(target) => format!("{}.variadic", program.module.symbols.name(target)),
            Self::Indirect(offset) => format!("rt.variadic.{offset}"),
        }
    }

    fn code<'a>(self) -> Code<'a> {
        let (jump, relocations) = match self {
            Self::Direct(target) => {
                let (offset, target) = (SET_AL.len() as u32 + 1, Name::Symbol(target));
                (
                    JUMP_RELATIVE.to_vec(),
                    vec![Relocation { offset, kind: Reloc::X86CallPLTRel4, target, addend: -4 }],
                )
            }
            Self::Indirect(offset) => (
                [&JUMP_THROUGH_STACK[..], &(RETURN_ADDRESS_SIZE + offset).to_le_bytes()].concat(),
                Vec::new(),
            ),
        };
        let bytes = [&SET_AL[..], &jump].concat();
        Code { name: Name::Stub(self), bytes, relocations, start_in_line: None, origin: None }
    }
}

/// Adds those that `functions` call.
pub(super) fn append(functions: &mut Vec<Code<'_>>) {
    let stub = |each: &Relocation| if let Name::Stub(stub) = each.target { Some(stub) } else { None };
    let stubs: IndexSet<Stub> =
        functions.iter().flat_map(|code| &code.relocations).filter_map(stub).collect();
    functions.extend(stubs.into_iter().map(Stub::code));
}
