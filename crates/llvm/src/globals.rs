//! Declares a module's functions, variables and aliases, so that any body can then be read by itself.

use cfgopt_formats::Diagnostic;
use cfgopt_ir::{Builtin, Data, Declaration, Linkage, Symbol, Symbols};
use cfgopt_target::c_library;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cursor::{Cursor, Ident, Result, decoded};
use crate::header::{Header, MAIN_PARAMS, Visibility};
use crate::outline::{Entity, Outline};
use crate::types::{Ty, Types};

/// What a name with `@` stands for.
#[derive(Clone, Copy)]
pub(crate) enum Global<'a> {
    Symbol {
        symbol: Symbol,
        is_cold: bool,
    },
    /// The cursor is at the constant that it means.
    Alias(Cursor<'a>),
    /// Its address cannot be computed. The text says what it is.
    Opaque(&'static str),
}

pub(crate) struct Definition<'a> {
    pub(crate) symbol: Symbol,
    pub(crate) start: Cursor<'a>,
    pub(crate) body: Cursor<'a>,
    pub(crate) end: Cursor<'a>,
}

/// A global variable whose first value is still to be read.
pub(crate) struct Variable<'a> {
    pub(crate) symbol: Symbol,
    /// At its type.
    pub(crate) start: Cursor<'a>,
    pub(crate) end: usize,
}

#[derive(Default)]
pub(crate) struct Globals<'a> {
    pub(crate) symbols: Symbols,
    /// By their spelling in the file. Intrinsics are not here.
    pub(crate) names: FxHashMap<&'a str, Global<'a>>,
    pub(crate) definitions: Vec<Definition<'a>>,
    pub(crate) variables: Vec<Variable<'a>>,
    /// The aliases that other modules can see.
    pub(crate) public_aliases: Vec<Ident<'a>>,
    /// At the types of `llvm.global_ctors` and `llvm.global_dtors`.
    pub(crate) constructors: Option<Cursor<'a>>,
    pub(crate) destructors: Option<Cursor<'a>>,
    /// A variable that makes the loader run code, in a way that we cannot.
    pub(crate) loader_section: Option<Ident<'a>>,
    /// The tables that clang makes of a switch, whose entries are distances from the table. Only
    /// `llvm.load.relative` reads them, so ours hold the addresses, which need not be near.
    pub(crate) relative_tables: FxHashSet<Symbol>,
    thread_locals: Vec<Ident<'a>>,
}

/// What follows a variable's first value.
#[derive(Default)]
struct Placement<'a> {
    align: Option<u64>,
    section: &'a str,
}

/// The name that the linker sees. A first byte of 1 only tells LLVM to add no prefix.
pub(crate) fn linker_name(name: Ident<'_>, is_apple: bool) -> String {
    let text = decoded(name.text);
    match text.strip_prefix('\u{1}').filter(|exact| exact.len() > 1) {
        Some(exact) => exact.strip_prefix('_').filter(|_| is_apple).unwrap_or(exact).to_owned(),
        None => text.into_owned(),
    }
}

impl<'a> Globals<'a> {
    pub(crate) fn new(outline: &Outline<'a>, types: &mut Types<'_>, errors: &mut Vec<Diagnostic>) -> Self {
        let mut globals = Self::default();
        globals.names.reserve(outline.entities.len());
        for entity in &outline.entities {
            let declared = match *entity {
                Entity::Global { name, rest, end } => globals.variable(types, name, rest, end),
                Entity::Function { start, body, end } => types
                    .header(start, body.unwrap_or(end).offset(), outline)
                    .and_then(|header| globals.function(types, &header, start, body, end)),
            };
            errors.extend(declared.err());
        }
        if !globals.thread_locals.is_empty() && !globals.has_one_thread() {
            for name in &globals.thread_locals {
                globals.names.insert(name.text, Global::Opaque("the thread-local variable"));
            }
        }
        globals
    }

    /// Whether this is a whole program, which uses nothing from outside that could start a thread.
    fn has_one_thread(&self) -> bool {
        const MAY_START_ONE: [&str; 9] = [
            "pthread_create",
            "thrd_create",
            "timer_create",
            "mq_notify",
            "aio_",
            "lio_",
            "clone",
            "dlopen",
            "dlsym",
        ];
        let is_harmless = |name: &str| {
            let is_of_c = c_library::prototype(name).is_some()
                || ["__isoc", "__errno", "__ctype", "__assert"].iter().any(|start| name.starts_with(start));
            is_of_c && !MAY_START_ONE.iter().any(|start| name.starts_with(start))
        };
        let mut externals =
            self.symbols.iter().filter(|(_, _, declared)| matches!(declared, Declaration::Extern { .. }));
        self.symbols.lookup("main").is_some_and(|main| matches!(self.symbols[main], Declaration::Function(_)))
            && externals.all(|(_, name, _)| is_harmless(name))
    }

    fn name(&mut self, name: Ident<'a>, global: Global<'a>) -> Result<()> {
        match self.names.insert(name.text, global) {
            Some(_) => Err(name.error(format!("`@{}` is declared twice", name.text))),
            None => Ok(()),
        }
    }

    fn declare(
        &mut self,
        types: &Types<'_>,
        name: Ident<'a>,
        declaration: Declaration,
        is_cold: bool,
    ) -> Result<Symbol> {
        let is_external = matches!(declaration, Declaration::Extern { .. });
        let symbol = match self.symbols.declare(&linker_name(name, types.machine().is_apple), declaration) {
            Ok(symbol) => symbol,
            // Two spellings may lead to one function.
            Err(earlier) if is_external && self.symbols[earlier].signature().is_some() => earlier,
            Err(_) => return Err(name.error(format!("`@{}` is declared twice", name.text))),
        };
        self.name(name, Global::Symbol { symbol, is_cold }).map(|()| symbol)
    }

    fn function(
        &mut self,
        types: &Types<'_>,
        header: &Header<'a>,
        start: Cursor<'a>,
        body: Option<Cursor<'a>>,
        end: Cursor<'a>,
    ) -> Result<()> {
        let (name, visibility) = (header.name, header.lead.visibility);
        if name.text.starts_with("llvm.") {
            return Ok(());
        }
        if visibility == Visibility::Weak {
            return self.name(name, Global::Opaque("the weak reference"));
        }
        let mut signature = types.signature(&header.params, header.lead.result, header.is_variadic);
        if header.is_bare_main() {
            signature.params = MAIN_PARAMS.map(|(_, ty)| ty).into();
        }
        // The copies in C's headers reach into the library's private parts.
        let body =
            body.filter(|_| visibility != Visibility::Available || c_library::prototype(name.text).is_none());
        let Some(body) = body else {
            let param_names = (1..=signature.params.len()).map(|index| format!("a{index}").into()).collect();
            return self
                .declare(types, name, Declaration::Extern { signature, param_names }, header.is_cold)
                .map(drop);
        };
        let symbol = self.declare(types, name, Declaration::Function(signature), header.is_cold)?;
        self.symbols.set_linkage(symbol, header.lead.linkage());
        self.definitions.push(Definition { symbol, start, body, end });
        Ok(())
    }

    fn variable(
        &mut self,
        types: &mut Types<'_>,
        name: Ident<'a>,
        mut cursor: Cursor<'a>,
        end: usize,
    ) -> Result<()> {
        let (mut visibility, mut obstacle, mut is_thread_local) = (Visibility::Public, None, false);
        let kind = loop {
            let start = cursor;
            match cursor.word() {
                kind @ ("global" | "constant" | "alias" | "ifunc") => break kind,
                "" => return Err(start.expected("`global`, `constant` or `alias`")),
                "thread_local" => is_thread_local = true,
                "addrspace" if !cursor.rest().starts_with(b"(0)") => obstacle = Some("the address space of"),
                word => visibility = Visibility::named(word).unwrap_or(visibility),
            }
            if cursor.peek() == b'(' {
                cursor.skip()?;
            }
        };
        let start = cursor;
        let ty = types.read(&mut cursor)?;
        match (kind, name.text) {
            (_, "llvm.global_ctors") => self.constructors = Some(start),
            (_, "llvm.global_dtors") => self.destructors = Some(start),
            (_, special) if special.starts_with("llvm.") => {}
            ("ifunc", _) => self.name(name, Global::Opaque("the indirect function"))?,
            ("alias", _) => {
                cursor.expect(b',')?;
                // A constant expression stands without its type.
                if crate::type_syntax::starts_type(cursor.peek_word()) {
                    types.read(&mut cursor)?;
                }
                self.name(name, Global::Alias(cursor))?;
                self.public_aliases.extend((visibility == Visibility::Public).then_some(name));
            }
            _ => {
                let is_import = matches!(visibility, Visibility::External | Visibility::Available);
                let placement = Placement::read(cursor, end)?;
                let align = placement.align.unwrap_or(types.align(ty));
                if placement.is_for_loader() {
                    self.loader_section.get_or_insert(name);
                }
                let obstacle = obstacle.or(match visibility {
                    Visibility::Weak => Some("the weak reference"),
                    _ if is_import => is_thread_local.then_some("the thread-local variable"),
                    _ => size_obstacle(types, ty, align),
                });
                if let Some(obstacle) = obstacle {
                    return self.name(name, Global::Opaque(obstacle));
                }
                let (align, is_const) =
                    if is_import { (Data::USUAL_ALIGN, false) } else { (align as u32, kind == "constant") };
                let symbol = self.declare(
                    types,
                    name,
                    Declaration::Data(Data { items: Vec::new(), align, is_const }),
                    false,
                )?;
                let linkage = match visibility {
                    _ if is_import => Linkage::Import,
                    _ if is_thread_local => Linkage::Private,
                    Visibility::Internal => Linkage::Private,
                    _ => Linkage::Export,
                };
                self.symbols.set_linkage(symbol, linkage);
                let has_table_name = name.text.starts_with("reltable.") || name.text.contains(".rel");
                let has_distances = cursor.eat(b'[') && cursor.eat_word("i32") && cursor.is_word("trunc");
                if has_table_name && has_distances && visibility == Visibility::Internal {
                    self.relative_tables.insert(symbol);
                }
                self.thread_locals.extend(is_thread_local.then_some(name));
                self.variables.extend((!is_import).then_some(Variable { symbol, start, end }));
            }
        }
        Ok(())
    }
}

fn size_obstacle(types: &Types<'_>, ty: Ty, align: u64) -> Option<&'static str> {
    match types.size(ty) {
        _ if align > Builtin::MAX_ALIGN as u64 => Some("the over-aligned variable"),
        Some(size) if size < Data::MAX_SIZE => None,
        _ => Some("the over-large variable"),
    }
}

impl<'a> Placement<'a> {
    fn read(mut cursor: Cursor<'a>, end: usize) -> Result<Self> {
        let mut placement = Self::default();
        while cursor.offset() < end {
            if cursor.eat_word("align") {
                placement.align = Some(cursor.alignment()?);
            } else if cursor.eat_word("section") {
                placement.section = cursor.string()?;
            } else {
                cursor.skip()?;
            }
        }
        Ok(placement)
    }

    fn is_for_loader(&self) -> bool {
        ["init_array", "fini_array", ".ctors", ".dtors", "__mod_init_func"]
            .iter()
            .any(|name| self.section.contains(name))
    }
}

/// A number for each label whose address is taken, by the names of its function and itself. None is 0.
pub(crate) fn number_labels(text: &str) -> FxHashMap<(&str, &str), i64> {
    const WORD: &str = "blockaddress";
    let mut numbers = FxHashMap::default();
    for at in memchr::memmem::find_iter(text.as_bytes(), WORD) {
        if let Ok((function, label)) = block_address(&mut Cursor::at(text, at + WORD.len())) {
            let next = numbers.len() as i64 + 1;
            numbers.entry((function.text, label.text)).or_insert(next);
        }
    }
    numbers
}

/// `(@function, %label)`
pub(crate) fn block_address<'a>(cursor: &mut Cursor<'a>) -> Result<(Ident<'a>, Ident<'a>)> {
    cursor.expect(b'(')?;
    let function = cursor.ident(b'@')?;
    cursor.expect(b',')?;
    let label = cursor.ident(b'%')?;
    cursor.expect(b')')?;
    Ok((function, label))
}
