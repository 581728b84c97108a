//! The prototypes of the ISO C and POSIX library, and of the GNU extensions in the same headers.
//!
//! `scripts/c-prototypes.py` makes the table. It is sorted text that is searched where it lies, so a run
//! that asks nothing pays nothing. A line is a name, a signature, and the symbol if that differs.

use std::cmp::Ordering;

const TABLE: &str = include_str!("prototypes.txt");

/// As much of one of C's types as a call depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CType {
    Void,
    /// An integer of 8, 16 or 32 bits.
    Narrow {
        bits: u8,
        is_signed: bool,
    },
    /// An integer of 64 bits, with or without a sign.
    I64,
    F32,
    F64,
    Pointer,
    /// A parameter that points to a function.
    Function(Box<CSignature>),
    VaList,
    /// A struct, union or complex number by value, with its type in TAC.
    Struct(String),
    /// Also a complex one. No type of ours can hold it.
    LongDouble,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CSignature {
    pub params: Vec<CType>,
    pub is_variadic: bool,
    pub result: CType,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Prototype {
    pub signature: CSignature,
    /// What glibc's headers have the linker look for, such as `__isoc99_scanf` for `scanf`.
    pub glibc_symbol: &'static str,
}

/// `None` if the library has no function of that name.
pub fn prototype(name: &str) -> Option<Prototype> {
    let mut words = line_of(name)?.split(' ');
    let (name, mut signature) = (words.next()?, words.next()?);
    let CType::Function(signature) = parse(&mut signature) else { unreachable!("`{name}` is a function") };
    Some(Prototype { signature: *signature, glibc_symbol: words.next().unwrap_or(name) })
}

fn line_of(name: &str) -> Option<&'static str> {
    let mut lines = TABLE;
    while !lines.is_empty() {
        let start = lines[..lines.len() / 2].rfind('\n').map_or(0, |end| end + 1);
        let (line, after) = lines[start..].split_once('\n')?;
        match name.cmp(line.split_once(' ')?.0) {
            Ordering::Less => lines = &lines[..start],
            Ordering::Equal => return Some(line),
            Ordering::Greater => lines = after,
        }
    }
    None
}

/// Takes a type such as `i32` or `void(ptr,i64)` from the front of `text`.
fn parse(text: &mut &str) -> CType {
    let word;
    (word, *text) = text.split_at(text.find(['(', ',', ')']).unwrap_or(text.len()));
    let ty = match word {
        "void" => CType::Void,
        "i64" => CType::I64,
        "f32" => CType::F32,
        "f64" => CType::F64,
        "ptr" => CType::Pointer,
        "va_list" => CType::VaList,
        "long_double" => CType::LongDouble,
        _ if word.ends_with('>') => CType::Struct(word.replace(';', ", ")),
        _ => CType::Narrow {
            bits: word[1..].parse().expect("the other types are integers"),
            is_signed: word.starts_with('i'),
        },
    };
    if !eat(text, "(") {
        return ty;
    }
    let mut signature = CSignature { params: Vec::new(), is_variadic: false, result: ty };
    while !eat(text, ")") {
        if eat(text, "...") {
            signature.is_variadic = true;
        } else {
            signature.params.push(parse(text));
            eat(text, ",");
        }
    }
    CType::Function(Box::new(signature))
}

fn eat(text: &mut &str, prefix: &str) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

#[cfg(test)]
mod tests {
    use super::CType::*;
    use super::*;

    const INT: CType = Narrow { bits: 32, is_signed: true };

    fn signature(params: &[CType], is_variadic: bool, result: CType) -> CSignature {
        CSignature { params: params.to_vec(), is_variadic, result }
    }

    #[test]
    fn every_line_is_found_and_no_other() {
        for name in TABLE.lines().map(|line| line.split(' ').next().unwrap()) {
            assert!(prototype(name).is_some(), "{name}");
            assert_eq!(prototype(&format!("{name}~")), None);
        }
        assert_eq!(["", "A", "é", "main", "sqrt f64(f64)"].map(prototype), [const { None }; 5]);
    }

    #[test]
    fn prototypes_are_those_of_the_standards() {
        let compare = Function(Box::new(signature(&[Pointer, Pointer], false, INT)));
        let short = Narrow { bits: 16, is_signed: false };
        for (name, expected) in [
            ("sqrtf", signature(&[F32], false, F32)),
            ("sqrtl", signature(&[LongDouble], false, LongDouble)),
            ("qsort", signature(&[Pointer, I64, I64, compare], false, Void)),
            ("snprintf", signature(&[Pointer, I64, Pointer], true, INT)),
            ("vprintf", signature(&[Pointer, VaList], false, INT)),
            ("htons", signature(std::slice::from_ref(&short), false, short.clone())),
            ("div", signature(&[INT, INT], false, Struct("struct<i32, i32>".to_owned()))),
            ("getchar", signature(&[], false, INT)),
        ] {
            assert_eq!(prototype(name).unwrap().signature, expected, "{name}");
        }
        assert_eq!(prototype("sigsetjmp").unwrap().glibc_symbol, "__sigsetjmp");
    }
}
