//! A whole program: its symbols and functions.

use crate::{
    Builtin, Const, Function, Inst, Linkage, Literal, Operand, Pos, Set, Sources, Symbol, Symbols,
    Terminator, Type, Var,
};

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub symbols: Symbols,
    /// The functions and the fragment, if there is one, in source order.
    pub functions: Vec<Function>,
    pub conventions: Conventions,
    pub sources: Sources,
}

/// The points on which programs differ in meaning. The defaults are TAC's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conventions {
    pub float_style: FloatStyle,
    /// Whether `main` reads its arguments from the input if it is given none.
    pub reads_missing_arguments: bool,
    pub promises: Promises,
}

/// What a program never relies on, which spares some targets work. Forgetting any but the last is safe.
#[derive(Clone, Copy, Debug, Default)]
pub struct Promises {
    /// It reads no new cell before writing it, and no result that was not returned.
    pub needs_no_zeros: bool,
    /// Its integer literals beyond 2⁵³ may be rounded.
    pub tolerates_rounded_literals: bool,
    /// Nothing looks at what its `main` returns.
    pub needs_no_exit_status: bool,
    /// It uses only every fourth cell, as if addresses counted bytes, and no object outlives the call that
    /// made it.
    pub allocates_frame_bytes: bool,
    /// Its calls of C are already as the platform wants them, whatever the library's headers say.
    pub calls_c_exactly: bool,
}

impl Module {
    /// Where a run starts: the fragment, or else `main`.
    pub fn start(&self) -> Option<&Function> {
        self.functions.iter().find(|func| func.is_fragment()).or_else(|| self.function("main"))
    }

    /// Whether a run starts at a `main` that takes `argc` and `argv`, as C's does.
    pub fn has_c_main(&self) -> bool {
        self.start().is_some_and(|main| main.params().first().is_some_and(|&argc| main[argc].ty == Type::I32))
    }

    /// The functions that may be called from outside the module's code: `main` or else all that are not
    /// private, and the [`roots`](Symbols::roots).
    pub fn entry_points(&self) -> Set<Symbol> {
        let mut entries = Set::new(self.symbols.count());
        entries.extend(self.symbols.roots().chain(self.symbols.lookup("main")));
        if self.start().is_none() {
            let own = self.functions.iter().filter_map(Function::symbol);
            entries.extend(own.filter(|&symbol| self.symbols.linkage(symbol) != Linkage::Private));
        }
        entries
    }

    /// The symbols that code outside the module may use by name: what it exports and imports, its
    /// constructors, and `main` or else all that is not private.
    pub fn seen_from_outside(&self) -> Set<Symbol> {
        let is_library = self.start().is_none();
        let is_seen = |&symbol: &Symbol| match self.symbols.linkage(symbol) {
            Linkage::Export | Linkage::Import => true,
            Linkage::Program => is_library,
            Linkage::Private => false,
        };
        let mut seen = Set::new(self.symbols.count());
        seen.extend(self.symbols.iter().map(|(symbol, ..)| symbol).filter(is_seen));
        seen.extend(self.symbols.constructors.iter().copied().chain(self.symbols.lookup("main")));
        seen
    }

    /// The place of the first thing that only machines have, such as a narrow type or a byte address.
    pub fn first_machine_feature(&self) -> Option<Pos> {
        self.functions.iter().find_map(|func| first_machine_feature(func, &self.symbols))
    }

    /// The text and place of the first thing that cannot be run.
    pub fn first_opaque(&self) -> Option<(&str, Pos)> {
        if let Some(doubt) = self.symbols.doubts.first() {
            return Some(("code whose meaning is unsettled", doubt.pos));
        }
        let has_text = |func: &&Function| func.pooled_consts().any(|each| matches!(each, Const::Str(_)));
        self.functions.iter().filter(has_text).find_map(|func| {
            func.all_stmts().find_map(|stmt| match stmt.inst {
                Inst::Builtin { op: Builtin::Opaque, args, .. }
                    if let Some(Const::Str(text)) = func.const_of(func.operands(args)[0]) =>
                {
                    Some((func.text(text), stmt.pos))
                }
                _ => None,
            })
        })
    }

    /// The variable of the [`start`](Self::start) that `--set name=text` means, and its value.
    pub fn input(&self, name: &str, text: &str) -> Result<(Var, Literal), InputError> {
        let unknown = || InputError::Unknown(name.to_owned());
        let func =
            self.start().filter(|func| func.unassigned() == crate::Unassigned::Input).ok_or_else(unknown)?;
        let locals = func.vars().filter(|&var| !matches!(func[var].storage, crate::Storage::Global(_)));
        let mut candidates = func.inputs().iter().map(|input| input.var).chain(locals);
        let var = candidates.find(|&var| func.var_name(var) == name).ok_or_else(unknown)?;
        let ty = func[var].ty;
        let bad_value = || InputError::BadValue { name: name.to_owned(), text: text.to_owned(), ty };
        Ok((var, Literal::parse(text, ty.representation()).ok_or_else(bad_value)?))
    }

    /// The number of statements and terminators.
    pub fn size(&self) -> usize {
        self.functions.iter().map(Function::size).sum()
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        let symbol = self.symbols.lookup(name)?;
        self.functions.iter().find(|func| func.symbol() == Some(symbol))
    }
}

fn first_machine_feature(func: &Function, symbols: &Symbols) -> Option<Pos> {
    let is_special = |symbol: Symbol| {
        symbols.constructors.contains(&symbol)
            || symbols[symbol].signature().is_some_and(|signature| {
                signature.is_variadic
                    || signature.params.iter().chain(&signature.result).any(|ty| ty.is_machine())
            })
    };
    if func.symbol().is_some_and(is_special) {
        return Some(func.pos);
    }
    let is_machine = |operand: Operand| func.type_of(operand).is_machine();
    for block in func.blocks() {
        for stmt in func.stmts(block) {
            let mut found = match stmt.inst {
                Inst::Unary { op, .. } => op.word().is_some(),
                Inst::Binary { op, .. } => op.is_machine(),
                Inst::Load { addressing, .. } | Inst::Store { addressing, .. } => addressing.counts_bytes(),
                inst => matches!(inst, Inst::Builtin { .. }),
            };
            func.each_operand(&stmt.inst, |operand| found |= is_machine(operand));
            if found || stmt.inst.dest().is_some_and(|dest| is_machine(dest.into())) {
                return Some(stmt.pos);
            }
        }
        let mut found = match func.terminator(block) {
            Terminator::Branch(test) => test.comparison().0.is_machine(),
            end => end == Terminator::Unreachable,
        };
        func.each_terminator_operand(block, |operand| found |= is_machine(operand));
        if found {
            return Some(func.terminator_pos(block));
        }
    }
    None
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InputError {
    #[error("`--set` names `{0}`, which is no variable of the code that runs first")]
    Unknown(String),
    #[error("`{text}` is not a value of type `{ty}`, which `{name}` has")]
    BadValue { name: String, text: String, ty: Type },
}

/// How `print` writes a float.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FloatStyle {
    /// The fewest digits that read back as the same number.
    #[default]
    Shortest,
    SeventeenDecimals,
}
