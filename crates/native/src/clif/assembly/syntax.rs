//! Where the assemblers of the platforms differ.

use cranelift_codegen::binemit::Reloc;

use super::super::Name;
use crate::data::Section;
use crate::lower::Linkage;
use crate::{Arch, Program, System};

#[derive(Clone, Copy)]
pub(super) struct Syntax<'a> {
    pub(super) program: &'a Program,
}

impl Syntax<'_> {
    fn pick<T>(self, linux: T, apple: T) -> T {
        if self.program.platform.system == System::Apple { apple } else { linux }
    }

    pub(super) fn comment(self) -> &'static str {
        if self.program.platform.arch == Arch::X86_64 { "#" } else { "//" }
    }

    pub(super) fn label(self, function: usize, nth: usize) -> String {
        format!("{}{function}_{nth}", self.pick(".L", "L"))
    }

    pub(super) fn symbol(self, name: Name) -> String {
        let name = format!("{}{}", self.pick("", "_"), self.program.link_of(name).0);
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte))
            && !name.starts_with(char::is_numeric);
        if is_plain {
            return name;
        }
        // Unlike a string, a name has no escapes for other characters.
        format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
    }

    /// A symbol as an operand.
    pub(super) fn reference(self, name: Name, kind: Reloc) -> String {
        let (symbol, is_near) = (self.symbol(name), self.program.link_of(name).1 == Linkage::Local);
        match kind {
            Reloc::X86GOTPCRel4 => format!("{symbol}@GOTPCREL"),
            Reloc::X86CallPCRel4 | Reloc::X86CallPLTRel4 if !is_near => symbol + self.pick("@PLT", ""),
            Reloc::Aarch64AdrGotPage21 => self.pick(format!(":got:{symbol}"), format!("{symbol}@GOTPAGE")),
            Reloc::Aarch64Ld64GotLo12Nc => {
                self.pick(format!(", :got_lo12:{symbol}"), format!(", {symbol}@GOTPAGEOFF"))
            }
            Reloc::Aarch64AdrPrelPgHi21 => symbol + self.pick("", "@PAGE"),
            Reloc::Aarch64AddAbsLo12Nc => self.pick(format!(":lo12:{symbol}"), format!("{symbol}@PAGEOFF")),
            _ => symbol,
        }
    }

    /// The lines up to the label of a `kind` of thing: a function or an object.
    pub(super) fn start(self, name: Name, kind: &str, align: u64) -> String {
        let symbol = self.symbol(name);
        let is_exported = self.program.link_of(name).1 == Linkage::Export;
        let global = if is_exported { format!("\t.globl\t{symbol}\n") } else { String::new() };
        let ty = self.pick(format!("\t.type\t{symbol}, %{kind}\n"), String::new());
        format!("{global}{ty}\t.balign\t{align}\n{symbol}:\n")
    }

    pub(super) fn end(self, name: Name) -> String {
        let symbol = self.symbol(name);
        self.pick(format!("\t.size\t{symbol}, . - {symbol}\n"), String::new())
    }

    /// For global number `nth`.
    pub(super) fn section(self, section: Section, nth: usize) -> String {
        let far_zeros = match self.program.platform.arch {
            Arch::X86_64 => ".section\t.lbss, \"awl\", %nobits".to_owned(),
            // The loader's table can hold a local symbol only if that starts a section.
            Arch::Aarch64 => format!(".section\t.lbss.{nth}, \"aw\", %nobits"),
        };
        let directive = match section {
            Section::Constant => self.pick(".section\t.rodata", ".section\t__TEXT, __const"),
            Section::ConstantAddresses => {
                self.pick(".section\t.data.rel.ro, \"aw\"", ".section\t__DATA, __const")
            }
            Section::Mutable => ".data",
            Section::Zeros => self.pick(".bss", ".section\t__DATA, __bss, zerofill"),
            Section::FarZeros => self.pick(far_zeros.as_str(), ".section\t__DATA, __huge, zerofill"),
        };
        directive.to_owned()
    }

    pub(super) fn constructors(self) -> &'static str {
        self.pick(".section\t.init_array, \"aw\"", ".section\t__DATA, __mod_init_func, mod_init_funcs")
    }

    pub(super) fn ending(self) -> &'static str {
        self.pick("\n\t.section\t.note.GNU-stack, \"\", %progbits\n", "\n\t.subsections_via_symbols\n")
    }
}

pub(super) fn quoted(bytes: &[u8]) -> String {
    let spelt = |&byte: &u8| match byte {
        b'\n' => "\\n".to_owned(),
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(spelt).collect::<String>())
}
