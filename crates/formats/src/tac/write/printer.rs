//! The text of single operands and statements.

use std::io::Write as _;

use cfgopt_ir::{
    Address, Call, Condition, Const, Function, Inst, Literal, Notation, Operand, Operands, Scalar, Type,
    UnaryOp, Var,
};

use crate::Names;

/// Appends TAC to a string, with the names of one function.
pub(super) struct Printer<'a> {
    func: &'a Function,
    names: &'a Names<'a>,
    pub(super) out: Vec<u8>,
}

impl<'a> Printer<'a> {
    pub(super) fn new(func: &'a Function, names: &'a Names<'a>) -> Self {
        Self { func, names, out: Vec::new() }
    }

    /// The text so far. The printer starts afresh.
    pub(super) fn take(&mut self) -> String {
        String::from_utf8(std::mem::take(&mut self.out)).expect("only strings were written")
    }

    #[inline(always)]
    pub(super) fn text(&mut self, text: &str) -> &mut Self {
        self.out.extend_from_slice(text.as_bytes());
        self
    }

    #[inline(always)]
    pub(super) fn var(&mut self, var: Var) -> &mut Self {
        self.names.push_var(var, &mut self.out);
        self
    }

    #[inline]
    pub(super) fn label(&mut self, block: cfgopt_ir::Block) -> &mut Self {
        self.text(self.names.block(block))
    }

    #[inline(always)]
    pub(super) fn binding(&mut self, var: Var, annotation: Option<Type>) -> &mut Self {
        self.var(var);
        if let Some(ty) = annotation {
            _ = write!(self.out, ": {ty}");
        }
        self
    }

    #[inline(always)]
    pub(super) fn operand(&mut self, operand: Operand) -> &mut Self {
        match operand.var() {
            Some(var) => self.var(var),
            None => {
                self.constant(self.func.const_of(operand).expect("an operand is a variable or a constant"))
            }
        }
    }

    fn constant(&mut self, constant: Const) -> &mut Self {
        let literal = match constant {
            Const::Int(value) => return self.text(itoa::Buffer::new().format(value)),
            Const::Symbol(symbol) | Const::Function(symbol) => {
                return self.text(self.names.symbols.of(symbol));
            }
            Const::External(name) | Const::Array(name) => return self.text(self.func.text(name)),
            Const::Undefined(ty) => match Const::from_word(0, ty) {
                Some(zero) => return self.constant(zero),
                None => Literal::Str("".into()),
            },

            Const::Float(bits) => Literal::Float(f64::from_bits(bits)),
            Const::Bool(value) => Literal::Bool(value),
            Const::Char(value) => Literal::Char(value),
            Const::Str(text) => Literal::Str(self.func.text(text).into()),
        };
        self.text(&literal_text(&literal))
    }

    fn operands(&mut self, list: Operands) -> &mut Self {
        for (index, &operand) in self.func.operands(list).iter().enumerate() {
            self.text(if index == 0 { "" } else { ", " }).operand(operand);
        }
        self
    }

    #[inline]
    fn place(&mut self, notation: Notation, base: Operand, index: Operand) -> &mut Self {
        // An undeclared name is an array only where it is indexed.
        let must_index = || matches!(self.func.const_of(base), Some(Const::Array(_)));
        if notation == Notation::Pointer && index == Operand::ZERO && !must_index() {
            self.text("*").operand(base)
        } else {
            self.operand(base).text("[").operand(index).text("]")
        }
    }

    fn call(&mut self, call: Call) -> &mut Self {
        let is_direct = self.names.symbols.symbols.direct_callee(self.func, call).is_some()
            || matches!(self.func.const_of(call.callee), Some(Const::External(_)));
        self.text(if is_direct { "call " } else { "call *" })
            .operand(call.callee)
            .text("(")
            .operands(call.args)
            .text(")")
    }

    pub(super) fn condition(&mut self, condition: Condition) -> &mut Self {
        match condition {
            Condition::NonZero(value) => self.operand(value),
            Condition::Compare(op, lhs, rhs) => {
                self.operand(lhs).text(" ").text(op.symbol()).text(" ").operand(rhs)
            }
        }
    }

    /// A whole statement, without a line end.
    #[inline(always)]
    pub(super) fn inst(&mut self, inst: Inst, annotation: Option<Type>) -> &mut Self {
        if let Some(dest) = inst.dest() {
            self.binding(dest, annotation).text(" = ");
        }
        self.computation(inst)
    }

    /// A statement without its destination.
    #[inline]
    pub(super) fn computation(&mut self, inst: Inst) -> &mut Self {
        match inst {
            Inst::Nop => self.text("nop"),
            Inst::Copy { src, .. } => self.operand(src),
            Inst::Unary { op, arg, .. } => {
                let prefix = match op {
                    // A minus that touched the digits would become part of the literal.
                    UnaryOp::Neg | UnaryOp::FNeg if arg.is_const() => "- ",
                    UnaryOp::Neg | UnaryOp::FNeg => "-",
                    UnaryOp::Not => "!",
                    UnaryOp::BitNot => "~",
                    UnaryOp::IntToFloat => "(float) ",
                    UnaryOp::AsInt if self.func.type_of(arg).representation() == Scalar::Int => "",
                    UnaryOp::FloatToInt | UnaryOp::AsInt => "(int) ",
                    UnaryOp::AsChar => "(char) ",
                    UnaryOp::Bitcast => "bitcast ",
                };
                self.text(prefix).operand(arg)
            }
            Inst::Binary { op, lhs, rhs, .. } => self.condition(Condition::Compare(op, lhs, rhs)),
            Inst::AddressOf { target: Address::Var(var), .. } => self.text("&").var(var),
            Inst::AddressOf { target: Address::Label(block), .. } => self.text("&&").label(block),
            Inst::AddressOf { target: Address::Symbol(symbol), .. } => {
                self.text("&").constant(Const::Symbol(symbol))
            }
            Inst::Load { notation, base, index, .. } => self.place(notation, base, index),
            Inst::Store { notation, base, index, value } => {
                self.place(notation, base, index).text(" = ").operand(value)
            }
            Inst::LoadVar { cell, .. } => self.var(cell),
            Inst::StoreVar { cell, value } => self.var(cell).text(" = ").operand(value),
            Inst::Alloc { cells, .. } => self.text("alloc ").operand(cells),
            Inst::Free { pointer } => self.text("free ").operand(pointer),
            Inst::Call(call) => self.call(call),
            Inst::Catch { .. } => self.text("catch"),
            Inst::Read { .. } => self.text("read"),
            Inst::Print { format, args } => {
                self.text("print");
                for (index, (is_joined, operand)) in self.func.printed(format, args).enumerate() {
                    self.text(if is_joined {
                        " + "
                    } else if index == 0 {
                        " "
                    } else {
                        ", "
                    })
                    .operand(operand);
                }
                self
            }
        }
    }
}

pub(super) fn literal_text(literal: &Literal) -> String {
    // Rust's escapes and its shortest exact floats are a subset of what the reader takes.
    match literal {
        Literal::Int(value) => value.to_string(),
        Literal::Float(value) => format!("{value:?}"),
        Literal::Bool(value) => value.to_string(),
        Literal::Char(value) => format!("{value:?}"),
        Literal::Str(value) => format!("{value:?}"),
    }
}
