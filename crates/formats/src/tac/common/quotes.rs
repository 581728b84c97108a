//! Names between backticks.
//!
//! A quoted name differs from the same name without quotes, so both readers keep the quotes while
//! they read, and take them off at the end.

use std::borrow::Cow;

use cfgopt_ir::{Claim, Const, Declaration, Function, Name, Raw, Symbol, Symbols};

use super::literal::{quoted_len, unescape};
use crate::names::spelling::plain_len;
use crate::{Diagnostic, Span};

/// The length of the name, plain or quoted, that `text` starts with.
pub(crate) fn name_len(text: &str) -> Option<usize> {
    if !text.starts_with('`') {
        return plain_len(text);
    }
    quoted_len(text).filter(|&len| len > 2 && unescape(&text[..len]).is_ok())
}

pub(crate) fn unquoted(name: &str) -> Cow<'_, str> {
    if name.starts_with('`') { unescape(name).expect("checked when read").into() } else { name.into() }
}

fn spelled_twice(span: Span, name: &str) -> Diagnostic {
    Diagnostic::new(span, format!("the global name `{name}` is spelled in two ways"))
        .help("put it in backticks everywhere or nowhere")
}

pub(crate) fn unquote_symbols(
    spelled: &Symbols,
    place: impl Fn(Symbol) -> Span,
) -> Result<Symbols, Diagnostic> {
    let mut symbols = Symbols::default();
    for (symbol, name, declaration) in spelled.iter() {
        let (name, mut declaration) = (unquoted(name), declaration.clone());
        if let Declaration::Extern { param_names, .. } = &mut declaration {
            *param_names = param_names.iter().map(|param| unquoted(param).into()).collect();
        }
        symbols.declare(&name, declaration).map_err(|_| spelled_twice(place(symbol), &name))?;
        symbols.set_linkage(symbol, spelled.linkage(symbol));
    }
    symbols.constructors.clone_from(&spelled.constructors);
    symbols.doubts.clone_from(&spelled.doubts);
    for doubt in &mut symbols.doubts {
        doubt.name = unquoted(&doubt.name).into();
    }
    Ok(symbols)
}

/// `symbols` have lost their quotes already.
pub(crate) fn unquote_function(func: &mut Function, symbols: &Symbols) -> Result<(), Diagnostic> {
    let renamed = |func: &mut Function, name: Name| match unquoted(func.spelling(name)) {
        Cow::Owned(text) => func.new_name(&text, Claim::Preferred),
        Cow::Borrowed(_) => name,
    };
    for var in func.vars() {
        let name = renamed(func, func[var].name);
        Raw(func).set_name(var, name);
    }
    for block in func.blocks().collect::<Vec<_>>() {
        let label = renamed(func, func.label(block));
        func.set_label(block, label);
    }
    if let Some(symbol) = func.symbol() {
        Raw(func).relink(symbols.name(symbol), symbol, |same| same);
    }
    let mut replaced = rustc_hash::FxHashMap::default();
    for constant in func.pooled_consts().collect::<Vec<_>>() {
        let (Const::External(text) | Const::Array(text)) = constant else { continue };
        let name = unquoted(func.text(text)).into_owned();
        if symbols.lookup(&name).is_some() {
            return Err(spelled_twice(func.pos.into(), &name));
        }
        let (size, text) = (func.array_size(text), func.intern(&name));
        if let Some(size) = size {
            func.set_array_size(text, size);
        }
        let plain = if let Const::Array(_) = constant { Const::Array(text) } else { Const::External(text) };
        replaced.insert(func.constant(constant), func.constant(plain));
    }
    func.map_all_operands(|operand| replaced.get(&operand).copied().unwrap_or(operand));
    Ok(())
}
