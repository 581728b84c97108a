//! Reads the body of one function, in one pass and straight into the IR.
//!
//! A value is a list of operands, one for each leaf of its type. So aggregates, vectors and wide integers
//! need no types of their own, and an instruction that only rearranges values leaves no statement.

mod addresses;
mod aggregates;
mod arguments;
mod atomics;
mod calls;
mod casts;
mod constants;
mod control;
mod data;
mod emit;
mod floats;
mod integer_intrinsics;
mod integers;
mod intrinsics;
mod locals;
mod memory;
mod opcode;
mod operations;
mod phis;
mod simplify;
mod wide;

use cfgopt_ir::{Block, Function, Operand, Pos, Raw, Signature, Terminator};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub(crate) use self::data::{Startup, read_data};
use self::locals::{LocalName, Locals};
pub(crate) use self::opcode::Opcode;
use self::operations::Form;
use self::phis::Phi;
use crate::cursor::{Cursor, Result};
use crate::globals::Definition;
use crate::header::Param;
use crate::types::{Ty, Types};
use crate::{Context, INSTRUCTION_BYTES};

/// An operand for each leaf of a type.
type Parts = SmallVec<[Operand; 4]>;

#[derive(Clone)]
struct Value {
    ty: Ty,
    parts: Parts,
}

impl Value {
    const VOID: Self = Self { ty: Ty::Void, parts: Parts::new_const() };

    #[inline]
    fn scalar(ty: Ty, operand: Operand) -> Self {
        Self { ty, parts: smallvec![operand] }
    }

    /// The only part, for a type that has one.
    #[inline]
    fn operand(&self) -> Operand {
        self.parts[0]
    }
}

pub(crate) struct Body {
    pub(crate) func: Function,
    /// What it calls by a `Const::External`.
    pub(crate) library_calls: Vec<(String, Signature)>,
    /// Lines of the IR, each with its `!dbg` node.
    pub(crate) marks: Vec<(u32, u64)>,
}

struct Reader<'a> {
    context: &'a Context<'a>,
    cursor: Cursor<'a>,
    types: Types<'a>,
    func: Function,
    /// The function's name as the file spells it.
    name: &'a str,
    /// Where statements go. It is the last block so far.
    block: Block,
    pos: Pos,
    locals: Locals<'a>,
    phis: Vec<Phi<'a>>,
    /// For each block that an instruction has added, the one that has the label.
    labelled: FxHashMap<Block, Block>,
    result: Param,
    /// What `ret void` returns, in a function with `sret`.
    implied_result: Option<Operand>,
    /// What `llvm.expect` has most recently said of a value.
    expectation: Option<(Operand, i64)>,
    rare_targets: Vec<Block>,
    /// Whether there is anything for `simplify` to do.
    has_objects_or_exposures: bool,
    /// Of the constant that is being read.
    depth: u32,
    library_calls: Vec<(String, Signature)>,
    marks: Vec<(u32, u64)>,
}

/// What may follow the operands of an instruction.
#[derive(Default)]
struct Trailer {
    align: Option<u64>,
    weights: Option<u64>,
    is_in_other_address_space: bool,
}

pub(crate) fn read_function<'a>(context: &'a Context<'a>, definition: &Definition<'a>) -> Result<Body> {
    let &Definition { symbol, start, body, end } = definition;
    let len = end.offset() - body.offset();
    let mut func = Function::new(context.globals.symbols.name(symbol), symbol);
    func.pos = start.pos();
    Raw(&mut func).reserve(len / INSTRUCTION_BYTES);
    let mut reader = Reader::new(context, body, func, len);
    let header = reader.types.header(start, body.offset(), context.outline)?;
    reader.name = header.name.text;
    reader.func.inlining = header.inlining;
    reader.marks.extend(header.subprogram.map(|node| (start.pos().line, node)));

    reader.cursor.expect(b'{')?;
    let params = reader.name_params(&header);
    reader.start_block()?;
    reader.func.terminate(Block::ENTRY, Terminator::Jump, Pos::NONE, &[reader.block]);
    reader.pos = start.pos();
    reader.receive_params(&header, params)?;
    loop {
        while reader.func.terminator(reader.block) == Terminator::Open {
            reader.instruction()?;
        }
        while reader.cursor.is_word("uselistorder") {
            reader.cursor.skip_line();
        }
        if reader.cursor.peek() == b'}' {
            return reader.finish();
        }
        reader.start_block()?;
    }
}

impl<'a> Reader<'a> {
    /// `len` is that of the text which it will read.
    fn new(context: &'a Context<'a>, cursor: Cursor<'a>, func: Function, len: usize) -> Self {
        Self {
            context,
            cursor,
            types: Types::new(context.types),
            pos: func.pos,
            func,
            name: "",
            block: Block::ENTRY,
            locals: Locals::new(len),
            phis: Vec::new(),
            labelled: FxHashMap::default(),
            result: Param::plain(Ty::Void),
            implied_result: None,
            expectation: None,
            rare_targets: Vec::new(),
            has_objects_or_exposures: false,
            depth: 0,
            library_calls: Vec::new(),
            marks: Vec::new(),
        }
    }

    fn start_block(&mut self) -> Result<()> {
        let pos = self.cursor.pos();
        let name = match self.cursor.label() {
            Some(label) => self.locals.written(label),
            None => self.locals.implied(pos),
        };
        let block = self.define_label(name)?;
        self.func.move_block_after(block, self.block);
        self.func.set_block_pos(block, pos);
        self.block = block;
        Ok(())
    }

    /// Where an instruction needs control flow of its own.
    fn add_block(&mut self) -> Block {
        let block = self.func.new_block_after(self.block);
        self.func.set_block_pos(block, self.pos);
        self.labelled.insert(block, self.labelled_block(self.block));
        block
    }

    fn labelled_block(&self, block: Block) -> Block {
        self.labelled.get(&block).copied().unwrap_or(block)
    }

    fn instruction(&mut self) -> Result<()> {
        self.pos = self.cursor.pos();
        let name = match self.cursor.peek() {
            b'#' => return self.skip_debug_record(),
            b'%' => {
                let name = self.cursor.ident(b'%')?;
                self.cursor.expect(b'=')?;
                Some(self.locals.written(name))
            }
            _ => None,
        };
        let start = self.cursor;
        let word = self.cursor.word();
        let Some(opcode) = Opcode::named(word).filter(|_| self.cursor.peek() != b':') else {
            return Err(opcode::unknown(start));
        };
        let first_new = self.func.var_count();
        let value = match opcode {
            Opcode::Phi => return self.phi(name),
            Opcode::Pure(operation) => self.operation(operation, word, Form::Instruction)?,
            Opcode::Alloca => self.alloca()?,
            Opcode::Load => self.load()?,
            Opcode::Store => self.store()?,
            Opcode::Fence => self.fence()?,
            Opcode::CompareExchange => self.compare_exchange()?,
            Opcode::ReadModifyWrite => self.read_modify_write()?,
            Opcode::VaArg => self.va_arg()?,
            Opcode::Call(kind) => self.call(kind)?,
            Opcode::Control(control) => self.control(control, word)?,
        };
        self.trailer()?;
        match (name, value.ty) {
            (None, Ty::Void) => Ok(()),
            (Some(_), Ty::Void) => Err(start.error("this instruction has no result to name")),
            _ => {
                let name = name.unwrap_or_else(|| self.locals.implied(self.pos));
                self.define(name, &value, first_new)
            }
        }
    }

    /// `#dbg_value(…)`
    fn skip_debug_record(&mut self) -> Result<()> {
        if !self.cursor.rest().starts_with(b"#dbg_") {
            return Err(self.cursor.expected("an instruction"));
        }
        self.cursor.skip()?;
        self.cursor.skip()
    }

    /// A second call finds nothing more.
    #[inline]
    fn trailer(&mut self) -> Result<Trailer> {
        let mut trailer = Trailer::default();
        while self.cursor.eat(b',') {
            if self.cursor.eat_word("align") {
                trailer.align = Some(self.cursor.alignment()?);
            } else if self.cursor.eat(b'!') {
                let kind = self.cursor.word();
                self.cursor.expect(b'!')?;
                match kind {
                    _ if !self.cursor.peek().is_ascii_digit() => {
                        self.cursor.word();
                        self.cursor.skip()?;
                    }
                    "dbg" => self.marks.push((self.pos.line, self.cursor.number()?)),
                    "prof" => trailer.weights = Some(self.cursor.number()?),
                    _ => _ = self.cursor.word(),
                }
            } else if self.cursor.eat_word("addrspace") {
                trailer.is_in_other_address_space = !self.cursor.rest().starts_with(b"(0)");
                self.cursor.skip()?;
            } else {
                return Err(self.cursor.expected("`align` or metadata"));
            }
        }
        Ok(trailer)
    }

    #[inline]
    fn read_type(&mut self) -> Result<Ty> {
        self.types.read(&mut self.cursor)
    }

    /// A type for which `suits` holds, and otherwise an error that asks for `what`.
    #[inline]
    fn read_type_that(&mut self, what: &str, suits: impl FnOnce(&Types<'a>, Ty) -> bool) -> Result<Ty> {
        let start = self.cursor;
        let ty = self.read_type()?;
        if suits(&self.types, ty) { Ok(ty) } else { Err(start.expected(what)) }
    }

    #[inline]
    fn read_value_type(&mut self) -> Result<Ty> {
        self.read_type_that("the type of a value", |_, ty| ty != Ty::Void)
    }

    /// A value whose type is known.
    #[inline]
    fn value(&mut self, ty: Ty) -> Result<Value> {
        let parts = if self.cursor.peek() == b'%' { self.local(ty)? } else { self.constant(ty)? };
        Ok(Value { ty, parts })
    }

    /// A type and a value.
    #[inline]
    fn typed_value(&mut self) -> Result<Value> {
        let ty = self.read_value_type()?;
        self.value(ty)
    }

    #[inline]
    fn typed_value_that(&mut self, what: &str, suits: impl FnOnce(&Types<'a>, Ty) -> bool) -> Result<Value> {
        let ty = self.read_type_that(what, suits)?;
        self.value(ty)
    }

    #[inline]
    fn pointer(&mut self) -> Result<Value> {
        self.typed_value_that("a pointer", |_, ty| ty.is_pointer())
    }

    fn integer(&mut self) -> Result<Value> {
        self.typed_value_that("an integer", |_, ty| ty.is_integer())
    }

    /// `, type value`, where the type has to be that of `model`.
    fn next_value_like(&mut self, model: Ty) -> Result<Value> {
        self.cursor.expect(b',')?;
        let start = self.cursor;
        let ty = self.read_type()?;
        if self.types.agree(ty, model) {
            self.value(ty)
        } else {
            Err(start.expected(&self.types.describe(model)))
        }
    }

    fn finish(mut self) -> Result<Body> {
        self.connect_phis()?;
        self.locals.check_all_defined()?;
        let first = self.func.next_block(Block::ENTRY).expect("a body has a block");
        if let Some(source) = self.func.pred_blocks(first).find(|source| source.is_real()) {
            let error = cfgopt_formats::Diagnostic::new(
                self.func.terminator_pos(source),
                "nothing may jump to the first block",
            );
            return Err(error.help("start the function with a block that only jumps there"));
        }
        for &block in &self.rare_targets {
            if self.func.preds(block).len() == 1 {
                Raw(&mut self.func).set_cold(block);
            }
        }
        if self.has_objects_or_exposures {
            simplify::simplify(&mut self.func);
        }
        Ok(self.into_body())
    }

    fn into_body(self) -> Body {
        Body { func: self.func, library_calls: self.library_calls, marks: self.marks }
    }
}
