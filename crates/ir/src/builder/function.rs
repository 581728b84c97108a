//! A function under construction: its names and labels, and the checks on what is added.

use rustc_hash::{FxHashMap, FxHashSet};

use super::value::Repr;
use super::{BuildError, Label, Misuse, ModuleBuilder, Value, Variable};
use crate::{
    Addressing, Block, Call, Claim, Const, Declaration, EntityRef, Function, Inst, Operand, Pos, Symbol,
    Terminator, Type, Var,
};

/// Adds statements in the order of a listing: control runs on into the next [`Label`] that is placed.
///
/// ```
/// # use cfgopt_ir::{BinaryOp, ModuleBuilder, Type};
/// # let mut module = ModuleBuilder::new();
/// let main = module.function("main", &[], Type::INT)?;
/// let mut f = module.define(main);
/// let (i, top, done) = (f.variable("i", Type::INT), f.label("top"), f.label("done"));
/// f.place(top);
/// let is_small = f.binary(BinaryOp::Lt, i, 3);
/// f.jump_unless(is_small, done);
/// f.print(&[i.into()]);
/// let next = f.binary(BinaryOp::Add, i, 1);
/// f.assign(i, next);
/// f.jump(top);
/// f.place(done);
/// f.ret(0);
/// f.finish()?;
/// # Ok::<(), cfgopt_ir::BuildError>(())
/// ```
#[must_use = "a function is added to its module by `finish`"]
pub struct FunctionBuilder<'m> {
    pub(super) module: &'m mut ModuleBuilder,
    pub(super) symbol: Symbol,
    pub(super) func: Function,
    params: Vec<Variable>,
    /// The last block in the layout so far. Statements go there while it has no terminator.
    current: Block,
    unplaced: FxHashSet<Block>,
    pub(super) first_jumps: FxHashMap<Block, Pos>,
    pub(super) pos: Pos,
    error: Option<(Pos, Misuse)>,
}

/// Names, labels and the end.
impl<'m> FunctionBuilder<'m> {
    pub(super) fn new(module: &'m mut ModuleBuilder, symbol: Symbol) -> Self {
        let symbols = &module.module.symbols;
        let name = if symbol.index() < symbols.count() { symbols.name(symbol) } else { "?" };
        let names = module.undefined.get(&symbol).cloned();
        let error = names.is_none().then(|| (Pos::NONE, Misuse::CannotDefine(name.to_owned())));
        let types = names
            .as_ref()
            .and_then(|_| symbols[symbol].signature())
            .map(|signature| signature.params.clone());
        let mut func = Function::new(name, symbol);
        let current = func.new_block_after(Block::ENTRY);
        func.jump(Block::ENTRY, current, &[]);
        let (params, unplaced, first_jumps) = Default::default();
        let mut this =
            Self { module, symbol, func, params, current, unplaced, first_jumps, pos: Pos::NONE, error };
        this.params = names
            .iter()
            .flatten()
            .zip(types.into_iter().flatten())
            .map(|(name, ty)| this.variable(name, ty))
            .collect();
        this.func.params = this.params.iter().map(|param| param.var).collect();
        this
    }

    /// The parameters, which may be assigned like any variable.
    pub fn params(&self) -> &[Variable] {
        &self.params
    }

    /// The function or global with this name.
    pub fn lookup(&self, name: &str) -> Option<Symbol> {
        self.module.lookup(name)
    }

    /// Names the file that [`at`](Self::at) speaks of, from now on and in later functions too.
    pub fn in_file(&mut self, name: &str) {
        self.module.places.enter(name);
    }

    /// Gives what follows a place in the source, for faults, debuggers, profiles and views. Both count from 1.
    pub fn at(&mut self, line: u32, column: u32) {
        self.pos = Pos { line: self.module.places.line(line, &mut self.module.module.sources), column };
        if self.func.pos == Pos::NONE {
            self.func.pos = self.pos;
        }
    }

    /// A new variable. Its name is only for printing, and may repeat.
    pub fn variable(&mut self, name: &str, ty: Type) -> Variable {
        let name = self.func.new_name(name, if name.is_empty() { Claim::Derived } else { Claim::Preferred });
        Variable { owner: self.symbol, var: self.func.new_var(name, ty) }
    }

    /// The variable that stands for one from [`ModuleBuilder::global`].
    pub fn global(&mut self, symbol: Symbol) -> Variable {
        let symbols = &self.module.module.symbols;
        match symbols.get(symbol) {
            Some(&Declaration::Scalar { ty, .. }) => {
                Variable { owner: self.symbol, var: self.func.global_var(symbol, symbols.name(symbol), ty) }
            }
            other => {
                self.fail(
                    other.map_or(Misuse::Foreign, |_| Misuse::NotAScalar(symbols.name(symbol).to_owned())),
                );
                self.variable("", Type::INT)
            }
        }
    }

    /// A string literal.
    pub fn string(&mut self, text: &str) -> Value {
        let text = Const::Str(self.func.intern(text));
        Value(Repr::Local(self.symbol, self.func.constant(text)))
    }

    /// A new label. Its name is only for printing, and may repeat.
    pub fn label(&mut self, name: &str) -> Label {
        let block = self.func.new_block_before(Block::EXIT);
        let name = self.func.new_name(name, if name.is_empty() { Claim::Derived } else { Claim::Preferred });
        self.func.set_label(block, name);
        self.unplaced.insert(block);
        Label { owner: self.symbol, block }
    }

    /// Puts the label before the next statement.
    pub fn place(&mut self, label: Label) {
        let block = self.target(label);
        if !self.unplaced.remove(&block) {
            return self.fail(Misuse::PlacedTwice(self.label_name(block)));
        }
        if !self.is_terminated() {
            self.func.jump(self.current, block, &[]);
        }
        self.func.move_block_after(block, self.current);
        self.func.set_block_pos(block, self.pos);
        self.current = block;
    }

    /// Whether the last statement was a jump or return, so that a label has to come next.
    pub fn is_terminated(&self) -> bool {
        self.func.terminator(self.current) != Terminator::Open
    }

    /// Checks the function and adds it to the module, or gives the first misuse.
    pub fn finish(mut self) -> Result<(), BuildError> {
        if !self.is_terminated() {
            self.fail(Misuse::RunsOffTheEnd);
        }
        let unplaced: Vec<Block> = self.func.blocks().filter(|block| self.unplaced.contains(block)).collect();
        if let Some((&block, &pos)) = unplaced.iter().find_map(|block| self.first_jumps.get_key_value(block))
        {
            self.error.get_or_insert((pos, Misuse::NeverPlaced(self.label_name(block))));
        }
        if self.error.is_none() {
            self.func.remove_blocks(&unplaced);
            if let Err(violation) = crate::verify(&self.func, &self.module.module.symbols) {
                self.error = Some((
                    Pos { line: violation.line.unwrap_or(0), column: 1 },
                    Misuse::Invalid(violation.problem),
                ));
            }
        }
        if let Some((pos, misuse)) = self.error {
            return Err(BuildError {
                function: Some(self.func.name().to_owned()),
                line: self.module.module.sources.locate(pos).map(|place| place.line),
                misuse,
            });
        }
        self.module.add(self.symbol, self.func);
        Ok(())
    }
}

impl FunctionBuilder<'_> {
    pub(super) fn fail(&mut self, misuse: Misuse) {
        self.error.get_or_insert((self.pos, misuse));
    }

    pub(super) fn label_name(&self, block: Block) -> String {
        self.func.spelling(self.func.label(block)).to_owned()
    }

    pub(super) fn target(&mut self, label: Label) -> Block {
        if label.owner == self.symbol && label.block.index() < self.func.block_capacity() {
            return label.block;
        }
        self.fail(Misuse::Foreign);
        self.current
    }

    pub(super) fn operand(&mut self, value: impl Into<Value>) -> Operand {
        let symbols = &self.module.module.symbols;
        let misuse = match value.into().0 {
            Repr::Local(owner, operand) if owner == self.symbol && self.func.has(operand) => return operand,
            Repr::Local(..) => Misuse::Foreign,
            Repr::Const(Const::Symbol(symbol)) if symbols.get(symbol).is_none() => Misuse::Foreign,
            Repr::Const(Const::Symbol(symbol)) if matches!(symbols[symbol], Declaration::Scalar { .. }) => {
                Misuse::ScalarAsValue(symbols.name(symbol).to_owned())
            }
            Repr::Const(Const::Symbol(symbol)) => return self.func.constant(symbols.address(symbol)),
            Repr::Const(constant) => return self.func.constant(constant),
        };
        self.fail(misuse);
        Operand::ZERO
    }

    pub(super) fn typed(&mut self, value: impl Into<Value>, wanted: Type, what: &'static str) -> Operand {
        let operand = self.operand(value);
        let found = self.func.type_of(operand);
        if found.representation() != wanted.representation() {
            let literal = self.func.const_of(operand).filter(|_| wanted.representation().is_narrow());
            if let Some(fitted) = literal.and_then(|literal| literal.converted(wanted)) {
                return self.func.constant(fitted);
            }
            self.fail(Misuse::Mismatch { what, wanted, found });
        }
        operand
    }

    /// An integer, a truth value or a character.
    pub(super) fn tested(&mut self, value: impl Into<Value>) -> Operand {
        let operand = self.operand(value);
        if let found @ (Type::FLOAT | Type::F32 | Type::STR) = self.func.type_of(operand) {
            self.fail(Misuse::Mismatch { what: "the value that is tested", wanted: Type::INT, found });
        }
        operand
    }

    pub(super) fn operands(&mut self, values: &[Value]) -> crate::Operands {
        let operands: Vec<Operand> = values.iter().map(|&value| self.operand(value)).collect();
        self.func.new_operands(&operands)
    }

    pub(super) fn cell(&mut self, base: Value, index: Value) -> (Addressing, Operand, Operand) {
        let (base, index) =
            (self.typed(base, Type::INT, "the address"), self.typed(index, Type::INT, "the index"));
        (if index == Operand::ZERO { Addressing::Pointer } else { Addressing::Index }, base, index)
    }

    /// The type of the result, and the call without a destination.
    pub(super) fn direct_call(&mut self, function: Symbol, args: &[Value]) -> (Type, Call) {
        let address = self.operand(function);
        let callee =
            self.func.symbol_of(address).map_or(address, |symbol| self.func.constant(Const::Symbol(symbol)));
        let symbols = &self.module.module.symbols;
        let name = || symbols.get(function).map_or("", |_| symbols.name(function)).to_owned();
        let signature = symbols.get(function).and_then(Declaration::signature).cloned();
        let mut operands = Vec::new();
        match &signature {
            None => self.fail(Misuse::NotAFunction(name())),
            Some(signature) if !signature.takes(args.len()) => {
                self.fail(Misuse::Arity {
                    callee: name(),
                    wanted: signature.params.len(),
                    given: args.len(),
                });
            }
            Some(signature) => {
                for (index, &arg) in args.iter().enumerate() {
                    operands.push(match signature.params.get(index) {
                        Some(&ty) => self.typed(arg, ty, "an argument"),
                        None => self.promoted(arg),
                    });
                }
            }
        }
        (
            signature.and_then(|signature| signature.result).unwrap_or_default(),
            Call { dest: None.into(), callee, args: self.func.new_operands(&operands) },
        )
    }

    /// Whether there is a block to add to.
    pub(super) fn is_open(&mut self) -> bool {
        if self.is_terminated() {
            self.fail(Misuse::AfterTerminator);
        } else if self.func.block_pos(self.current) == Pos::NONE {
            self.func.set_block_pos(self.current, self.pos);
        }
        !self.is_terminated()
    }

    pub(super) fn push(&mut self, inst: Inst) {
        if self.is_open() {
            self.func.push(self.current, inst, self.pos);
        }
    }

    pub(super) fn result(&mut self, ty: Type, inst: impl FnOnce(Var) -> Inst) -> Value {
        let dest = self.func.new_temp(ty);
        self.push(inst(dest));
        Value(Repr::Local(self.symbol, dest.into()))
    }

    pub(super) fn end(&mut self, terminator: Terminator, labels: &[Label]) {
        let targets: Vec<Block> = labels.iter().map(|&label| self.target(label)).collect();
        for &target in &targets {
            self.first_jumps.entry(target).or_insert(self.pos);
        }
        if self.is_open() {
            self.func.terminate(self.current, terminator, self.pos, &targets);
        }
    }

    pub(super) fn leave(&mut self, terminator: Terminator) {
        if self.is_open() {
            self.func.terminate(self.current, terminator, self.pos, &[Block::EXIT]);
        }
    }
}
