//! Rewrites a function whose variables have their types: picks float operators, and makes every
//! conversion a statement of its own.

use cfgopt_ir::{
    BinaryOp, Block, Call, Condition, Const, Inst, Operand, Pos, Scalar, Stmt, Terminator, Type, UnaryOp, Var,
};

use super::Cells;
use super::Unit;
use super::memory::Memory;
use crate::Diagnostic;
use crate::tac::common::typing::{computed_type, is_opaque};

pub(super) fn convert(unit: &mut Unit, memory: &Memory<'_>) -> Vec<Diagnostic> {
    let blocks: Vec<Block> = unit.func.all_blocks().collect();
    let mut converter = Converter { unit, memory, out: Vec::new(), pos: Pos::NONE, errors: Vec::new() };
    for block in blocks {
        converter.block(block);
    }
    converter.errors
}

struct Converter<'a> {
    unit: &'a mut Unit,
    memory: &'a Memory<'a>,
    /// The new statements of the current block.
    out: Vec<Stmt>,
    pos: Pos,
    errors: Vec<Diagnostic>,
}

impl Converter<'_> {
    fn block(&mut self, block: Block) {
        for id in self.unit.func.inst_ids(block) {
            self.pos = self.unit.func[id].pos;
            self.inst(self.unit.func[id].inst);
        }
        self.pos = self.unit.func.terminator_pos(block);
        let terminator = self.terminator(self.unit.func.terminator(block));
        self.unit.func.replace_terminator(block, terminator);
        let mut out = std::mem::take(&mut self.out);
        self.unit.func.set_stmts(block, &out);
        out.clear();
        self.out = out;
        for slot in 0..self.unit.func.succs(block).len() {
            self.phi_operands(block, slot);
        }
    }

    fn type_of(&self, operand: impl Into<Operand>) -> Type {
        self.unit.func.type_of(operand.into())
    }

    fn emit(&mut self, inst: Inst) {
        self.out.push(Stmt { inst, pos: self.pos });
    }

    fn refuse(&mut self, from: Type, to: Type) {
        let error =
            Diagnostic::new(self.pos, format!("a value of type `{from}` is used where `{to}` is needed"));
        self.errors.push(if from == Type::FLOAT && to != Type::STR {
            error.help("convert it with `(int)`")
        } else {
            error
        });
    }

    fn inst(&mut self, inst: Inst) {
        let (inst, result) = match inst {
            Inst::Copy { dest, src } => return self.assign(dest, src),
            Inst::Unary { op, dest, arg } => match self.unary(op, dest, arg) {
                Inst::Copy { src, .. } => return self.assign(dest, src),
                inst => (inst, computed_type(inst, |operand| self.type_of(operand))),
            },
            Inst::Binary { op, dest, lhs, rhs } => {
                let (op, lhs, rhs) = self.binary(op, lhs, rhs);
                (Inst::Binary { op, dest, lhs, rhs }, Some(op.result_type()))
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
            Inst::Catch { dest } if !self.unit.is_stated(dest) => (inst, Some(self.memory.inferred.thrown)),
            Inst::AddressOf { .. } => (inst, Some(Type::INT)),
            Inst::Read { dest } if self.type_of(dest) == Type::STR => (inst, Some(Type::INT)),
            _ => (inst, None),
        };
        let is_arithmetic = matches!(inst, Inst::Unary { .. } | Inst::Binary { .. });
        let fits = |dest: Var, result: Type| match self.type_of(dest).representation() {
            dest if dest == result.representation() => true,
            Scalar::Bool => inst.gives_truth(),
            Scalar::Int | Scalar::Char => is_arithmetic && !is_opaque(result),
            Scalar::Float | Scalar::Str => false,
            _ => todo!(),
        };
        match inst.dest().zip(result).filter(|&(dest, result)| !fits(dest, result)) {
            None => self.emit(inst),
            Some((dest, result)) => {
                let temp = self.unit.func.new_temp(result);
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

    fn unary(&mut self, op: UnaryOp, dest: Var, arg: Operand) -> Inst {
        let (op, arg) = match (op, self.type_of(arg).representation()) {
            (UnaryOp::Neg, Scalar::Float) => (UnaryOp::FNeg, arg),
            (UnaryOp::Not, _) => (op, self.truth(arg)),
            (UnaryOp::IntToFloat, Scalar::Float)
            | (UnaryOp::FloatToInt, Scalar::Int)
            | (UnaryOp::AsChar, Scalar::Char) => {
                return Inst::Copy { dest, src: arg };
            }
            (UnaryOp::FloatToInt | UnaryOp::Bitcast, Scalar::Float) => (op, arg),
            (UnaryOp::Bitcast, Scalar::Str) => (UnaryOp::AsInt, arg),
            (UnaryOp::FloatToInt, _) => (UnaryOp::AsInt, self.word(arg)),
            _ => (op, self.word(arg)),
        };
        Inst::Unary { op, dest, arg }
    }

    fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> (BinaryOp, Operand, Operand) {
        let types = [lhs, rhs].map(|operand| self.type_of(operand));
        match op.for_floats() {
            Some(op) if types.contains(&Type::FLOAT) => {
                (op, self.coerce(lhs, Type::FLOAT), self.coerce(rhs, Type::FLOAT))
            }
            _ if matches!(op, BinaryOp::And | BinaryOp::Or) => (op, self.truth(lhs), self.truth(rhs)),
            _ if matches!(op, BinaryOp::Eq | BinaryOp::Ne) && types == [Type::STR; 2] => (op, lhs, rhs),
            _ => (op, self.word(lhs), self.word(rhs)),
        }
    }

    fn call(&mut self, call: Call) -> (Call, Option<Type>) {
        let memory = self.memory;
        if self.unit.is_stated_call(memory.symbols, call, self.pos) {
            return (Call { callee: self.word(call.callee), ..call }, None);
        }
        let signature =
            self.unit.func.symbol_of(call.callee).and_then(|callee| memory.symbols[callee].signature());
        let mut args = self.unit.func.operands(call.args).to_vec();
        let signature = signature.filter(|signature| signature.params.len() == args.len());
        let (arity, is_indirect) = (args.len(), call.callee.var().is_some());
        for (index, arg) in args.iter_mut().enumerate() {
            let agreed =
                || memory.indirect_param(arity, index).filter(|&ty| is_indirect && ty == Type::FLOAT);
            if let Some(ty) = signature.map(|signature| signature.params[index]).or_else(agreed) {
                *arg = self.coerce(*arg, ty);
            }
        }
        let result = match signature {
            Some(signature) => signature.result,
            None => call.dest.expand().and_then(|dest| self.unit.annotated[dest]),
        };
        let call = Call { callee: self.word(call.callee), args: self.unit.func.new_operands(&args), ..call };
        (call, Some(result.unwrap_or_default()))
    }

    fn terminator(&mut self, terminator: Terminator) -> Terminator {
        match terminator {
            Terminator::Branch(Condition::NonZero(value)) if self.type_of(value) != Type::FLOAT => {
                Terminator::Branch(Condition::NonZero(self.word(value)))
            }
            Terminator::Branch(condition) => {
                let (op, lhs, rhs) = condition.comparison();
                let (op, lhs, rhs) = self.binary(op, lhs, rhs);
                Terminator::Branch(Condition::Compare(op, lhs, rhs))
            }
            Terminator::Switch { value, cases } => Terminator::Switch { value: self.word(value), cases },
            Terminator::ComputedJump(address) => Terminator::ComputedJump(self.word(address)),
            Terminator::Throw(value) if !self.unit.is_stated(value) => {
                Terminator::Throw(self.coerce(value, self.memory.inferred.thrown))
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

    /// An operand of integer arithmetic, or an address.
    fn word(&mut self, operand: Operand) -> Operand {
        if is_opaque(self.type_of(operand)) {
            self.refuse(self.type_of(operand), Type::INT);
        }
        operand
    }

    fn truth(&mut self, operand: Operand) -> Operand {
        if self.type_of(operand) == Type::FLOAT {
            self.coerce(operand, Type::BOOL)
        } else {
            self.word(operand)
        }
    }

    /// The literal `operand` as a `ty`, if it is one that converts.
    fn literal(&mut self, operand: Operand, ty: Type) -> Option<Operand> {
        let word = self.unit.func.word_of(operand).filter(|_| self.type_of(operand) != Type::FLOAT)?;
        let converted = match ty {
            Type::FLOAT => Const::float(word as f64),
            Type::BOOL => Const::Bool(word != 0),
            _ => Const::from_word(word, ty)?,
        };
        Some(self.unit.func.constant(converted))
    }

    fn coerce(&mut self, operand: Operand, ty: Type) -> Operand {
        if self.type_of(operand).representation() == ty.representation() {
            return operand;
        }
        self.literal(operand, ty).unwrap_or_else(|| {
            let temp = self.unit.func.new_temp(ty);
            self.assign(temp, operand);
            temp.into()
        })
    }

    fn assign(&mut self, dest: Var, src: Operand) {
        let (from, to) = (self.type_of(src), self.type_of(dest));
        let src = self.literal(src, to).unwrap_or(src);
        let cast = |op| Inst::Unary { op, dest, arg: src };
        let inst = match (self.type_of(src).representation(), to.representation()) {
            (from, to) if from == to => Inst::Copy { dest, src },
            (Scalar::Float, Scalar::Bool) => {
                Inst::Binary { op: BinaryOp::FNe, dest, lhs: src, rhs: self.unit.func.zero(from) }
            }
            (Scalar::Float | Scalar::Str, _) | (_, Scalar::Str) => return self.refuse(from, to),
            (_, Scalar::Float) => cast(UnaryOp::IntToFloat),
            (_, Scalar::Bool) => Inst::Binary { op: BinaryOp::Ne, dest, lhs: src, rhs: Operand::ZERO },
            (_, Scalar::Char) => cast(UnaryOp::AsChar),
            (_, Scalar::Int) => cast(UnaryOp::AsInt),
            _ => todo!(),
        };
        self.emit(inst);
    }
}
