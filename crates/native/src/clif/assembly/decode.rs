//! Reads a function's machine code back, following its jumps, to tell instructions from tables and constants.

use std::collections::{BTreeMap, BTreeSet};

use capstone::Capstone;
use capstone::arch::{self, BuildsCapstone, BuildsCapstoneSyntax};
use cranelift_codegen::binemit::Reloc;

use super::super::{Code, Name, Relocation, failure};
use crate::{Arch, Error};

const TABLE_ENTRY_BYTES: u32 = 4;

/// What an operand refers to.
#[derive(Clone, Copy)]
pub(super) enum Reference {
    /// An offset in the same function.
    Label(u32),
    Symbol(Name, Reloc),
}

pub(super) enum Element {
    /// The operands are `before`, the reference if there is one, and `after`.
    Instruction { mnemonic: String, before: String, reference: Option<Reference>, after: String },
    /// The distance from the start of a jump table to a label.
    TableEntry { table: u32, target: u32 },
}

#[derive(Default)]
pub(super) struct Decoded {
    /// By offset, each with its size. The bytes between them are constants and padding.
    pub(super) elements: BTreeMap<u32, (Element, u32)>,
    pub(super) labels: BTreeSet<u32>,
}

pub(super) fn decode(code: &Code<'_>, arch: Arch) -> Result<Decoded, Error> {
    let capstone = match arch {
        Arch::X86_64 => {
            Capstone::new().x86().mode(arch::x86::ArchMode::Mode64).syntax(arch::x86::ArchSyntax::Att).build()
        }
        Arch::Aarch64 => Capstone::new().arm64().mode(arch::arm64::ArchMode::Arm).build(),
    };
    let capstone = capstone.map_err(failure)?;
    let mut decoder = Decoder { code, arch, capstone, decoded: Decoded::default(), pending: vec![0] };
    while let Some(offset) = decoder.pending.pop() {
        if (offset as usize) < code.bytes.len() && !decoder.decoded.elements.contains_key(&offset) {
            decoder.instruction(offset)?;
        }
    }
    Ok(decoder.decoded)
}

struct Decoder<'a> {
    code: &'a Code<'a>,
    arch: Arch,
    capstone: Capstone,
    decoded: Decoded,
    /// Offsets that control can reach.
    pending: Vec<u32>,
}

impl Decoder<'_> {
    fn instruction(&mut self, offset: u32) -> Result<(), Error> {
        let (mnemonic, operands, size) = self.text_at(offset)?;
        let end = offset + size;
        let is_branch = match self.arch {
            Arch::X86_64 => mnemonic.starts_with('j'),
            Arch::Aarch64 => {
                matches!(mnemonic.split('.').next(), Some("b" | "cbz" | "cbnz" | "tbz" | "tbnz"))
            }
        };
        let relocations = &self.code.relocations;
        let relocation = relocations[relocations.partition_point(|each| each.offset < offset)..]
            .first()
            .filter(|next| next.offset < end);
        let (before, reference, after) = match self.arch {
            Arch::X86_64 => split_x86(&operands, is_branch, relocation, end),
            Arch::Aarch64 => split_aarch64(&mnemonic, &operands, is_branch, relocation),
        };
        if let Some(Reference::Label(target)) = reference {
            self.decoded.labels.insert(target);
            self.pending.extend(is_branch.then_some(target));
        }
        match mnemonic.as_str() {
            "jmpq" | "br" => self.jump_table(end),
            "jmp" | "retq" | "ud2" | "b" | "ret" | "udf" | ".inst" => {}
            _ => self.pending.push(end),
        }
        let element =
            Element::Instruction { mnemonic, before: before.to_owned(), reference, after: after.to_owned() };
        self.decoded.elements.insert(offset, (element, size));
        Ok(())
    }

    /// The mnemonic, the operands and the size.
    fn text_at(&self, offset: u32) -> Result<(String, String, u32), Error> {
        let found = self.capstone.disasm_count(&self.code.bytes[offset as usize..], offset.into(), 1);
        let owned = |text: Option<&str>| text.unwrap_or_default().to_owned();
        match (found.map_err(failure)?.first(), self.arch) {
            (Some(found), _) => Ok((
                owned(found.mnemonic()),
                with_signs(found.op_str().unwrap_or_default()),
                found.len() as u32,
            )),
            // A trap is an instruction that is left undefined.
            (None, Arch::Aarch64) => Ok((".inst".to_owned(), format!("{:#x}", self.word_at(offset)), 4)),
            (None, Arch::X86_64) => Err(failure("it made an instruction that cannot be shown as assembly")),
        }
    }

    fn word_at(&self, offset: u32) -> u32 {
        u32::from_le_bytes(*self.code.bytes[offset as usize..].first_chunk().expect("it is whole"))
    }

    /// Cranelift puts a table straight after the jump that uses it, as the rest of that block.
    fn jump_table(&mut self, table: u32) {
        let stretches = self.code.origin.as_ref().map_or(&[][..], |origin| &origin.stretches);
        let next = stretches.partition_point(|(bytes, _)| bytes.start < table);
        let end = stretches[..next].last().map_or(table, |(bytes, _)| bytes.end);
        for entry in (table..end).step_by(TABLE_ENTRY_BYTES as usize) {
            let target = table.wrapping_add(self.word_at(entry));
            self.decoded.elements.insert(entry, (Element::TableEntry { table, target }, TABLE_ENTRY_BYTES));
            self.decoded.labels.extend([table, target]);
            self.pending.push(target);
        }
    }
}

/// Capstone shows some negative immediates of x86-64 as unsigned numbers of 64 bits.
fn with_signs(operands: &str) -> String {
    let immediate = operands.strip_prefix('$').and_then(|rest| rest.split_once(','));
    match immediate.map(|(digits, rest)| (digits.parse::<u64>(), rest)) {
        Some((Ok(bits), rest)) => format!("${},{rest}", bits as i64),
        _ => operands.to_owned(),
    }
}

/// Operands around the one that refers to something.
type Split<'a> = (&'a str, Option<Reference>, &'a str);

fn number(text: &str) -> Option<i64> {
    match (text.strip_prefix('-'), text.strip_prefix("0x")) {
        (Some(magnitude), _) => number(magnitude).map(|magnitude| -magnitude),
        (_, Some(digits)) => i64::from_str_radix(digits, 16).ok(),
        _ => text.parse().ok(),
    }
}

/// `end` is the offset of the next instruction, which is what `%rip` holds.
fn split_x86<'a>(operands: &'a str, is_branch: bool, relocation: Option<&Relocation>, end: u32) -> Split<'a> {
    let symbol = relocation.map(|relocation| Reference::Symbol(relocation.target, relocation.kind));
    if let Some(base) = operands.find("(%rip)") {
        let start = operands[..base].rfind([' ', '*']).map_or(0, |space| space + 1);
        let label = Reference::Label((i64::from(end) + number(&operands[start..base]).unwrap_or(0)) as u32);
        return (&operands[..start], symbol.or(Some(label)), &operands[base..]);
    }
    let label = number(operands).filter(|_| is_branch).map(|target| Reference::Label(target as u32));
    symbol.or(label).map_or((operands, None, ""), |target| ("", Some(target), ""))
}

fn split_aarch64<'a>(
    mnemonic: &str,
    operands: &'a str,
    is_branch: bool,
    relocation: Option<&Relocation>,
) -> Split<'a> {
    let symbol = relocation.map(|relocation| Reference::Symbol(relocation.target, relocation.kind));
    if let (Some(_), Some(address)) = (symbol, operands.strip_suffix(']')) {
        return (address, symbol, "]");
    }
    let Some((before, last)) = operands.rsplit_once('#') else { return (operands, None, "") };
    let is_relative = is_branch || matches!(mnemonic, "adr" | "ldr" | "ldrsw") && !operands.contains('[');
    let label = number(last).filter(|_| is_relative).map(|target| Reference::Label(target as u32));
    symbol.or(label).map_or((operands, None, ""), |target| (before, Some(target), ""))
}
