//! One function as LLVM IR.

use cfgopt_ir::{
    Address, BinaryOp, Block, Call, Condition, Const, Function, Inst, Operand, Set, Storage, Symbol, Table,
    Terminator, Type, UnaryOp, Var,
};
use indexmap::IndexSet;

use super::{SATURATE, type_name};
use crate::Program;
use crate::lower::Linkage;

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
        _ => todo!(),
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
    /// The variables that are used other than as a branch's condition, or as the base of an access.
    numbers: Set<Var>,
    temporaries: usize,
    out: String,
}

impl<'a> Body<'a> {
    pub(super) fn write(program: &'a Program, func: &'a Function) -> String {
        let (mut numbers, mut arrays) = (func.var_set(), IndexSet::new());
        each_number(func, |operand| {
            numbers.extend(operand.var());
            arrays.extend(func.symbol_of(operand).filter(|&symbol| program.is_array(symbol)));
        });
        let [values, truths, pointers] = [(); 3].map(|()| func.var_table(None));
        let mut body =
            Self { program, func, values, truths, pointers, numbers, temporaries: 0, out: String::new() };
        let mut order = func.reverse_postorder();
        order.retain(|&block| block != Block::EXIT);
        for &var in func.params().iter().chain(order.iter().flat_map(|&block| func.block_params(block))) {
            body.values[var] = Some(format!("%v{}", var.as_u32()));
        }
        body.prologue(arrays);
        // A phi may name a value of a later block, so the blocks are written first.
        let result = program.module.symbols.result_of(func).unwrap_or_default();
        let texts: Vec<String> = order.iter().map(|&block| body.block(block, result)).collect();
        for (block, text) in order.into_iter().zip(texts) {
            body.out += &format!("b{}:\n", block.as_u32());
            body.phis(block);
            body.out += &text;
        }

        let symbol = func.symbol().expect("the fragment is a function by now");
        // LLVM would take an exported `sqrt` of ours to do what C's does.
        let is_local = matches!(program.links[symbol], Some((_, Linkage::Local)));
        let (linkage, attributes) = if is_local { ("internal ", "") } else { ("", " nobuiltin") };
        let params: Vec<String> = func.params().iter().map(|&param| body.typed(param.into())).collect();
        let header = format!("{} {}({})", type_name(result), program.name(symbol), params.join(", "));
        format!("\ndefine {linkage}{header}{attributes} {{\n{}}}\n", body.out)
    }

    fn prologue(&mut self, arrays: IndexSet<Symbol>) {
        // A constant cannot be shifted, so these are worked out at the start.
        for array in arrays {
            let (address, name) = (self.address(array), self.program.name(array));
            self.line(format!("{address} = lshr exact i64 ptrtoint (ptr {name} to i64), 3"));
        }
        for var in self.func.vars() {
            if let Storage::Addressed | Storage::Spilled = self.func[var].storage {
                let (initial, cell) = (self.typed(var.into()), self.cell(var));
                self.line(format!("{cell} = alloca i64\n  store {initial}, ptr {cell}"));
            }
        }
    }

    fn phis(&mut self, block: Block) {
        let func = self.func;
        for (index, &param) in func.block_params(block).iter().enumerate() {
            let ty = func[param].ty;
            let incoming = |&edge: &_| {
                format!("[{}, %b{}]", self.value_as(func.args(edge)[index], ty), func.source(edge).as_u32())
            };
            let incoming: Vec<String> = func.preds(block).iter().map(incoming).collect();
            self.line(format!("%v{} = phi {} {}", param.as_u32(), type_name(ty), incoming.join(", ")));
        }
    }

    fn block(&mut self, block: Block, result: Type) -> String {
        let func = self.func;
        for stmt in func.stmts(block) {
            self.inst(stmt.inst);
        }
        let labels: Vec<String> =
            func.succ_blocks(block).map(|target| format!("label %b{}", target.as_u32())).collect();
        let text = match func.terminator(block) {
            Terminator::Jump => format!("br {}", labels[0]),
            Terminator::Branch(condition) => {
                let known = match condition {
                    Condition::NonZero(value) => value.var().and_then(|var| self.truths[var].clone()),
                    Condition::Compare(..) => None,
                };
                let (op, lhs, rhs) = condition.comparison();
                format!("br i1 {}, {}", known.unwrap_or_else(|| self.binary(op, lhs, rhs)), labels.join(", "))
            }
            Terminator::Switch { value, cases } => {
                let case = |(&case, label)| format!(" {}, {label}", self.typed(case));
                let cases: String = func.operands(cases).iter().zip(&labels).map(case).collect();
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
                if !self.numbers.contains(dest) {
                    return;
                }
                self.define(format!("zext i1 {truth} to i64"))
            }
            Inst::Binary { op, lhs, rhs, .. } => self.binary(op, lhs, rhs),
            Inst::AddressOf { dest, target: Address::Var(var) } => {
                self.pointers[dest] = Some(self.cell(var));
                if !self.numbers.contains(dest) {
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
                return self.line(format!("store {value}, ptr {pointer}"));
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
        if let Some(dest) = inst.dest() {
            self.values[dest] = Some(value);
        }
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
        let variadic = symbol.and_then(|symbol| program.variadic_params(symbol));
        let shape = variadic.map_or(String::new(), |params| format!(" ({params})"));
        let callee = match symbol {
            Some(symbol) => program.name(symbol),
            None => self.define(format!("inttoptr {} to ptr", self.typed(call.callee))),
        };
        let args: Vec<String> = func.operands(call.args).iter().map(|&arg| self.typed(arg)).collect();
        self.define(format!("call {result}{shape} {callee}({})", args.join(", ")))
    }

    fn cell(&self, var: Var) -> String {
        match self.func[var].storage {
            Storage::Global(symbol) => self.program.name(symbol),
            _ => format!("%cell{}", var.as_u32()),
        }
    }

    fn pointer(&mut self, base: Operand, index: Operand) -> String {
        let array = self.func.symbol_of(base).map(|symbol| self.program.name(symbol));
        let known = array.or_else(|| self.pointers[base.var()?].clone());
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
        self.line(format!("{name} = {instruction}"));
        name
    }

    fn line(&mut self, text: String) {
        self.out.extend(["  ", &text, "\n"]);
    }
}

/// Visits the operands that are needed as `i64`s: all but a comparison that is a branch's condition,
/// and anything else that is the base of an access.
fn each_number(func: &Function, mut visit: impl FnMut(Operand)) {
    let mut truths = func.var_set();
    for stmt in func.all_stmts() {
        if let Inst::Binary { op, dest, .. } = stmt.inst
            && op.is_comparison()
        {
            truths.insert(dest);
        }
    }
    let is_truth = |operand: Operand| operand.var().is_some_and(|var| truths.contains(var));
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
