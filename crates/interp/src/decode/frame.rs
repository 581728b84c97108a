//! Gives a function's variables and constants their registers.

use cfgopt_analysis::DefUse;
use cfgopt_ir::{Address, Builtin, Const, Function, Inst, Operand, Storage, Table, Var};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Context;
use crate::code::Reg;
use crate::start::Start;

pub(super) struct Frame {
    vars: Table<Var, Option<Reg>>,
    /// The registers that hold a constant from the start.
    pub(super) words: FxHashMap<i64, Reg>,
    /// The registers that hold the address of a variable in memory or of an undeclared array.
    pub(super) locals: IndexMap<Operand, Reg, FxBuildHasher>,
    /// The first values of the registers that follow the parameters.
    pub(super) initial: Vec<i64>,
    scratch: Vec<Reg>,
    pub(super) len: u32,
    /// No parameter after this many is read.
    pub(super) params_read: u32,
}

impl Frame {
    pub(super) fn new(context: &mut Context<'_>, func: &Function, start: Option<&Start>) -> Self {
        let (words, locals, initial, scratch) = Default::default();
        let mut frame =
            Self { vars: func.var_table(None), words, locals, initial, scratch, len: 0, params_read: 0 };
        for &param in func.params() {
            frame.vars[param] = Some(frame.fresh());
        }

        if context.is_variadic(func) {
            frame.initialised(0);
        }

        // Only what can be read before it is assigned needs a first value.
        let in_memory =
            func.vars().filter(|&var| matches!(func[var].storage, Storage::Addressed | Storage::Spilled));
        for var in func.analysis::<DefUse>().live_on_entry().chain(in_memory) {
            if let Some(param) = frame.vars[var].filter(|&reg| (reg as usize) < func.params().len()) {
                frame.params_read = frame.params_read.max(param + 1);
            }
            if frame.vars[var].is_none() {
                let input = start.and_then(|start| start.inputs.get(&var).copied());
                frame.vars[var] = Some(frame.initialised(input.unwrap_or(0)));
            }
        }
        let mut locals = IndexSet::<Operand, FxBuildHasher>::default();
        each_mention(func, |operand| {
            match (operand.var().map(|var| func[var].storage), func.const_of(operand)) {
                (Some(Storage::Register), _) => {}
                (Some(Storage::Global(symbol)), _) => frame.keep(context.addresses[symbol]),
                (Some(_), _) | (_, Some(Const::Array(_))) => locals.extend([operand]),
                (None, _) => frame.keep(context.word(func, operand)),
            }
        });
        frame.locals = locals.into_iter().map(|local| (local, frame.fresh())).collect();
        frame
    }

    fn initialised(&mut self, word: i64) -> Reg {
        self.initial.push(word);
        self.fresh()
    }

    fn keep(&mut self, word: i64) {
        if !self.words.contains_key(&word) {
            let reg = self.initialised(word);
            self.words.insert(word, reg);
        }
    }

    pub(super) fn fresh(&mut self) -> Reg {
        self.len += 1;
        self.len - 1
    }

    /// One of the registers that all edges share, and that results nobody wants go into.
    pub(super) fn scratch(&mut self, index: usize) -> Reg {
        while self.scratch.len() <= index {
            let reg = self.fresh();
            self.scratch.push(reg);
        }
        self.scratch[index]
    }

    /// For an addressed variable, the register that holds its first value.
    pub(super) fn var(&mut self, var: Var) -> Reg {
        let reg = self.vars[var].unwrap_or_else(|| self.fresh());
        self.vars[var] = Some(reg);
        reg
    }
}

/// Visits every variable and constant in the code, but for the literals and callees that an op holds itself.
fn each_mention(func: &Function, mut visit: impl FnMut(Operand)) {
    for block in func.all_blocks() {
        func.each_block_dest(block, |dest| visit(dest.into()));
        for stmt in func.stmts(block) {
            if let Inst::AddressOf { target: Address::Var(cell), .. }
            | Inst::LoadVar { cell, .. }
            | Inst::StoreVar { cell, .. } = stmt.inst
            {
                visit(cell.into());
            }
            match stmt.inst {
                Inst::Copy { src, .. } if func.word_of(src).is_some() => {}
                Inst::Builtin { op: Builtin::Slot, .. } => {}
                Inst::Call(call) if call.callee.is_const() => {
                    func.operands(call.args).iter().copied().for_each(&mut visit);
                }
                _ => func.each_operand(&stmt.inst, &mut visit),
            }
        }
        func.each_terminator_operand(block, &mut visit);
        for &arg in func.succs(block).iter().flat_map(|&edge| func.args(edge)) {
            visit(arg);
        }
    }
    for &output in func.outputs() {
        visit(output.into());
    }
}
