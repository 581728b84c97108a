//! The words that instructions start with.

use cfgopt_formats::Diagnostic;
use cfgopt_ir::BinaryOp;

use crate::cursor::Cursor;

#[derive(Clone, Copy)]
pub(crate) enum Opcode {
    Pure(Operation),
    Alloca,
    Load,
    Store,
    Fence,
    CompareExchange,
    ReadModifyWrite,
    VaArg,
    Phi,
    Call(CallKind),
    Control(Control),
}

/// What may also be a constant expression.
#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Arithmetic(BinaryOp),
    FloatRemainder,
    FloatNegation,
    CompareIntegers,
    CompareFloats,
    Cast(Cast),
    Select,
    Freeze,
    ElementPointer,
    ExtractValue,
    InsertValue,
    ExtractElement,
    InsertElement,
    Shuffle,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sign {
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cast {
    Truncate,
    Extend(Sign),
    ResizeFloat,
    FloatToInt(Sign),
    IntToFloat(Sign),
    PointerToInt,
    IntToPointer,
    Bits,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CallKind {
    Plain,
    /// After `tail` or the like, where `call` is still to come.
    Marked,
    /// After `musttail`.
    Jump,
    Invoke,
    /// Assembly that may jump.
    Branching,
}

#[derive(Clone, Copy)]
pub(crate) enum Control {
    Return,
    Branch,
    Switch,
    IndirectBranch,
    Unreachable,
    Resume,
    LandingPad,
    /// What starts a handler on Windows.
    Pad,
    /// What leaves one, or chooses among several.
    PadJump,
}

impl Opcode {
    #[inline]
    pub(crate) fn named(word: &str) -> Option<Self> {
        Some(match word {
            "load" => Self::Load,
            "store" => Self::Store,
            "call" => Self::Call(CallKind::Plain),
            "br" => Self::Control(Control::Branch),
            "alloca" => Self::Alloca,
            "phi" => Self::Phi,
            _ if let Some(operation) = Operation::named(word) => Self::Pure(operation),
            "tail" | "notail" => Self::Call(CallKind::Marked),
            "musttail" => Self::Call(CallKind::Jump),
            "ret" => Self::Control(Control::Return),
            "switch" => Self::Control(Control::Switch),
            "indirectbr" => Self::Control(Control::IndirectBranch),
            "unreachable" => Self::Control(Control::Unreachable),
            "invoke" => Self::Call(CallKind::Invoke),
            "callbr" => Self::Call(CallKind::Branching),
            "resume" => Self::Control(Control::Resume),
            "landingpad" => Self::Control(Control::LandingPad),
            "catchpad" | "cleanuppad" => Self::Control(Control::Pad),
            "catchswitch" | "catchret" | "cleanupret" => Self::Control(Control::PadJump),
            "fence" => Self::Fence,
            "cmpxchg" => Self::CompareExchange,
            "atomicrmw" => Self::ReadModifyWrite,
            "va_arg" => Self::VaArg,
            _ => return None,
        })
    }
}

impl Operation {
    #[inline]
    pub(super) fn named(word: &str) -> Option<Self> {
        Some(match word {
            "getelementptr" => Self::ElementPointer,
            "icmp" => Self::CompareIntegers,
            "zext" => Self::Cast(Cast::Extend(Sign::Unsigned)),
            "sext" => Self::Cast(Cast::Extend(Sign::Signed)),
            "trunc" => Self::Cast(Cast::Truncate),
            "add" => Self::Arithmetic(BinaryOp::Add),
            "sub" => Self::Arithmetic(BinaryOp::Sub),
            "mul" => Self::Arithmetic(BinaryOp::Mul),
            "and" => Self::Arithmetic(BinaryOp::BitAnd),
            "or" => Self::Arithmetic(BinaryOp::BitOr),
            "xor" => Self::Arithmetic(BinaryOp::BitXor),
            "shl" => Self::Arithmetic(BinaryOp::Shl),
            "lshr" => Self::Arithmetic(BinaryOp::UShr),
            "ashr" => Self::Arithmetic(BinaryOp::Shr),
            "sdiv" => Self::Arithmetic(BinaryOp::Div),
            "udiv" => Self::Arithmetic(BinaryOp::UDiv),
            "srem" => Self::Arithmetic(BinaryOp::Rem),
            "urem" => Self::Arithmetic(BinaryOp::URem),
            "select" => Self::Select,
            "fadd" => Self::Arithmetic(BinaryOp::FAdd),
            "fsub" => Self::Arithmetic(BinaryOp::FSub),
            "fmul" => Self::Arithmetic(BinaryOp::FMul),
            "fdiv" => Self::Arithmetic(BinaryOp::FDiv),
            "frem" => Self::FloatRemainder,
            "fneg" => Self::FloatNegation,
            "fcmp" => Self::CompareFloats,
            "fpext" | "fptrunc" => Self::Cast(Cast::ResizeFloat),
            "fptosi" => Self::Cast(Cast::FloatToInt(Sign::Signed)),
            "fptoui" => Self::Cast(Cast::FloatToInt(Sign::Unsigned)),
            "sitofp" => Self::Cast(Cast::IntToFloat(Sign::Signed)),
            "uitofp" => Self::Cast(Cast::IntToFloat(Sign::Unsigned)),
            "ptrtoint" | "ptrtoaddr" => Self::Cast(Cast::PointerToInt),
            "inttoptr" => Self::Cast(Cast::IntToPointer),
            "bitcast" | "addrspacecast" => Self::Cast(Cast::Bits),
            "freeze" => Self::Freeze,
            "extractvalue" => Self::ExtractValue,
            "insertvalue" => Self::InsertValue,
            "extractelement" => Self::ExtractElement,
            "insertelement" => Self::InsertElement,
            "shufflevector" => Self::Shuffle,
            _ => return None,
        })
    }
}

/// Passes the promises that may follow an opcode. Dropping one is always safe.
#[inline]
pub(super) fn skip_flags(cursor: &mut Cursor<'_>) {
    while !matches!(cursor.rest(), [b'i', b'0'..=b'9', ..] | [b'p' | b'%' | b'[', ..]) {
        let word = cursor.peek_word();
        let is_for_integers =
            matches!(word, "inbounds" | "nsw" | "nuw" | "nusw" | "exact" | "disjoint" | "nneg" | "samesign");
        if !is_for_integers
            && !matches!(word, "fast" | "nnan" | "ninf" | "nsz" | "arcp" | "contract" | "afn" | "reassoc")
        {
            return;
        }
        cursor.advance(word.len());
    }
}

/// Why what starts here is no instruction.
#[cold]
pub(super) fn unknown(start: Cursor<'_>) -> Diagnostic {
    const COMMON: [&str; 24] = [
        "add",
        "sub",
        "mul",
        "sdiv",
        "srem",
        "and",
        "or",
        "xor",
        "icmp",
        "fcmp",
        "alloca",
        "load",
        "store",
        "call",
        "getelementptr",
        "br",
        "ret",
        "phi",
        "select",
        "switch",
        "zext",
        "sext",
        "trunc",
        "bitcast",
    ];
    if start.peek() == b'}' || { start }.label().is_some() {
        return start
            .error("the block before this has no terminator")
            .help("end it with `br`, `ret` or `unreachable`");
    }
    start.expected("an instruction").suggest(start.peek_word(), COMMON)
}
