//! Assembly for the system's assembler, with symbols, labels and the source as comments. It is the
//! object's own code, read back.

mod decode;
mod syntax;

use std::ops::Range;

use cfgopt_ir::Pos;
use cfgopt_support::map_in_parallel;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use self::decode::{Element, Reference, decode};
use self::syntax::{Syntax, quoted};
use super::{Code, Name, Origins};
use crate::data::{Global, Piece, Section};
use crate::{Debugging, Error, Program};

const MAX_COMMENT_CHARS: usize = 100;
const BYTES_PER_LINE: usize = 16;
/// What the widest constant needs.
const MAX_CONSTANT_ALIGN: u32 = 16;

impl Program {
    /// `sources` has the name and text of each file that the module was read from, for the comments to quote.
    pub fn assembly(&self, sources: &[(&str, &str)]) -> Result<String, Error> {
        let functions = self.compile_all(Origins::Kept)?;
        let syntax = Syntax { program: self };
        let sources = sources.iter().map(|&(name, text)| (name, text.lines().collect())).collect();
        let listing = Listing { program: self, syntax, sources, files: self.files(&functions) };
        let mut out: String = (1..)
            .zip(&listing.files)
            .map(|(id, file)| format!("\t.file\t{id} {}\n", quoted(file.as_bytes())))
            .collect();
        out += "\t.text\n";
        let work = 20 * self.module.size();
        let numbered = functions.iter().enumerate().collect();
        for text in map_in_parallel(numbered, work, |(number, code)| listing.function(number, code)) {
            out += &text?;
        }
        out.extend(self.globals().iter().enumerate().map(|(number, global)| listing.global(number, global)));
        if !self.module.symbols.constructors.is_empty() {
            out += &format!("\n\t{}\n\t.balign\t8\n", syntax.constructors());
            for &constructor in &self.module.symbols.constructors {
                out += &format!("\t.quad\t{}\n", syntax.symbol(Name::Symbol(constructor)));
            }
        }
        Ok(out + syntax.ending())
    }

    /// Those that debug information names.
    fn files(&self, functions: &[Code<'_>]) -> IndexSet<&str> {
        let origins = functions.iter().filter_map(|code| code.origin.as_ref());
        let positions = origins
            .filter(|_| self.debugging != Debugging::Off)
            .flat_map(|origin| origin.stretches.iter().map(|&(_, pos)| pos).chain([origin.func.pos]));
        positions.filter_map(|pos| Some(self.file_of(self.module.sources.locate(pos)?))).collect()
    }
}

struct Listing<'a> {
    program: &'a Program,
    syntax: Syntax<'a>,
    /// The lines of each file.
    sources: IndexMap<&'a str, Vec<&'a str>>,
    files: IndexSet<&'a str>,
}

impl Listing<'_> {
    fn function(&self, number: usize, code: &Code<'_>) -> Result<String, Error> {
        let (syntax, decoded) = (self.syntax, decode(code, self.program.platform.arch)?);
        let labels: FxHashMap<u32, String> =
            (1..).zip(&decoded.labels).map(|(nth, &offset)| (offset, syntax.label(number, nth))).collect();
        let mut places = (code.origin.iter())
            .flat_map(|origin| {
                [(0, origin.func.pos)]
                    .into_iter()
                    .chain(origin.stretches.iter().map(|(bytes, pos)| (bytes.start, *pos)))
            })
            .peekable();

        let mut out = format!("\n{}", syntax.start(code.name, "function", Code::ALIGN));
        let (mut offset, mut line, size) = (0, 0, code.bytes.len() as u32);
        while offset < size {
            let label = labels.get(&offset).map_or(String::new(), |label| format!("{label}:\n"));
            let Some((element, len)) = decoded.elements.get(&offset) else {
                let next_element = decoded.elements.range(offset..).next().map(|(&start, _)| start);
                let next_label = decoded.labels.range(offset + 1..).next().copied();
                let end = next_element.into_iter().chain(next_label).min().unwrap_or(size);
                out += &constant(code, offset..end, &label);
                offset = end;
                continue;
            };
            out += &label;
            while let Some((_, pos)) = places.next_if(|&(start, _)| start <= offset) {
                if pos.known_line().is_some_and(|known| known != line) {
                    out += &self.place(pos);
                    line = pos.line;
                }
            }
            out += &self.element(element, &labels);
            offset += len;
        }
        // A branch may lead to a place that is never reached, and so has no code.
        out.extend(labels.get(&size).map(|label| format!("{label}:\n")));
        Ok(out + &syntax.end(code.name))
    }

    fn element(&self, element: &Element, labels: &FxHashMap<u32, String>) -> String {
        match element {
            Element::TableEntry { table, target } => {
                format!("\t.long\t{} - {}\n", labels[target], labels[table])
            }
            Element::Instruction { mnemonic, before, reference, after } => {
                let reference = match *reference {
                    Some(Reference::Label(offset)) => labels[&offset].clone(),
                    Some(Reference::Symbol(name, kind)) => self.syntax.reference(name, kind),
                    None => String::new(),
                };
                format!("\t{mnemonic}\t{before}{reference}{after}").trim_end().to_owned() + "\n"
            }
        }
    }

    /// A comment, and with debug information a directive too.
    fn place(&self, pos: Pos) -> String {
        let Some(location) = self.program.module.sources.locate(pos) else { return String::new() };
        let (file, line) = (self.program.file_of(location), location.line);
        // For a line of the author's own source, the statement that was made from it stands in.
        let only_source = self.sources.first().filter(|_| self.sources.len() == 1);
        let text = match only_source {
            Some((_, lines)) => lines.get(pos.line as usize - 1),
            None => self.sources.get(file).and_then(|lines| lines.get(line as usize - 1)),
        };
        let text = text.map_or("", |text| text.trim());
        let text: String = text.chars().take(MAX_COMMENT_CHARS).collect();
        let comment = format!("{file}:{line}: {text}").replace(char::is_control, " ");
        let directive = self.files.get_index_of(file).map(|index| format!("\t.loc\t{} {line}\n", index + 1));
        format!("\t{} {}\n{}", self.syntax.comment(), comment.trim_end(), directive.unwrap_or_default())
    }

    fn global(&self, number: usize, global: &Global<'_>) -> String {
        let syntax = self.syntax;
        let mut out = format!("\n\t{}\n", syntax.section(global.section, number));
        out += &syntax.start(global.name, "object", global.align);
        let zeros = [Piece::Zeros(global.size)];
        let is_zero = matches!(global.section, Section::Zeros | Section::FarZeros);
        for piece in if is_zero { &zeros } else { &global.pieces[..] } {
            out += &match *piece {
                Piece::Number { bits, size } => {
                    let directive = [".byte", ".short", ".long", ".quad"][size.ilog2() as usize];
                    format!("\t{directive}\t{}\n", bits as i64)
                }
                Piece::Text(ref bytes) => format!("\t.ascii\t{}\n", quoted(bytes)),
                Piece::Zeros(count) => format!("\t.space\t{count}\n"),
                Piece::Address { target, offset: 0 } => format!("\t.quad\t{}\n", syntax.symbol(target)),
                Piece::Address { target, offset } => {
                    format!("\t.quad\t{}{offset:+}\n", syntax.symbol(target))
                }
            };
        }
        out + &syntax.end(global.name)
    }
}

/// The assembler may shorten the code before it, so a constant asks for the alignment that it had. Bytes
/// without a label are padding, or code that nothing reaches.
fn constant(code: &Code<'_>, range: Range<u32>, label: &str) -> String {
    if label.is_empty() {
        return String::new();
    }
    let mut out = format!("\t.balign\t{}\n{label}", 1 << (range.start | MAX_CONSTANT_ALIGN).trailing_zeros());
    for bytes in code.bytes[range.start as usize..range.end as usize].chunks(BYTES_PER_LINE) {
        let numbers: Vec<String> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
        out += &format!("\t.byte\t{}\n", numbers.join(", "));
    }
    out
}
