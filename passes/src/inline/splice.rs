//! Puts a copy of one function's body in place of a call in another.
//!
//! ```text
//!   x = call f(a)   ⇒   goto start;  start: (f's body, with `goto after(r)` for `return r`);  after(x):
//! ```
//!
//! The copies of structs that the call would make become slots and `memcopy`.

use cfgopt_ir::{Address, Block, Call, Claim, Const, Function, Inst, Name, Operand, Operands, Pos, Raw, Set};
use cfgopt_ir::{Builtin, Cursor, Layout, Storage, Table, Terminator, Type, UnaryOp, Var};
use cfgopt_target::Description;
use smallvec::SmallVec;

use crate::support::alias::Aliases;

/// Replaces statement number `index` of `block`, a direct call of `callee`.
pub(super) fn splice(
    func: &mut Function,
    block: Block,
    index: usize,
    callee: &Function,
    target: &Description,
) {
    let site = func.stmts(block)[index];
    let Inst::Call(call) = site.inst else { unreachable!("the statement is a call") };
    let after = func.split_block(block, index + 1);
    func.truncate(block, index);
    let result = call.dest.expand().map(|dest| receive(func, after, dest, callee, site.pos));
    // The arguments get a block of their own, since adding to a long one would move it for every call.
    let setup = func.new_block_before(after);
    func.jump(block, setup, &[]);

    let (vars, defined, copies) = (callee.var_table(None), callee.var_set(), callee.block_table(after));
    let mut importer = Importer { func, callee, target, vars, defined, copies, result, site: site.pos };
    importer.copies[Block::ENTRY] = setup;
    for original in callee.blocks() {
        callee.each_block_dest(original, |dest| importer.defined.extend([dest]));
    }
    for (index, &param) in callee.params().iter().enumerate() {
        let mut arg = importer.func.operands(call.args)[index];
        if let Some(layout) = callee[param].ty.layout() {
            arg = copy_struct(&mut Cursor { func: importer.func, block: setup, pos: site.pos }, arg, layout);
        }
        importer.initialise(param, arg);
    }
    for original in callee.blocks() {
        importer.copies[original] = importer.empty_copy(original, after);
    }
    for original in callee.all_blocks().filter(|&original| original != Block::EXIT) {
        importer.statements(original);
        importer.terminator(original);
    }
}

/// Has `after` assign the call's result to `dest`, and returns the parameter by which it gets that.
fn receive(func: &mut Function, after: Block, dest: Var, callee: &Function, pos: Pos) -> Var {
    let Some(layout) = func[dest].ty.layout() else {
        func.add_param(after, dest, |_| Operand::ZERO);
        return dest;
    };
    let returned = func.new_temp(func[dest].ty);
    func.add_param(after, returned, |_| Operand::ZERO);
    func.split_block(after, 0);
    let (mut at, mut value) = (Cursor { func, block: after, pos }, returned.into());
    // Any other struct could be this call's last result, which ends when the new one is made.
    if !returns_own_objects(callee) {
        value = copy_struct(&mut at, value, layout);
    }
    value = copy_struct(&mut at, value, layout);
    at.copy(dest, value);
    returned
}

fn returns_own_objects(func: &Function) -> bool {
    let aliases = func.analysis::<Aliases>();
    func.pred_blocks(Block::EXIT).all(|block| match func.terminator(block) {
        Terminator::Return(Some(value)) => aliases.object_of(func, value).is_some(),
        _ => true,
    })
}

fn copy_struct(at: &mut Cursor<'_>, value: Operand, layout: Layout) -> Operand {
    let (copy, from) = (at.slot(layout.size(), layout.align()), at.unary(UnaryOp::AsInt, Type::INT, value));
    let size = at.func.int(layout.size().into());
    at.builtin(Builtin::MemCopy, None, &[copy, from, size]);
    at.unary(UnaryOp::AsInt, layout.into(), copy)
}

struct Importer<'a> {
    func: &'a mut Function,
    callee: &'a Function,
    target: &'a Description,
    /// What each of the callee's variables and blocks has become. `EXIT` is the block after the call.
    vars: Table<Var, Option<Var>>,
    copies: Table<Block, Block>,
    defined: Set<Var>,
    result: Option<Var>,
    site: Pos,
}

impl Importer<'_> {
    fn name(&mut self, name: Name) -> Name {
        self.func.new_name(self.callee.spelling(name), Claim::Derived)
    }

    fn new_var(&mut self, var: Var) -> Var {
        let name = self.name(self.callee[var].name);
        let copy = self.func.new_var(name, self.callee[var].ty);
        Raw(self.func).set_storage(copy, self.callee[var].storage);
        self.vars[var] = Some(copy);
        copy
    }

    fn initialise(&mut self, var: Var, value: Operand) -> Var {
        let dest = self.new_var(var);
        let inst = match self.callee[var].storage {
            Storage::Register => Inst::Copy { dest, src: value },
            _ => Inst::StoreVar { cell: dest, value },
        };
        self.func.push(self.copies[Block::ENTRY], inst, self.site);
        dest
    }

    fn var(&mut self, var: Var) -> Var {
        let (callee, ty) = (self.callee, self.callee[var].ty);
        match (self.vars[var], callee[var].storage) {
            (Some(known), _) => known,
            (_, Storage::Global(symbol)) => self.func.global_var(symbol, callee.var_name(var), ty),
            (_, Storage::Register) if self.defined.contains(var) => self.new_var(var),
            // It starts at 0 on every call.
            _ if self.target.may_stand_for(callee, Operand::ZERO, var) => {
                let zero = self.func.zero(ty);
                self.initialise(var, zero)
            }
            _ => self.new_var(var),
        }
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

    fn operands(&mut self, operands: &[Operand]) -> SmallVec<[Operand; 4]> {
        operands.iter().map(|&operand| self.operand(operand)).collect()
    }

    /// The list in the caller's pool, still in the callee's terms.
    fn list(&mut self, list: Operands) -> Operands {
        self.func.new_arguments(self.callee.operands(list), self.callee.fixed_arguments(list))
    }

    fn empty_copy(&mut self, original: Block, before: Block) -> Block {
        let (copy, label) = (self.func.new_block_before(before), self.name(self.callee.label(original)));
        self.func.set_label(copy, label);
        self.func.set_block_pos(copy, self.callee.block_pos(original));
        for &param in self.callee.block_params(original) {
            let param = self.var(param);
            self.func.add_param(copy, param, |_| Operand::ZERO);
        }
        copy
    }

    fn statements(&mut self, original: Block) {
        let (callee, copy) = (self.callee, self.copies[original]);
        for stmt in callee.stmts(original) {
            let mut operands = SmallVec::<[Operand; 4]>::new();
            callee.each_operand(&stmt.inst, |operand| operands.push(self.operand(operand)));
            let inst = match stmt.inst {
                Inst::Call(call) => Inst::Call(Call { args: self.list(call.args), ..call }),
                Inst::Builtin { op, dest, args } => Inst::Builtin { op, dest, args: self.list(args) },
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
    }

    fn terminator(&mut self, original: Block) {
        let (callee, copy) = (self.callee, self.copies[original]);
        let mut operands = SmallVec::<[Operand; 4]>::new();
        callee.each_terminator_operand(original, |operand| operands.push(self.operand(operand)));
        let (terminator, returned) = match callee.terminator(original) {
            Terminator::Return(_) => (Terminator::Jump, operands.pop()),
            Terminator::Invoke(Call { dest, callee, args }) => {
                let dest = dest.map(|dest| self.var(dest)).into();
                (Terminator::Invoke(Call { dest, callee, args: self.list(args) }), None)
            }
            Terminator::Switch { value, cases } => {
                let cases = self.operands(callee.operands(cases));
                (Terminator::Switch { value, cases: self.func.new_operands(&cases) }, None)
            }
            other => (other, None),
        };
        let target_of = |succ| if terminator.leaves() { Block::EXIT } else { self.copies[succ] };
        let targets: SmallVec<[Block; 2]> = callee.succ_blocks(original).map(target_of).collect();
        self.func.terminate(copy, terminator, callee.terminator_pos(original), &targets);
        let mut operands = operands.into_iter();
        self.func.map_terminator_operands(copy, |operand| operands.next().unwrap_or(operand));
        if terminator.leaves() {
            return;
        }
        for (slot, &edge) in callee.succs(original).iter().enumerate() {
            let args = match (callee.target(edge), self.result) {
                (Block::EXIT, Some(result)) => {
                    smallvec::smallvec![returned.unwrap_or_else(|| self.nothing(result))]
                }
                _ => self.operands(callee.args(edge)),
            };
            self.func.set_args(self.func.succs(copy)[slot], &args);
        }
    }

    /// What a call gives if the callee runs off its end.
    fn nothing(&mut self, result: Var) -> Operand {
        let ty = self.func[result].ty;
        if self.target.may_stand_for(self.func, Operand::ZERO, result) {
            self.func.zero(ty)
        } else {
            self.func.constant(Const::Undefined(ty))
        }
    }
}
