//! The lines above the functions: conventions, externs, globals and data.

use cfgopt_ir::{Conventions, Data, Declaration, FloatStyle, Item, Linkage, Scalar, Signature, Type};
use rustc_hash::FxHashSet;

use crate::names::SymbolNames;
use crate::names::spelling::spelled;
use crate::tac::common::directives::{ARGUMENTS, EXACT_CALLS, PRINT_STYLE};
use crate::tac::common::literal;

/// An initialiser that is longer goes on several lines.
const LINE_BYTES: usize = 96;

pub(super) fn write(names: &SymbolNames<'_>, conventions: Conventions) -> String {
    let mut out = String::new();
    if conventions.float_style == FloatStyle::SeventeenDecimals {
        out += &format!("# {PRINT_STYLE}\n");
    }
    if conventions.reads_missing_arguments {
        out += &format!("# {ARGUMENTS}\n");
    }
    if conventions.promises.calls_c_exactly {
        out += &format!("# {EXACT_CALLS}\n");
    }
    let doubts = &names.symbols.doubts;
    out.extend(doubts.iter().map(crate::doubts::line));
    // That line stands for the declaration, which would say more than the source did.
    let maybe_local: FxHashSet<&str> =
        doubts.iter().filter(|doubt| doubt.is_kept_as_global()).map(|doubt| &*doubt.name).collect();
    for (symbol, own, declaration) in names.symbols.iter() {
        if maybe_local.contains(own) && *declaration == crate::doubts::KEPT_GLOBAL {
            continue;
        }
        let (name, linkage) = (names.of(symbol), names.symbols.linkage(symbol));
        let line = match declaration {
            Declaration::Function(_) => continue,
            Declaration::Extern { signature, param_names } => {
                out += &external(name, signature, param_names);
                continue;
            }
            Declaration::Array { cells, element, initial } if initial.is_empty() => {
                format!("global {name}[{cells}]{}", stated(*element, Type::INT))
            }
            Declaration::Array { cells, element, initial } => {
                let items = initial.iter().map(|item| item_text(names, item));
                format!("global {name}[{cells}]{} = {}", stated(*element, Type::INT), braces(items))
            }
            Declaration::Scalar { ty, initial: None } => format!("global {name}{}", stated(*ty, Type::INT)),
            Declaration::Scalar { ty, initial: Some(value) } => {
                format!("global {name}{} = {}", stated(*ty, value.ty()), literal::text(value))
            }
            Declaration::Data(_) if linkage == Linkage::Import => format!("data {name}"),
            Declaration::Data(own) => data(names, name, own),
        };
        out.extend([linkage_word(linkage), &line, "\n"]);
    }
    for &constructor in &names.symbols.constructors {
        out += &format!("constructor {}\n", names.of(constructor));
    }
    out
}

/// With its blank.
pub(super) fn linkage_word(linkage: Linkage) -> &'static str {
    match linkage {
        Linkage::Program => "",
        Linkage::Private => "private ",
        Linkage::Export => "export ",
        Linkage::Import => "extern ",
    }
}

fn stated(ty: Type, implied: Type) -> String {
    if ty == implied { String::new() } else { format!(": {ty}") }
}

fn external(name: &str, signature: &Signature, param_names: &[Box<str>]) -> String {
    let param = |(index, &ty): (usize, &Type)| {
        let name = param_names.get(index).filter(|name| !name.is_empty()).map_or("_", |name| name);
        format!("{}{}", spelled(name), stated(ty, Type::INT))
    };
    let mut params: Vec<String> = signature.params.iter().enumerate().map(param).collect();
    if signature.is_variadic {
        params.push("...".to_owned());
    }
    let result = stated(signature.result.unwrap_or_default(), Type::INT);
    format!("extern {name}({}){result}\n", params.join(", "))
}

fn data(names: &SymbolNames<'_>, name: &str, data: &Data) -> String {
    let mut current = Scalar::Int;
    let items = data.items.iter().map(|item| {
        let Item::Value(value) = item else { return item_text(names, item) };
        let (ty, text) = match (value.ty().representation(), value.word()) {
            (ty, Ok(word)) if ty.is_integer() => {
                (if ty.is_narrow() { ty } else { Scalar::Int }, word.to_string())
            }
            (ty, _) => (ty, literal::text(value)),
        };
        if std::mem::replace(&mut current, ty) == ty { text } else { format!("{} {text}", ty.sized_name()) }
    });
    let align =
        if data.align == Data::USUAL_ALIGN { String::new() } else { format!(" align {}", data.align) };
    format!("{} {name}{align} = {}", if data.is_const { "const" } else { "data" }, braces(items))
}

fn item_text(names: &SymbolNames<'_>, item: &Item) -> String {
    match *item {
        Item::Value(ref value) => literal::text(value),
        Item::Text(ref bytes) => literal::bytes_text(bytes),
        Item::Zeros(count) => format!("zero {count}"),
        Item::Address { symbol, offset } => {
            let prefix = if let Declaration::Scalar { .. } = names.symbols[symbol] { "&" } else { "" };
            match offset {
                0 => format!("{prefix}{}", names.of(symbol)),
                1.. => format!("{prefix}{} + {offset}", names.of(symbol)),
                _ => format!("{prefix}{} - {}", names.of(symbol), offset.unsigned_abs()),
            }
        }
    }
}

fn braces(items: impl Iterator<Item = String>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut().filter(|line| line.len() + item.len() < LINE_BYTES) {
            Some(line) => line.extend([", ", &item]),
            None => lines.push(item),
        }
    }
    if lines.len() < 2 {
        format!("{{{}}}", lines.concat())
    } else {
        format!("{{\n    {}\n}}", lines.join(",\n    "))
    }
}
