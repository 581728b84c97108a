//! Decodes one function.
//!
//! A step is a statement, a phi, or a jump that the printed code would have. Steps are counted
//! from the IR, so fusing two statements into one op does not change the count.

use cfgopt_ir::{
    Address, Addressing, BinaryOp, Block, Condition, Const, Edge, EntityRef, Function, Inst, InstId, Operand,
    Pos, Scalar, Set, Storage, Terminator, Type, UnaryOp, Var,
};

use super::frame::Frame;
use super::{Context, append};
use crate::FaultKind;
use crate::code::{
    FIRST_LABEL_ADDRESS, Op, Pc, QUICK_PARAMS, QUICK_WORDS, Rare, Reg, Routine, Shown, SwitchTable, Width,
};
use crate::heap::Origin;
use crate::start::Start;

pub(super) fn decode(context: &mut Context<'_>, func: &Function, start: Option<&Start>) {
    // A second return of `setjmp` reads variables along edges that the function does not show.
    let calls_setjmp = func.calls_setjmp(context.symbols);
    let (func, read_once) =
        &if calls_setjmp { (func.clone(), Set::new(0)) } else { super::copies::forward(func) };
    let is_variadic = context.is_variadic(func);
    let frame = Frame::new(context, func, start);
    let (entry, first_switch) = (context.program.ops.len(), context.program.switches.len());
    let mut decoder = Decoder {
        read_once,
        owns_more: calls_setjmp || is_variadic || super::calls::makes_bytes(func),
        places: vec![0; func.block_capacity()],
        context,
        func,
        frame,
        pos: func.pos,
        detours: Vec::new(),
        handlers: Vec::new(),
    };
    if let Some(fault) = decoder.context.start_fault.clone().filter(|_| start.is_some()) {
        decoder.fault(fault);
    }
    decoder.prologue();
    for block in func.all_blocks() {
        decoder.block(block);
    }
    for (edge, place) in std::mem::take(&mut decoder.detours) {
        decoder.places[place] = decoder.here();
        decoder.follow(edge, None);
    }

    // Until now a jump's target was an index into `places`.
    let Decoder { context, frame, places, handlers, .. } = decoder;
    let param_types: Box<[Type]> = func.params().iter().map(|&param| func[param].ty).collect();
    let shape = (!is_variadic).then(|| context.shape(&param_types));
    let program = &mut context.program;
    let jumps = program.ops[entry..].iter_mut().filter_map(Op::target_mut);
    let cases = program.switches[first_switch..].iter_mut().flat_map(SwitchTable::targets_mut);
    for target in jumps.chain(cases) {
        *target = places[*target as usize];
    }
    for (after_call, handler) in handlers {
        program.handlers.insert(after_call, places[handler as usize]);
    }
    let first_word = program.initial_words.len() as u32;
    program.initial_words.extend(&frame.initial);
    let is_quick = func.params().len() <= QUICK_PARAMS && frame.initial.len() <= QUICK_WORDS;
    let padded = std::array::from_fn(|index| frame.initial.get(index).copied().unwrap_or(0));
    program.routines.push(Routine {
        quick_start: is_quick.then_some(padded),
        entry: entry as Pc,
        params: func.params().len() as u32,
        frame_words: frame.len,
        initial: first_word..program.initial_words.len() as u32,
        shape,
        locals: frame.locals.len() as u32,
        params_read: frame.params_read,
        param_types,
        is_variadic,
        calls_setjmp,
        name: if func.is_fragment() { "the fragment" } else { func.name() }.to_owned(),
    });
    program.counters += func.edge_capacity();
    context.labels += func.block_capacity() as i64;
}

pub(super) struct Decoder<'a, 'c> {
    pub(super) context: &'a mut Context<'c>,
    pub(super) func: &'a Function,
    pub(super) frame: Frame,
    read_once: &'a Set<InstId>,
    /// Whether a call of it can own more than its locals.
    pub(super) owns_more: bool,
    pos: Pos,
    /// Where each block starts, and then other targets of jumps. 0 until that code is reached.
    pub(super) places: Vec<Pc>,
    /// The edges that need code of their own, which goes after that of the blocks.
    pub(super) detours: Vec<(Edge, usize)>,
    pub(super) handlers: Vec<(Pc, u32)>,
}

impl Decoder<'_, '_> {
    pub(super) fn here(&self) -> Pc {
        self.context.program.ops.len() as Pc
    }

    pub(super) fn emit(&mut self, op: Op) {
        self.context.program.ops.push(op);
        self.context.program.positions.push(self.pos);
    }

    pub(super) fn fault(&mut self, kind: FaultKind) {
        let kind = append(&mut self.context.program.faults, kind);
        self.emit(Op::Rare(Rare::Fault { kind }));
    }

    pub(super) fn tick(&mut self, steps: usize) {
        if steps > 0 && (self.context.options.count || self.context.options.max_steps.is_some()) {
            self.emit(Op::Tick { steps: steps as u32 });
        }
    }

    fn prologue(&mut self) {
        for (reg, &param) in (0..self.frame.params_read).zip(self.func.params()) {
            if let Some(layout) = self.func[param].ty.layout() {
                self.hold_struct(reg, layout);
                self.take_struct(layout, reg);
            }
        }
        for (local, dest) in self.frame.locals.clone() {
            let cells = match self.func.const_of(local) {
                Some(Const::Array(name)) => self.func.array_cells(name),
                _ => Some(1),
            };
            let origin = if cells.is_some() { Origin::Variable } else { Origin::Unbounded };
            let cells = u32::try_from(cells.unwrap_or(0)).unwrap_or(u32::MAX);
            self.emit(Op::Rare(Rare::NewLocal { dest, origin, cells }));
            if let Some(var) = local.var() {
                let first_value = self.frame.var(var);
                self.write_cell(var, first_value);
            }
        }
    }

    fn word(&mut self, word: i64) -> Reg {
        self.frame.words.get(&word).copied().unwrap_or_else(|| {
            let dest = self.frame.fresh();
            self.emit(Op::Const { dest, word });
            dest
        })
    }

    fn address_of(&mut self, cell: Var) -> Reg {
        match self.func[cell].storage {
            Storage::Global(symbol) => self.word(self.context.addresses[symbol]),
            _ => self.frame.locals[&Operand::from(cell)],
        }
    }

    pub(super) fn read(&mut self, operand: Operand) -> Reg {
        match operand.var() {
            Some(var) if self.func.is_register(var) => self.frame.var(var),
            Some(cell) => {
                let dest = self.frame.fresh();
                self.read_cell(cell, dest);
                dest
            }
            None => self.frame.locals.get(&operand).copied().unwrap_or_else(|| {
                let word = self.context.word(self.func, operand);
                self.word(word)
            }),
        }
    }

    fn read_cell(&mut self, cell: Var, dest: Reg) {
        let (base, index) = (self.address_of(cell), self.word(0));
        self.emit(Op::load(Addressing::Pointer, self.width(cell), dest, base, index));
    }

    fn write_cell(&mut self, cell: Var, value: Reg) {
        let (base, index) = (self.address_of(cell), self.word(0));
        self.emit(Op::store(Addressing::Pointer, self.width(cell), base, index, value));
    }

    /// Runs `emit` with a register whose value then goes into `dest`.
    pub(super) fn assign(&mut self, dest: Option<Var>, emit: impl FnOnce(&mut Self, Reg)) {
        let reg = match dest {
            Some(var) if self.func.is_register(var) => self.frame.var(var),
            _ => self.frame.scratch(0),
        };
        emit(self, reg);
        if let Some(cell) = dest.filter(|&var| !self.func.is_register(var)) {
            self.write_cell(cell, reg);
        }
    }

    pub(super) fn scalar(&self, operand: Operand) -> Scalar {
        self.func.type_of(operand).representation()
    }

    fn width(&self, operand: impl Into<Operand>) -> Width {
        Width::of(self.func.scalar_of(operand))
    }

    /// Adds values, each with the text before it, to [`Program::shown`](crate::code::Program::shown).
    pub(super) fn shown(&mut self, values: impl IntoIterator<Item = (String, Operand)>) -> u32 {
        let show = |(prefix, value)| Shown { prefix, reg: self.read(value), ty: self.scalar(value) };
        let shown = values.into_iter().map(show).collect();
        append(&mut self.context.program.shown, shown)
    }

    fn block(&mut self, block: Block) {
        let func = self.func;
        self.places[block.index()] = self.here();
        self.pos = func.stmts(block).first().map_or(func.terminator_pos(block), |stmt| stmt.pos);
        let ends_in_step = !matches!(func.terminator(block), Terminator::Jump | Terminator::Open)
            || func.jump_edge(block) != func.fallthrough(block);
        let phis = if block.is_real() { func.block_params(block).len() } else { 0 };
        // A callee may never return, so what follows a call is counted after it.
        let runs = func.stmts(block).split(|stmt| matches!(stmt.inst, Inst::Call(_)));
        let mut steps: Vec<usize> = runs.map(|run| run.len() + 1).collect();
        *steps.last_mut().expect("there is at least one run") -= usize::from(!ends_in_step);
        let mut steps = steps.into_iter();
        self.tick(phis + steps.next().unwrap_or(0));

        let mut terminator = func.terminator(block);
        let mut ids = func.inst_ids(block).filter(|&id| func[id].inst != Inst::Nop).peekable();
        while let Some(id) = ids.next() {
            self.pos = func[id].pos;
            let mut inst = func[id].inst;
            if let Inst::Binary { op, dest, lhs, rhs } = inst
                && self.read_once.contains(id)
            {
                let next = ids.peek().map(|&next| func[next].inst);
                if next.is_none()
                    && op.is_comparison()
                    && terminator == Terminator::Branch(Condition::NonZero(dest.into()))
                {
                    terminator = Terminator::Branch(Condition::Compare(op, lhs, rhs));
                    continue;
                }
                if let (BinaryOp::Mul, Some(Inst::Binary { op: BinaryOp::Add, dest: sum, lhs: a, rhs: b })) =
                    (op, next)
                    && self.width(sum) == Width::Int
                    && let Some((_, addend)) =
                        [(a, b), (b, a)].into_iter().find(|&(own, _)| own == dest.into())
                    && self.multiply_add(sum, [lhs, rhs, addend])
                {
                    ids.next();
                    continue;
                }
                if op == BinaryOp::Add
                    && let Some(access) = next.and_then(|next| at_sum(next, dest, lhs, rhs))
                {
                    (inst, self.pos) = (access, ids.next().map_or(self.pos, |next| func[next].pos));
                }
            }
            self.inst(inst);
            if let Inst::Call(_) = inst {
                self.tick(steps.next().unwrap_or(0));
            }
        }
        self.pos = func.terminator_pos(block);
        self.terminator(block, terminator);
    }

    /// Emits `dest = a * b + c` as one op, if its registers are low enough to fit.
    fn multiply_add(&mut self, dest: Var, operands: [Operand; 3]) -> bool {
        let [Ok(lhs), Ok(rhs), Ok(addend)] = operands.map(|operand| u16::try_from(self.read(operand))) else {
            return false;
        };
        self.assign(Some(dest), |this, dest| this.emit(Op::MulAdd { dest, lhs, rhs, addend }));
        true
    }

    fn inst(&mut self, inst: Inst) {
        self.assign(inst.dest(), |this, dest| {
            let op = match inst {
                Inst::Nop => return,
                Inst::Copy { src, .. } if let Some(word) = this.func.word_of(src) => Op::Const { dest, word },
                Inst::Copy { src, .. } => Op::Copy { dest, src: this.read(src) },
                Inst::LoadVar { cell, .. } => return this.read_cell(cell, dest),
                Inst::StoreVar { cell, value } => {
                    let value = this.read(value);
                    return this.write_cell(cell, value);
                }
                Inst::Unary { op, dest: result, arg } => this.unary(op, arg, this.width(result), dest),
                Inst::Binary { op: BinaryOp::Sub, lhs, rhs, .. }
                    if this.width(lhs) == Width::Int
                        && this.func.word_of(lhs).is_none()
                        && this.func.word_of(rhs).is_none() =>
                {
                    Op::Distance { dest, lhs: this.read(lhs), rhs: this.read(rhs) }
                }
                Inst::Binary { op, lhs, rhs, .. } => {
                    Op::binary(op, this.width(lhs), dest, this.read(lhs), this.read(rhs))
                }
                Inst::AddressOf { target: Address::Var(cell), .. } => {
                    Op::Copy { dest, src: this.address_of(cell) }
                }
                Inst::AddressOf { target: Address::Label(block), .. } => {
                    Op::Const { dest, word: this.label_address(block) }
                }
                Inst::AddressOf { target: Address::Symbol(symbol), .. } => {
                    Op::Const { dest, word: this.context.addresses[symbol] }
                }
                Inst::Load { addressing, dest: result, base, index } => {
                    Op::load(addressing, this.width(result), dest, this.read(base), this.read(index))
                }
                Inst::Store { addressing, base, index, value } => Op::store(
                    addressing,
                    this.width(value),
                    this.read(base),
                    this.read(index),
                    this.read(value),
                ),
                Inst::Alloc { cells, .. } => Op::Rare(Rare::Alloc { dest, cells: this.read(cells) }),
                Inst::Free { pointer } => Op::Rare(Rare::Free { pointer: this.read(pointer) }),
                Inst::Call(call) => return this.call(call, dest, None),
                Inst::Catch { .. } => Op::Rare(Rare::Catch { dest }),
                Inst::Read { dest: var } => Op::Rare(Rare::Read { dest, ty: this.scalar(var.into()) }),
                Inst::Print { format, args } => {
                    let values =
                        this.func.printed(format, args).enumerate().map(|(index, (is_joined, arg))| {
                            (if is_joined || index == 0 { "" } else { " " }.to_owned(), arg)
                        });
                    Op::Rare(Rare::Print { values: this.shown(values) })
                }
                Inst::Builtin { op, args, .. } => {
                    return this.builtin(op, this.func.operands(args), inst.dest(), dest);
                }
            };
            this.emit(op);
        });
    }

    pub(super) fn label_address(&self, block: Block) -> i64 {
        FIRST_LABEL_ADDRESS + self.context.labels + block.index() as i64
    }

    fn unary(&mut self, op: UnaryOp, operand: Operand, to: Width, dest: Reg) -> Op {
        let (from, arg) = (self.width(operand), self.read(operand));
        let keeps_word = match op {
            UnaryOp::AsInt => to.scalar().bits() >= from.scalar().bits(),
            UnaryOp::Bitcast => to == Width::Int,
            _ => matches!(op, UnaryOp::AsChar | UnaryOp::Expose),
        };
        match op {
            _ if keeps_word => Op::Copy { dest, src: arg },
            UnaryOp::Bytes if self.scalar(operand) == Scalar::Str => Op::Rare(Rare::StrBytes { dest, arg }),
            UnaryOp::Bytes => Op::Rare(Rare::CellBytes { dest, arg }),
            _ => Op::unary(op, from, to, dest, arg),
        }
    }
}

/// `access` at `lhs[rhs]`, if it goes through `sum`.
fn at_sum(access: Inst, sum: Var, lhs: Operand, rhs: Operand) -> Option<Inst> {
    match access {
        Inst::Load { addressing, dest, base, index: Operand::ZERO } if base == sum.into() => {
            Some(Inst::Load { addressing, dest, base: lhs, index: rhs })
        }
        Inst::Store { addressing, base, index: Operand::ZERO, value } if base == sum.into() => {
            Some(Inst::Store { addressing, base: lhs, index: rhs, value })
        }
        _ => None,
    }
}
