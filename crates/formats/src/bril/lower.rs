//! Turns Bril's syntax tree into IR.
//!
//! `set` and `get` become copies to and from a shadow variable, which keeps their meaning and count.

use cfgopt_ir::{
    Addressing, BinaryOp, Block, Call, Claim, Condition, Const, Conventions, Declaration, FloatStyle, Format,
    Function, Inst, Module, Operand, Pos, Promises, Raw, Signature, Symbol, Symbols, Terminator, Type,
    Unassigned, Var,
};
use cfgopt_support::map_in_parallel;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::ops::{OPERATIONS, Operator};
use super::syntax::{Func, Instr, Line, Place, Value};
use crate::diagnostic::MAX_ERRORS;
use crate::flow::{Flow, check_arity};
use crate::webs::{Annotated, Annotations, Webs};
use crate::{Diagnostic, Diagnostics};

pub(super) fn lower(functions: Vec<Func<'_>>) -> Result<Module, Diagnostics> {
    let mut symbols = Symbols::default();
    let mut declared = Vec::new();
    for func in &functions {
        let params = func.params.iter().map(|&(_, ty)| ty).collect();
        let signature = Signature::new(params, func.result);
        let symbol = symbols.declare(&func.name, Declaration::Function(signature)).map_err(|earlier| {
            let error = Diagnostic::new(func.place.text, format!("`@{}` is defined twice", func.name));
            error.related(functions[earlier.as_u32() as usize].place.text, "first defined here")
        })?;
        declared.push((func, symbol));
    }
    let work = functions.iter().map(|func| func.lines.len()).sum();
    let lowered = map_in_parallel(declared, work, |(func, symbol)| function(func, symbol, &symbols));
    let promises = Promises {
        needs_no_zeros: true,
        tolerates_rounded_literals: true,
        needs_no_exit_status: true,
        ..Promises::default()
    };
    Ok(Module {
        functions: Diagnostics::collect(lowered)?,
        symbols,
        conventions: Conventions {
            float_style: FloatStyle::SeventeenDecimals,
            promises,
            ..Conventions::default()
        },
        ..Module::default()
    })
}

fn function(source: &Func<'_>, symbol: Symbol, symbols: &Symbols) -> Result<Function, Vec<Diagnostic>> {
    let mut func = Function::new(&source.name, symbol);
    func.pos = source.place.source;
    Raw(&mut func).set_unassigned(Unassigned::NeverRead);
    let (vars, shadows, annotations) = Default::default();
    let flow = Flow::new(func, Claim::Preferred, source.lines.len());
    let mut lowering =
        Lowering { flow, symbols, vars, shadows, annotations, has_reused_name: false, place: source.place };
    lowering.declare_variables(source);
    for line in &source.lines {
        match line {
            _ if lowering.flow.errors.len() > MAX_ERRORS => return Err(lowering.flow.errors),
            Line::Label(label, place) => lowering.flow.define_label(label, place.text.into(), place.source),
            Line::Instr(instr, place) => {
                lowering.place = *place;
                let lowered = lowering.instr(instr, source.result);
                lowering.flow.errors.extend(lowered.err());
            }
        }
    }
    lowering.flow.close();
    let Lowering { flow: Flow { mut func, errors, .. }, annotations, has_reused_name, .. } = lowering;
    if !errors.is_empty() {
        return Err(errors);
    }
    if has_reused_name {
        func = Webs::split(func, &annotations)?.typed_as_annotated();
        cfgopt_ir::verify(&func, symbols).map_err(|violation| {
            vec![Diagnostic::new(Pos { line: violation.line.unwrap_or(0), column: 1 }, violation.problem)]
        })?;
    }
    Ok(func)
}

type Lowered<T> = Result<T, Diagnostic>;

struct Lowering<'a> {
    flow: Flow<'a>,
    symbols: &'a Symbols,
    vars: FxHashMap<&'a str, Var>,
    shadows: FxHashMap<Var, Var>,
    annotations: Annotations,
    /// Whether some name is given values of two types, so that its uses have no one type to check.
    has_reused_name: bool,
    place: Place,
}

impl<'a> Lowering<'a> {
    fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.place.text, message)
    }

    fn declare_variables(&mut self, source: &'a Func<'_>) {
        let mut params = Vec::new();
        for (name, ty) in &source.params {
            if self.vars.contains_key(&**name) {
                self.flow.errors.push(self.error(format!("two parameters are named `{name}`")));
            }
            let param = self.declare(name, *ty);
            self.annotations.add(param, Annotated::Initial, *ty, self.place.text.into());
            params.push(param);
        }
        Raw(&mut self.flow.func).set_params(params);
        for line in &source.lines {
            if let Line::Instr(instr @ Instr { dest: Some(dest), .. }, _) = line
                && let Some(ty) = instr.ty.or_else(|| self.evident_type(instr))
            {
                self.declare(dest, ty);
            }
        }
    }

    fn declare(&mut self, name: &'a str, ty: Type) -> Var {
        let func = &mut self.flow.func;
        let var = *self.vars.entry(name).or_insert_with(|| {
            let name = func.new_name(name, Claim::Preferred);
            func.new_var(name, ty)
        });
        self.has_reused_name |= func[var].ty != ty;
        var
    }

    /// The type of a result that has no annotation, where the instruction leaves no choice.
    fn evident_type(&self, instr: &Instr<'_>) -> Option<Type> {
        let arg = || Some(self.flow.func[*self.vars.get(&**instr.args.first()?)?].ty);
        match (&*instr.op, instr.value) {
            (_, Some(Value::Int(_))) => Some(Type::INT),
            (_, Some(Value::Float(_))) => Some(Type::FLOAT),
            (_, Some(Value::Bool(_))) => Some(Type::BOOL),
            (_, Some(Value::Char(_))) => Some(Type::CHAR),
            ("id" | "ptradd", _) => arg(),
            ("load", _) => arg()?.pointee(),
            ("call", _) => self.symbols[self.symbols.lookup(instr.funcs.first()?)?].signature()?.result,
            (name, _) => {
                OPERATIONS.iter().find(|operation| operation.name == name).map(|operation| operation.gives)
            }
        }
    }

    fn var(&self, name: &str) -> Lowered<Var> {
        let undefined =
            || self.error(format!("nothing assigns `{name}`")).suggest(name, self.vars.keys().copied());
        self.vars.get(name).copied().ok_or_else(undefined)
    }

    fn shadow(&mut self, var: Var) -> Var {
        let func = &mut self.flow.func;
        *self.shadows.entry(var).or_insert_with(|| cfgopt_target::shadows::new(func, var))
    }

    /// `var` as an operand that must have type `wanted`.
    fn typed(&self, var: Var, wanted: Type) -> Lowered<Operand> {
        let ty = self.flow.func[var].ty;
        if ty == wanted || self.has_reused_name {
            return Ok(var.into());
        }
        Err(self.error(format!(
            "`{}` has type `{ty}`, but `{wanted}` is needed here",
            self.flow.func.var_name(var)
        )))
    }

    /// The type that `pointer` points to.
    fn pointee(&self, pointer: Var) -> Lowered<Type> {
        let pointee = self.flow.func[pointer].ty.pointee().or(self.has_reused_name.then_some(Type::INT));
        pointee.ok_or_else(|| self.error(format!("`{}` is not a pointer", self.flow.func.var_name(pointer))))
    }

    fn instr(&mut self, instr: &'a Instr<'_>, result: Option<Type>) -> Lowered<()> {
        if matches!(&*instr.op, "speculate" | "commit" | "guard") {
            return Err(self.error(format!(
                "`{}` belongs to Bril's speculation extension, which is not read",
                instr.op
            )));
        }
        // A `set` that no `get` reads has no effect, but is an instruction all the same.
        if instr.op == "set" && instr.args.len() == 2 && !self.vars.contains_key(&*instr.args[0]) {
            let ty = self.flow.func[self.var(&instr.args[1])?].ty;
            self.declare(&instr.args[0], ty);
        }
        let args: SmallVec<[Var; 4]> = instr.args.iter().map(|arg| self.var(arg)).collect::<Lowered<_>>()?;
        let targets: SmallVec<[Block; 2]> =
            instr.labels.iter().map(|label| self.flow.target(label, self.place.text.into())).collect();
        let terminator = match (&*instr.op, &args[..], targets.len(), &instr.dest) {
            ("jmp", [], 1, None) => Terminator::Jump,
            ("br", &[condition], 2, None) => {
                Terminator::Branch(Condition::NonZero(self.typed(condition, Type::BOOL)?))
            }
            ("ret", [], 0, None) => Terminator::Return(None),
            ("ret", &[value], 0, None) => {
                let ty = result
                    .ok_or_else(|| self.error("this function has no return type, so `ret` takes no value"))?;
                Terminator::Return(Some(self.typed(value, ty)?))
            }
            (_, _, 0, dest) => {
                let inst = match dest {
                    Some(dest) => self.value(instr, dest, &args)?,
                    None => self.effect(instr, &args)?,
                };
                self.flow.push(inst, self.place.source);
                return Ok(());
            }
            _ => return Err(self.malformed(instr)),
        };
        self.flow.end_block(
            terminator,
            self.place.source,
            if terminator.leaves() { &[Block::EXIT] } else { &targets },
        );
        Ok(())
    }

    fn effect(&mut self, instr: &Instr<'_>, args: &[Var]) -> Lowered<Inst> {
        Ok(match (&*instr.op, args) {
            ("nop", []) => Inst::Nop,
            ("print", _) => Inst::Print {
                format: Format::default(),
                args: self.flow.func.new_operands(&args.iter().map(|&arg| arg.into()).collect::<Vec<_>>()),
            },
            ("call", _) => Inst::Call(self.call(instr, args)?.0),
            ("free", &[pointer]) => self.pointee(pointer).map(|_| Inst::Free { pointer: pointer.into() })?,
            ("store", &[pointer, value]) => {
                let value = self.typed(value, self.pointee(pointer)?)?;
                Inst::Store {
                    addressing: Addressing::Pointer,
                    base: pointer.into(),
                    index: Operand::ZERO,
                    value,
                }
            }
            ("set", &[shadowed, value]) => Inst::Copy {
                src: self.typed(value, self.flow.func[shadowed].ty)?,
                dest: self.shadow(shadowed),
            },
            _ => return Err(self.malformed(instr)),
        })
    }

    fn value(&mut self, instr: &Instr<'_>, name: &str, args: &[Var]) -> Lowered<Inst> {
        let ty = instr.ty.or_else(|| self.evident_type(instr)).filter(|_| self.vars.contains_key(name));
        let ty = ty.ok_or_else(|| self.error(format!("`{name}` needs a type, as in `{name}: int`")))?;
        let dest = self.var(name)?;
        let (inst, gives) = match (&*instr.op, args) {
            ("const", []) => (Inst::Copy { dest, src: self.literal(instr.value, ty)? }, ty),
            ("undef", []) => (Inst::Copy { dest, src: self.flow.func.constant(Const::Undefined(ty)) }, ty),
            ("get", []) => (Inst::Copy { dest, src: self.shadow(dest).into() }, ty),
            ("id", &[src]) => (Inst::Copy { dest, src: self.typed(src, ty)? }, ty),
            ("alloc", &[cells]) if ty.is_pointer() => {
                (Inst::Alloc { dest, cells: self.typed(cells, Type::INT)? }, ty)
            }
            ("load", &[pointer]) => (
                Inst::Load {
                    addressing: Addressing::Pointer,
                    dest,
                    base: self.typed(pointer, ty.pointer())?,
                    index: Operand::ZERO,
                },
                ty,
            ),
            ("ptradd", &[pointer, offset]) if ty.is_pointer() => (
                Inst::Binary {
                    op: BinaryOp::Add,
                    dest,
                    lhs: self.typed(pointer, ty)?,
                    rhs: self.typed(offset, Type::INT)?,
                },
                ty,
            ),
            ("call", _) => {
                let (call, result) = self.call(instr, args)?;
                (
                    Inst::Call(call).with_dest(dest),
                    result.ok_or_else(|| self.error(format!("`@{}` returns no value", instr.funcs[0])))?,
                )
            }
            (op, _) => {
                let operation = OPERATIONS
                    .iter()
                    .find(|operation| operation.name == op)
                    .ok_or_else(|| self.malformed(instr))?;
                let operand = |var| self.typed(var, operation.takes);
                match (operation.operator, args) {
                    (Operator::Unary(op), &[arg]) => {
                        (Inst::Unary { op, dest, arg: operand(arg)? }, operation.gives)
                    }
                    (Operator::Binary(op), &[lhs, rhs]) => {
                        (Inst::Binary { op, dest, lhs: operand(lhs)?, rhs: operand(rhs)? }, operation.gives)
                    }
                    _ => return Err(self.malformed(instr)),
                }
            }
        };
        if gives != ty {
            return Err(self.error(format!("`{}` gives `{gives}`, not `{ty}`", instr.op)));
        }
        if self.has_reused_name {
            let block = self.flow.block(self.place.source);
            self.annotations.add(
                dest,
                Annotated::Stmt(block, self.flow.func.stmts(block).len()),
                ty,
                self.place.text.into(),
            );
        }
        Ok(inst)
    }

    fn literal(&mut self, value: Option<Value>, ty: Type) -> Lowered<Operand> {
        let constant = match (value, ty) {
            (Some(Value::Int(value)), Type::INT) => Const::Int(value),
            (Some(Value::Int(0)), _) if ty.is_pointer() => Const::Int(0),
            (Some(Value::Int(value)), Type::FLOAT) => Const::float(value as f64),
            (Some(Value::Float(value)), Type::FLOAT) => Const::float(value),
            (Some(Value::Bool(value)), Type::BOOL) => Const::Bool(value),
            (Some(Value::Char(value)), Type::CHAR) => Const::Char(value),
            (Some(Value::Float(value)), Type::INT) if value.abs() >= i64::MAX as f64 => {
                return Err(self.error("this integer does not fit in 64 bits"));
            }
            _ => return Err(self.error(format!("this is not a literal of type `{ty}`"))),
        };
        Ok(self.flow.func.constant(constant))
    }

    /// The call without its destination, and the type of its result.
    fn call(&mut self, instr: &Instr<'_>, args: &[Var]) -> Lowered<(Call, Option<Type>)> {
        let [name] = &instr.funcs[..] else { return Err(self.malformed(instr)) };
        let symbols = self.symbols;
        let undefined = || {
            self.error(format!("`@{name}` is not defined"))
                .suggest(name, symbols.iter().map(|(_, name, _)| name))
        };
        let callee = symbols.lookup(name).ok_or_else(undefined)?;
        check_arity(symbols, callee, args.len(), self.place.text.into())?;
        let signature = symbols[callee].signature().expect("Bril has only functions");
        let args = args
            .iter()
            .zip(&signature.params)
            .map(|(&arg, &ty)| self.typed(arg, ty))
            .collect::<Lowered<Vec<_>>>()?;
        let func = &mut self.flow.func;
        Ok((
            Call {
                dest: None.into(),
                callee: func.constant(Const::Symbol(callee)),
                args: func.new_operands(&args),
            },
            signature.result,
        ))
    }

    fn malformed(&self, instr: &Instr<'_>) -> Diagnostic {
        const OTHERS: [&str; 16] = [
            "const", "id", "jmp", "br", "ret", "call", "print", "nop", "alloc", "free", "load", "store",
            "ptradd", "set", "get", "undef",
        ];
        let known = || OTHERS.into_iter().chain(OPERATIONS.iter().map(|operation| operation.name));
        match &*instr.op {
            "phi" => self.error("`phi` is from an older SSA extension").help("use `set` and `get`"),
            op if known().any(|name| name == op) => {
                self.error(format!("`{op}` does not take this destination, these arguments or these labels"))
            }
            op => self.error(format!("unknown operation `{op:.40}`")).suggest(op, known()),
        }
    }
}
