//! Reads the headers of functions, and the attributes that they share with calls.

use cfgopt_ir::{Inlining, Linkage, Type};

use crate::cursor::{Cursor, Ident, Result};
use crate::outline::{Outline, inlining, is_cold};
use crate::type_syntax::starts_type;
use crate::types::{Ty, Types};

pub(crate) const MAIN_PARAMS: [(&str, Type); 2] = [("argc", Type::I32), ("argv", Type::INT)];

/// A parameter, an argument or a result, with the attributes that change how it is passed.
#[derive(Clone, Copy)]
pub(crate) struct Param {
    pub(crate) ty: Ty,
    pub(crate) manner: Manner,
    pub(crate) align: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manner {
    Plain,
    ZeroExtended,
    SignExtended,
    /// A narrow integer on Apple's stack, where it takes only its own bytes.
    Stacked,
    /// `byval`: what it points to is copied.
    Copied(Ty),
    /// `sret`: it points to where the result goes.
    Result(Ty),
    /// In a way that C has no need of.
    Unusual,
}

impl Param {
    pub(crate) fn plain(ty: Ty) -> Self {
        Self { ty, manner: Manner::Plain, align: None }
    }
}

/// How other modules see a function or global.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Visibility {
    #[default]
    Public,
    Internal,
    /// A copy of a definition that another module may have too.
    Copy,
    /// A copy of a definition that another module should have.
    Available,
    External,
    /// It is defined elsewhere, or else null.
    Weak,
}

impl Visibility {
    pub(crate) fn named(word: &str) -> Option<Self> {
        Some(match word {
            "private" | "internal" => Self::Internal,
            "linkonce" | "linkonce_odr" => Self::Copy,
            "available_externally" => Self::Available,
            "external" => Self::External,
            "extern_weak" => Self::Weak,
            _ => return None,
        })
    }
}

/// All that stands before the name or the callee.
pub(crate) struct Lead<'a> {
    pub(crate) visibility: Visibility,
    /// One that is not C's.
    pub(crate) convention: Option<&'a str>,
    pub(crate) result: Param,
}

pub(crate) struct Header<'a> {
    pub(crate) lead: Lead<'a>,
    pub(crate) name: Ident<'a>,
    pub(crate) params: Vec<Param>,
    pub(crate) param_names: Vec<Option<Ident<'a>>>,
    pub(crate) is_variadic: bool,
    pub(crate) is_cold: bool,
    pub(crate) inlining: Inlining,
    /// The node that says where it was written.
    pub(crate) subprogram: Option<u64>,
}

impl Header<'_> {
    /// C's `main` may leave its parameters out, where ours would then refuse any arguments. So it gets
    /// [`MAIN_PARAMS`].
    pub(crate) fn is_bare_main(&self) -> bool {
        self.name.text == "main" && self.params.is_empty()
    }
}

impl Lead<'_> {
    /// That of a function's definition.
    pub(crate) fn linkage(&self) -> Linkage {
        match self.visibility {
            Visibility::Internal | Visibility::Copy | Visibility::Available => Linkage::Private,
            _ => Linkage::Export,
        }
    }
}

impl Types<'_> {
    pub(crate) fn lead<'a>(&mut self, cursor: &mut Cursor<'a>) -> Result<Lead<'a>> {
        let mut lead =
            Lead { visibility: Visibility::Public, convention: None, result: Param::plain(Ty::Void) };
        loop {
            let word = cursor.peek_word();
            match cursor.peek() {
                b'!' => cursor.skip()?,
                _ if starts_type(word) => break,
                _ => {
                    lead.visibility = Visibility::named(word).unwrap_or(lead.visibility);
                    // These differ from C's only in ways that a caller and a callee in one module share.
                    let is_like_c = matches!(word, "ccc" | "fastcc" | "coldcc");
                    if !is_like_c
                        && (word.ends_with("cc") || word.starts_with("cc") || word.ends_with("_kernel"))
                    {
                        lead.convention = Some(word);
                    }
                    self.attribute(cursor, word, &mut lead.result, Ty::Void)?;
                }
            }
        }
        lead.result.ty = self.read(cursor)?;
        Ok(lead)
    }

    /// A type and its attributes, up to a name, a value or the end of the parameter.
    #[inline]
    pub(crate) fn param(&mut self, cursor: &mut Cursor<'_>) -> Result<Param> {
        let start = *cursor;
        let mut param = Param::plain(self.read(cursor)?);
        if param.ty == Ty::Void {
            return Err(start.expected("the type of a value"));
        }
        loop {
            match cursor.peek() {
                b'n' if cursor.eat_word("noundef") => {}
                b'"' | b'=' => cursor.skip()?,
                b'a'..=b'z'
                    if let word = cursor.peek_word()
                        && !starts_constant(word) =>
                {
                    // Before LLVM 12, `byval` and `sret` took their type from the pointer.
                    let pointee = match word {
                        "byval" | "sret" => self.pointee(start).unwrap_or(Ty::Void),
                        _ => Ty::Void,
                    };
                    self.attribute(cursor, word, &mut param, pointee)?;
                }
                _ => return Ok(param),
            }
        }
    }

    fn pointee(&self, mut cursor: Cursor<'_>) -> Option<Ty> {
        let name = cursor.ident(b'%').ok()?;
        *self.table.named.get(name.text).filter(|_| cursor.eat(b'*') && cursor.peek() != b'*')?
    }

    fn attribute(
        &mut self,
        cursor: &mut Cursor<'_>,
        word: &str,
        param: &mut Param,
        mut pointee: Ty,
    ) -> Result<()> {
        cursor.advance(word.len());
        if matches!(word, "byval" | "sret") && cursor.eat(b'(') {
            pointee = self.read(cursor)?;
            cursor.expect(b')')?;
        }
        match word {
            "align" if cursor.peek() != b'(' => param.align = Some(cursor.alignment()?),
            _ if param.manner == Manner::Unusual => {}
            "zeroext" => param.manner = Manner::ZeroExtended,
            "signext" => param.manner = Manner::SignExtended,
            "byval" => param.manner = Manner::Copied(pointee),
            "sret" => param.manner = Manner::Result(pointee),
            "inalloca" | "preallocated" | "inreg" | "nest" | "swiftself" | "swifterror" | "swiftasync" => {
                param.manner = Manner::Unusual;
            }
            _ => {}
        }
        if cursor.peek() == b'(' { cursor.skip() } else { Ok(()) }
    }

    /// From `define` or `declare` up to the offset `end`.
    pub(crate) fn header<'a>(
        &mut self,
        mut cursor: Cursor<'a>,
        end: usize,
        outline: &Outline<'_>,
    ) -> Result<Header<'a>> {
        cursor.word();
        let (lead, name) = (self.lead(&mut cursor)?, cursor.ident(b'@')?);
        let (params, param_names) = (Vec::new(), Vec::new());
        let mut header = Header {
            lead,
            name,
            params,
            param_names,
            is_variadic: false,
            is_cold: false,
            inlining: Inlining::Unsaid,
            subprogram: None,
        };
        cursor.expect(b'(')?;
        while cursor.next_item(header.params.is_empty(), b')')? {
            if cursor.eat_word("...") {
                header.is_variadic = true;
                cursor.expect(b')')?;
                break;
            }
            header.params.push(self.param(&mut cursor)?);
            header.param_names.push(if cursor.peek() == b'%' { Some(cursor.ident(b'%')?) } else { None });
        }
        self.mark_stacked(&mut header.params);
        while cursor.offset() < end {
            if cursor.eat(b'#') {
                let group = cursor.number()?;
                header.is_cold |= outline.cold_groups.contains(&group);
                header.inlining =
                    header.inlining.max(outline.inlined_groups.get(&group).copied().unwrap_or_default());
            } else if cursor.eat_word("!dbg") {
                header.subprogram = cursor.eat(b'!').then(|| cursor.number().ok()).flatten();
            } else {
                header.is_cold |= is_cold(cursor.peek_word());
                header.inlining = header.inlining.max(inlining(cursor.peek_word()).unwrap_or_default());
                cursor.skip()?;
            }
        }
        Ok(header)
    }
}

/// Whether a constant starts with this word.
fn starts_constant(word: &str) -> bool {
    let is_literal =
        matches!(word, "true" | "false" | "null" | "undef" | "poison" | "zeroinitializer" | "none" | "c");
    is_literal
        || matches!(word, "splat" | "blockaddress" | "dso_local_equivalent" | "no_cfi" | "ptrauth")
        || word.starts_with("u0x")
        || word.starts_with("s0x")
        || crate::body::Opcode::named(word).is_some()
}
