//! Turns IR that is already in Bril's terms back into Bril's syntax tree.

use cfgopt_ir::{
    BinaryOp, Block, Condition, Const, Function, Inst, Module, Operand, Pos, Set, Terminator, Type, Var,
    map_functions,
};

use super::ops::{OPERATIONS, Operator};
use super::syntax::{Func, Instr, Line, Name, Value};
use crate::diagnostic::MAX_ERRORS;
use crate::names::SymbolNames;
use crate::{Diagnostic, Diagnostics, Names};

/// What `print` makes of each function.
pub(super) fn each_function(
    module: &Module,
    symbols: &SymbolNames<'_>,
    print: impl Fn(&Func<'_>) -> String + Sync,
) -> Result<Vec<String>, Diagnostics> {
    crate::refuse_machine_features(module, "Bril")?;
    if let Some(fragment) =
        module.start().filter(|func| func.is_fragment() && module.symbols.lookup("main").is_some())
    {
        return Err(Diagnostic::new(
            fragment.pos,
            "these statements would become Bril's `main`, but the file has one",
        )
        .into());
    }
    Diagnostics::collect(map_functions(&module.functions, |func| {
        let names = Names::new(func, symbols, &[]);
        let end = names.label_scope().claim("end".into());
        let signature = func.symbol().and_then(|symbol| module.symbols[symbol].signature());
        let raiser = Raiser {
            func,
            names: &names,
            end: &end,
            needs_exit_status: !module.conventions.promises.needs_no_exit_status,
            shadows: cfgopt_target::shadows::intact(func),
            result: signature.and_then(|signature| signature.result),
        };
        raiser.function().map(|func| print(&func))
    }))
}

/// What Bril lacks, for the statement in hand.
type Raised<'a> = Result<Instr<'a>, &'static str>;

const MIXED_TYPES: &str = "way to mix these types";

struct Raiser<'a> {
    func: &'a Function,
    names: &'a Names<'a>,
    /// The label for the end of the function.
    end: &'a str,
    needs_exit_status: bool,
    shadows: Set<Var>,
    result: Option<Type>,
}

impl<'a> Raiser<'a> {
    fn function(&self) -> Result<Func<'a>, Vec<Diagnostic>> {
        let func = self.func;
        let (mut lines, mut errors) = (Vec::with_capacity(func.size()), Vec::new());
        for block in func.all_blocks() {
            // Some tools cannot read a function with no lines at all.
            if self.needs_label(block) || block == Block::EXIT && lines.is_empty() {
                lines.push(Line::Label(self.label(block), func.block_pos(block).into()));
            }
            let stmts = func.stmts(block).iter().map(|stmt| (self.inst(stmt.inst), stmt.pos));
            let terminator = self.terminator(block).map(|raised| (raised, func.terminator_pos(block)));
            for (raised, pos) in stmts.chain(terminator) {
                match raised {
                    Ok(instr) => lines.push(Line::Instr(instr, pos.into())),
                    Err(_) if errors.len() > MAX_ERRORS => return Err(errors),
                    Err(lack) => errors.push(self.refusal(lack, pos)),
                }
            }
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        let name = func.symbol().map_or("main", |symbol| self.names.symbols.of(symbol)).into();
        let params =
            func.params().iter().map(|&param| (self.names.var(param).into(), func[param].ty)).collect();
        Ok(Func { notes: &func.notes, name, params, result: self.result, lines, place: func.pos.into() })
    }

    fn refusal(&self, lack: &str, pos: Pos) -> Diagnostic {
        let pos = pos.known_line().map_or(self.func.pos, |_| pos);
        Diagnostic::new(pos, format!("this statement cannot be written as Bril, which has no {lack}"))
    }

    fn needs_label(&self, block: Block) -> bool {
        let func = self.func;
        let names_it = |&edge| match func.terminator(func.source(edge)) {
            Terminator::Jump => {
                (block != Block::EXIT || self.result.is_some())
                    && func.fallthrough(func.source(edge)) != Some(edge)
            }
            terminator => !terminator.leaves(),
        };
        !func.label(block).is_none() || func.preds(block).iter().any(names_it)
    }

    fn label(&self, block: Block) -> Name<'a> {
        if block == Block::EXIT { self.end } else { self.names.block(block) }.into()
    }

    fn type_of(&self, operand: impl Into<Operand>) -> Type {
        self.func.type_of(operand.into())
    }

    fn var(&self, operand: Operand) -> Result<Name<'a>, &'static str> {
        match (operand.var(), self.func.const_of(operand)) {
            _ if self.type_of(operand) == Type::STR => Err("strings"),
            (Some(var), _) if self.func.is_register(var) => Ok(self.names.var(var).into()),
            (Some(_), _) => Err("globals, and no addresses of variables"),
            (_, Some(Const::Array(_))) => Err("arrays but those from `alloc`"),
            _ => Err("globals, and no addresses of functions"),
        }
    }

    /// An instruction, if `is_well_typed`.
    fn instr(
        &self,
        op: &'static str,
        dest: Option<Var>,
        args: &[Operand],
        is_well_typed: bool,
    ) -> Raised<'a> {
        let args = args.iter().map(|&arg| self.var(arg)).collect::<Result<_, _>>()?;
        let (name, ty) =
            (dest.map(|dest| self.var(dest.into())).transpose()?, dest.map(|dest| self.func[dest].ty));
        is_well_typed
            .then(|| Instr { op: op.into(), dest: name, ty, args, ..Instr::default() })
            .ok_or(MIXED_TYPES)
    }

    fn inst(&self, inst: Inst) -> Raised<'a> {
        let (func, dest) = (self.func, inst.dest());
        let dest_type = dest.map_or(Type::INT, |dest| func[dest].ty);
        match inst {
            Inst::Nop => self.instr("nop", None, &[], true),
            Inst::Copy { dest, src } => self.copy(dest, src),
            Inst::Binary { op: BinaryOp::Add, lhs, rhs, .. } if dest_type.is_pointer() => self.instr(
                "ptradd",
                dest,
                &[lhs, rhs],
                self.type_of(lhs) == dest_type && self.type_of(rhs) == Type::INT,
            ),
            Inst::Unary { op, dest, arg } => self.operation(Operator::Unary(op), dest, &[arg]),
            Inst::Binary { op, dest, lhs, rhs } => self.operation(Operator::Binary(op), dest, &[lhs, rhs]),
            Inst::Load { base, index, .. } => self.instr(
                "load",
                dest,
                &[base],
                index == Operand::ZERO && self.type_of(base) == dest_type.pointer(),
            ),
            Inst::Store { base, index, value, .. } => self.instr(
                "store",
                None,
                &[base, value],
                index == Operand::ZERO && self.type_of(base) == self.type_of(value).pointer(),
            ),
            Inst::Alloc { .. } if !dest_type.is_pointer() => {
                Err("memory that is never freed, or that holds values of several types")
            }
            Inst::Alloc { cells, .. } => {
                self.instr("alloc", dest, &[cells], self.type_of(cells) == Type::INT)
            }
            Inst::Free { pointer } => {
                self.instr("free", None, &[pointer], self.type_of(pointer).is_pointer())
            }
            Inst::Print { format, .. } if format != cfgopt_ir::Format::default() => {
                Err("way to print values with no space between")
            }
            Inst::Print { args, .. } => self.instr("print", None, func.operands(args), true),
            Inst::Call(call) => {
                let symbols = self.names.symbols;
                let callee = func.symbol_of(call.callee).ok_or(if call.callee.is_const() {
                    "external functions"
                } else {
                    "indirect calls"
                })?;
                let cfgopt_ir::Declaration::Function(signature) = &symbols.symbols[callee] else {
                    return Err("external functions");
                };
                let args = func.operands(call.args);
                let fits = args.iter().map(|&arg| self.type_of(arg)).eq(signature.params.iter().copied());
                let instr =
                    self.instr("call", dest, args, fits && dest.map(|_| dest_type) == signature.result)?;
                Ok(Instr { funcs: vec![symbols.of(callee).into()], ..instr })
            }
            Inst::AddressOf { .. } => Err("addresses of variables, functions or labels"),
            Inst::LoadVar { .. } | Inst::StoreVar { .. } => Err("globals, and no addresses of variables"),
            Inst::Catch { .. } => Err("exceptions"),
            Inst::Read { .. } => Err("input"),
            Inst::Builtin { .. } => Err("such operation"),
        }
    }

    fn copy(&self, dest: Var, src: Operand) -> Raised<'a> {
        let func = self.func;
        let is_shadow = |var: Var| self.shadows.contains(var);
        let is_alike = self.type_of(src) == func[dest].ty;
        let value = match (src.var(), func.const_of(src)) {
            _ if is_shadow(dest) => {
                return self.instr("set", None, &[func[dest].origin.into(), src], is_alike);
            }
            (Some(shadow), _) if is_shadow(shadow) => {
                return self.instr("get", Some(dest), &[], func[shadow].origin == dest);
            }
            (_, Some(Const::Undefined(_))) => return self.instr("undef", Some(dest), &[], true),
            (_, Some(Const::Int(value))) => Value::Int(value),
            (_, Some(Const::Float(bits))) => Value::Float(f64::from_bits(bits)),
            (_, Some(Const::Bool(value))) => Value::Bool(value),
            (_, Some(Const::Char(value))) => Value::Char(value),
            _ => return self.instr("id", Some(dest), &[src], is_alike),
        };
        Ok(Instr {
            value: Some(value),
            ..self.instr("const", Some(dest), &[], is_alike || src == Operand::ZERO)?
        })
    }

    fn operation(&self, operator: Operator, dest: Var, args: &[Operand]) -> Raised<'a> {
        let mut candidates = OPERATIONS.iter().filter(|operation| operation.operator == operator).peekable();
        candidates.peek().ok_or("such operation")?;
        let found = candidates.find(|operation| {
            operation.gives == self.type_of(dest)
                && args.iter().all(|&arg| self.type_of(arg) == operation.takes)
        });
        self.instr(found.map_or("", |operation| operation.name), Some(dest), args, found.is_some())
    }

    /// `None` where the code falls through.
    fn terminator(&self, block: Block) -> Option<Raised<'a>> {
        let func = self.func;
        let with_labels = |instr| Instr {
            labels: func.succ_blocks(block).map(|target| self.label(target)).collect(),
            ..instr
        };
        Some(match func.terminator(block) {
            Terminator::Open => return None,
            Terminator::Jump if func.fallthrough(block).is_some() => return None,
            Terminator::Jump if self.result.is_none() && func.succ_blocks(block).eq([Block::EXIT]) => {
                self.instr("ret", None, &[], true)
            }
            Terminator::Jump => self.instr("jmp", None, &[], true).map(with_labels),
            Terminator::Branch(Condition::NonZero(value)) => {
                self.instr("br", None, &[value], self.type_of(value) == Type::BOOL).map(with_labels)
            }
            Terminator::Return(Some(_)) if func.name() == "main" && self.needs_exit_status => {
                Err("exit status but 0")
            }
            Terminator::Return(value) => self.instr(
                "ret",
                None,
                value.as_slice(),
                value.is_none_or(|value| Some(self.type_of(value)) == self.result),
            ),
            Terminator::Branch(Condition::Compare(..)) | Terminator::Switch { .. } => Err("such branch"),
            Terminator::ComputedJump(_) => Err("computed jumps"),
            Terminator::Invoke(_) | Terminator::Throw(_) => Err("exceptions"),
            Terminator::Halt | Terminator::Unreachable => Err("way to stop from inside a call"),
        })
    }
}
