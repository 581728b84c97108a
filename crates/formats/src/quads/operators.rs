//! The operators of quadruples and mnemonics. Letter case, `_`, `-` and `.` within a word do not matter.

use std::ops::RangeInclusive;

use cfgopt_ir::{BinaryOp, UnaryOp};

use crate::tac::loose::{Keyword, keyword};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Op {
    Copy,
    /// `LOAD`, which copies a variable or literal into a temporary.
    Load,
    /// `STORE`, which copies into a variable.
    Store,
    /// `+=` and the like.
    Update(BinaryOp),
    /// `++` or `--`.
    Step(BinaryOp),
    Binary(BinaryOp),
    /// One that takes its operands as floats.
    FloatBinary(BinaryOp),
    /// With its spelling in TAC.
    Unary(&'static str),
    Element,
    SetElement,
    Label,
    Goto,
    /// A jump, with a condition if it has more than one operand.
    Branch,
    /// A jump if its operand has this truth.
    Test(bool),
    Compare(BinaryOp),
    CompareWithZero(BinaryOp),
    Call,
    Func,
    /// A statement that is this keyword and at most one operand.
    Statement(&'static str),
    /// The same for any other keyword of TAC, as it is written.
    Keyword,
    Unknown,
}

impl Op {
    /// How many operands it may have.
    pub(super) fn arity(self) -> RangeInclusive<usize> {
        match self {
            Self::Copy | Self::Unary(_) | Self::CompareWithZero(_) => 2..=2,
            Self::Load | Self::Store | Self::Update(_) | Self::Binary(_) | Self::FloatBinary(_) => 2..=3,
            Self::Element | Self::SetElement => 2..=3,
            Self::Step(_) | Self::Branch => 1..=3,
            Self::Label | Self::Goto => 1..=1,
            Self::Test(_) => 2..=4,
            Self::Compare(_) => 3..=3,
            Self::Call => 1..=usize::MAX,
            Self::Func | Self::Unknown => 0..=usize::MAX,
            Self::Statement(_) | Self::Keyword => 0..=1,
        }
    }

    /// Whether it has a result, at one end or the other.
    pub(super) fn has_result(self) -> bool {
        self.copies()
            || matches!(self, Self::Binary(_) | Self::FloatBinary(_) | Self::Unary(_) | Self::Element)
    }

    /// Whether it has one source and a destination, which need not be in the order that operations have.
    pub(super) fn copies(self) -> bool {
        matches!(self, Self::Copy | Self::Load | Self::Store | Self::Update(_))
    }

    pub(super) fn takes_label(self) -> bool {
        use Op::*;
        matches!(self, Label | Goto | Branch | Test(_) | Compare(_) | CompareWithZero(_))
    }
}

/// Whether `word` is the mnemonic of something that has a result.
pub(crate) fn computes(word: &str) -> bool {
    op(word).has_result()
}

pub(super) fn op(text: &str) -> Op {
    let lower = text.to_lowercase();
    let bare = ["tac_", "op_", "ir_"].iter().find_map(|prefix| lower.strip_prefix(prefix)).unwrap_or(&lower);
    let is_word =
        bare.starts_with(|c: char| c.is_alphabetic() || c == '.' || c == '_') && !bare.ends_with('-');
    let word: String = bare.chars().filter(|&c| c != ' ' && !(is_word && "_-.".contains(c))).collect();
    let of_tac = || keyword(bare).or(keyword(&word)).and_then(of_keyword);
    let listed = value(&word).or_else(|| statement(&word)).or_else(|| binary(&word).map(Op::Binary));
    listed.or_else(|| jump(&word)).or_else(|| typed(&word)).or_else(of_tac).unwrap_or(Op::Unknown)
}

fn value(word: &str) -> Option<Op> {
    use BinaryOp::{Add, Div, Rem, Sub};
    Some(match word {
        "=" | ":=" | "<-" | "←" | "assign" | "assignment" | "asgn" | "assn" | "asn" | "copy" | "cpy"
        | "mov" | "move" | "movi" | "set" | "const" | "loadi" | "loadconst" | "ldc" | "ldi" | "li" => {
            Op::Copy
        }
        "load" | "ld" | "loadvar" => Op::Load,
        "store" | "st" | "sto" | "storevar" => Op::Store,
        "+=" => Op::Update(Add),
        "-=" => Op::Update(Sub),
        "/=" => Op::Update(Div),
        "%=" => Op::Update(Rem),
        "++" | "inc" | "incr" | "increment" => Op::Step(Add),
        "--" | "decr" | "decrement" => Op::Step(Sub),
        "@" | "u-" | "unary-" | "neg" | "negate" | "uminus" | "umin" | "unaryminus" => Op::Unary("-"),
        "!" | "not" | "lnot" => Op::Unary("!"),
        "~" | "bnot" | "bitnot" => Op::Unary("~"),
        "=&" | "addr" | "address" | "addrof" | "addressof" => Op::Unary("&"),
        "=*" | "deref" => Op::Unary("*"),
        "=[]" | "[]" | "index" | "aload" | "arrayload" | "loadarray" | "arrload" | "arrayread"
        | "arrayget" | "arrayaccess" | "getelem" | "getindex" | "loadindex" | "indexload" | "vecread" => {
            Op::Element
        }
        "[]=" | "astore" | "arraystore" | "storearray" | "arrstore" | "arraywrite" | "arrayset"
        | "arrayassign" | "setelem" | "setindex" | "storeindex" | "indexstore" | "vecwrite" => Op::SetElement,
        _ => return None,
    })
}

fn statement(word: &str) -> Option<Op> {
    const NUMBERS: [&str; 5] = ["i", "int", "integer", "num", "number"];
    const OTHERS: [&str; 8] = ["float", "real", "bool", "s", "str", "string", "var", "val"];
    let noun = |verbs: &[&str]| verbs.iter().find_map(|verb| word.strip_prefix(verb));
    Some(Op::Statement(match word {
        "funcstart" | "beginblock" | "beginfun" | "fun" | "fn" | "method" => {
            return Some(Op::Func);
        }
        "lbl" | "lab" => return Some(Op::Label),
        "funccall" | "callfunc" | "funcall" | "fcall" | "invoke" => return Some(Op::Call),
        "gotov" => return Some(Op::Test(true)),
        "br" | "branch" | "cbr" => return Some(Op::Branch),
        "endblock" | "endfun" | "endmethod" | "endprocedure" | "procend" => "endfunc",
        "par" | "parm" => "param",
        "push" | "pushparam" | "pusharg" | "putparam" | "arg" | "argument" => "PushParam",
        "pop" | "poparg" | "popargs" | "loadparam" | "getarg" | "receive" | "recv" => "PopParam",
        "fparam" | "formalparam" => "formal",
        "retrieve" | "getret" | "getresult" | "popresult" | "popreturn" | "popretval" => "getretval",
        "retv" => "return",
        "inp" => "read",
        "sys" | "hlt" | "quit" => "halt",
        "skip" | "pass" => "nop",
        "beginargs" | "endargs" => "",
        "array" | "dim" | "declarray" => "var",
        _ if noun(&["print", "write"])
            .is_some_and(|noun| NUMBERS.contains(&noun) || OTHERS.contains(&noun)) =>
        {
            "print"
        }
        _ if noun(&["read", "input"]).is_some_and(|noun| NUMBERS.contains(&noun)) => "read",
        _ => return None,
    }))
}

fn of_keyword(keyword: Keyword) -> Option<Op> {
    Some(match keyword {
        Keyword::Goto => Op::Goto,
        Keyword::If => Op::Test(true),
        Keyword::IfFalse => Op::Test(false),
        Keyword::Label => Op::Label,
        Keyword::Call => Op::Call,
        Keyword::Func => Op::Func,
        Keyword::EndFunc => Op::Statement("endfunc"),
        Keyword::Print => Op::Statement("print"),
        Keyword::Read | Keyword::Scan => Op::Statement("read"),
        Keyword::Param => Op::Statement("param"),
        Keyword::PopParam => Op::Statement("PopParam"),
        Keyword::Formal => Op::Statement("formal"),
        Keyword::GetResult => Op::Statement("getretval"),
        Keyword::Return => Op::Statement("return"),
        Keyword::Halt => Op::Statement("halt"),
        Keyword::Nop => Op::Statement("nop"),
        Keyword::Var => Op::Statement("var"),
        Keyword::Unary(UnaryOp::IntToFloat) => Op::Unary("(float)"),
        Keyword::Unary(UnaryOp::FloatToInt) => Op::Unary("(int)"),
        Keyword::Unary(UnaryOp::Bitcast) => Op::Unary("bitcast"),
        Keyword::Then | Keyword::Else | Keyword::Go | Keyword::Literal(_) => return None,
        _ => Op::Keyword,
    })
}

fn binary(word: &str) -> Option<BinaryOp> {
    use BinaryOp::*;
    Some(match word {
        "+" | "sum" => Add,
        "-" | "–" | "−" => Sub,
        "*" | "×" | "mlt" => Mul,
        "/" | "÷" => Div,
        "%" => Rem,
        "//" => FloorDiv,
        "&" | "band" | "bitand" => BitAnd,
        "|" | "bor" | "bitor" => BitOr,
        "^" | "bxor" | "bitxor" => BitXor,
        "<<" | "lshift" | "sll" => Shl,
        ">>" | "rshift" | "sar" | "sra" => Shr,
        "&&" | "land" => And,
        "||" | "lor" => Or,
        _ if let Some(Keyword::Binary(op)) = keyword(word) => op,
        _ => {
            let tests = ["", "cmp", "set", "is", "s"].iter().filter_map(|prefix| word.strip_prefix(prefix));
            return tests.filter(|test| test.len() > 1 || "<>".contains(word)).find_map(comparison);
        }
    })
}

pub(super) fn comparison(word: &str) -> Option<BinaryOp> {
    use BinaryOp::*;
    Some(match word {
        "<" | "l" | "lt" | "lss" | "less" | "lessthan" => Lt,
        "<=" | "≤" | "le" | "leq" | "lte" | "lesseq" | "lessequal" | "lessorequal" | "lessthanequal" => Le,
        ">" | "g" | "gt" | "gtr" | "greater" | "greaterthan" => Gt,
        ">=" | "≥" | "ge" | "geq" | "gte" | "greatereq" | "greaterequal" | "greaterorequal"
        | "greaterthanequal" => Ge,
        "=" | "==" | "e" | "eq" | "eql" | "equal" | "equals" => Eq,
        "!=" | "<>" | "≠" | "ne" | "neq" | "noteq" | "notequal" | "notequals" => Ne,
        _ => return None,
    })
}

/// `ADDI`, `fmul` or `int+`.
fn typed(word: &str) -> Option<Op> {
    let marked = |marks: &[&str]| {
        let bare = marks.iter().flat_map(|mark| [word.strip_prefix(mark), word.strip_suffix(mark)]).flatten();
        bare.filter_map(binary).next()
    };
    let is_arithmetic =
        |op: &BinaryOp| matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div);
    // Where `div` is for floats, `idiv` may round down or not.
    let of_integers = marked(&["i", "int"]).filter(|_| word != "idiv").map(Op::Binary);
    of_integers.or_else(|| marked(&["f", "float", "real"]).filter(is_arithmetic).map(Op::FloatBinary))
}

/// A word that is made of a jump, `if` and a condition: `jz`, `blt`, `jump_if_false`, `if<`, `if_goto`.
fn jump(word: &str) -> Option<Op> {
    const JUMPS: [&str; 3] = ["goto", "jump", "jmp"];
    let start = JUMPS.iter().find_map(|jump| word.strip_suffix(jump)).unwrap_or(word);
    let after_jump =
        JUMPS.iter().chain(&["branch", "br", "j", "b"]).find_map(|jump| start.strip_prefix(jump));
    let rest = after_jump.unwrap_or(start);
    let after_if = rest.strip_prefix("if").or(rest.strip_prefix("on").filter(|rest| !rest.is_empty()));
    if after_jump.is_none() && after_if.is_none() && start == word || word == "b" {
        return None;
    }
    Some(match after_if.unwrap_or(rest) {
        "" if after_if.is_none() => Op::Goto,
        "i" if word == "jumpi" => Op::Goto,
        "" | "t" | "true" | "nz" | "nez" | "nonzero" | "notzero" => Op::Test(true),
        "f" | "false" | "z" | "ez" | "eqz" | "zero" | "not" => Op::Test(false),
        test if let Some(op) = comparison(test) => Op::Compare(op),
        test => Op::CompareWithZero(comparison(test.strip_suffix('z')?)?),
    })
}
