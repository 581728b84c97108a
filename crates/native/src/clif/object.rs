//! An ELF or Mach-O object file.

use cranelift_codegen::binemit::Reloc;
use object::write::{self, MachOBuildVersion, Object, SectionId, StandardSection, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationEncoding, RelocationFlags, RelocationKind,
    SectionFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf, macho,
};

use super::placement::{LINE, STEP};
use super::{Code, Name, Origins, debug, failure};
use crate::data::{Global, Piece, Section};
use crate::lower::Linkage;
use crate::{Arch, Debugging, Error, Platform, Program, System};

/// macOS 11, the first for both architectures.
const OLDEST_MACOS: u32 = 11 << 16;
const SHF_X86_64_LARGE: u32 = 0x1000_0000;

impl Program {
    /// The bytes of an object file, for any linker.
    pub fn object(&self) -> Result<Vec<u8>, Error> {
        self.object_with_entry("main")
    }

    /// `entry` is the symbol for the function that C's library starts.
    pub(crate) fn object_with_entry(&self, entry: &str) -> Result<Vec<u8>, Error> {
        let is_debugged = self.debugging != Debugging::Off;
        let functions = self.compile_all(if is_debugged { Origins::Kept } else { Origins::Dropped })?;
        let object = empty_object(self.platform);
        let mut writer = Writer { program: self, object, entry, far_zeros: None, relocations: Vec::new() };
        let offsets: Vec<u64> = functions.iter().map(|code| writer.function(code)).collect();
        for global in self.globals() {
            writer.global(&global);
        }
        writer.constructors();
        writer.relocate()?;
        if is_debugged {
            debug::add(self, &mut writer.object, &functions, &offsets)?;
        }
        writer.object.write().map_err(failure)
    }
}

fn empty_object(platform: Platform) -> Object<'static> {
    let format = if platform.system == System::Apple { BinaryFormat::MachO } else { BinaryFormat::Elf };
    let architecture =
        if platform.arch == Arch::X86_64 { Architecture::X86_64 } else { Architecture::Aarch64 };
    let mut object = Object::new(format, architecture, Endianness::Little);
    object.add_file_symbol(b"program".to_vec());
    // Mach-O's debug information counts on the code being at address 0.
    object.section_id(StandardSection::Text);
    match platform.system {
        // It asks for a stack that is not executable.
        System::Linux => _ = object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Linker),
        System::Apple => {
            let mut version = MachOBuildVersion::default();
            (version.platform, version.minos) = (macho::PLATFORM_MACOS, OLDEST_MACOS);
            object.set_macho_build_version(version);
            object.set_subsections_via_symbols();
        }
    }
    object
}

struct Writer<'a> {
    program: &'a Program,
    object: Object<'static>,
    entry: &'a str,
    far_zeros: Option<SectionId>,
    /// They wait until every symbol is defined.
    relocations: Vec<Pending>,
}

struct Pending {
    section: SectionId,
    offset: u64,
    kind: Reloc,
    target: Name,
    addend: i64,
}

impl Writer<'_> {
    /// Imports may share a name, and then have one symbol.
    fn symbol(&mut self, name: Name, kind: SymbolKind) -> SymbolId {
        let (name, linkage) = self.program.link_of(name);
        let name = if name == "main" && linkage == Linkage::Export { self.entry } else { &name };
        let scope = match linkage {
            Linkage::Import => SymbolScope::Unknown,
            Linkage::Local => SymbolScope::Compilation,
            Linkage::Export => SymbolScope::Dynamic,
        };
        self.object.symbol_id(name.as_bytes()).unwrap_or_else(|| {
            self.object.add_symbol(write::Symbol {
                name: name.into(),
                value: 0,
                size: 0,
                kind,
                scope,
                weak: false,
                section: SymbolSection::Undefined,
                flags: SymbolFlags::None,
            })
        })
    }

    /// Gives its offset in the section.
    fn function(&mut self, code: &Code<'_>) -> u64 {
        let symbol = self.symbol(code.name, SymbolKind::Text);
        let section = self.object.section_id(StandardSection::Text);
        let align = code.start_in_line.map_or(Code::ALIGN, |padding| {
            self.object.append_section_data(section, &vec![0; padding as usize], LINE.into());
            STEP.into()
        });
        let start = self.object.add_symbol_data(symbol, section, &code.bytes, align);
        self.relocations.extend(code.relocations.iter().map(|each| Pending {
            section,
            offset: start + u64::from(each.offset),
            kind: each.kind,
            target: each.target,
            addend: each.addend,
        }));
        start
    }

    fn global(&mut self, global: &Global<'_>) {
        let (symbol, section) = (self.symbol(global.name, SymbolKind::Data), self.section(global.section));
        if matches!(global.section, Section::Zeros | Section::FarZeros) {
            self.object.add_symbol_bss(symbol, section, global.size, global.align);
        } else {
            let start = self.append(section, &global.pieces, global.align);
            self.object.set_symbol_data(symbol, section, start, global.size);
        }
    }

    /// Gives the offset of the first piece.
    fn append(&mut self, section: SectionId, pieces: &[Piece<'_>], align: u64) -> u64 {
        let (start, mut bytes) = (self.object.append_section_data(section, &[], align), Vec::new());
        for piece in pieces {
            match *piece {
                Piece::Number { bits, size } => bytes.extend(&bits.to_le_bytes()[..size as usize]),
                Piece::Text(ref text) => bytes.extend(&text[..]),
                Piece::Zeros(count) => bytes.resize(bytes.len() + count as usize, 0),
                Piece::Address { target, offset: addend } => {
                    let offset = start + bytes.len() as u64;
                    self.relocations.push(Pending { section, offset, kind: Reloc::Abs8, target, addend });
                    bytes.extend([0; 8]);
                }
            }
        }
        self.object.append_section_data(section, &bytes, 1)
    }

    fn section(&mut self, section: Section) -> SectionId {
        self.object.section_id(match section {
            Section::Constant => StandardSection::ReadOnlyData,
            Section::ConstantAddresses => StandardSection::ReadOnlyDataWithRel,
            Section::Mutable => StandardSection::Data,
            Section::Zeros => StandardSection::UninitializedData,
            Section::FarZeros => {
                let platform = self.program.platform;
                return *self.far_zeros.get_or_insert_with(|| add_far_zeros(&mut self.object, platform));
            }
        })
    }

    fn constructors(&mut self) {
        let address = |&symbol| Piece::Address { target: Name::Symbol(symbol), offset: 0 };
        let addresses: Vec<Piece<'_>> =
            self.program.module.symbols.constructors.iter().map(address).collect();
        if addresses.is_empty() {
            return;
        }
        let (name, kind, flags) = match self.program.platform.system {
            System::Linux => (
                ".init_array",
                SectionKind::Elf(elf::SHT_INIT_ARRAY),
                SectionFlags::Elf { sh_flags: (elf::SHF_ALLOC | elf::SHF_WRITE).into() },
            ),
            System::Apple => (
                "__mod_init_func",
                SectionKind::Data,
                SectionFlags::MachO { flags: macho::S_MOD_INIT_FUNC_POINTERS },
            ),
        };
        let section = add_data_section(&mut self.object, name, kind);
        self.object.section_mut(section).flags = flags;
        self.append(section, &addresses, 8);
    }

    fn relocate(&mut self) -> Result<(), Error> {
        for Pending { section, offset, kind, target, addend } in std::mem::take(&mut self.relocations) {
            // What is still undefined is imported, and then its kind does not matter.
            let symbol = self.symbol(target, SymbolKind::Data);
            let flags = relocation_flags(kind, self.program.platform.system);
            self.object
                .add_relocation(section, write::Relocation { offset, symbol, addend, flags })
                .map_err(failure)?;
        }
        Ok(())
    }
}

fn add_data_section(object: &mut Object<'_>, name: &str, kind: SectionKind) -> SectionId {
    object.add_section(object.segment_name(write::StandardSegment::Data).to_vec(), name.into(), kind)
}

fn add_far_zeros(object: &mut Object<'_>, platform: Platform) -> SectionId {
    let name = if platform.system == System::Apple { "__huge" } else { ".lbss" };
    let section = add_data_section(object, name, SectionKind::UninitializedData);
    if (platform.arch, platform.system) == (Arch::X86_64, System::Linux) {
        let sh_flags = (elf::SHF_ALLOC | elf::SHF_WRITE | SHF_X86_64_LARGE).into();
        object.section_mut(section).flags = SectionFlags::Elf { sh_flags };
    }
    section
}

fn relocation_flags(kind: Reloc, system: System) -> RelocationFlags {
    use {RelocationEncoding as Encoding, RelocationKind as Kind};
    let generic = |kind, encoding, size| RelocationFlags::Generic { kind, encoding, size };
    let apple = |r_type, r_pcrel| RelocationFlags::MachO { r_type, r_pcrel, r_length: 2 };
    match (kind, system) {
        (Reloc::Abs8, _) => generic(Kind::Absolute, Encoding::Generic, 64),
        (Reloc::X86CallPCRel4 | Reloc::X86CallPLTRel4, _) => {
            generic(Kind::PltRelative, Encoding::X86Branch, 32)
        }
        (Reloc::X86GOTPCRel4, _) => generic(Kind::GotRelative, Encoding::Generic, 32),
        (Reloc::X86PCRel4, _) => generic(Kind::Relative, Encoding::Generic, 32),
        (Reloc::Aarch64AdrPrelPgHi21, System::Linux) => {
            RelocationFlags::Elf { r_type: elf::R_AARCH64_ADR_PREL_PG_HI21 }
        }
        (Reloc::Aarch64AdrPrelPgHi21, System::Apple) => apple(macho::ARM64_RELOC_PAGE21, true),
        (Reloc::Aarch64AddAbsLo12Nc, System::Linux) => {
            RelocationFlags::Elf { r_type: elf::R_AARCH64_ADD_ABS_LO12_NC }
        }
        (Reloc::Aarch64AddAbsLo12Nc, System::Apple) => apple(macho::ARM64_RELOC_PAGEOFF12, false),
        (Reloc::Arm64Call, _) => generic(Kind::Relative, Encoding::AArch64Call, 26),
        (Reloc::Aarch64AdrGotPage21, System::Linux) => {
            RelocationFlags::Elf { r_type: elf::R_AARCH64_ADR_GOT_PAGE }
        }
        (Reloc::Aarch64AdrGotPage21, System::Apple) => apple(macho::ARM64_RELOC_GOT_LOAD_PAGE21, true),
        (Reloc::Aarch64Ld64GotLo12Nc, System::Linux) => {
            RelocationFlags::Elf { r_type: elf::R_AARCH64_LD64_GOT_LO12_NC }
        }
        (Reloc::Aarch64Ld64GotLo12Nc, System::Apple) => apple(macho::ARM64_RELOC_GOT_LOAD_PAGEOFF12, false),
        _ => unreachable!("code that is independent of its position has no {kind}"),
    }
}
