//! Rewrites a function whose variables have their types: picks float operators, and makes every
//! conversion a statement of its own.

use cfgopt_ir::{
    BinaryOp, Block, Builtin, Call, Condition, Declaration, Inst, Operand, Operands, Pos, Role, Scalar, Stmt,
    Terminator, Type, UnaryOp, Var,
};

use rustc_hash::FxHashSet;

use super::Cells;
use super::Unit;
use super::memory::Memory;
use crate::Diagnostic;
use crate::tac::common::typing::{common_type, computed_type, is_opaque};

pub(super) fn convert(unit: &mut Unit, memory: &Memory<'_>) -> Vec<Diagnostic> {
    let blocks: Vec<Block> = unit.func.all_blocks().collect();
    let mut converter = Converter { unit, memory, out: Vec::new(), pos: Pos::NONE, errors: Vec::new() };
    for block in blocks {
        converter.block(block);
    }
    converter.errors
}

pub(super) struct Converter<'a> {
    pub(super) unit: &'a mut Unit,
    memory: &'a Memory<'a>,
    /// The new statements of the current block.
    out: Vec<Stmt>,
    pub(super) pos: Pos,
    pub(super) errors: Vec<Diagnostic>,
}

impl Converter<'_> {
    fn block(&mut self, block: Block) {
        for (index, id) in self.unit.func.inst_ids(block).enumerate() {
            self.pos = self.unit.func[id].pos;
            self.inst(self.unit.func[id].inst, self.unit.named_types.get(&(block, index)).copied());
        }
        self.pos = self.unit.func.terminator_pos(block);
        let terminator = self.terminator(self.unit.func.terminator(block));
        self.check(self.unit.func.check_terminator_types(terminator, self.memory.symbols));
        self.unit.func.replace_terminator(block, terminator);
        let mut out = std::mem::take(&mut self.out);
        self.unit.func.set_stmts(block, &out);
        out.clear();
        self.out = out;
        for slot in 0..self.unit.func.succs(block).len() {
            self.phi_operands(block, slot);
        }
    }

    pub(super) fn type_of(&self, operand: impl Into<Operand>) -> Type {
        self.unit.func.type_of(operand.into())
    }

    pub(super) fn emit(&mut self, inst: Inst) {
        self.check(self.unit.func.check_types(inst, self.memory.symbols));
        self.out.push(Stmt { inst, pos: self.pos });
    }

    /// Reports what the IR's own rules find, unless there is a better message for this statement.
    fn check(&mut self, checked: Result<(), &str>) {
        if let Err(problem) = checked
            && self.errors.last().is_none_or(|last| last.pos() != self.pos)
        {
            self.errors.push(Diagnostic::new(self.pos, problem));
        }
    }

    /// `named` is the type in its text, if it has one.
    fn inst(&mut self, inst: Inst, named: Option<Type>) {
        let (inst, result) = match inst {
            Inst::Copy { dest, src } => return self.assign(dest, src),
            Inst::Unary { op, dest, arg } => match self.unary(op, dest, arg, named) {
                Inst::Copy { src, .. } => return self.assign(dest, src),
                inst => {
                    (inst, named.or(computed_type(&self.unit.func, inst, |operand| self.type_of(operand))))
                }
            },
            Inst::Binary { op, dest, lhs, rhs } => {
                // Where no variable has a say, a literal takes the type of the result.
                let is_open = lhs.is_const() && (rhs.is_const() || op.shifts()) && !op.gives_truth();
                let ty = Some(self.type_of(dest)).filter(|ty| is_open && ty.representation().is_narrow());
                let lhs = ty.and_then(|ty| self.literal(lhs, ty)).unwrap_or(lhs);
                let (op, lhs, rhs) = self.binary(op, lhs, rhs);
                (Inst::Binary { op, dest, lhs, rhs }, Some(op.result_for(self.unit.func.scalar_of(lhs))))
            }
            Inst::Builtin { op, dest, args } => {
                let (args, ty) = self.builtin(op, dest.expand(), args);
                (Inst::Builtin { op, dest, args }, named.or(Some(ty)))
            }
            Inst::Load { addressing, dest, base, index } if addressing.counts_bytes() => {
                (Inst::Load { addressing, dest, base: self.word(base), index: self.word(index) }, named)
            }
            Inst::Store { addressing, base, index, value } if let Some(ty) = named => {
                let is_word = ty == Type::INT && self.unit.func.scalar_of(value).is_word();
                let value = if is_word && self.type_of(value).layout().is_none() {
                    value
                } else {
                    self.coerce(value, ty)
                };
                (Inst::Store { addressing, base: self.word(base), index: self.word(index), value }, None)
            }
            Inst::Load { addressing, dest, base, index } => {
                let result = self
                    .cell_type(base, dest.into())
                    .or(self.unit.annotated[dest])
                    .or(self.type_of(base).pointee());
                (
                    Inst::Load { addressing, dest, base: self.word(base), index: self.word(index) },
                    Some(result.unwrap_or_default()),
                )
            }
            Inst::Store { addressing, base, index, value } => {
                let value = self.cell_type(base, value).map_or(value, |ty| self.coerce(value, ty));
                (Inst::Store { addressing, base: self.word(base), index: self.word(index), value }, None)
            }
            Inst::Alloc { dest, cells } => (Inst::Alloc { dest, cells: self.word(cells) }, Some(Type::INT)),
            Inst::Free { pointer } => (Inst::Free { pointer: self.word(pointer) }, None),
            Inst::Call(call) => {
                let (call, result) = self.call(call);
                (Inst::Call(call), result)
            }
            Inst::Catch { dest } if !self.unit.is_stated(dest) => (inst, Some(self.thrown())),
            Inst::AddressOf { .. } => (inst, Some(Type::INT)),
            Inst::Read { dest }
                if self.type_of(dest) == Type::STR || self.unit.func.scalar_of(dest).is_machine() =>
            {
                (inst, Some(Type::INT))
            }
            _ => (inst, None),
        };
        let is_arithmetic = matches!(inst, Inst::Unary { .. } | Inst::Binary { .. });
        let fits = |dest: Var, result: Type| match self.type_of(dest).representation() {
            dest if dest == result.representation() => true,
            Scalar::Bool => inst.gives_truth(),
            Scalar::Int | Scalar::Char => is_arithmetic && !is_opaque(result) && !result.is_machine(),
            _ => false,
        };
        match inst.dest().zip(result).filter(|&(dest, result)| !fits(dest, result)) {
            None => self.emit(inst),
            Some((dest, result)) => {
                let is_narrowed = inst.gives_truth() && self.unit.func.scalar_of(dest).is_narrow();
                let temp = self.unit.func.new_temp(if is_narrowed { Type::BOOL } else { result });
                self.emit(inst.with_dest(temp));
                self.assign(dest, temp.into());
            }
        }
    }

    /// The type that the cells at `base` are known to have, if `value` must convert to or from it.
    fn cell_type(&self, base: Operand, value: Operand) -> Option<Type> {
        match self.memory.cells(self.unit, base) {
            _ if self.unit.is_stated(value) => None,
            Some(Cells::Of(ty)) => Some(ty),
            Some(Cells::Unstated | Cells::Mixed) => None,
            None => self.type_of(base).pointee().filter(|&ty| is_opaque(ty)),
        }
    }

    /// Nothing narrow is thrown.
    fn thrown(&self) -> Type {
        Some(self.memory.inferred.thrown).filter(|ty| !ty.representation().is_machine()).unwrap_or_default()
    }

    fn unary(&mut self, op: UnaryOp, dest: Var, arg: Operand, named: Option<Type>) -> Inst {
        let from = self.unit.func.scalar_of(arg);
        let to = named.map_or(op.result_for(from), Type::representation);
        let op = if op.is_cast() { UnaryOp::cast(from, to) } else { op.for_operand(from) };
        let (op, arg) = match op {
            _ if op.is_cast() && from == to => return Inst::Copy { dest, src: arg },
            UnaryOp::Not => (op, self.truth(arg)),
            UnaryOp::Bitcast if from == Scalar::Str => (UnaryOp::AsInt, arg),
            _ if from == Scalar::Str && op != UnaryOp::Bytes || to == Scalar::Char => (op, self.word(arg)),
            _ if op.takes(from) => (op, arg),
            _ if op.takes(Scalar::Int) => (op, self.word(arg)),
            _ if op.takes(Scalar::Float) => (op, self.coerce(arg, Type::FLOAT)),
            _ => (op, arg),
        };
        let from = self.unit.func.scalar_of(arg);
        if let Some(word) = op.word().filter(|_| op.converts() && !op.suits(from, to)) {
            let error = Diagnostic::new(
                self.pos,
                format!("`{word}` cannot make an `{}` of an `{}`", to.sized_name(), from.sized_name()),
            );
            self.errors.push(error.help(format!("convert it with `({to})`")));
        }
        Inst::Unary { op, dest, arg }
    }

    fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> (BinaryOp, Operand, Operand) {
        let types = [lhs, rhs].map(|operand| self.type_of(operand));
        let ty = common_type(types[0], types[1]);
        match op.for_floats() {
            _ if matches!(op, BinaryOp::And | BinaryOp::Or) => (op, self.truth(lhs), self.truth(rhs)),
            Some(op) if types.iter().any(|ty| ty.representation().is_float()) => {
                let ty = if types.contains(&Type::F32) { Type::F32 } else { Type::FLOAT };
                (op, self.coerce(lhs, ty), self.coerce(rhs, ty))
            }
            _ if matches!(op, BinaryOp::Eq | BinaryOp::Ne) && types == [Type::STR; 2] => (op, lhs, rhs),
            _ if matches!(ty, Type::I8 | Type::I16 | Type::I32) && !op.shifts() => {
                (op, self.coerce(lhs, ty), self.coerce(rhs, ty))
            }
            _ if op.shifts() => (op, self.integer(lhs), self.integer(rhs)),
            _ => (op, self.word(lhs), self.word(rhs)),
        }
    }

    /// The operands, and the type of any result.
    fn builtin(&mut self, op: Builtin, dest: Option<Var>, args: Operands) -> (Operands, Type) {
        let mut args = self.unit.func.operands(args).to_vec();
        let ty = match (args.as_slice(), dest) {
            (&[_, a, b], Some(dest)) if a.is_const() && b.is_const() => self.type_of(dest),
            (&[_, a, b], Some(_)) => common_type(self.type_of(a), self.type_of(b)),
            _ => Type::INT,
        };
        for (arg, role) in args.iter_mut().zip(op.operands()) {
            *arg = match role {
                Role::Word => self.word(*arg),
                Role::Integer => self.integer(*arg),
                Role::Value => self.coerce(*arg, ty),
            };
        }
        (self.unit.func.new_operands(&args), ty)
    }

    fn argument(&mut self, arg: Operand, ty: Type, is_for_c: bool) -> Operand {
        if !(is_for_c && ty == Type::INT && self.type_of(arg) == Type::STR) {
            return self.coerce(arg, ty);
        }
        let dest = self.unit.func.new_temp(ty);
        self.emit(Inst::Unary { op: UnaryOp::Bytes, dest, arg });
        dest.into()
    }

    fn call(&mut self, call: Call) -> (Call, Option<Type>) {
        let memory = self.memory;
        if self.unit.is_stated_call(memory.symbols, call, self.pos) {
            return (Call { callee: self.word(call.callee), ..call }, None);
        }
        let declared = self.unit.func.symbol_of(call.callee).map(|callee| &memory.symbols[callee]);
        let (signature, is_for_c) =
            (declared.and_then(Declaration::signature), matches!(declared, Some(Declaration::Extern { .. })));
        let mut args = self.unit.func.operands(call.args).to_vec();
        let signature = signature.filter(|signature| signature.takes(args.len()));
        let arity = args.len();
        let is_open = call.callee.var().is_some() && self.unit.func.fixed_arguments(call.args).is_none();
        for (index, arg) in args.iter_mut().enumerate() {
            let agreed = || memory.indirect_param(arity, index).filter(|&ty| is_open && ty == Type::FLOAT);
            match (signature.map(|signature| signature.params.get(index)), self.type_of(*arg)) {
                (Some(Some(&ty)), _) => *arg = self.argument(*arg, ty, is_for_c),
                (Some(None), Type::I8 | Type::I16) => *arg = self.coerce(*arg, Type::I32),
                (Some(None), Type::F32) => *arg = self.coerce(*arg, Type::FLOAT),
                (None, own) if let Some(ty) = agreed().filter(|_| !own.is_machine()) => {
                    *arg = self.coerce(*arg, ty)
                }
                _ => {}
            }
        }
        let result = match signature {
            Some(signature) => signature.result,
            None => call
                .dest
                .expand()
                .and_then(|dest| self.unit.annotated[dest])
                .or(self.unit.gives_c_float(call).then_some(Type::FLOAT)),
        };
        let args = self.unit.func.new_arguments(&args, self.unit.func.fixed_arguments(call.args));
        let call = Call { callee: self.word(call.callee), args, ..call };
        (call, Some(result.unwrap_or_default()))
    }

    fn terminator(&mut self, terminator: Terminator) -> Terminator {
        match terminator {
            Terminator::Branch(Condition::NonZero(value)) if !self.unit.func.scalar_of(value).is_float() => {
                Terminator::Branch(Condition::NonZero(self.integer(value)))
            }
            Terminator::Branch(condition) => {
                let (op, lhs, rhs) = condition.comparison();
                let (op, lhs, rhs) = self.binary(op, lhs, rhs);
                Terminator::Branch(Condition::Compare(op, lhs, rhs))
            }
            Terminator::Switch { value, cases } => Terminator::Switch {
                value: self.integer(value),
                cases: self.cases(cases, self.type_of(value)),
            },
            Terminator::ComputedJump(address) => Terminator::ComputedJump(self.word(address)),
            Terminator::Throw(value) if !self.unit.is_stated(value) => {
                Terminator::Throw(self.coerce(value, self.thrown()))
            }
            Terminator::Return(Some(value)) => {
                let result = self.memory.symbols.result_of(&self.unit.func);
                Terminator::Return(Some(result.map_or(value, |ty| self.coerce(value, ty))))
            }
            Terminator::Invoke(call) => {
                let (call, result) = self.call(call);
                if let Some((dest, result)) = call.dest.expand().zip(result) {
                    self.require_alike(result, self.type_of(dest));
                }
                Terminator::Invoke(call)
            }
            _ => terminator,
        }
    }

    /// A case of a narrow value may be written as an unsigned number.
    fn cases(&mut self, cases: Operands, ty: Type) -> Operands {
        if !matches!(ty, Type::I8 | Type::I16 | Type::I32) {
            return cases;
        }
        let (mut fitted, mut seen) = (self.unit.func.operands(cases).to_vec(), FxHashSet::default());
        for case in &mut fitted {
            let narrow = self.coerce(*case, ty);
            let Some(word) = self.unit.func.word_of(narrow) else { continue };
            *case = self.unit.func.int(word);
            if !seen.insert(word) {
                self.errors.push(Diagnostic::new(self.pos, format!("the switch has two cases for {word}")));
            }
        }
        self.unit.func.new_operands(&fitted)
    }

    /// Refuses a conversion where there is no place to put one.
    fn require_alike(&mut self, from: Type, to: Type) {
        if from.representation() != to.representation() {
            let error = Diagnostic::new(
                self.pos,
                format!("a value of type `{from}` cannot become `{to}` on an edge"),
            );
            self.errors.push(error.help("convert it in a statement of its own"));
        }
    }

    fn phi_operands(&mut self, block: Block, slot: usize) {
        let edge = self.unit.func.succs(block)[slot];
        let target = self.unit.func.target(edge);
        self.pos = self.unit.func.block_pos(target);
        for index in 0..self.unit.func.args(edge).len() {
            let (arg, ty) =
                (self.unit.func.args(edge)[index], self.type_of(self.unit.func.block_params(target)[index]));
            match self.literal(arg, ty) {
                Some(literal) => self.unit.func.set_arg(edge, index, literal),
                None => self.require_alike(self.type_of(arg), ty),
            }
        }
    }
}
