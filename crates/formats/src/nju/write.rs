//! Writes the Nanjing IR, from code that `lower-nju` has restated.
//!
//! Its simulators count lines, and any operand may be `*p` or `&x`. So a value that is only loaded
//! to be used is written in place. Only a plain copy may assign `*p`.

use cfgopt_analysis::{CallGraph, Components};
use cfgopt_ir::{
    Address, BinaryOp, Block, Call, Edge, Function, Inst, Module, Operand, Pos, Storage, Table, Terminator,
    Type, Var,
};
use rustc_hash::FxHashSet;

use crate::names::{Dialect, SymbolNames};
use crate::{Diagnostic, Diagnostics, Names};

const KEYWORDS: [&str; 11] =
    ["ARG", "CALL", "DEC", "FUNCTION", "GOTO", "IF", "LABEL", "PARAM", "READ", "RETURN", "WRITE"];

/// What the language lacks.
type Written<T> = Result<T, &'static str>;

pub fn write(module: &Module) -> Result<String, Diagnostics> {
    crate::refuse_machine_features(module, "the Nanjing IR")?;
    let symbols = SymbolNames::new(&module.symbols, Dialect::Limited(|name| name.into()));
    let mut unique = Unique(KEYWORDS.map(str::to_owned).into_iter().collect());
    let start = module.start().and_then(Function::symbol);
    unique.claim("main");
    let mut name =
        |(symbol, name, _)| if Some(symbol) == start { "main".to_owned() } else { unique.claim(name) };
    let functions: Table<_, String> = module.symbols.iter().map(&mut name).collect();
    // One simulator needs each function above its callers, which only mutual recursion can prevent.
    let (callees, count) = (CallGraph::of(module).callees(), module.functions.len());
    let order =
        Components::of(count, |caller| callees[caller].iter().copied().filter(|&callee| callee < count));
    let texts = order.iter().flatten().map(|&index| {
        let func = &module.functions[index];
        let names = Names::new(func, &symbols, &[]);
        let (vars, labels) = (func.var_table(String::new()), func.block_table(String::new()));
        let mut body = Body {
            module,
            func,
            functions: &functions,
            names,
            unique: &mut unique,
            vars,
            labels,
            out: String::new(),
            pos: func.pos,
            inline: func.var_table(None),
        };
        match body.function() {
            Ok(()) => Ok(body.out),
            Err(what) => Err(vec![
                Diagnostic::new(body.pos, format!("the Nanjing IR has no {what}"))
                    .help("write TAC with `--emit tac`"),
            ]),
        }
    });
    Ok(Diagnostics::collect(texts.collect())?.join("\n"))
}

/// The simulators have one name space for the whole file, and names start with a letter.
struct Unique(FxHashSet<String>);

impl Unique {
    fn claim(&mut self, wanted: &str) -> String {
        let mut base = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !base.starts_with(|c: char| c.is_ascii_alphabetic()) {
            base.insert(0, 'v');
        }
        let suffixed = (self.0.len()..).map(|number| format!("{base}_{number}"));
        let name = std::iter::once(base.clone())
            .chain(suffixed)
            .find(|name| !self.0.contains(name))
            .expect("the names never end");
        self.0.insert(name.clone());
        name
    }
}

struct Body<'a> {
    module: &'a Module,
    func: &'a Function,
    functions: &'a Table<cfgopt_ir::Symbol, String>,
    names: Names<'a>,
    unique: &'a mut Unique,
    /// Empty until first written.
    vars: Table<Var, String>,
    labels: Table<Block, String>,
    /// What stands for a variable that is never written out.
    inline: Table<Var, Option<String>>,
    out: String,
    pos: Pos,
}

/// How often each variable is assigned, read, and read as the address of a load or store.
#[derive(Clone, Copy, Default)]
struct Tally {
    defs: u32,
    reads: u32,
    derefs: u32,
}

fn tally(func: &Function) -> Table<Var, Tally> {
    let mut tally = func.var_table(Tally::default());
    for &param in func.params() {
        tally[param].defs += 1;
    }
    for block in func.all_blocks() {
        func.each_block_dest(block, |var| tally[var].defs += 1);
        func.each_block_operand(block, |operand| {
            if let Some(var) = operand.var() {
                tally[var].reads += 1;
            }
        });
    }
    for stmt in func.all_stmts() {
        if let Inst::Load { base, .. } | Inst::Store { base, .. } = stmt.inst
            && let Some(var) = base.var()
        {
            tally[var].derefs += 1;
        }
    }
    tally
}

impl Body<'_> {
    fn function(&mut self) -> Written<()> {
        let func = self.func;
        let (name, tally) = (func.symbol().map_or("main", |symbol| &self.functions[symbol]), tally(func));
        if name == "main" && !(func.params().is_empty() && func.outputs().is_empty()) {
            return Err("way to give `main` arguments, or to leave a fragment's outputs");
        }
        if func.unassigned() == cfgopt_ir::Unassigned::Input
            && func
                .analysis::<cfgopt_analysis::DefUse>()
                .live_on_entry()
                .any(|var| !func.params().contains(&var))
        {
            return Err("inputs other than `READ`");
        }
        self.line(format!("FUNCTION {name} :"));
        for &param in func.params() {
            let param = self.var(param)?;
            self.line(format!("PARAM {param}"));
        }
        let mut blocks = self.reserve(&tally)?.into_iter();
        for block in func.all_blocks() {
            if func.preds(block).iter().any(|&edge| self.is_jumped(edge)) {
                let label = self.label(block);
                self.line(format!("LABEL {label} :"));
            }
            self.statements(block, &tally, &mut blocks)?;
            self.pos = func.terminator_pos(block);
            self.terminator(block)?;
        }
        Ok(())
    }

    /// Writes a `DEC` for each `alloc`, and returns the addresses in order.
    fn reserve(&mut self, tally: &Table<Var, Tally>) -> Written<Vec<String>> {
        let (func, mut addresses) = (self.func, Vec::new());
        for stmt in func.all_stmts() {
            let Inst::Alloc { dest, cells } = stmt.inst else { continue };
            self.pos = stmt.pos;
            let size = func
                .word_of(cells)
                .filter(|_| self.module.conventions.promises.allocates_frame_bytes)
                .ok_or("`alloc`")?;
            let is_only_named = tally[dest].defs == 1 && tally[dest].derefs == 0 && func.is_register(dest);
            let wanted = if is_only_named {
                self.names.var(dest).to_owned()
            } else {
                format!("{}_data", self.names.var(dest))
            };
            let block = self.unique.claim(&wanted);
            self.line(format!("DEC {block} {size}"));
            addresses.push(format!("&{block}"));
            self.inline[dest] = addresses.last().filter(|_| is_only_named).cloned();
        }
        Ok(addresses)
    }

    fn statements(
        &mut self,
        block: Block,
        tally: &Table<Var, Tally>,
        blocks: &mut impl Iterator<Item = String>,
    ) -> Written<()> {
        let func = self.func;
        let is_passing = |var: Var| {
            func.is_register(var) && (tally[var].defs, tally[var].reads, tally[var].derefs) == (1, 1, 0)
        };
        for (index, stmt) in func.stmts(block).iter().enumerate() {
            self.pos = stmt.pos;
            let value = match stmt.inst {
                Inst::Free { .. } if self.module.conventions.promises.allocates_frame_bytes => continue,
                Inst::Nop => continue,
                Inst::Alloc { .. } => blocks.next().expect("each was reserved"),
                Inst::Print { args, .. } => {
                    let &[value] = func.operands(args) else {
                        return Err("way to print several values, or none, on a line");
                    };
                    let value = self.operand(value)?;
                    self.line(format!("WRITE {value}"));
                    continue;
                }
                Inst::Read { dest } => {
                    let dest = self.var(dest)?;
                    self.line(format!("READ {dest}"));
                    continue;
                }
                Inst::Store { base, value, .. } => {
                    let (place, value) = (self.place(base)?, self.operand(value)?);
                    self.line(format!("{place} := {value}"));
                    continue;
                }
                inst => self.value(inst)?,
            };
            let dest = match stmt.inst.dest() {
                None => self.unique.claim("unused"),
                Some(dest) if self.inline[dest].is_some() => continue,
                Some(dest) if is_passing(dest) && self.can_wait(block, index, dest) => {
                    self.inline[dest] = Some(value);
                    continue;
                }
                Some(dest) => self.var(dest)?,
            };
            self.line(format!("{dest} := {value}"));
        }
        Ok(())
    }

    /// Whether the statement is a load or `&x` that gives the same where its result is next read.
    fn can_wait(&self, block: Block, index: usize, dest: Var) -> bool {
        const MAX_DISTANCE: usize = 16;
        let func = self.func;
        let base = match func.stmts(block)[index].inst {
            Inst::Load { base, .. } => base.var(),
            Inst::AddressOf { .. } => None,
            _ => return false,
        };
        let (later, mut is_read) = (&func.stmts(block)[index + 1..], false);
        for stmt in later.iter().take(MAX_DISTANCE).filter(|stmt| !matches!(stmt.inst, Inst::Free { .. })) {
            func.each_operand(&stmt.inst, |operand| is_read |= operand == dest.into());
            let assigns =
                stmt.inst.dest().is_some_and(|other| Some(other) == base || !func.is_register(other));
            if is_read || assigns || stmt.inst.has_effect() {
                return is_read;
            }
        }
        func.each_terminator_operand(block, |operand| is_read |= operand == dest.into());
        is_read && later.len() <= MAX_DISTANCE
    }

    /// The right side of an assignment.
    fn value(&mut self, inst: Inst) -> Written<String> {
        Ok(match inst {
            Inst::Copy { src, .. } => self.operand(src)?,
            Inst::Binary {
                op: op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::FloorDiv),
                lhs,
                rhs,
                ..
            } => {
                format!(
                    "{} {} {}",
                    self.operand(lhs)?,
                    if op == BinaryOp::FloorDiv { "/" } else { op.symbol() },
                    self.operand(rhs)?
                )
            }
            Inst::Load { base, .. } => self.place(base)?,
            Inst::AddressOf { target: Address::Var(var), .. } => format!("&{}", self.var(var)?),
            Inst::Call(call) => self.call(call)?,
            Inst::Unary { .. } | Inst::Binary { .. } => return Err("floats, and no operations on bits"),
            _ => return Err("`free`, exceptions, or addresses of functions and labels"),
        })
    }

    fn call(&mut self, call: Call) -> Written<String> {
        let callee = self.module.symbols.direct_callee(self.func, call).map(|(symbol, _)| symbol);
        let callee = callee
            .filter(|&symbol| matches!(self.module.symbols[symbol], cfgopt_ir::Declaration::Function(_)));
        let callee = callee.ok_or("indirect calls or external functions")?;
        for &arg in self.func.operands(call.args).iter().rev() {
            let arg = self.operand(arg)?;
            self.line(format!("ARG {arg}"));
        }
        Ok(format!("CALL {}", self.functions[callee]))
    }

    fn is_jumped(&self, edge: Edge) -> bool {
        let (func, source) = (self.func, self.func.source(edge));
        let returns = func.terminator(source).leaves()
            || func.target(edge) == Block::EXIT && func.jump_edge(source).is_some();
        !returns && func.fallthrough(source) != Some(edge)
    }

    fn terminator(&mut self, block: Block) -> Written<()> {
        let func = self.func;
        let line = match (func.terminator(block), func.succs(block)) {
            (Terminator::Open, _) if func.pred_blocks(block).all(|pred| func.succs(pred).len() == 1) => {
                return Ok(());
            }
            (Terminator::Return(Some(value)), _) => format!("RETURN {}", self.operand(value)?),
            (Terminator::Halt, _) if func.name() != "main" => return Err("`halt` outside `main`"),
            (Terminator::Jump, &[edge]) if func.target(edge) != Block::EXIT => {
                self.jump(edge);
                return Ok(());
            }
            (Terminator::Jump | Terminator::Return(None) | Terminator::Halt | Terminator::Open, _) => {
                "RETURN #0".to_owned()
            }
            (Terminator::Branch(condition), &[on_true, on_false]) => {
                let (op, lhs, rhs) = condition.comparison();
                let negated = op.negated().ok_or("floats")?;
                let (op, taken, other) = if self.is_jumped(on_true) {
                    (op, on_true, on_false)
                } else {
                    (negated, on_false, on_true)
                };
                let (lhs, rhs, label) =
                    (self.operand(lhs)?, self.operand(rhs)?, self.label(func.target(taken)));
                self.line(format!("IF {lhs} {} {rhs} GOTO {label}", op.symbol()));
                self.jump(other);
                return Ok(());
            }
            _ => return Err("exceptions or computed jumps"),
        };
        self.line(line);
        Ok(())
    }

    fn jump(&mut self, edge: Edge) {
        if self.is_jumped(edge) {
            let label = self.label(self.func.target(edge));
            self.line(format!("GOTO {label}"));
        }
    }

    fn place(&mut self, base: Operand) -> Written<String> {
        Ok(format!("*{}", self.var(base.var().ok_or("arrays other than those of `DEC`")?)?))
    }

    fn operand(&mut self, operand: Operand) -> Written<String> {
        match operand.var() {
            Some(var) => self.inline[var].clone().map_or_else(|| self.var(var), Ok),
            None if self.func.type_of(operand) != Type::INT => Err("values other than integers"),
            None if self.func.is_undefined(operand) => Ok("#0".to_owned()),
            None => Ok(format!(
                "#{}",
                self.func
                    .word_of(operand)
                    .ok_or("arrays other than those of `DEC`, or addresses of functions")?
            )),
        }
    }

    fn var(&mut self, var: Var) -> Written<String> {
        if let Storage::Global(_) = self.func[var].storage {
            return Err("globals");
        } else if self.func[var].ty.representation() != cfgopt_ir::Scalar::Int {
            return Err("values other than integers");
        } else if self.vars[var].is_empty() {
            self.vars[var] = self.unique.claim(self.names.var(var));
        }
        Ok(self.vars[var].clone())
    }

    fn label(&mut self, block: Block) -> String {
        if self.labels[block].is_empty() {
            self.labels[block] = self.unique.claim(self.names.block(block));
        }
        self.labels[block].clone()
    }

    fn line(&mut self, line: String) {
        self.out.push_str(&line);
        self.out.push('\n');
    }
}
