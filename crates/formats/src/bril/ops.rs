//! Bril's pure operations, and the operators that they are in the IR.

use cfgopt_ir::{BinaryOp, Type, UnaryOp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Unary(UnaryOp),
    Binary(BinaryOp),
}

/// An operation whose operands all have one type.
pub(super) struct Operation {
    pub(super) name: &'static str,
    pub(super) operator: Operator,
    pub(super) takes: Type,
    pub(super) gives: Type,
}

const fn unary(name: &'static str, op: UnaryOp, takes: Type, gives: Type) -> Operation {
    Operation { name, operator: Operator::Unary(op), takes, gives }
}

const fn binary(name: &'static str, op: BinaryOp, takes: Type, gives: Type) -> Operation {
    Operation { name, operator: Operator::Binary(op), takes, gives }
}

pub(super) static OPERATIONS: [Operation; 30] = {
    use BinaryOp::*;
    let (int, float, bool, char) = (Type::INT, Type::FLOAT, Type::BOOL, Type::CHAR);
    [
        binary("add", Add, int, int),
        binary("sub", Sub, int, int),
        binary("mul", Mul, int, int),
        binary("div", Div, int, int),
        binary("eq", Eq, int, bool),
        binary("lt", Lt, int, bool),
        binary("gt", Gt, int, bool),
        binary("le", Le, int, bool),
        binary("ge", Ge, int, bool),
        unary("not", UnaryOp::Not, bool, bool),
        binary("and", And, bool, bool),
        binary("or", Or, bool, bool),
        binary("fadd", FAdd, float, float),
        binary("fsub", FSub, float, float),
        binary("fmul", FMul, float, float),
        binary("fdiv", FDiv, float, float),
        binary("feq", FEq, float, bool),
        binary("flt", FLt, float, bool),
        binary("fgt", FGt, float, bool),
        binary("fle", FLe, float, bool),
        binary("fge", FGe, float, bool),
        binary("ceq", Eq, char, bool),
        binary("clt", Lt, char, bool),
        binary("cgt", Gt, char, bool),
        binary("cle", Le, char, bool),
        binary("cge", Ge, char, bool),
        unary("char2int", UnaryOp::AsInt, char, int),
        unary("int2char", UnaryOp::AsChar, int, char),
        unary("float2bits", UnaryOp::Bitcast, float, int),
        unary("bits2float", UnaryOp::Bitcast, int, float),
    ]
};
