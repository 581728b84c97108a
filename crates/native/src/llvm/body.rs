//! One function as LLVM IR: its blocks, and the values of its variables.

use std::collections::BTreeSet;

use cfgopt_ir::{
    Address, Block, Builtin, Condition, Const, Edge, Function, Inst, Operand, Table, Terminator,
};
use cfgopt_ir::{Type, Var};
use rustc_hash::FxHashMap;

use super::spell::{List, Number, Spell};
use super::terms::{Operation, POINTER, Term, Typed, type_name};
use crate::convention::Returned;
use crate::{CELL_SHIFT, CELL_TAG, Program};

/// About what a statement takes, with its conversions.
const STATEMENT_BYTES: usize = 64;

/// What a variable holds. It is converted only where it is needed in another form.
#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Number(Term<'a>),
    /// An `i1`.
    Truth(Term<'a>),
    /// A `ptr`, for a byte address.
    Bytes(Term<'a>),
    /// A `ptr`, for the address of the cell there.
    Cell(Term<'a>),
}

pub(super) struct Body<'a> {
    pub(super) program: &'a Program,
    pub(super) func: &'a Function,
    /// `None` for a variable that is never assigned, and so is 0.
    pub(super) values: Table<Var, Option<Value<'a>>>,
    /// The arguments of the edges as their sources have them, and where those of each start.
    arguments: Vec<Term<'a>>,
    first_argument: Table<Edge, usize>,
    /// The result of each conversion that this block has made.
    conversions: FxHashMap<Operation<'a>, Term<'a>>,
    /// The declarations of those that it calls.
    intrinsics: BTreeSet<String>,
    /// The `alloca`s, which belong at the start.
    pub(super) frame: String,
    temporaries: u32,
    out: String,
}

impl<'a> Body<'a> {
    /// The definition, and the declarations of the intrinsics that it needs.
    pub(super) fn write(program: &'a Program, func: &'a Function) -> (String, BTreeSet<String>) {
        let mut body = Self {
            program,
            func,
            values: func.var_table(None),
            arguments: Vec::new(),
            first_argument: func.edge_table(0),
            conversions: FxHashMap::default(),
            intrinsics: BTreeSet::new(),
            frame: String::new(),
            temporaries: 0,
            out: String::with_capacity(STATEMENT_BYTES * func.size()),
        };
        let mut order = func.reverse_postorder();
        order.retain(|&block| block != Block::EXIT);
        for &var in order.iter().flat_map(|&block| func.block_params(block)) {
            body.values[var] = Some(Value::Number(Term::Var(var)));
        }
        let returned = program.convention().returned(program.module.symbols.result_of(func));
        let header = body.header(&returned);
        body.make_cells();
        // A phi may name a value of a later block, so the blocks are written first.
        let mut ends = Vec::with_capacity(order.len());
        for &block in &order {
            body.block(block, &returned);
            ends.push(body.out.len());
        }
        let room = String::with_capacity(body.out.len() + STATEMENT_BYTES * (order.len() / 2 + 2));
        let (code, mut start) = (std::mem::replace(&mut body.out, room), 0);
        ("\ndefine ", header, " {\n").spell(&mut body.out);
        for (block, end) in order.into_iter().zip(ends) {
            ("b", Number(block.as_u32()), ":\n").spell(&mut body.out);
            body.out += &std::mem::take(&mut body.frame);
            body.phis(block);
            body.out += &code[std::mem::replace(&mut start, end)..end];
        }
        (body.out + "}\n", body.intrinsics)
    }

    fn phis(&mut self, block: Block) {
        let Self { func, ref arguments, ref first_argument, ref mut out, .. } = *self;
        for (index, &param) in func.block_params(block).iter().enumerate() {
            let incoming = func.preds(block).iter().map(|&edge| {
                ("[", arguments[first_argument[edge] + index], ", ", Term::Block(func.source(edge)), "]")
            });
            ("  ", Term::Var(param), " = phi ", type_name(func[param].ty), " ", List(incoming), "\n")
                .spell(out);
        }
    }

    fn block(&mut self, block: Block, returned: &Returned) {
        let func = self.func;
        self.conversions.clear();
        // Clearing takes as long as the table is large.
        self.conversions.shrink_to(32);
        for stmt in func.stmts(block) {
            self.inst(stmt.inst);
        }
        for &edge in func.succs(block) {
            self.first_argument[edge] = self.arguments.len();
            for (&arg, &param) in func.args(edge).iter().zip(func.block_params(func.target(edge))) {
                let argument = self.number_as(arg, func[param].ty);
                self.arguments.push(argument);
            }
        }
        let label = |slot: usize| Term::Block(func.target(func.succs(block)[slot])).typed("label");
        match func.terminator(block) {
            Terminator::Jump => self.line(("br ", label(0))),
            Terminator::Branch(condition) => {
                let truth = match condition {
                    Condition::NonZero(value) => self.truth(value),
                    Condition::Compare(op, lhs, rhs) => self.compare(op, lhs, rhs),
                };
                self.line(("br i1 ", truth, ", ", label(0), ", ", label(1)));
            }
            Terminator::Switch { value, cases } => {
                let (ty, cases, mut list) = (func.type_of(value), func.operands(cases), String::new());
                for (slot, &case) in cases.iter().enumerate() {
                    (" ", self.typed_as(case, ty), ", ", label(slot)).spell(&mut list);
                }
                let value = self.typed(value);
                self.line(("switch ", value, ", ", label(cases.len()), " [", list, " ]"));
            }
            Terminator::Return(value) => self.give_back(value.unwrap_or(Operand::ZERO), returned),
            Terminator::Halt => self.line("unreachable"),
            other => unreachable!("{other:?} has been lowered"),
        }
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
                let [truth, yes, no] = self.func.three_operands(args);
                let (truth, yes, no) = (self.truth(truth), self.typed_as(yes, ty), self.typed_as(no, ty));
                Some(Value::Number(self.select(truth, yes, no)))
            }
            Inst::Builtin { op, args, .. } => self.memory_builtin(op, self.func.operands(args)),
            other => unreachable!("{other:?} has been lowered"),
        };
        if let Some(dest) = inst.dest() {
            self.values[dest] = value;
        }
    }

    pub(super) fn select(&mut self, truth: Term<'a>, yes: Typed<'a>, no: Typed<'a>) -> Term<'a> {
        self.define(("select i1 ", truth, ", ", yes, ", ", no))
    }

    pub(super) fn value(&self, operand: Operand) -> Value<'a> {
        self.value_as(operand, self.func.type_of(operand))
    }

    /// A literal takes the type `ty`.
    fn value_as(&self, operand: Operand, ty: Type) -> Value<'a> {
        if let Some(value) = operand.var().and_then(|var| self.values[var]) {
            return value;
        }
        let program = self.program;
        match self.func.const_of(operand) {
            Some(Const::Str(text)) if !self.func.text(text).is_empty() => {
                Value::Bytes(program.text(self.func.text(text)))
            }
            Some(Const::Symbol(array)) if program.is_array(array) => Value::Cell(program.name(array)),
            Some(Const::Symbol(symbol) | Const::Function(symbol)) => Value::Bytes(program.name(symbol)),
            constant => Value::Number(Term::literal(constant.and_then(Const::word).unwrap_or(0), ty)),
        }
    }

    pub(super) fn number(&mut self, operand: Operand) -> Term<'a> {
        self.number_as(operand, self.func.type_of(operand))
    }

    pub(super) fn number_as(&mut self, operand: Operand, ty: Type) -> Term<'a> {
        match self.value_as(operand, ty) {
            Value::Number(number) => number,
            Value::Truth(truth) => self.convert(Operation::Cast("zext", truth.typed("i1"), type_name(ty))),
            Value::Bytes(pointer) => self.address_of(pointer),
            Value::Cell(pointer) => {
                let bytes = self.address_of(pointer).typed("i64");
                let untagged =
                    self.convert(Operation::Binary("lshr exact", bytes, Term::Integer(CELL_SHIFT)));
                self.convert(Operation::Binary("or", untagged.typed("i64"), Term::Integer(CELL_TAG)))
            }
        }
    }

    fn address_of(&mut self, pointer: Term<'a>) -> Term<'a> {
        match pointer {
            Term::Global(global) => Term::AddressOf(global),
            _ => self.convert(Operation::Cast("ptrtoint", pointer.typed(POINTER), "i64")),
        }
    }

    pub(super) fn typed(&mut self, operand: Operand) -> Typed<'a> {
        self.typed_as(operand, self.func.type_of(operand))
    }

    pub(super) fn typed_as(&mut self, operand: Operand, ty: Type) -> Typed<'a> {
        self.number_as(operand, ty).typed(type_name(ty))
    }

    /// Whether an integer is not 0, as an `i1`.
    fn truth(&mut self, operand: Operand) -> Term<'a> {
        if let Value::Truth(truth) = self.value(operand) {
            return truth;
        }
        let number = self.typed(operand);
        self.convert(Operation::Binary("icmp ne", number, Term::Integer(0)))
    }

    /// A byte address as a `ptr`.
    pub(super) fn pointer(&mut self, operand: Operand) -> Term<'a> {
        if let Value::Bytes(pointer) = self.value(operand) {
            return pointer;
        }
        let number = self.number(operand);
        self.pointer_to(number)
    }

    pub(super) fn pointer_to(&mut self, address: Term<'a>) -> Term<'a> {
        self.convert(Operation::Cast("inttoptr", address.typed("i64"), POINTER))
    }

    /// The call of `llvm.NAME`.
    pub(super) fn intrinsic(&mut self, result: &str, name: impl Spell, args: &[Typed<'a>]) -> String {
        let (callee, types) = ((result, " @llvm.", name), List(args.iter().map(|arg| arg.ty)));
        self.intrinsics.insert(("declare ", &callee, "(", types, ")\n").spelled());
        ("call ", callee, "(", List(args.iter()), ")").spelled()
    }

    /// Like [`define`](Self::define), but only once in a block.
    pub(super) fn convert(&mut self, operation: Operation<'a>) -> Term<'a> {
        let fresh = Term::Temporary(self.temporaries + 1);
        match *self.conversions.entry(operation).or_insert(fresh) {
            known if known != fresh => known,
            _ => self.define(operation),
        }
    }

    pub(super) fn new_name(&mut self) -> Term<'a> {
        self.temporaries += 1;
        Term::Temporary(self.temporaries)
    }

    /// Adds an instruction, and returns the name of its result.
    pub(super) fn define(&mut self, instruction: impl Spell) -> Term<'a> {
        let name = self.new_name();
        self.line((name, " = ", instruction));
        name
    }

    pub(super) fn line(&mut self, text: impl Spell) {
        ("  ", text, "\n").spell(&mut self.out);
    }
}
