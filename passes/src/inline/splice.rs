//! Puts a copy of one function's body in place of a call in another.

use cfgopt_ir::{
    Address, Block, Call, Claim, Const, Function, Inst, Name, Operand, Operands, Raw, Storage, Table,
    Terminator, Var,
};

use crate::Target;

/// Replaces statement number `index` of `block`, a direct call of `callee`.
pub(super) fn splice(func: &mut Function, block: Block, index: usize, callee: &Function, target: Target) {
    let site = func.stmts(block)[index];
    let Inst::Call(call) = site.inst else { unreachable!("the statement is a call") };
    let after = func.split_block(block, index + 1);
    func.truncate(block, index);
    call.dest.expand().into_iter().for_each(|dest| func.add_param(after, dest, |_| Operand::ZERO));

    let mut importer = Importer {
        callee,
        vars: callee.var_table(None),
        is_defined: callee.var_table(false),
        func,
        setup: block,
        site: site.pos,
        target,
    };
    callee.blocks().for_each(|block| callee.each_block_dest(block, |dest| importer.is_defined[dest] = true));
    for (index, &param) in callee.params().iter().enumerate() {
        let arg = importer.func.operands(call.args)[index];
        importer.pass_argument(param, arg);
    }
    let mut copies = callee.block_table(after);
    for original in callee.blocks() {
        let copy = importer.func.new_block_before(after);
        let label = importer.name(callee.label(original));
        importer.func.set_label(copy, label);
        importer.func.set_block_pos(copy, callee.block_pos(original));
        for &param in callee.block_params(original) {
            let param = importer.var(param);
            importer.func.add_param(copy, param, |_| Operand::ZERO);
        }
        copies[original] = copy;
    }
    copies[Block::ENTRY] = block;
    // ENTRY comes last, since its copy collects the first values of addressed variables until then.
    for original in callee.blocks().chain([Block::ENTRY]) {
        importer.block(original, &copies, call.dest.expand());
    }
}

struct Importer<'a> {
    func: &'a mut Function,
    callee: &'a Function,
    /// What each of the callee's variables has become.
    vars: Table<Var, Option<Operand>>,
    is_defined: Table<Var, bool>,
    /// The block that runs just before the copy.
    setup: Block,
    site: cfgopt_ir::Pos,
    target: Target,
}

impl Importer<'_> {
    fn name(&mut self, name: Name) -> Name {
        self.func.new_name(self.callee.spelling(name), Claim::Derived)
    }

    fn new_var(&mut self, var: Var) -> Var {
        let name = self.name(self.callee[var].name);
        let copy = self.func.new_var(name, self.callee[var].ty);
        Raw(&mut self.func).set_storage(copy, self.callee[var].storage);
        self.vars[var] = Some(copy.into());
        copy
    }

    fn pass_argument(&mut self, param: Var, value: Operand) {
        let dest = self.new_var(param);
        let inst = if self.callee.is_register(param) {
            Inst::Copy { dest, src: value }
        } else {
            Inst::StoreVar { cell: dest, value }
        };
        self.func.push(self.setup, inst, self.site);
    }

    fn var(&mut self, var: Var) -> Var {
        match (self.vars[var], self.callee[var].storage) {
            (Some(known), _) => return known.var().expect("variables become variables"),
            (_, Storage::Global(symbol)) => {
                let known = self.func.global_var(symbol, self.callee.var_name(var), self.callee[var].ty);
                self.vars[var] = Some(known.into());
            }
            (_, Storage::Register)
                if self.is_defined[var]
                    || self.target == Target::Bril && self.callee[var].ty.is_pointer() =>
            {
                _ = self.new_var(var)
            }
            // It starts at 0 on every call.
            _ => {
                let zero = self.func.zero(self.callee[var].ty);
                self.pass_argument(var, zero);
            }
        }
        self.var(var)
    }

    fn operand(&mut self, operand: Operand) -> Operand {
        let constant = match self.callee.const_of(operand) {
            None => return operand.var().map_or(operand, |var| self.var(var).into()),
            Some(Const::Str(text)) => Const::Str(self.func.intern(self.callee.text(text))),
            Some(Const::External(name)) => Const::External(self.func.intern(self.callee.text(name))),
            Some(constant) => constant,
        };
        self.func.constant(constant)
    }

    fn operands(&mut self, operands: &[Operand]) -> smallvec::SmallVec<[Operand; 4]> {
        operands.iter().map(|&operand| self.operand(operand)).collect()
    }

    /// What a call gives if the callee runs off its end: 0, which Bril has no pointer for.
    fn nothing_returned(&mut self, result: Var) -> Operand {
        match self.func[result].ty {
            ty if self.target == Target::Bril && ty.is_pointer() => self.func.constant(Const::Undefined(ty)),
            ty => self.func.zero(ty),
        }
    }

    /// The list in the caller's pool, still in the callee's terms.
    fn list(&mut self, list: Operands) -> Operands {
        self.func.new_operands(self.callee.operands(list))
    }

    fn block(&mut self, original: Block, copies: &Table<Block, Block>, result: Option<Var>) {
        let (callee, copy) = (self.callee, copies[original]);
        for stmt in callee.stmts(original) {
            let mut operands = smallvec::SmallVec::<[Operand; 4]>::new();
            callee.each_operand(&stmt.inst, |operand| operands.push(self.operand(operand)));
            let inst = match stmt.inst {
                Inst::Call(call) => Inst::Call(Call { args: self.list(call.args), ..call }),
                Inst::Print { format, args } => {
                    let is_joined: Vec<bool> =
                        callee.printed(format, args).map(|(is_joined, _)| is_joined).collect();
                    Inst::Print { format: self.func.format(&is_joined), args: self.list(args) }
                }
                Inst::AddressOf { dest, target: Address::Var(cell) } => {
                    Inst::AddressOf { dest, target: Address::Var(self.var(cell)) }
                }
                Inst::LoadVar { dest, cell } => Inst::LoadVar { dest, cell: self.var(cell) },
                Inst::StoreVar { cell, value } => Inst::StoreVar { cell: self.var(cell), value },
                inst => inst,
            };
            let inst = inst.dest().map_or(inst, |dest| inst.with_dest(self.var(dest)));
            self.func.push(copy, inst, stmt.pos);
            let (id, mut operands) =
                (self.func.inst_ids(copy).next_back().expect("one was just added"), operands.into_iter());
            self.func.map_operands(id, |operand| operands.next().unwrap_or(operand));
        }

        let mut operands = smallvec::SmallVec::<[Operand; 4]>::new();
        callee.each_terminator_operand(original, |operand| operands.push(self.operand(operand)));
        let returned = operands
            .first()
            .copied()
            .filter(|_| matches!(callee.terminator(original), Terminator::Return(_)));
        let terminator = match callee.terminator(original) {
            Terminator::Return(_) => Terminator::Jump,
            Terminator::Invoke(call) => Terminator::Invoke(Call {
                dest: call.dest.map(|dest| self.var(dest)).into(),
                args: self.list(call.args),
                ..call
            }),
            Terminator::Switch { value, cases } => {
                let cases = self.operands(callee.operands(cases));
                Terminator::Switch { value, cases: self.func.new_operands(&cases) }
            }
            other => other,
        };
        let targets: smallvec::SmallVec<[Block; 2]> = callee
            .succ_blocks(original)
            .map(|succ| if terminator.leaves() { Block::EXIT } else { copies[succ] })
            .collect();
        self.func.terminate(copy, terminator, callee.terminator_pos(original), &targets);
        let mut operands = operands.into_iter();
        self.func.map_terminator_operands(copy, |operand| operands.next().unwrap_or(operand));
        for (slot, &edge) in callee.succs(original).iter().enumerate().filter(|_| !terminator.leaves()) {
            let args = match callee.target(edge) {
                Block::EXIT => result
                    .map(|dest| returned.unwrap_or_else(|| self.nothing_returned(dest)))
                    .into_iter()
                    .collect(),
                _ => self.operands(callee.args(edge)),
            };
            self.func.set_args(self.func.succs(copy)[slot], &args);
        }
    }
}
