//! Integer TAC as LLVM IR, with no instruction that the program does not call for.
//!
//! Every variable gets a stack slot for `mem2reg` to remove, and a comparison that only a branch
//! reads stays an `i1`.

use std::fmt::Write as _;

use cfgopt::ir::{
    Address, BinaryOp, Block, Condition, Const, Declaration, Function, Inst, Module, Operand, Terminator,
};

use crate::Result;

pub(crate) fn translate(module: &Module) -> Result<String> {
    let mut out =
        "declare i64 @rt.alloc(i64)\ndeclare void @rt.print(i64)\ndeclare void @rt.halt()\n".to_owned();
    for (_, name, declaration) in module.symbols.iter() {
        match declaration {
            Declaration::Function(_) => {}
            Declaration::Extern { signature, .. } => {
                writeln!(out, "declare i64 @{name}({})", vec!["i64"; signature.params.len()].join(", "))?
            }
            Declaration::Array { cells, .. } => {
                writeln!(out, "@{name} = global [{cells} x i64] zeroinitializer")?
            }
            Declaration::Scalar { .. } => return Err("global scalars are not translated".into()),
        }
    }
    for func in &module.functions {
        let mut reads = func.var_table(0);
        func.blocks().for_each(|block| {
            func.each_block_operand(block, |operand| {
                operand.var().into_iter().for_each(|var| reads[var] += 1)
            })
        });
        let mut translator = Translator { module, func, out: &mut out, values: 0 };
        let params: Vec<String> = func.params().iter().map(|param| format!("i64 %in.{param}")).collect();
        writeln!(translator.out, "define i64 @{}({}) {{", func.name(), params.join(", "))?;
        func.vars().try_for_each(|var| writeln!(translator.out, "%{var} = alloca i64"))?;
        func.params()
            .iter()
            .try_for_each(|param| writeln!(translator.out, "store i64 %in.{param}, ptr %{param}"))?;
        translator.terminator(Block::ENTRY, Terminator::Jump)?;
        for block in func.blocks() {
            writeln!(translator.out, "{block}:")?;
            let (mut stmts, mut terminator) = (func.stmts(block), func.terminator(block));
            if let Some(&Inst::Binary { op, dest, lhs, rhs }) = stmts.last().map(|stmt| &stmt.inst)
                && op.is_comparison()
                && reads[dest] == 1
                && terminator == Terminator::Branch(Condition::NonZero(dest.into()))
            {
                (stmts, terminator) =
                    (&stmts[..stmts.len() - 1], Terminator::Branch(Condition::Compare(op, lhs, rhs)));
            }
            stmts.iter().try_for_each(|stmt| translator.inst(stmt.inst))?;
            translator.terminator(block, terminator)?;
        }
        if func.pred_blocks(Block::EXIT).any(|block| !func.terminator(block).leaves()) {
            writeln!(out, "{}:\nret i64 0", Block::EXIT)?;
        }
        out.push_str("}\n");
    }
    Ok(out)
}

struct Translator<'a> {
    module: &'a Module,
    func: &'a Function,
    out: &'a mut String,
    values: usize,
}

impl Translator<'_> {
    fn define(&mut self, instruction: &str) -> String {
        self.values += 1;
        _ = writeln!(self.out, "%v{} = {instruction}", self.values);
        format!("%v{}", self.values)
    }

    fn value(&mut self, operand: Operand) -> Result<String> {
        match (operand.var(), self.func.const_of(operand)) {
            (Some(var), _) => Ok(self.define(&format!("load i64, ptr %{var}"))),
            (_, Some(Const::Int(value))) => Ok(value.to_string()),
            (_, Some(Const::Symbol(symbol))) => {
                Ok(format!("ptrtoint (ptr @{} to i64)", self.module.symbols.name(symbol)))
            }
            (_, other) => Err(format!("{other:?} is not translated").into()),
        }
    }

    fn pointer(&mut self, operand: Operand) -> Result<String> {
        if let Some(symbol) = self.func.symbol_of(operand) {
            return Ok(format!("@{}", self.module.symbols.name(symbol)));
        }
        let address = self.value(operand)?;
        Ok(self.define(&format!("inttoptr i64 {address} to ptr")))
    }

    fn operation(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Result<String> {
        use BinaryOp::*;
        let names = [
            (Add, "add"),
            (Sub, "sub"),
            (Mul, "mul"),
            (Div, "sdiv"),
            (Rem, "srem"),
            (BitAnd, "and"),
            (BitOr, "or"),
            (BitXor, "xor"),
            (Shl, "shl"),
            (Shr, "ashr"),
            (Eq, "icmp eq"),
            (Ne, "icmp ne"),
            (Lt, "icmp slt"),
            (Le, "icmp sle"),
            (Gt, "icmp sgt"),
            (Ge, "icmp sge"),
        ];
        let (_, name) = names
            .into_iter()
            .find(|&(known, _)| known == op)
            .ok_or_else(|| format!("{op:?} is not translated"))?;
        let (lhs, rhs) = (self.value(lhs)?, self.value(rhs)?);
        Ok(self.define(&format!("{name} i64 {lhs}, {rhs}")))
    }

    fn call(&mut self, callee: &str, args: &[Operand]) -> Result<String> {
        let args =
            args.iter().map(|&arg| Ok(format!("i64 {}", self.value(arg)?))).collect::<Result<Vec<_>>>()?;
        Ok(self.define(&format!("call i64 {callee}({})", args.join(", "))))
    }

    fn inst(&mut self, inst: Inst) -> Result<()> {
        let result = match inst {
            Inst::Copy { src, .. } => self.value(src)?,
            Inst::Binary { op, lhs, rhs, .. } if op.is_comparison() => {
                let truth = self.operation(op, lhs, rhs)?;
                self.define(&format!("zext i1 {truth} to i64"))
            }
            Inst::Binary { op, lhs, rhs, .. } => self.operation(op, lhs, rhs)?,
            Inst::AddressOf { target: Address::Var(var), .. } => {
                self.define(&format!("ptrtoint ptr %{var} to i64"))
            }
            Inst::AddressOf { target: Address::Symbol(symbol), .. } => {
                format!("ptrtoint (ptr @{} to i64)", self.module.symbols.name(symbol))
            }
            Inst::Load { base, index: Operand::ZERO, .. } => {
                let pointer = self.pointer(base)?;
                self.define(&format!("load i64, ptr {pointer}"))
            }
            Inst::Store { base, index: Operand::ZERO, value, .. } => {
                let (value, pointer) = (self.value(value)?, self.pointer(base)?);
                return Ok(writeln!(self.out, "store i64 {value}, ptr {pointer}")?);
            }
            Inst::Alloc { cells, .. } => self.call("@rt.alloc", &[cells])?,
            Inst::Print { args } => self.call("@rt.print", self.func.operands(args))?,
            Inst::Call(call) => {
                let callee = self.pointer(call.callee)?;
                self.call(&callee, self.func.operands(call.args))?
            }
            _ => return Err(format!("{inst:?} is not translated").into()),
        };
        Ok(inst
            .dest()
            .into_iter()
            .try_for_each(|dest| writeln!(self.out, "store i64 {result}, ptr %{dest}"))?)
    }

    fn terminator(&mut self, block: Block, terminator: Terminator) -> Result<()> {
        let func = self.func;
        let labels: Vec<String> = func.succ_blocks(block).map(|target| format!("label %{target}")).collect();
        let text = match terminator {
            Terminator::Jump => format!("br {}", labels[0]),
            Terminator::Branch(condition) => {
                let (op, lhs, rhs) = condition.comparison();
                format!("br i1 {}, {}", self.operation(op, lhs, rhs)?, labels.join(", "))
            }
            Terminator::Switch { value, cases } => {
                let cases = func
                    .operands(cases)
                    .iter()
                    .zip(&labels)
                    .map(|(&case, label)| Ok(format!("i64 {}, {label} ", self.value(case)?)));
                let cases: String = cases.collect::<Result<_>>()?;
                format!("switch i64 {}, {} [{cases}]", self.value(value)?, labels[labels.len() - 1])
            }
            Terminator::Return(value) => format!("ret i64 {}", self.value(value.unwrap_or(Operand::ZERO))?),
            Terminator::Halt => "call void @rt.halt()\nunreachable".to_owned(),
            _ => return Err(format!("{terminator:?} is not translated").into()),
        };
        Ok(writeln!(self.out, "{text}")?)
    }
}
