//! One function as LLVM IR.

use std::fmt::Write as _;

use cfgopt_ir::{
    Address, BinaryOp, Block, Call, Condition, Const, Function, Inst, Operand, Storage, Symbol, Table,
    Terminator, Type, UnaryOp, Var,
};
use indexmap::IndexSet;

use super::{SATURATE, type_name};
use crate::lower::Linkage;
use crate::{Program, libc};

fn instruction(op: BinaryOp) -> &'static str {
    use BinaryOp::*;
    match op {
        Add => "add",
        Sub => "sub",
        Mul => "mul",
        Div => "sdiv",
        Rem => "srem",
        BitAnd => "and",
        BitOr => "or",
        BitXor => "xor",
        Shl => "shl",
        Shr => "ashr",
        Lt => "icmp slt",
        Le => "icmp sle",
        Gt => "icmp sgt",
        Ge => "icmp sge",
        Eq => "icmp eq",
        Ne => "icmp ne",
        FAdd => "fadd",
        FSub => "fsub",
        FMul => "fmul",
        FDiv => "fdiv",
        FLt => "fcmp olt",
        FLe => "fcmp ole",
        FGt => "fcmp ogt",
        FGe => "fcmp oge",
        FEq => "fcmp oeq",
        FNe => "fcmp une",
        FloorDiv | And | Or => unreachable!("{op:?} has been lowered"),
    }
}

pub(super) struct Body<'a> {
    program: &'a Program,
    func: &'a Function,
    /// The text of each variable's value; `None` for one that is never assigned, and so is 0.
    values: Table<Var, Option<String>>,
    /// The `i1` behind each comparison.
    truths: Table<Var, Option<String>>,
    /// The `ptr` behind each address of a variable.
    pointers: Table<Var, Option<String>>,
    /// Whether each variable is used other than as a branch's condition, or as the base of an access.
    is_number: Table<Var, bool>,
    temporaries: usize,
    out: String,
}

impl<'a> Body<'a> {
    pub(super) fn write(program: &'a Program, func: &'a Function) -> String {
        let (values, mut is_number, mut arrays) =
            (func.var_table(None), func.var_table(false), IndexSet::new());
        each_number(func, |operand| {
            operand.var().into_iter().for_each(|var| is_number[var] = true);
            arrays.extend(func.symbol_of(operand).filter(|&symbol| program.is_array(symbol)));
        });
        let mut body = Self {
            program,
            func,
            truths: values.clone(),
            pointers: values.clone(),
            values,
            is_number,
            temporaries: 0,
            out: String::new(),
        };
        // A constant cannot be shifted, so these are worked out at the start.
        for array in arrays {
            body.line(format_args!(
                "%a{} = lshr exact i64 ptrtoint (ptr {} to i64), 3",
                array.as_u32(),
                program.name(array)
            ));
        }
        let order = func.reverse_postorder();
        let phis = order.iter().flat_map(|&block| func.block_params(block));
        func.params()
            .iter()
            .chain(phis)
            .for_each(|&var| body.values[var] = Some(format!("%v{}", var.as_u32())));
        let symbol = func.symbol().expect("the fragment is a function by now");
        let result = program.module.symbols[symbol]
            .signature()
            .and_then(|signature| signature.result)
            .unwrap_or_default();
        // A phi may name a value of a later block, so the blocks are written first.
        let blocks: Vec<(Block, String)> = order
            .iter()
            .filter(|&&block| block != Block::EXIT)
            .map(|&block| (block, body.block(block, result)))
            .collect();

        let is_local = matches!(program.links[symbol], Some((_, Linkage::Local)));
        let params: Vec<String> = func.params().iter().map(|&param| body.typed(param.into())).collect();
        let mut out = format!(
            "\ndefine {}{} {}({}) {{\n",
            if is_local { "internal " } else { "" },
            type_name(result),
            program.name(symbol),
            params.join(", ")
        );
        for (block, text) in blocks {
            _ = writeln!(out, "b{}:", block.as_u32());
            for (index, &param) in func.block_params(block).iter().enumerate() {
                let incoming = |&edge: &_| {
                    format!(
                        "[{}, %b{}]",
                        body.value_as(func.args(edge)[index], func[param].ty),
                        func.source(edge).as_u32()
                    )
                };
                let incoming: Vec<String> = func.preds(block).iter().map(incoming).collect();
                _ = writeln!(
                    out,
                    "  %v{} = phi {} {}",
                    param.as_u32(),
                    type_name(func[param].ty),
                    incoming.join(", ")
                );
            }
            out += &text;
        }
        out + "}\n"
    }

    fn block(&mut self, block: Block, result: Type) -> String {
        let func = self.func;
        for var in func.vars().filter(|&var| {
            block == Block::ENTRY && matches!(func[var].storage, Storage::Addressed | Storage::Spilled)
        }) {
            let (initial, cell) = (self.typed(var.into()), self.cell(var));
            self.line(format_args!("{cell} = alloca i64\n  store {initial}, ptr {cell}"));
        }
        func.stmts(block).iter().for_each(|stmt| self.inst(stmt.inst));
        let labels: Vec<String> =
            func.succ_blocks(block).map(|target| format!("label %b{}", target.as_u32())).collect();
        let text = match func.terminator(block) {
            Terminator::Jump => format!("br {}", labels[0]),
            Terminator::Branch(condition) => {
                let known = if let Condition::NonZero(value) = condition {
                    value.var().and_then(|var| self.truths[var].clone())
                } else {
                    None
                };
                let (op, lhs, rhs) = condition.comparison();
                format!("br i1 {}, {}", known.unwrap_or_else(|| self.binary(op, lhs, rhs)), labels.join(", "))
            }
            Terminator::Switch { value, cases } => {
                let cases: String = func
                    .operands(cases)
                    .iter()
                    .zip(&labels)
                    .map(|(&case, label)| format!(" {}, {label}", self.typed(case)))
                    .collect();
                format!("switch {}, {} [{cases} ]", self.typed(value), labels[labels.len() - 1])
            }
            Terminator::Return(value) => {
                format!("ret {} {}", type_name(result), self.value_as(value.unwrap_or(Operand::ZERO), result))
            }
            Terminator::Halt => "unreachable".to_owned(),
            other => unreachable!("{other:?} has been lowered"),
        };
        self.line(text);
        std::mem::take(&mut self.out)
    }

    fn inst(&mut self, inst: Inst) {
        let ty = inst.dest().map_or(Type::INT, |dest| self.func[dest].ty);
        let value = match inst {
            Inst::Copy { src, .. } | Inst::Unary { op: UnaryOp::AsInt | UnaryOp::AsChar, arg: src, .. } => {
                self.value_as(src, ty)
            }
            Inst::Unary { op, arg, .. } => self.define(match op {
                UnaryOp::Neg => format!("sub i64 0, {}", self.value(arg)),
                UnaryOp::FNeg => format!("fneg {}", self.typed(arg)),
                UnaryOp::BitNot => format!("xor {}, -1", self.typed(arg)),
                UnaryOp::IntToFloat => format!("sitofp {} to double", self.typed(arg)),
                UnaryOp::FloatToInt => format!("call i64 {SATURATE}({})", self.typed(arg)),
                _ => format!("bitcast {} to {}", self.typed(arg), type_name(ty)),
            }),
            Inst::Binary { op, dest, lhs, rhs } if op.is_comparison() => {
                let truth = self.binary(op, lhs, rhs);
                self.truths[dest] = Some(truth.clone());
                if !self.is_number[dest] {
                    return;
                }
                self.define(format!("zext i1 {truth} to i64"))
            }
            Inst::Binary { op, lhs, rhs, .. } => self.binary(op, lhs, rhs),
            Inst::AddressOf { dest, target: Address::Var(var) } => {
                self.pointers[dest] = Some(self.cell(var));
                if !self.is_number[dest] {
                    return;
                }
                let bytes = self.define(format!("ptrtoint ptr {} to i64", self.cell(var)));
                self.define(format!("lshr exact i64 {bytes}, 3"))
            }
            Inst::Load { base, index, .. } => {
                let pointer = self.pointer(base, index);
                self.define(format!("load {}, ptr {pointer}", type_name(ty)))
            }
            Inst::Store { base, index, value, .. } => {
                let (value, pointer) = (self.typed(value), self.pointer(base, index));
                return self.line(format_args!("store {value}, ptr {pointer}"));
            }
            Inst::LoadVar { cell, .. } => {
                self.define(format!("load {}, ptr {}", type_name(ty), self.cell(cell)))
            }
            Inst::StoreVar { cell, value } => {
                return self.line(format!("store {}, ptr {}", self.typed(value), self.cell(cell)));
            }
            Inst::Call(call) => self.call(call),
            other => unreachable!("{other:?} has been lowered"),
        };
        inst.dest().into_iter().for_each(|dest| self.values[dest] = Some(value.clone()));
    }

    fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> String {
        let rhs = match self.func.word_of(rhs) {
            _ if !matches!(op, BinaryOp::Shl | BinaryOp::Shr) => self.value(rhs),
            Some(count) => (count & 63).to_string(),
            None => self.define(format!("and {}, 63", self.typed(rhs))),
        };
        self.define(format!("{} {}, {rhs}", instruction(op), self.typed(lhs)))
    }

    fn call(&mut self, call: Call) -> String {
        let (func, program) = (self.func, self.program);
        let symbol = func.symbol_of(call.callee);
        let declared = symbol.and_then(|symbol| program.module.symbols[symbol].signature()?.result);
        let result = type_name(call.dest.map(|dest| func[dest].ty).or(declared).unwrap_or_default());
        let fixed = symbol.and_then(|symbol| libc::fixed_params(&program.links[symbol].as_ref()?.0));
        let shape = fixed.map_or(String::new(), |fixed| format!(" ({}...)", "i64, ".repeat(fixed)));
        let callee = symbol.map_or_else(
            || self.define(format!("inttoptr {} to ptr", self.typed(call.callee))),
            |symbol| program.name(symbol),
        );
        let args: Vec<String> = func.operands(call.args).iter().map(|&arg| self.typed(arg)).collect();
        self.define(format!("call {result}{shape} {callee}({})", args.join(", ")))
    }

    fn cell(&self, var: Var) -> String {
        if let Storage::Global(symbol) = self.func[var].storage {
            self.program.name(symbol)
        } else {
            format!("%cell{}", var.as_u32())
        }
    }

    fn pointer(&mut self, base: Operand, index: Operand) -> String {
        let known = self
            .func
            .symbol_of(base)
            .map(|symbol| self.program.name(symbol))
            .or_else(|| self.pointers[base.var()?].clone());
        let start = known.unwrap_or_else(|| {
            let bytes = self.define(format!("shl {}, 3", self.typed(base)));
            self.define(format!("inttoptr i64 {bytes} to ptr"))
        });
        if index == Operand::ZERO {
            start
        } else {
            self.define(format!("getelementptr i64, ptr {start}, {}", self.typed(index)))
        }
    }

    fn address(&self, symbol: Symbol) -> String {
        if self.program.is_array(symbol) {
            format!("%a{}", symbol.as_u32())
        } else {
            format!("ptrtoint (ptr {} to i64)", self.program.name(symbol))
        }
    }

    fn value(&self, operand: Operand) -> String {
        self.value_as(operand, self.func.type_of(operand))
    }

    fn value_as(&self, operand: Operand, ty: Type) -> String {
        let word =
            match (operand.var().and_then(|var| self.values[var].as_ref()), self.func.const_of(operand)) {
                (Some(value), _) => return value.clone(),
                (_, Some(Const::Str(text))) => return self.program.text(self.func.text(text)),
                (_, Some(Const::Symbol(symbol) | Const::Function(symbol))) => return self.address(symbol),
                (_, constant) => constant.and_then(Const::word).unwrap_or(0),
            };
        if ty == Type::FLOAT { format!("0x{word:016X}") } else { word.to_string() }
    }

    fn typed(&self, operand: Operand) -> String {
        format!("{} {}", type_name(self.func.type_of(operand)), self.value(operand))
    }

    fn define(&mut self, instruction: String) -> String {
        self.temporaries += 1;
        let name = format!("%t{}", self.temporaries);
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    fn line(&mut self, text: impl std::fmt::Display) {
        _ = writeln!(self.out, "  {text}");
    }
}

/// Visits the operands that are needed as `i64`s: all but a comparison that is a branch's condition,
/// and anything else that is the base of an access.
fn each_number(func: &Function, mut visit: impl FnMut(Operand)) {
    let mut compares = func.var_table(false);
    for stmt in func.all_stmts() {
        if let Inst::Binary { op, dest, .. } = stmt.inst {
            compares[dest] = op.is_comparison();
        }
    }
    let is_truth = |operand: Operand| operand.var().is_some_and(|var| compares[var]);
    for block in func.all_blocks() {
        for stmt in func.stmts(block) {
            let mut is_base =
                matches!(stmt.inst, Inst::Load { base, .. } | Inst::Store { base, .. } if !is_truth(base));
            func.each_operand(&stmt.inst, |operand| {
                if !std::mem::take(&mut is_base) {
                    visit(operand)
                }
            });
        }
        if !matches!(func.terminator(block), Terminator::Branch(Condition::NonZero(value)) if is_truth(value))
        {
            func.each_terminator_operand(block, &mut visit);
        }
        func.succs(block).iter().flat_map(|&edge| func.args(edge)).copied().for_each(&mut visit);
    }
}
