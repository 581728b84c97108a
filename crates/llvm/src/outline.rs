//! Finds where each definition of a file starts, without reading any, since each may need later ones.

use cfgopt_ir::Inlining;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cursor::{Cursor, Ident, Result};

#[derive(Default)]
pub(crate) struct Outline<'a> {
    /// At the string.
    pub(crate) layout: Option<Cursor<'a>>,
    pub(crate) triple: Option<(&'a str, Cursor<'a>)>,
    /// After the word `type`.
    pub(crate) types: Vec<(Ident<'a>, Cursor<'a>)>,
    pub(crate) entities: Vec<Entity<'a>>,
    /// The offset of each numbered node of metadata.
    pub(crate) metadata: FxHashMap<u64, usize>,
    /// The groups of attributes that say that a call is rare.
    pub(crate) cold_groups: FxHashSet<u64>,
    pub(crate) inlined_groups: FxHashMap<u64, Inlining>,
    pub(crate) assembly: Option<Cursor<'a>>,
}

pub(crate) enum Entity<'a> {
    /// `rest` is after the `=`.
    Global { name: Ident<'a>, rest: Cursor<'a>, end: usize },
    /// `start` is at `define` or `declare`. `end` is the offset of the next entity.
    Function { start: Cursor<'a>, body: Option<Cursor<'a>>, end: Cursor<'a> },
}

/// Whether something starts here that stands outside all functions, given that a line does.
fn starts_entity(cursor: &Cursor<'_>) -> bool {
    let mut ahead = *cursor;
    match cursor.peek() {
        b'%' | b'@' | b'!' | b'$' | b'^' => {
            _ = ahead.skip();
            _ = ahead.peek() == b'"' && ahead.skip().is_ok();
            ahead.peek() == b'='
        }
        _ => matches!(
            ahead.word(),
            "define"
                | "declare"
                | "attributes"
                | "target"
                | "source_filename"
                | "module"
                | "uselistorder"
                | "uselistorder_bb"
        ),
    }
}

/// Passes the rest of an entity, which usually is the rest of the line.
fn skip_entity(cursor: &mut Cursor<'_>) -> Result<()> {
    while !cursor.is_at_end() && !starts_entity(cursor) {
        cursor.skip()?;
    }
    Ok(())
}

impl<'a> Outline<'a> {
    pub(crate) fn new(text: &'a str) -> Result<Self> {
        let (mut outline, mut cursor) = (Self::default(), Cursor::new(text));
        while !cursor.is_at_end() {
            outline.entity(&mut cursor)?;
        }
        Ok(outline)
    }

    fn entity(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let start = *cursor;
        match cursor.peek() {
            b'%' => {
                let name = cursor.ident(b'%')?;
                cursor.expect(b'=')?;
                cursor.expect_word("type")?;
                self.types.push((name, *cursor));
                skip_entity(cursor)
            }
            b'@' => {
                let name = cursor.ident(b'@')?;
                cursor.expect(b'=')?;
                let rest = *cursor;
                skip_entity(cursor)?;
                self.entities.push(Entity::Global { name, rest, end: cursor.offset() });
                Ok(())
            }
            b'!' | b'$' | b'^' => {
                if cursor.eat(b'!')
                    && let Ok(number) = cursor.number()
                    && cursor.eat(b'=')
                {
                    self.metadata.insert(number, cursor.offset());
                }
                // Most of a file with debug information is such lines, so they are not scanned.
                cursor.skip_line();
                while !cursor.is_at_end() && cursor.pos().column > 1 && !starts_entity(cursor) {
                    cursor.skip_line();
                }
                Ok(())
            }
            _ => self.statement(start, cursor),
        }
    }

    fn statement(&mut self, start: Cursor<'a>, cursor: &mut Cursor<'a>) -> Result<()> {
        match cursor.word() {
            "define" => {
                for mark in [b'@', b'{'] {
                    while cursor.peek() != mark {
                        if cursor.is_at_end() || cursor.is_word("define") {
                            return Err(
                                start.error("this function needs a name with `@`, and a body in braces")
                            );
                        }
                        cursor.skip()?;
                    }
                }
                let body = Some(*cursor);
                cursor.skip_body()?;
                self.entities.push(Entity::Function { start, body, end: *cursor });
            }
            "declare" => {
                skip_entity(cursor)?;
                self.entities.push(Entity::Function { start, body: None, end: *cursor });
            }
            "attributes" => self.attributes(cursor)?,
            "target" => {
                let is_triple = cursor.eat_word("triple");
                if !is_triple {
                    cursor.expect_word("datalayout")?;
                }
                cursor.expect(b'=')?;
                let at_string = *cursor;
                let string = cursor.string()?;
                if is_triple {
                    self.triple = (!string.is_empty()).then_some((string, at_string));
                } else {
                    self.layout = Some(at_string);
                }
            }
            "source_filename" => {
                cursor.expect(b'=')?;
                cursor.string()?;
            }
            "module" => {
                cursor.expect_word("asm")?;
                if !cursor.string()?.is_empty() {
                    self.assembly.get_or_insert(start);
                }
            }
            "uselistorder" | "uselistorder_bb" => skip_entity(cursor)?,
            _ => return Err(start.expected("a function, a global, a type or metadata")),
        }
        Ok(())
    }

    fn attributes(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        cursor.expect(b'#')?;
        let group = cursor.number()?;
        cursor.expect(b'=')?;
        cursor.expect(b'{')?;
        while !cursor.eat(b'}') {
            if is_cold(cursor.peek_word()) {
                self.cold_groups.insert(group);
            }
            if let Some(wish) = inlining(cursor.peek_word()) {
                let known = self.inlined_groups.entry(group).or_default();
                *known = wish.max(*known);
            }
            cursor.skip()?;
        }
        Ok(())
    }
}

/// `noinline` is not heeded, since clang puts it on every function at `-O0`.
pub(crate) fn inlining(attribute: &str) -> Option<Inlining> {
    match attribute {
        "inlinehint" => Some(Inlining::Wanted),
        "alwaysinline" => Some(Inlining::Always),
        _ => None,
    }
}

/// Whether this attribute of a function says that calls of it are rare.
pub(crate) fn is_cold(attribute: &str) -> bool {
    matches!(attribute, "cold" | "noreturn")
}
