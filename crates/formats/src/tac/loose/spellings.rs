//! Every word that TAC gives a meaning to. None is reserved, and letter case does not matter.

use cfgopt_ir::{BinaryOp, Const, Scalar, UnaryOp};

use crate::tac::common::typing::{TYPE_NAMES, scalar_named};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keyword {
    // Words that start a line.
    Func,
    Begin,
    /// `end` alone, which closes a function or else halts.
    End,
    EndFunc,
    Program,
    Extern,
    Global,
    Var,
    Type(Scalar),
    Label,
    Go,
    Goto,
    If,
    IfFalse,
    Switch,
    Param,
    PushParam,
    PopParam,
    Formal,
    GetResult,
    Return,
    Throw,
    Halt,
    Print,
    /// A statement that reads into its operand.
    Scan,
    Free,
    Nop,
    // Words within a statement.
    Call,
    Then,
    Else,
    Default,
    Unwind,
    Phi,
    Alloc,
    AddressOf,
    Unary(UnaryOp),
    Binary(BinaryOp),
    // Words that stand for a value unless they are assigned.
    Read,
    Catch,
    Literal(Const),
}

impl Keyword {
    /// Whether it starts a statement that goes on with names and literals.
    pub(super) fn takes_operands(self) -> bool {
        use Keyword::*;
        matches!(self, Print | Read | Goto | Switch | Call | Param | PushParam | Return | Throw | Free)
    }

    /// Whether an operand or label follows it in the middle of a statement.
    pub(super) fn leads_operand(self) -> bool {
        use Keyword::*;
        matches!(self, Alloc | Unary(_) | Call | Unwind | Goto | Then | Else)
    }
}

macro_rules! spellings {
    ($($($word:literal)|+ => $keyword:expr,)+) => {
        const WORDS: &[&str] = &[$($($word,)+)+];

        #[inline]
        fn lower_case_keyword(word: &str) -> Option<Keyword> {
            use Keyword::*;
            match word {
                $($($word)|+ => Some($keyword),)+
                _ => scalar_named(word).map(Type),
            }
        }
    };
}

spellings! {
    "goto" | "jump" | "jmp" => Goto,
    "if" | "iftrue" | "if_true" | "ifnz" | "jnz" | "jumpif" | "elif" | "elsif" | "elseif" => If,
    "else" => Else,
        "call" | "lcall" => Call,
    "return" | "ret" => Return,
    "func" | "function" | "proc" | "procedure" | "def" | "func_begin" | "begin_func" | "beginfunc"
        | "funcbegin" | "func_start" | "function_begin" | "begin_function" | "function_start"
        | "begin_proc" => Func,
    "begin" | "start" => Begin,
    "end" => End,
    "endfunc" | "end_func" | "func_end" | "funcend" | "endfunction" | "end_function" | "function_end"
        | "endproc" | "end_proc" | "endp" => EndFunc,
    "program" => Program,
    "extern" => Extern,
    "global" => Global,
    "var" | "declare" | "decl" | "local" => Var,
    "label" => Label,
    "go" => Go,
    "iffalse" | "if_false" | "ifnot" | "if_not" | "ifz" | "if_z" | "if_zero" | "jz" | "unless" => IfFalse,
    "then" => Then,
    "switch" => Switch,
    "default" => Default,
    "param" | "parameter" => Param,
        "pushparam" | "push_param" => PushParam,
    "popparam" | "pop_param" | "popparams" | "pop_params" | "getparam" | "get_param" => PopParam,
    "formal" => Formal,
    "getretval" => GetResult,
    "throw" => Throw,
    "unwind" => Unwind,
    "halt" | "exit" | "stop" | "end_program" | "endprogram" => Halt,
    "print" | "println" | "write" | "writeln" | "out" | "output" => Print,
    "in" | "scan" => Scan,
    "alloc" => Alloc,
    "free" => Free,
    "nop" | "noop" => Nop,
    "phi" => Phi,
    "addr" => AddressOf,
    "bitcast" => Unary(UnaryOp::Bitcast),
    "not" => Unary(UnaryOp::Not),
    "uminus" | "neg" => Unary(UnaryOp::Neg),
    "inttofloat" | "inttoreal" | "itof" | "int2float" => Unary(UnaryOp::IntToFloat),
    "floattoint" | "realtoint" | "ftoi" | "float2int" => Unary(UnaryOp::FloatToInt),
    "add" | "plus" => Binary(BinaryOp::Add),
    "sub" | "minus" | "subtract" => Binary(BinaryOp::Sub),
    "mul" | "mult" | "times" | "multiply" | "star" => Binary(BinaryOp::Mul),
    "div" | "divide" | "slash" => Binary(BinaryOp::Div),
    "mod" | "rem" | "modulo" => Binary(BinaryOp::Rem),
    "floordiv" => Binary(BinaryOp::FloorDiv),
    "and" => Binary(BinaryOp::And),
    "or" => Binary(BinaryOp::Or),
    "xor" => Binary(BinaryOp::BitXor),
    "shl" => Binary(BinaryOp::Shl),
    "shr" => Binary(BinaryOp::Shr),
    "lt" | "less" => Binary(BinaryOp::Lt),
    "le" | "leq" | "lte" => Binary(BinaryOp::Le),
    "gt" | "greater" => Binary(BinaryOp::Gt),
    "ge" | "geq" | "gte" => Binary(BinaryOp::Ge),
    "eq" | "equal" | "equals" => Binary(BinaryOp::Eq),
    "ne" | "neq" => Binary(BinaryOp::Ne),
    "read" | "input" | "read_num" => Read,
    "catch" => Catch,
    "true" => Literal(Const::Bool(true)),
    "false" => Literal(Const::Bool(false)),
}

const LONGEST_WORD: usize = 14;

/// Most names are long or end in a digit, and no keyword is or does.
#[inline(always)]
pub(super) fn may_be_keyword(word: &[u8]) -> bool {
    word.len() <= LONGEST_WORD && word.last().is_some_and(u8::is_ascii_alphabetic)
}

#[inline(always)]
pub(crate) fn keyword(word: &str) -> Option<Keyword> {
    if may_be_keyword(word.as_bytes()) { find_keyword(word) } else { None }
}

fn find_keyword(word: &str) -> Option<Keyword> {
    lower_case_keyword(word).or_else(|| {
        if !word.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return None;
        }
        let mut buffer = [0; LONGEST_WORD];
        let lower = &mut buffer[..word.len()];
        lower.copy_from_slice(word.as_bytes());
        lower.make_ascii_lowercase();
        lower_case_keyword(str::from_utf8(lower).ok()?)
    })
}

pub(super) fn all_words() -> impl Iterator<Item = &'static str> {
    WORDS.iter().copied().chain(TYPE_NAMES.map(|(name, _)| name))
}

/// The words that a statement may start with.
pub(super) fn leading_words() -> impl Iterator<Item = &'static str> {
    use Keyword::*;
    let is_inner =
        |word| matches!(word, Then | Default | Unwind | Phi | Alloc | AddressOf | Catch | Literal(_));
    all_words().filter(move |word| keyword(word).is_some_and(|word| !is_inner(word)))
}

/// Whether `name` is a label as compilers number them: `L1`, `label_2`, `.BB3`.
pub(crate) fn is_numbered_label(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_stem = |known: &&str| stem.trim_matches(['_', '.', '$']).eq_ignore_ascii_case(known);
    stem.len() < name.len() && ["l", "lb", "lbl", "lab", "label", "b", "bb", "block"].iter().any(is_stem)
}

/// Whether a label reads like the name of a place in a function, and not of a function.
pub(crate) fn names_a_place(label: &str) -> bool {
    const PLACES: [&str; 34] = [
        "after", "begin", "block", "body", "break", "case", "cond", "cont", "continue", "dead", "done",
        "else", "end", "endif", "entry", "exit", "false", "for", "if", "island", "join", "l", "label",
        "loop", "lost", "never", "next", "orphan", "skip", "start", "then", "true", "unused", "while",
    ];
    let is_place = |word: &str| {
        let word = word.to_ascii_lowercase();
        word.starts_with("unreach") || word.starts_with("dead") || PLACES.contains(&word.as_str())
    };
    let is_initial = matches!(label.as_bytes(), [b'A'..=b'Z'] | [b'.', ..]);
    is_initial
        || is_numbered_label(label)
        || label.split(|c: char| !c.is_alphabetic()).any(is_place)
        || label.strip_prefix('L').is_some_and(is_place)
}

/// Whether some compilers pass a function's result in a variable of this name.
pub(super) fn is_result_register(name: &str) -> bool {
    let word: String =
        name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_lowercase();
    ["ret", "retval", "retvalue", "returnval", "returnvalue", "return", "rv", "eax", "rax"]
        .contains(&word.as_str())
        || matches!(name, "$v0" | "_result")
}

/// Whether some compilers read input by naming a routine like this one.
pub(super) fn is_input_routine(name: &str) -> bool {
    const VERBS: [&str; 3] = ["read", "get", "scan"];
    const NOUNS: [&str; 14] = [
        "int", "integer", "i", "num", "number", "float", "real", "double", "bool", "char", "ch", "line",
        "ln", "input",
    ];
    let word = name.replace(['_', '$', '@'], "").to_ascii_lowercase();
    ["read", "scan", "scanf", "inputint", "inputinteger", "nextint"].contains(&word.as_str())
        || VERBS.iter().filter_map(|verb| word.strip_prefix(verb)).any(|noun| NOUNS.contains(&noun))
}
