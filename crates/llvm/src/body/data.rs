//! Reads the first values of global variables, and the lists of constructors and destructors.
//!
//! A constant expression is translated like any instruction, into a function that runs before all else. If
//! its statements come to a number or to a symbol and an offset, they are dropped again. Otherwise they stay
//! and store their result, which is how data gets the difference of two addresses.

use cfgopt_formats::Diagnostic;
use cfgopt_ir::{Addressing, Type, UnaryOp, Var};
use cfgopt_ir::{BinaryOp, Block, Const, Function, Inst, Item, Literal, Operand, Scalar, Symbol, Terminator};
use rustc_hash::FxHashMap;

use super::{Body, Reader, Value};
use crate::Context;
use crate::cursor::{Cursor, Result};
use crate::globals::{Variable, linker_name};
use crate::types::{Foreign, Lane, Ty};

#[derive(Default)]
pub(crate) struct Startup {
    pub(crate) data: Vec<Contents>,
    /// A fragment that has to run before the constructors.
    pub(crate) code: Option<Body>,
    pub(crate) constructors: Vec<Symbol>,
    pub(crate) exported_aliases: Vec<(String, Symbol)>,
}

pub(crate) struct Contents {
    pub(crate) symbol: Symbol,
    pub(crate) items: Vec<Item>,
    pub(crate) is_completed_at_startup: bool,
    /// How many bytes the items are.
    len: u64,
}

/// A number, or an offset from a symbol.
type Known = (Option<Symbol>, i64);

pub(crate) fn read_data<'a>(context: &'a Context<'a>, errors: &mut Vec<Diagnostic>) -> Startup {
    let mut reader = Reader::new(context, Cursor::new(""), Function::fragment(), 0);
    reader.block = reader.func.first_block();
    let mut startup = Startup::default();
    for variable in &context.globals.variables {
        startup.data.extend(reader.contents(variable).map_err(|error| errors.push(error)));
    }
    errors.extend(reader.loader_duties(&mut startup).err());
    if !reader.func.stmts(reader.block).is_empty() {
        reader.func.terminate(reader.block, Terminator::Return(None), reader.pos, &[Block::EXIT]);
        startup.code = Some(reader.into_body());
    }
    startup
}

impl Contents {
    fn pad_to(&mut self, offset: u64) {
        let gap = offset.saturating_sub(self.len);
        match self.items.last_mut() {
            _ if gap == 0 => {}
            Some(Item::Zeros(count)) => *count += gap,
            _ => self.items.push(Item::Zeros(gap)),
        }
        self.len += gap;
    }

    fn place(&mut self, offset: u64, item: Item) {
        self.pad_to(offset);
        self.len += item.size();
        self.items.push(item);
    }

    fn place_number(&mut self, offset: u64, lane: Lane, word: i64) {
        let (size, scalar) = (lane.bits().div_ceil(8), lane.scalar());
        let item = match Const::from_word(word, Type::of(scalar)).and_then(Literal::of) {
            // Text cannot spell every NaN.
            Some(literal)
                if size == scalar.size() && !(scalar.is_float() && f64::from_bits(word as u64).is_nan()) =>
            {
                Item::Value(literal)
            }
            _ => Item::Text(scalar.bytes_of(word).to_le_bytes()[..size as usize].into()),
        };
        self.place(offset, item);
    }
}

impl<'a> Reader<'a> {
    fn move_to(&mut self, cursor: Cursor<'a>) {
        (self.cursor, self.pos) = (cursor, cursor.pos());
    }

    fn contents(&mut self, variable: &Variable<'a>) -> Result<Contents> {
        self.move_to(variable.start);
        let mut contents =
            Contents { symbol: variable.symbol, items: Vec::new(), is_completed_at_startup: false, len: 0 };
        let ty = self.read_type()?;
        if self.context.globals.relative_tables.contains(&variable.symbol) {
            self.each_member(ty, |reader, _| reader.relative_entry(&mut contents))?;
        } else {
            self.initial_value(&mut contents, ty, 0)?;
        }
        contents.pad_to(self.types.size(ty).unwrap_or(0));
        self.types.own.clear();
        if self.cursor.offset() < variable.end && !matches!(self.cursor.peek(), b',' | b'#') {
            return Err(self.cursor.expected("`,` or the end of the variable"));
        }
        Ok(contents)
    }

    fn initial_value(&mut self, contents: &mut Contents, ty: Ty, offset: u64) -> Result<()> {
        if let Some(lane) = ty.lane()
            && let Some(word) = self.number(ty)?
        {
            contents.place_number(offset, lane, word);
            return Ok(());
        }
        let start = self.cursor;
        match start.peek_word() {
            "zeroinitializer" | "undef" | "poison" => _ = self.cursor.word(),
            "c" => {
                self.cursor.word();
                contents.place(offset, Item::Text(self.byte_string(ty)?.into()));
            }
            "" if start.peek() != b'@' && self.types.vector(ty).is_none() => {
                self.each_member(ty, |reader, field| {
                    reader.initial_value(contents, field.ty, offset + field.offset)
                })?;
            }
            word if let Ty::Foreign(Foreign::Float { bits }) = ty
                && let Some(bytes) = float_bytes(word, bits) =>
            {
                self.cursor.word();
                contents.place(offset, Item::Text(bytes.into()));
            }
            _ => self.computed_value(contents, ty, offset)?,
        }
        Ok(())
    }

    /// `trunc (i64 sub (i64 target, i64 table) to i32)`, which becomes the target's address.
    fn relative_entry(&mut self, table: &mut Contents) -> Result<()> {
        let mut inner = self.cursor;
        // The whole of it is only checked.
        let before = self.func.stmts(self.block).len();
        self.value(Ty::Int(32))?;
        self.func.truncate(self.block, before);
        for word in ["trunc", "sub"] {
            inner.expect_word(word)?;
            inner.expect(b'(')?;
            inner.expect_word("i64")?;
        }
        let end = std::mem::replace(&mut self.cursor, inner);
        let (_, target) = self.evaluated(|reader| reader.value(Ty::WORD))?;
        let (_, start) = self.evaluated(|reader| reader.next_value_like(Ty::WORD))?;
        self.cursor = end;
        match target.as_deref() {
            Some(&[(Some(symbol), offset)]) if start == Some(vec![(Some(table.symbol), 0)]) => {
                table.place(table.len, Item::Address { symbol, offset });
                Ok(())
            }
            _ => Err(inner.error("expected the distance from this table to an address")),
        }
    }

    fn computed_value(&mut self, contents: &mut Contents, ty: Ty, offset: u64) -> Result<()> {
        let (value, known) = self.evaluated(|reader| reader.value(ty))?;
        let leaves = self.types.leaves(ty);
        let is_plain = self.types.obstacle(ty).is_none() && !self.types.is_bit_packed(ty);
        match known {
            Some(known) if is_plain => {
                for (leaf, (symbol, word)) in leaves.iter().zip(known) {
                    match symbol {
                        Some(symbol) => {
                            contents.place(offset + leaf.offset, Item::Address { symbol, offset: word })
                        }
                        None => contents.place_number(offset + leaf.offset, leaf.lane, word),
                    }
                }
            }
            Some(_) => _ = self.translate("global", ty, &[], |_| None),
            None => {
                let base = self.func.constant(Const::Symbol(contents.symbol));
                let address = Value::scalar(Ty::Ptr, self.binary_with(BinaryOp::Add, base, offset as i64));
                self.store_value(&address, &value, Addressing::Bytes);
                contents.is_completed_at_startup = true;
            }
        }
        Ok(())
    }

    /// Reads a value. If each of its parts is known, its statements are dropped.
    fn evaluated(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<(Value, Option<Vec<Known>>)> {
        let before = self.func.stmts(self.block).len();
        let value = read(self)?;
        let known = self.evaluate(before, &value.parts);
        if known.is_some() {
            self.func.truncate(self.block, before);
        }
        Ok((value, known))
    }

    /// What `results` are after the statements from number `first` on.
    fn evaluate(&self, first: usize, results: &[Operand]) -> Option<Vec<Known>> {
        let func = &self.func;
        let known = |values: &FxHashMap<Var, Known>, operand: Operand| match operand.var() {
            Some(var) => values.get(&var).copied(),
            None => func
                .symbol_of(operand)
                .map(|symbol| (Some(symbol), 0))
                .or(func.word_of(operand).map(|word| (None, word))),
        };
        let mut values = FxHashMap::default();
        for stmt in &func.stmts(self.block)[first..] {
            let value = match stmt.inst {
                Inst::Unary { op, dest, arg } => match known(&values, arg)? {
                    (None, word) => (None, op.eval_as(func.scalar_of(arg), func.scalar_of(dest), word)),
                    address => (op == UnaryOp::Expose).then_some(address)?,
                },
                Inst::Binary { op, lhs, rhs, .. } => {
                    let ((left, a), (right, b)) = (known(&values, lhs)?, known(&values, rhs)?);
                    let symbol = match (op, left, right) {
                        (_, None, None) => None,
                        (BinaryOp::Sub, ..) if left == right => None,
                        (BinaryOp::Add | BinaryOp::Sub, symbol, None) | (BinaryOp::Add, None, symbol) => {
                            symbol
                        }
                        _ => return None,
                    };
                    (symbol, op.eval_as(func.scalar_of(lhs), a, b).ok()?)
                }
                _ => return None,
            };
            values.insert(stmt.inst.dest()?, value);
        }
        results.iter().map(|&result| known(&values, result)).collect()
    }

    /// What a loader would do for the module, besides placing its data.
    fn loader_duties(&mut self, startup: &mut Startup) -> Result<()> {
        let globals = self.context.globals;
        for &alias in &globals.public_aliases {
            let before = self.func.stmts(self.block).len();
            let address = self.global(alias)?;
            self.func.truncate(self.block, before);
            let name = linker_name(alias, self.types.machine().is_apple);
            startup.exported_aliases.extend(self.func.symbol_of(address).map(|target| (name, target)));
        }
        if let Some(assembly) = self.context.outline.assembly {
            self.move_to(assembly);
            self.opaque("`module asm`", Ty::Void, []);
        }
        if let Some(name) = globals.loader_section {
            self.pos = name.pos;
            self.opaque(&format!("the section of `@{}`", name.text), Ty::Void, []);
        }
        if let Some(list) = globals.constructors {
            startup.constructors = self.functions_by_priority(list)?;
        }
        // These are registered before all other handlers, and so run after them, the first one last.
        for destructor in
            globals.destructors.map_or(Ok(Vec::new()), |list| self.functions_by_priority(list))?
        {
            let address = self.func.constant(Const::Function(destructor));
            self.call_library("atexit", &[address], Some(Type::of(Scalar::I32)));
        }
        Ok(())
    }

    fn functions_by_priority(&mut self, list: Cursor<'a>) -> Result<Vec<Symbol>> {
        self.move_to(list);
        let (ty, symbols) = (self.read_type()?, &self.context.globals.symbols);
        let mut entries = Vec::new();
        if matches!(self.cursor.peek_word(), "zeroinitializer" | "undef" | "poison") {
            return Ok(Vec::new());
        }
        self.each_member(ty, |reader, field| {
            match reader.evaluated(|reader| reader.value(field.ty))?.1.as_deref() {
                Some(&[(None, _), (None, 0), ..]) => {}
                Some(&[(None, priority), (Some(symbol), 0), ..])
                    if symbols[symbol]
                        .signature()
                        .is_some_and(|own| own.params.is_empty() && !own.has_structs()) =>
                {
                    entries.push((priority as u32, symbol));
                }
                _ => _ = reader.opaque("a constructor or destructor with parameters", Ty::Void, []),
            }
            Ok(())
        })?;
        entries.sort_by_key(|&(priority, _)| priority);
        Ok(entries.into_iter().map(|(_, symbol)| symbol).collect())
    }
}

/// The bytes of a literal such as `0xK4000C000000000000000`. Data may hold floats that code cannot.
fn float_bytes(word: &str, bits: u8) -> Option<Vec<u8>> {
    let (kind, digits) = word.strip_prefix("0x")?.split_at_checked(1)?;
    let number = u128::from_str_radix(digits, 16).ok().filter(|_| digits.len() * 4 == usize::from(bits))?;
    // These two are written with their low half first.
    let number = if matches!(kind, "L" | "M") { number.rotate_left(64) } else { number };
    Some(number.to_le_bytes()[..usize::from(bits / 8)].to_vec())
}
