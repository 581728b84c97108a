//! Links the runtime, which is the TAC in this folder, into a module, and writes calls of it. Only what a
//! program uses is kept.
//!
//! A text is the byte address of a string that ends in 0, or is 0 for the empty one. Printers take, and
//! parsers give, a value's word.

use std::ops::Range;

use cfgopt_formats::tac;
use cfgopt_ir::{
    Block, Call, Const, Cursor, EntityRef, FloatStyle, Inst, Module, Operand, Pos, Raw, Scalar, Sources,
    Symbol, Symbols, Table, Terminator, Type, UnaryOp, Var,
};
use rustc_hash::FxHashMap;

use crate::Machine;

const SOURCE: &str = concat!(
    include_str!("c.tac"),
    include_str!("output.tac"),
    include_str!("floats.tac"),
    include_str!("faults.tac"),
    include_str!("memory.tac"),
    include_str!("input.tac"),
    include_str!("formats.tac"),
    include_str!("start.tac"),
);

const POSIX: &str = include_str!("posix.tac");
const WASI: &str = concat!(
    include_str!("wasi/system.tac"),
    include_str!("wasi/heap.tac"),
    include_str!("wasi/library.tac"),
    include_str!("wasi/decimal.tac"),
);

/// Asks `dlsym` for the definition that comes after ours.
const RTLD_NEXT: i64 = -1;

pub(super) struct Runtime {
    /// As they are in its source, and what each is in the program.
    own: Symbols,
    linked: Table<Symbol, Symbol>,
    /// The indexes of those in the program.
    symbols: Range<usize>,
    c_names: FxHashMap<Symbol, String>,
    /// The functions of C that the runtime may call, but whose names the program exports as its own.
    hidden: Vec<String>,
    float_style: FloatStyle,
    sources: Sources,
}

impl Runtime {
    pub(super) fn link(module: &mut Module, exported: &[Symbol], machine: Machine) -> Self {
        let source = [SOURCE, if machine == Machine::Wasm { WASI } else { POSIX }].concat();
        let runtime = tac::read(&source, &Default::default()).expect("the runtime is valid TAC");
        let first = module.symbols.count();
        let linked: Table<_, Symbol> = runtime
            .symbols
            .iter()
            .map(|(_, name, declared)| super::declare(module, name, declared.clone()))
            .collect();
        for mut func in runtime.functions {
            let symbol = linked[func.symbol().expect("the runtime has only functions")];
            Raw(&mut func).relink(module.symbols.name(symbol), symbol, |symbol| linked[symbol]);
            // Its lines are none of the program's.
            Raw(&mut func).map_positions(|_| Pos::NONE);
            module.functions.push(func);
        }
        let c_names: FxHashMap<Symbol, String> = runtime
            .symbols
            .iter()
            .filter_map(|(symbol, name, _)| Some((linked[symbol], name.strip_prefix("c.")?.to_owned())))
            .collect();
        // WebAssembly's exports have a name space of their own.
        let is_of_c =
            |name: &&str| machine != Machine::Wasm && runtime.symbols.lookup(&format!("c.{name}")).is_some();
        let names = exported.iter().map(|&symbol| module.symbols.name(symbol));
        let hidden = names.filter(is_of_c).map(str::to_owned).collect();
        let (float_style, sources) = (module.conventions.float_style, module.sources.clone());
        Self {
            own: runtime.symbols,
            linked,
            symbols: first..module.symbols.count(),
            c_names,
            hidden,
            float_style,
            sources,
        }
    }

    pub(super) fn defines(&self, symbol: Symbol) -> bool {
        self.symbols.contains(&symbol.index())
    }

    /// Whether the program cannot name it: it is the runtime's own, or was added to start the program.
    pub(super) fn is_internal(&self, symbols: &Symbols, symbol: Symbol) -> bool {
        symbol.index() >= self.symbols.start && symbols.name(symbol).starts_with("rt.")
    }

    /// C's function `name`, if the layer under the runtime defines it.
    pub(super) fn library_function(&self, name: &str) -> Option<Symbol> {
        Some(self.linked[self.own.lookup(&format!("libc.{name}"))?])
    }

    /// The name that one of the runtime's externs has in C.
    pub(super) fn c_name(&self, symbol: Symbol) -> Option<&str> {
        self.c_names.get(&symbol).map(String::as_str)
    }

    /// The address of C's function `name`, looked up as the program runs, if ours hides it from the linker.
    pub(super) fn find_hidden(&self, at: &mut Cursor<'_>, name: &str) -> Option<Operand> {
        self.hidden.iter().find(|hidden| *hidden == name)?;
        let name = text(at, name);
        let args = [at.func.int(RTLD_NEXT), word(at, name)];
        Some(self.call(at, "c.dlsym", &args))
    }

    pub(super) fn symbol(&self, name: &str) -> Symbol {
        self.linked[self.own.lookup(name).unwrap_or_else(|| panic!("the runtime has no `{name}`"))]
    }

    pub(super) fn address(&self, at: &mut Cursor<'_>, name: &str) -> Operand {
        at.func.constant(Const::Symbol(self.symbol(name)))
    }

    pub(super) fn global(&self, at: &mut Cursor<'_>, name: &str) -> Var {
        at.func.global_var(self.symbol(name), name, Type::INT)
    }

    pub(super) fn call(&self, at: &mut Cursor<'_>, name: &str, args: &[Operand]) -> Operand {
        let callee = self.address(at, name);
        at.call(Type::INT, callee, args)
    }

    pub(super) fn free(&self, at: &mut Cursor<'_>, cells: Operand) {
        let block = at.unary(UnaryOp::Bytes, Type::INT, cells);
        let callee = self.find_hidden(at, "free").unwrap_or_else(|| self.address(at, "c.free"));
        let args = at.func.new_operands(&[block]);
        at.push(Inst::Call(Call { dest: None.into(), callee, args }));
    }

    /// Calls a function that never returns.
    pub(super) fn leave(&self, at: &mut Cursor<'_>, name: &str, args: &[Operand]) {
        self.call(at, name, args);
        at.terminate(Terminator::Halt, &[Block::EXIT]);
    }

    /// Where the author wrote what is being added, as the word of a text. That is empty if nobody did.
    pub(super) fn place(&self, at: &mut Cursor<'_>) -> Operand {
        let place =
            text(at, &self.sources.locate(at.pos).map_or(String::new(), |location| location.to_string()));
        word(at, place)
    }

    pub(super) fn fault(&self, at: &mut Cursor<'_>, message: &str) {
        let args = [self.place(at), text(at, message)];
        self.leave(at, "rt.fault", &args);
    }

    pub(super) fn printer(&self, at: &mut Cursor<'_>, value: Operand) -> Operand {
        match (widened(at.func.type_of(value)).representation(), self.float_style) {
            (Scalar::Float, FloatStyle::SeventeenDecimals) => self.address(at, "rt.print_bril_float"),
            (scalar, _) => self.address(at, &format!("rt.print_{}", scalar.name())),
        }
    }

    pub(super) fn parser(&self, at: &mut Cursor<'_>, ty: Type) -> Operand {
        let parsed = if matches!(ty, Type::I8 | Type::I16 | Type::I32) { ty } else { widened(ty) };
        self.address(at, &format!("rt.parse_{}", parsed.representation().name()))
    }

    pub(super) fn print(&self, at: &mut Cursor<'_>, value: Operand) {
        let (printer, word) = (self.printer(at, value), word(at, value));
        at.call(Type::INT, printer, &[word]);
    }

    pub(super) fn put(&self, at: &mut Cursor<'_>, byte: u8) {
        let byte = at.func.int(byte.into());
        self.call(at, "rt.put", &[byte]);
    }
}

pub(super) fn text(at: &mut Cursor<'_>, text: &str) -> Operand {
    let text = Const::Str(at.func.intern(text));
    at.func.constant(text)
}

/// The type of textbook TAC that has the same words.
fn widened(ty: Type) -> Type {
    match ty {
        Type::F32 => Type::FLOAT,
        _ if ty.is_machine() => Type::INT,
        _ => ty,
    }
}

/// A value of any type as an integer.
pub(super) fn word(at: &mut Cursor<'_>, value: Operand) -> Operand {
    if at.func.type_of(value).representation() == Scalar::Int {
        return value;
    }
    let dest = at.func.new_temp(Type::INT);
    assign_word(at, dest, value);
    dest.into()
}

/// Gives `dest` the same word as `arg`. One of them is an integer, and the other has any type.
pub(super) fn assign_word(at: &mut Cursor<'_>, dest: Var, arg: Operand) {
    let (from, to) = (at.func.type_of(arg), at.func[dest].ty);
    let (op, arg) = match (from, to) {
        (Type::F32, _) => (UnaryOp::Bitcast, at.unary(UnaryOp::ResizeFloat, Type::FLOAT, arg)),
        (_, Type::F32) => (UnaryOp::ResizeFloat, at.unary(UnaryOp::Bitcast, Type::FLOAT, arg)),
        (Type::FLOAT, _) | (_, Type::FLOAT) => (UnaryOp::Bitcast, arg),
        _ => (UnaryOp::AsInt, arg),
    };
    at.push(Inst::Unary { op, dest, arg });
}
