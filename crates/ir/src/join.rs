//! Makes one program of several modules. Linear.

use std::cell::Cell;

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Call, Const, Conventions, Declaration, Function, Inst, Item, Linkage, Module, Pos, Promises, Raw,
    Signature, Sources, Symbol, Symbols, Table, Terminator, Type,
};

/// Each error names the modules by the names that they were given.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JoinError {
    #[error(
        "`{name}` is defined in both {first} and {second}; declare it `extern` in one to share it, \
        or `private` to have two"
    )]
    DefinedTwice { name: String, first: String, second: String },
    #[error("{first} has `{first_has}`, but {second} has `{second_has}`")]
    Mismatch { first: String, first_has: String, second: String, second_has: String },
    #[error("{place}: this call does not fit `{callee}`; declare that with an `extern` line")]
    Call { place: String, callee: String },
    #[error("both {first} and {second} have statements outside functions")]
    TwoFragments { first: String, second: String },
    #[error("{first} and {second} print floats in different styles")]
    FloatStyles { first: String, second: String },
}

impl Module {
    /// Links modules, each with the name of its file. An `extern` or an undeclared callee becomes the
    /// definition of that name, if another module has one that is not private.
    pub fn join(parts: Vec<(String, Self)>) -> Result<Self, JoinError> {
        let conventions = common_conventions(&parts)?;
        let mut joined = Self { conventions, ..Self::default() };
        let maps = declare_all(&parts, &mut joined.symbols)?;
        let (mut last_line, mut fragment) = (0, None::<String>);
        for ((file, part), map) in parts.into_iter().zip(maps) {
            joined.sources.append(&part.sources, &file, last_line);
            let (offset, end) = (last_line, Cell::new(part.sources.last_start().max(1)));
            let moved = |pos: Pos| {
                end.set(end.get().max(pos.line));
                pos.known_line().map_or(pos, |line| Pos { line: line.saturating_add(offset), ..pos })
            };
            for mut func in part.functions {
                Raw(&mut func).map_positions(moved);
                match func.symbol() {
                    Some(own) => {
                        Raw(&mut func).relink(joined.symbols.name(map[own]), map[own], |old| map[old])
                    }
                    None if let Some(first) = fragment.replace(file.clone()) => {
                        return Err(JoinError::TwoFragments { first, second: file });
                    }
                    None => Raw(&mut func).map_symbols(|old| map[old]),
                }
                bind_calls(&mut func, &joined.symbols, &joined.sources, part.conventions.promises)?;
                joined.functions.push(func);
            }
            last_line = offset.saturating_add(end.get());
        }
        Ok(joined)
    }
}

fn common_conventions(parts: &[(String, Module)]) -> Result<Conventions, JoinError> {
    let prints_float = |func: &Function| {
        func.all_stmts().any(|stmt| {
            matches!(stmt.inst, Inst::Print { args, .. } if func.operands(args).iter().any(|&arg| func.scalar_of(arg).is_float()))
        })
    };
    let mut printing = parts.iter().filter(|(_, part)| part.functions.iter().any(prints_float));
    let start = parts.iter().find(|(_, part)| part.start().is_some());
    let mut conventions = start.map(|(_, part)| part.conventions).unwrap_or_default();
    if let Some((first, part)) = printing.next() {
        conventions.float_style = part.conventions.float_style;
        if let Some((second, _)) =
            printing.find(|(_, other)| other.conventions.float_style != conventions.float_style)
        {
            return Err(JoinError::FloatStyles { first: first.clone(), second: second.clone() });
        }
    }
    let calls_c_exactly = parts.iter().all(|(_, part)| part.conventions.promises.calls_c_exactly);
    Ok(Conventions { promises: Promises { calls_c_exactly, ..Promises::default() }, ..conventions })
}

/// The order in which names are declared, so that a definition comes before what refers to it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rank {
    Shared,
    Foreign,
    Private,
}

fn rank(symbols: &Symbols, symbol: Symbol) -> Rank {
    match (symbols.linkage(symbol), &symbols[symbol]) {
        (Linkage::Import, _) | (_, Declaration::Extern { .. }) => Rank::Foreign,
        (Linkage::Private, _) => Rank::Private,
        _ => Rank::Shared,
    }
}

/// Returns what each symbol of each part has become.
fn declare_all(
    parts: &[(String, Module)],
    all: &mut Symbols,
) -> Result<Vec<Table<Symbol, Symbol>>, JoinError> {
    let functions = parts.iter().flat_map(|(_, part)| &part.functions);
    let undeclared: FxHashSet<&str> =
        functions.flat_map(|func| undeclared_callees(func).map(|(_, name)| name)).collect();
    let mut maps: Vec<_> =
        parts.iter().map(|(_, part)| Table::new(part.symbols.count(), Symbol::new(0))).collect();
    let (mut owners, mut last_suffix) = (Vec::<usize>::new(), FxHashMap::<&str, usize>::default());
    for wanted in [Rank::Shared, Rank::Foreign, Rank::Private] {
        for (index, (file, Module { symbols, conventions, .. })) in parts.iter().enumerate() {
            for (symbol, name, declared) in
                symbols.iter().filter(|&(symbol, ..)| rank(symbols, symbol) == wanted)
            {
                let mut unique = name.to_owned();
                while wanted == Rank::Private
                    && (all.lookup(&unique).is_some() || undeclared.contains(&*unique))
                {
                    unique = format!(
                        "{name}.{}",
                        last_suffix.entry(name).and_modify(|last| *last += 1).or_insert(1)
                    );
                }
                maps[index][symbol] = match all.declare(&unique, declared.clone()) {
                    Ok(new) => {
                        all.set_linkage(new, symbols.linkage(symbol));
                        owners.push(index);
                        new
                    }
                    Err(known) => {
                        let (first, second) = (parts[owners[known.index()]].0.clone(), file.clone());
                        if wanted == Rank::Shared {
                            return Err(JoinError::DefinedTwice { name: unique, first, second });
                        } else if !agrees(&all[known], declared, conventions.promises) {
                            let [first_has, second_has] =
                                [&all[known], declared].map(|each| describe(name, each));
                            return Err(JoinError::Mismatch { first, first_has, second, second_has });
                        }
                        known
                    }
                };
            }
        }
    }
    for (index, &owner) in owners.iter().enumerate() {
        for item in all[Symbol::new(index)].items_mut() {
            if let Item::Address { symbol, .. } = item {
                *symbol = maps[owner][*symbol];
            }
        }
    }
    for ((_, part), map) in parts.iter().zip(&maps) {
        all.doubts.extend_from_slice(&part.symbols.doubts);
        all.constructors.extend(part.symbols.constructors.iter().map(|&constructor| map[constructor]));
    }
    Ok(maps)
}

/// Whether code that was written for `expected`, and makes these promises, can use `found`.
fn agrees(found: &Declaration, expected: &Declaration, promises: Promises) -> bool {
    use Declaration::{Array, Data, Extern, Function, Scalar};
    let alike = |a: &Type, b: &Type| a.representation() == b.representation();
    match (found, expected) {
        // Old C declares functions loosely.
        (Function(_) | Extern { .. }, Extern { .. }) if promises.calls_c_exactly => true,
        (Extern { signature: a, .. }, Extern { signature: b, .. }) => a == b,
        (Function(a), Extern { signature: b, .. }) => {
            (a.params.len(), a.is_variadic) == (b.params.len(), b.is_variadic)
                && a.params
                    .iter()
                    .zip(&b.params)
                    .chain(a.result.iter().zip(&b.result))
                    .all(|(a, b)| alike(a, b))
        }
        (Scalar { ty: a, .. }, Scalar { ty: b, .. })
        | (Array { element: a, .. }, Array { element: b, .. }) => alike(a, b),
        (found, expected) => matches!((found, expected), (Data(_), Data(_))),
    }
}

fn describe(name: &str, declaration: &Declaration) -> String {
    match declaration {
        Declaration::Function(signature) | Declaration::Extern { signature, .. } => {
            let Signature { params, result, is_variadic } = signature;
            let params = params.iter().map(Type::to_string).chain(is_variadic.then(|| "...".to_owned()));
            format!("{name}({}): {}", params.collect::<Vec<_>>().join(", "), result.unwrap_or_default())
        }
        Declaration::Scalar { ty, .. } => format!("global {name}: {ty}"),
        Declaration::Array { cells, element, .. } => format!("global {name}[{cells}]: {element}"),
        Declaration::Data(_) => format!("data {name}"),
    }
}

fn undeclared_callees(func: &Function) -> impl Iterator<Item = (Const, &str)> {
    func.pooled_consts().filter_map(|callee| {
        if let Const::External(name) = callee { Some((callee, func.text(name))) } else { None }
    })
}

/// Gives the undeclared callees their symbols, and makes sure that each direct call fits.
fn bind_calls(
    func: &mut Function,
    symbols: &Symbols,
    sources: &Sources,
    promises: Promises,
) -> Result<(), JoinError> {
    let bind = |func: &mut Function, call: Call, pos: Pos| {
        let symbol = match func.const_of(call.callee) {
            Some(Const::External(name)) => symbols.lookup(func.text(name)),
            Some(Const::Symbol(symbol)) => Some(symbol),
            _ => None,
        };
        let Some(symbol) = symbol else { return Ok(call) };
        func.precedes_main |= func.is_fragment() && symbols.name(symbol) == "main";
        let callee = match symbols[symbol].signature() {
            Some(signature) if signature.fits(func, call) => Const::Symbol(symbol),
            Some(_) if promises.calls_c_exactly => Const::Function(symbol),
            _ => {
                let place = sources.locate(pos).map_or(func.name().to_owned(), |place| place.to_string());
                return Err(JoinError::Call {
                    place,
                    callee: describe(symbols.name(symbol), &symbols[symbol]),
                });
            }
        };
        Ok(Call { callee: func.constant(callee), ..call })
    };
    for block in func.blocks().collect::<Vec<_>>() {
        for id in func.inst_ids(block) {
            if let Inst::Call(call) = func[id].inst {
                let call = bind(func, call, func[id].pos)?;
                func.replace(id, Inst::Call(call));
            }
        }
        if let Terminator::Invoke(call) = func.terminator(block) {
            let call = bind(func, call, func.terminator_pos(block))?;
            func.replace_terminator(block, Terminator::Invoke(call));
        }
    }
    Ok(())
}
