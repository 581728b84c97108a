//! Gives a function's variables and constants their registers.

use cfgopt_analysis::DefUse;
use cfgopt_ir::{Address, Const, Function, Inst, Operand, Storage, Table, Var};
use rustc_hash::FxHashMap;

use super::Context;
use crate::code::Reg;
use crate::start::Start;

pub(super) struct Frame {
    vars: Table<Var, Option<Reg>>,
    words: FxHashMap<i64, Reg>,
    /// The registers that hold the address of an addressed variable or an undeclared array.
    pub(super) locals: Vec<(Operand, Reg)>,
    local_regs: FxHashMap<Operand, Reg>,
    /// The first values of the registers that follow the parameters.
    pub(super) initial: Vec<i64>,
    scratch: Vec<Reg>,
    pub(super) len: u32,
}

impl Frame {
    pub(super) fn new(context: &mut Context<'_>, func: &Function, start: Option<&Start>) -> Self {
        let (words, local_regs) = Default::default();
        let mut frame = Self {
            vars: func.var_table(None),
            words,
            locals: Vec::new(),
            local_regs,
            initial: Vec::new(),
            scratch: Vec::new(),
            len: 0,
        };
        func.params().iter().for_each(|&param| frame.vars[param] = Some(frame.fresh()));

        // Only what can be read before it is assigned needs a first value.
        let addressed =
            func.vars().filter(|&var| matches!(func[var].storage, Storage::Addressed | Storage::Spilled));
        for var in func.analysis::<DefUse>().live_on_entry().chain(addressed) {
            if frame.vars[var].is_none() {
                frame.vars[var] = Some(
                    frame.initialised(start.and_then(|start| start.inputs.get(&var).copied()).unwrap_or(0)),
                );
            }
        }
        let mut locals: Vec<Operand> = Vec::new();
        let mut note = |frame: &mut Self, operand: Operand| match (
            operand.var().map(|var| func[var].storage),
            func.const_of(operand),
        ) {
            (Some(Storage::Register), _) | (_, Some(Const::External(_))) => {}
            (Some(Storage::Addressed | Storage::Spilled), _) | (_, Some(Const::Array(_))) => {
                locals.push(operand)
            }
            (Some(Storage::Global(symbol)), _) => frame.keep(context.addresses[symbol]),
            (None, _) => frame.keep(context.word(func, operand)),
        };
        for block in func.all_blocks() {
            func.each_block_dest(block, |dest| note(&mut frame, dest.into()));
            for stmt in func.stmts(block) {
                match stmt.inst {
                    Inst::Copy { src, .. } if func.word_of(src).is_some() => {}
                    Inst::Call(call) if call.callee.is_const() => {
                        func.operands(call.args).iter().for_each(|&arg| note(&mut frame, arg))
                    }
                    Inst::AddressOf { target: Address::Var(cell), .. } | Inst::LoadVar { cell, .. } => {
                        note(&mut frame, cell.into())
                    }
                    Inst::StoreVar { cell, value } => {
                        [cell.into(), value].into_iter().for_each(|operand| note(&mut frame, operand))
                    }
                    _ => func.each_operand(&stmt.inst, |operand| note(&mut frame, operand)),
                }
            }
            func.each_terminator_operand(block, |operand| note(&mut frame, operand));
            func.succs(block).iter().flat_map(|&edge| func.args(edge)).for_each(|&arg| note(&mut frame, arg));
        }
        func.outputs().iter().for_each(|&output| note(&mut frame, output.into()));

        for local in locals {
            if !frame.local_regs.contains_key(&local) {
                let reg = frame.fresh();
                frame.local_regs.insert(local, reg);
                frame.locals.push((local, reg));
            }
        }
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

    /// The register that holds `word` from the start, if one does.
    pub(super) fn word(&self, word: i64) -> Option<Reg> {
        self.words.get(&word).copied()
    }

    pub(super) fn local(&self, operand: Operand) -> Option<Reg> {
        self.local_regs.get(&operand).copied()
    }
}

impl Context<'_> {
    /// The word of a constant that is the same in every call.
    pub(super) fn word(&mut self, func: &Function, constant: Operand) -> i64 {
        match func.const_of(constant) {
            Some(Const::Symbol(symbol) | Const::Function(symbol)) => self.addresses[symbol],
            Some(Const::Str(text)) => self.strings.word(func.text(text)),
            literal => literal.and_then(Const::word).unwrap_or(0),
        }
    }
}
