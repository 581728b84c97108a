//! DWARF: the source line of each instruction, the name of each function, and how to unwind its frame.

use std::ops::Range;

use cfgopt_ir::Location;
use cranelift_codegen::isa::unwind::UnwindInfo;
use gimli::write::{
    Address, AttributeValue, DebugFrame, DwarfUnit, EhFrame, EndianVec, FrameTable, LineProgram, LineString,
    RelocateWriter, Relocation, RelocationTarget, Sections,
};
use gimli::{Encoding, LittleEndian};
use object::write::{Object, SectionId, StandardSection, StandardSegment};
use object::{BinaryFormat, RelocationEncoding, RelocationFlags, RelocationKind, SectionKind};

use super::{Code, Origin, failure};
use crate::{Error, Program};

const ENCODING: Encoding = Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 4 };

/// `offsets` says where each of the `functions` is in the object's code.
pub(super) fn add(
    program: &Program,
    object: &mut Object<'_>,
    functions: &[Code<'_>],
    offsets: &[u64],
) -> Result<(), Error> {
    let placed: Vec<(&Origin<'_>, Range<u64>)> = (functions.iter().zip(offsets))
        .filter_map(|(code, &start)| Some((code.origin.as_ref()?, start..start + code.bytes.len() as u64)))
        .collect();
    let mut sections = Sections::new(Section::default());
    unit(program, &placed).write(&mut sections).map_err(failure)?;
    let mut written = Vec::new();
    sections.for_each_mut(|id, section| {
        written.push((id, std::mem::take(section)));
        Ok::<(), Error>(())
    })?;
    written.push(frames(program, &placed, object.format())?);
    written.retain(|(_, section)| !section.bytes.slice().is_empty());
    add_sections(object, &written)
}

/// The only symbol is the start of the code.
fn address(offset: u64) -> Address {
    Address::Symbol { symbol: 0, addend: offset as i64 }
}

/// DWARF's strings are never empty, and end at a NUL.
fn spelt(text: &str) -> Vec<u8> {
    if text.is_empty() { b"?".to_vec() } else { text.replace('\0', "?").into_bytes() }
}

fn unit(program: &Program, placed: &[(&Origin<'_>, Range<u64>)]) -> DwarfUnit {
    let folder = spelt(&std::env::current_dir().unwrap_or(".".into()).to_string_lossy());
    let mut locations =
        placed.iter().filter_map(|(origin, _)| program.module.sources.locate(origin.func.pos));
    let name = spelt(locations.next().map_or(&program.file, |first| program.file_of(first)));
    let [line_folder, line_name] = [&folder, &name].map(|text| LineString::String(text.clone()));
    let mut dwarf = DwarfUnit::new(ENCODING);
    dwarf.unit.line_program =
        LineProgram::new(ENCODING, Default::default(), line_folder, None, line_name, None);

    let root = dwarf.unit.get_mut(dwarf.unit.root());
    let producer = concat!("cfgopt ", env!("CARGO_PKG_VERSION"));
    root.set(gimli::DW_AT_producer, AttributeValue::String(producer.into()));
    root.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C99));
    root.set(gimli::DW_AT_name, AttributeValue::String(name));
    root.set(gimli::DW_AT_comp_dir, AttributeValue::String(folder));
    root.set(gimli::DW_AT_low_pc, AttributeValue::Address(address(0)));
    root.set(gimli::DW_AT_high_pc, AttributeValue::Udata(placed.last().map_or(0, |(_, range)| range.end)));
    for (origin, range) in placed {
        add_function(program, &mut dwarf, origin, range);
    }
    dwarf
}

/// One without lines, such as the runtime's, is left out, so that a debugger steps over it.
fn add_function(program: &Program, dwarf: &mut DwarfUnit, origin: &Origin<'_>, range: &Range<u64>) {
    let sources = &program.module.sources;
    let mut rows: Vec<(u32, Location<'_>)> = origin
        .stretches
        .iter()
        .filter_map(|(bytes, pos)| Some((bytes.start, sources.locate(*pos)?)))
        .collect();
    rows.dedup_by_key(|&mut (_, location)| location);
    let Some(header) = sources.locate(origin.func.pos).or(rows.first().map(|&(_, location)| location)) else {
        return;
    };

    let lines = &mut dwarf.unit.line_program;
    let file_id = |lines: &mut LineProgram, location| {
        lines.add_file(LineString::String(spelt(program.file_of(location))), lines.default_directory(), None)
    };
    lines.begin_sequence(Some(address(range.start)));
    for (index, (offset, location)) in [(0, header)].into_iter().chain(rows).enumerate() {
        let file = file_id(lines, location);
        let row = lines.row();
        (row.address_offset, row.file, row.line) = (offset.into(), file, location.line.into());
        row.prologue_end = index == 1;
        lines.generate_row();
    }
    lines.end_sequence(range.end - range.start);
    let file = file_id(lines, header);

    let entry = dwarf.unit.add(dwarf.unit.root(), gimli::DW_TAG_subprogram);
    let entry = dwarf.unit.get_mut(entry);
    entry.set(gimli::DW_AT_name, AttributeValue::String(spelt(origin.func.name())));
    entry.set(gimli::DW_AT_external, AttributeValue::FlagPresent);
    entry.set(gimli::DW_AT_decl_file, AttributeValue::FileIndex(Some(file)));
    entry.set(gimli::DW_AT_decl_line, AttributeValue::Udata(header.line.into()));
    entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(address(range.start)));
    entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(range.end - range.start));
}

/// On Linux it is loaded with the program, for `backtrace` and C++. Apple's unwinder follows frame pointers.
fn frames(
    program: &Program,
    placed: &[(&Origin<'_>, Range<u64>)],
    format: BinaryFormat,
) -> Result<(gimli::SectionId, Section), Error> {
    let isa = program.machine("none", "single_pass")?;
    let mut common = isa.create_systemv_cie().expect("both architectures have DWARF's frames");
    if format == BinaryFormat::Elf {
        common.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    }
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    for (origin, range) in placed {
        if let Some(UnwindInfo::SystemV(unwind)) = &origin.unwind {
            table.add_fde(common, unwind.to_fde(address(range.start)));
        }
    }
    if format == BinaryFormat::Elf {
        let mut section = EhFrame(Section::default());
        table.write_eh_frame(&mut section).map_err(failure)?;
        Ok((gimli::SectionId::EhFrame, section.0))
    } else {
        let mut section = DebugFrame(Section::default());
        table.write_debug_frame(&mut section).map_err(failure)?;
        Ok((gimli::SectionId::DebugFrame, section.0))
    }
}

fn add_sections(object: &mut Object<'_>, sections: &[(gimli::SectionId, Section)]) -> Result<(), Error> {
    let ids: Vec<SectionId> =
        sections.iter().map(|(id, section)| add_section(object, *id, section)).collect();
    for ((_, section), &id) in sections.iter().zip(&ids) {
        for &Relocation { offset, size, target, addend, eh_pe } in &section.relocations {
            let target = match target {
                RelocationTarget::Symbol(_) => object.section_id(StandardSection::Text),
                // Apple's linker leaves DWARF in the object, so our offsets, which are all 0, stay right.
                RelocationTarget::Section(_) if object.format() == BinaryFormat::MachO => continue,
                RelocationTarget::Section(target) => {
                    ids[sections.iter().position(|&(id, _)| id == target).expect("it is not empty")]
                }
            };
            let is_relative = eh_pe.is_some_and(|encoding| encoding.application() == gimli::DW_EH_PE_pcrel);
            let kind = if is_relative { RelocationKind::Relative } else { RelocationKind::Absolute };
            let flags =
                RelocationFlags::Generic { kind, encoding: RelocationEncoding::Generic, size: 8 * size };
            let symbol = object.section_symbol(target);
            let relocation = object::write::Relocation { offset: offset as u64, symbol, addend, flags };
            object.add_relocation(id, relocation).map_err(failure)?;
        }
    }
    Ok(())
}

fn add_section(object: &mut Object<'_>, id: gimli::SectionId, section: &Section) -> SectionId {
    let (added, align) = if id == gimli::SectionId::EhFrame {
        (object.section_id(StandardSection::EhFrame), 8)
    } else {
        let name = id.name().replace('.', if object.format() == BinaryFormat::MachO { "__" } else { "." });
        let segment = object.segment_name(StandardSegment::Debug).to_vec();
        (object.add_section(segment, name.into(), SectionKind::Debug), 1)
    };
    object.append_section_data(added, section.bytes.slice(), align);
    added
}

#[derive(Clone)]
struct Section {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl Default for Section {
    fn default() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}
