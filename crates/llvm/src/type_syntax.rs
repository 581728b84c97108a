//! Reads types, and the definitions of the named ones.

use cfgopt_formats::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::cursor::{Cursor, Ident, MAX_DEPTH, Result};
use crate::machine::Machine;
use crate::types::{Foreign, Ty, TypeTable, Types};

const MAX_INTEGER_BITS: u32 = 1 << 23;
const UNSIZED: Ty = Ty::Foreign(Foreign::Unsized);

/// The type that is just this word.
#[inline]
fn keyword(word: &str) -> Option<Ty> {
    Some(match word {
        "ptr" => Ty::Ptr,
        "i32" => Ty::Int(32),
        "i64" => Ty::Int(64),
        "i8" => Ty::Int(8),
        "i1" => Ty::BOOL,
        "void" => Ty::Void,
        "double" => Ty::F64,
        "float" => Ty::F32,
        "half" | "bfloat" => Ty::Foreign(Foreign::Float { bits: 16 }),
        "x86_mmx" => Ty::Foreign(Foreign::Float { bits: 64 }),
        "x86_fp80" => Ty::Foreign(Foreign::Float { bits: 80 }),
        "fp128" | "ppc_fp128" => Ty::Foreign(Foreign::Float { bits: 128 }),
        "metadata" => Ty::Foreign(Foreign::Metadata),
        "opaque" | "token" | "label" | "x86_amx" | "target" => UNSIZED,
        _ => Ty::Int(
            word.strip_prefix('i')?.parse().ok().filter(|bits| (1..=MAX_INTEGER_BITS).contains(bits))?,
        ),
    })
}

/// Whether a type starts with this word, which is empty before a mark.
#[inline]
pub(crate) fn starts_type(word: &str) -> bool {
    word.is_empty() || keyword(word).is_some()
}

impl Types<'_> {
    #[inline]
    pub(crate) fn read(&mut self, cursor: &mut Cursor<'_>) -> Result<Ty> {
        let ty = match cursor.rest() {
            [b'p', b't', b'r', b' ', b'%' | b'@', ..] | [b'p', b't', b'r', b',', ..] => Ty::Ptr,
            [b'i', b'3', b'2', b' ', b'%' | b'0'..=b'9', ..] | [b'i', b'3', b'2', b',', ..] => Ty::Int(32),
            [b'i', b'6', b'4', b' ', b'%' | b'0'..=b'9', ..] | [b'i', b'6', b'4', b',', ..] => Ty::Int(64),
            _ => return self.read_within(cursor, 0),
        };
        cursor.advance(3);
        Ok(ty)
    }

    fn read_within(&mut self, cursor: &mut Cursor<'_>, depth: u32) -> Result<Ty> {
        let (start, missing_before) = (*cursor, self.missing.len());
        let too_deep = || start.error(format!("types may nest only {MAX_DEPTH} deep"));
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let mut ty = self.base(cursor, depth + 1)?;
        loop {
            ty = match cursor.peek() {
                b'*' => {
                    cursor.advance(1);
                    self.missing.truncate(missing_before);
                    Ty::Ptr
                }
                b'(' => self.function(cursor, ty, depth + 1)?,
                b'a' if cursor.eat_word("addrspace") => {
                    cursor.expect(b'(')?;
                    let is_usual = cursor.eat_word("0");
                    if !is_usual {
                        cursor.skip()?;
                    }
                    cursor.expect(b')')?;
                    cursor.eat(b'*');
                    self.missing.truncate(missing_before);
                    if is_usual { Ty::Ptr } else { Ty::Foreign(Foreign::FarPointer) }
                }
                _ if matches!(ty, Ty::Compound(_)) && self.depth(ty) > MAX_DEPTH => return Err(too_deep()),
                _ => return Ok(ty),
            };
        }
    }

    #[inline]
    fn base(&mut self, cursor: &mut Cursor<'_>, depth: u32) -> Result<Ty> {
        let start = *cursor;
        if cursor.peek() == b'%' {
            let name = cursor.ident(b'%')?;
            let named = self.table.named.get(name.text).ok_or_else(|| self.unknown(name))?;
            return Ok(named.unwrap_or_else(|| {
                self.missing.push(start.offset());
                UNSIZED
            }));
        }
        if cursor.eat(b'[') {
            let (count, element) = self.repetition(cursor, depth, b']')?;
            return Ok(self.new_array(element, count));
        }
        let is_angled = cursor.eat(b'<');
        if cursor.eat(b'{') {
            let mut members = SmallVec::<[Ty; 8]>::new();
            while cursor.next_item(members.is_empty(), b'}')? {
                members.push(self.member_type(cursor, depth)?);
            }
            if is_angled {
                cursor.expect(b'>')?;
            }
            return Ok(self.new_struct(&members, is_angled));
        }
        if is_angled {
            let is_scalable = cursor.eat_word("vscale") && cursor.eat_word("x");
            let (count, element) = self.repetition(cursor, depth, b'>')?;
            let is_scalar = element.is_integer() || element.is_float() || element.is_pointer();
            if !is_scalar || count == 0 || count > u32::MAX.into() {
                return Err(start.error("a vector has one or more numbers or pointers"));
            }
            return Ok(if is_scalable { UNSIZED } else { self.new_vector(element, count) });
        }
        let word = cursor.word();
        if word == "target" {
            cursor.skip()?;
        }
        keyword(word).ok_or_else(|| start.expected("a type"))
    }

    /// The element of the scalable vector whose type is next, which reading that does not keep.
    pub(crate) fn scalable_element(&mut self, cursor: &mut Cursor<'_>) -> Result<Ty> {
        cursor.expect(b'<')?;
        cursor.expect_word("vscale")?;
        cursor.expect_word("x")?;
        Ok(self.repetition(cursor, 0, b'>')?.1)
    }

    #[cold]
    fn unknown(&self, name: Ident<'_>) -> Diagnostic {
        let mut known: Vec<&str> = self.table.named.keys().copied().collect();
        known.sort_unstable();
        name.error(format!("expected a type, but none is named `%{}`", name.text)).suggest(name.text, known)
    }

    fn member_type(&mut self, cursor: &mut Cursor<'_>, depth: u32) -> Result<Ty> {
        let start = *cursor;
        Some(self.read_within(cursor, depth)?)
            .filter(|&ty| ty != Ty::Void)
            .ok_or_else(|| start.expected("the type of a value"))
    }

    /// `4 x i32]`
    fn repetition(&mut self, cursor: &mut Cursor<'_>, depth: u32, close: u8) -> Result<(u64, Ty)> {
        let count = cursor.number()?;
        cursor.expect_word("x")?;
        let element = self.member_type(cursor, depth)?;
        cursor.expect(close)?;
        Ok((count, element))
    }

    fn function(&mut self, cursor: &mut Cursor<'_>, result: Ty, depth: u32) -> Result<Ty> {
        let (mut params, mut is_variadic) = (0, false);
        cursor.advance(1);
        while cursor.next_item(params == 0 && !is_variadic, b')')? {
            is_variadic = cursor.eat_word("...");
            if !is_variadic {
                self.member_type(cursor, depth)?;
                params += 1;
            }
        }
        Ok(self.new_function(result, params, is_variadic))
    }
}

impl<'a> TypeTable<'a> {
    /// Reads `definitions`, each after those that it holds by value.
    pub(crate) fn new(
        text: &'a str,
        machine: Machine,
        definitions: &[(Ident<'a>, Cursor<'a>)],
    ) -> Result<Self> {
        let mut table = Self { machine, named: FxHashMap::default(), compounds: Vec::new() };
        let mut by_name = FxHashMap::default();
        for &(name, cursor) in definitions {
            if by_name.insert(name.text, (name, cursor)).is_some() {
                return Err(name.error(format!("the type `%{}` is defined twice", name.text)));
            }
            table.named.insert(name.text, None);
        }
        let mut pending: Vec<_> = definitions.iter().rev().copied().collect();
        let mut tried = FxHashSet::default();
        while let Some((name, start)) = pending.pop() {
            if table.named[name.text].is_some() {
                continue;
            }
            let mut types = Types::new(&table);
            let ty = types.read(&mut { start })?;
            let Types { own, missing, .. } = types;
            if missing.is_empty() {
                table.compounds.extend(own);
                table.named.insert(name.text, Some(ty));
            } else if tried.insert(name.text) {
                pending.push((name, start));
                for offset in missing {
                    pending.push(by_name[Cursor::at(text, offset).ident(b'%')?.text]);
                }
            } else {
                return Err(name.error(format!("the type `%{}` contains itself", name.text)));
            }
        }
        Ok(table)
    }
}
