//! One function as LLVM IR: its blocks, and the values of its variables.

use std::collections::BTreeSet;

use cfgopt_ir::{
    Address, Block, Builtin, Condition, Const, Edge, Function, Inst, Operand, Table, Terminator,
};
use cfgopt_ir::{Type, Var};
use rustc_hash::FxHashMap;

use super::{literal, type_name};
use crate::convention::Returned;
use crate::{CELL_SHIFT, CELL_TAG, Program};

/// What a variable holds. It is converted only where it is needed in another form.
#[derive(Clone)]
pub(super) enum Value {
    Number(String),
    /// An `i1`.
    Truth(String),
    /// A `ptr`, for a byte address.
    Bytes(String),
    /// A `ptr`, for the address of the cell there.
    Cell(String),
}

pub(super) struct Body<'a> {
    pub(super) program: &'a Program,
    pub(super) func: &'a Function,
    /// `None` for a variable that is never assigned, and so is 0.
    pub(super) values: Table<Var, Option<Value>>,
    /// The arguments of each edge, as its source has them.
    arguments: Table<Edge, Vec<String>>,
    /// The result of each conversion that this block has made.
    conversions: FxHashMap<String, String>,
    /// The declarations of those that it calls.
    intrinsics: BTreeSet<String>,
    /// The `alloca`s, which belong at the start.
    pub(super) frame: String,
    temporaries: usize,
    out: String,
}

impl<'a> Body<'a> {
    /// The definition, and the declarations of the intrinsics that it needs.
    pub(super) fn write(program: &'a Program, func: &'a Function) -> (String, BTreeSet<String>) {
        let mut body = Self {
            program,
            func,
            values: func.var_table(None),
            arguments: func.edge_table(Vec::new()),
            conversions: FxHashMap::default(),
            intrinsics: BTreeSet::new(),
            frame: String::new(),
            temporaries: 0,
            out: String::new(),
        };
        let mut order = func.reverse_postorder();
        order.retain(|&block| block != Block::EXIT);
        for &var in order.iter().flat_map(|&block| func.block_params(block)) {
            body.values[var] = Some(Value::Number(format!("%v{}", var.as_u32())));
        }
        let returned = program.convention().returned(program.module.symbols.result_of(func));
        let header = body.header(&returned);
        body.make_cells();
        // A phi may name a value of a later block, so the blocks are written first.
        let texts: Vec<String> = order.iter().map(|&block| body.block(block, &returned)).collect();
        for (block, text) in order.into_iter().zip(texts) {
            body.out += &format!("b{}:\n{}", block.as_u32(), std::mem::take(&mut body.frame));
            body.phis(block);
            body.out += &text;
        }
        (format!("\ndefine {header} {{\n{}}}\n", body.out), body.intrinsics)
    }

    fn phis(&mut self, block: Block) {
        let func = self.func;
        for (index, &param) in func.block_params(block).iter().enumerate() {
            let incoming =
                |&edge: &Edge| format!("[{}, %b{}]", self.arguments[edge][index], func.source(edge).as_u32());
            let incoming: Vec<String> = func.preds(block).iter().map(incoming).collect();
            self.line(format!(
                "%v{} = phi {} {}",
                param.as_u32(),
                type_name(func[param].ty),
                incoming.join(", ")
            ));
        }
    }

    fn block(&mut self, block: Block, returned: &Returned) -> String {
        let func = self.func;
        self.conversions.clear();
        // Clearing takes as long as the table is large.
        self.conversions.shrink_to(32);
        for stmt in func.stmts(block) {
            self.inst(stmt.inst);
        }
        for &edge in func.succs(block) {
            let args = func.args(edge).iter().zip(func.block_params(func.target(edge)));
            self.arguments[edge] = args.map(|(&arg, &param)| self.number_as(arg, func[param].ty)).collect();
        }
        let labels: Vec<String> =
            func.succ_blocks(block).map(|target| format!("label %b{}", target.as_u32())).collect();
        let text = match func.terminator(block) {
            Terminator::Jump => format!("br {}", labels[0]),
            Terminator::Branch(condition) => {
                let truth = match condition {
                    Condition::NonZero(value) => self.truth(value),
                    Condition::Compare(op, lhs, rhs) => self.compare(op, lhs, rhs),
                };
                format!("br i1 {truth}, {}", labels.join(", "))
            }
            Terminator::Switch { value, cases } => {
                let ty = func.type_of(value);
                let case = |(&case, label)| format!(" {}, {label}", self.typed_as(case, ty));
                let cases: String = func.operands(cases).iter().zip(&labels).map(case).collect();
                format!("switch {}, {} [{cases} ]", self.typed(value), labels[labels.len() - 1])
            }
            Terminator::Return(value) => self.give_back(value.unwrap_or(Operand::ZERO), returned),
            Terminator::Halt => "unreachable".to_owned(),
            other => unreachable!("{other:?} has been lowered"),
        };
        self.line(text);
        std::mem::take(&mut self.out)
    }

    pub(super) fn inst(&mut self, inst: Inst) {
        let ty = inst.dest().map_or(Type::INT, |dest| self.func[dest].ty);
        let value = match inst {
            Inst::Copy { src, .. } => Some(self.value_as(src, ty)),
            Inst::Unary { op, arg, .. } => Some(self.unary(op, arg, ty)),
            Inst::Binary { op, lhs, rhs, .. } => Some(self.binary(op, lhs, rhs)),
            Inst::AddressOf { target: Address::Var(var), .. } => Some(Value::Cell(self.cell(var))),
            Inst::Load { .. } | Inst::LoadVar { .. } | Inst::Store { .. } | Inst::StoreVar { .. } => {
                self.access(inst, ty).map(Value::Number)
            }
            Inst::Call(call) => self.call(call).map(Value::Number),
            Inst::Builtin { op: Builtin::Select, args, .. } => {
                let args = self.func.operands(args);
                let (truth, yes, no) =
                    (self.truth(args[0]), self.typed_as(args[1], ty), self.typed_as(args[2], ty));
                Some(Value::Number(self.define(format!("select i1 {truth}, {yes}, {no}"))))
            }
            Inst::Builtin { op, args, .. } => self.memory_builtin(op, self.func.operands(args)),
            other => unreachable!("{other:?} has been lowered"),
        };
        if let Some(dest) = inst.dest() {
            self.values[dest] = value;
        }
    }

    pub(super) fn value(&self, operand: Operand) -> Value {
        self.value_as(operand, self.func.type_of(operand))
    }

    /// A literal takes the type `ty`.
    fn value_as(&self, operand: Operand, ty: Type) -> Value {
        let program = self.program;
        match (operand.var().and_then(|var| self.values[var].as_ref()), self.func.const_of(operand)) {
            (Some(value), _) => value.clone(),
            (_, Some(Const::Str(text))) if !self.func.text(text).is_empty() => {
                Value::Bytes(program.text(self.func.text(text)))
            }
            (_, Some(Const::Symbol(array))) if program.is_array(array) => Value::Cell(program.name(array)),
            (_, Some(Const::Symbol(symbol) | Const::Function(symbol))) => Value::Bytes(program.name(symbol)),
            (_, constant) => Value::Number(literal(constant.and_then(Const::word).unwrap_or(0), ty)),
        }
    }

    pub(super) fn number(&mut self, operand: Operand) -> String {
        self.number_as(operand, self.func.type_of(operand))
    }

    pub(super) fn number_as(&mut self, operand: Operand, ty: Type) -> String {
        match self.value_as(operand, ty) {
            Value::Number(number) => number,
            Value::Truth(truth) => self.convert(format!("zext i1 {truth} to {}", type_name(ty))),
            Value::Bytes(pointer) => self.address_of(&pointer),
            Value::Cell(pointer) => {
                let bytes = self.address_of(&pointer);
                let untagged = self.convert(format!("lshr exact i64 {bytes}, {CELL_SHIFT}"));
                self.convert(format!("or i64 {untagged}, {CELL_TAG}"))
            }
        }
    }

    fn address_of(&mut self, pointer: &str) -> String {
        match pointer.starts_with('@') {
            true => format!("ptrtoint (ptr {pointer} to i64)"),
            false => self.convert(format!("ptrtoint ptr {pointer} to i64")),
        }
    }

    pub(super) fn typed(&mut self, operand: Operand) -> String {
        self.typed_as(operand, self.func.type_of(operand))
    }

    pub(super) fn typed_as(&mut self, operand: Operand, ty: Type) -> String {
        [type_name(ty), " ", &self.number_as(operand, ty)].concat()
    }

    /// Whether an integer is not 0, as an `i1`.
    fn truth(&mut self, operand: Operand) -> String {
        if let Value::Truth(truth) = self.value(operand) {
            return truth;
        }
        let number = self.typed(operand);
        self.convert(format!("icmp ne {number}, 0"))
    }

    /// A byte address as a `ptr`.
    pub(super) fn pointer(&mut self, operand: Operand) -> String {
        if let Value::Bytes(pointer) = self.value(operand) {
            return pointer;
        }
        let number = self.number(operand);
        self.convert(format!("inttoptr i64 {number} to ptr"))
    }

    /// The call of `llvm.NAME`, whose arguments are each a type, a space and a value.
    pub(super) fn intrinsic(&mut self, result: &str, name: &str, args: &[String]) -> String {
        let types: Vec<&str> = args.iter().filter_map(|arg| arg.split(' ').next()).collect();
        self.intrinsics.insert(format!("declare {result} @llvm.{name}({})\n", types.join(", ")));
        format!("call {result} @llvm.{name}({})", args.join(", "))
    }

    /// Like [`define`](Self::define), but only once in a block.
    pub(super) fn convert(&mut self, instruction: String) -> String {
        if let Some(name) = self.conversions.get(&instruction) {
            return name.clone();
        }
        let name = self.define(instruction.clone());
        self.conversions.insert(instruction, name.clone());
        name
    }

    pub(super) fn new_name(&mut self) -> String {
        self.temporaries += 1;
        format!("%t{}", self.temporaries)
    }

    /// Adds an instruction, and returns the name of its result.
    pub(super) fn define(&mut self, instruction: String) -> String {
        let name = self.new_name();
        self.out.extend(["  ", &name, " = ", &instruction, "\n"]);
        name
    }

    pub(super) fn line(&mut self, text: String) {
        self.out.extend(["  ", &text, "\n"]);
    }
}
