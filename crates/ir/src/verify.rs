//! Checks the invariants that every pass may rely on and must keep.
//!
//! - Terminators: each block has one, with the edges that its kind calls for.
//! - Edges: both ends list the edge, and it has an argument for each parameter of its target.
//! - `ENTRY` and `EXIT` are empty, and nothing enters the one or leaves the other.
//! - `catch` comes first in a block that only unwind edges enter.
//! - Addresses are taken only of memory variables and of blocks that are still there.
//! - Types: operands have the representation that their instruction works on.
//! - Signatures: a function has the parameters and result of its own, and a direct call those of its callee.
//! - In SSA, memory variables are only loaded and stored, and registers are assigned once.
//!
//! That definitions dominate their uses is checked by the analysis crate, which knows dominators.

use std::fmt;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

use crate::{
    Address, Block, Const, Declaration, EdgeKind, Function, Inst, Operand, Pos, Symbols, Terminator, Type,
};

/// A broken invariant, and where it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Violation {
    pub function: String,
    pub block: String,
    pub line: Option<u32>,
    pub problem: String,
}

impl Violation {
    pub fn new(func: &Function, block: Block, pos: Pos, problem: impl Into<String>) -> Self {
        let name = match func.spelling(func.label(block)) {
            _ if block == Block::ENTRY => "ENTRY".to_owned(),
            _ if block == Block::EXIT => "EXIT".to_owned(),
            "" => format!(
                "B{}",
                func.blocks_by_number().position(|other| other == block).unwrap_or(block.index())
            ),
            label => label.to_owned(),
        };
        let line = pos.known_line().or(func.block_pos(block).known_line());
        Self { function: func.name().to_owned(), block: name, line, problem: problem.into() }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "function `{}`, block `{}`", self.function, self.block)?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        write!(f, ": {}", self.problem)
    }
}

/// Returns the first invariant that `func` breaks.
pub fn verify(func: &Function, symbols: &Symbols) -> Result<(), Violation> {
    parameters_fit_the_signature(func, symbols)?;
    for block in func.all_blocks() {
        let checker = Checker { func, symbols, block };
        checker.terminator_has_its_edges()?;
        checker.edges_are_linked()?;
        checker.entry_and_exit_are_empty()?;
        checker.catch_follows_unwinding()?;
        checker.addresses_have_targets()?;
        checker.types_agree()?;
        checker.calls_fit_their_callees()?;
        checker.memory_variables_are_kept_apart()?;
    }
    debug_assert_eq!(func.size(), func.blocks().map(|block| func.stmts(block).len() + 1).sum());
    assigned_once_in_ssa(func)
}

type Checked = Result<(), Violation>;

struct Checker<'a> {
    func: &'a Function,
    symbols: &'a Symbols,
    block: Block,
}

impl Checker<'_> {
    fn require(&self, holds: bool, pos: Pos, problem: &str) -> Checked {
        if holds { Ok(()) } else { Err(Violation::new(self.func, self.block, pos, problem)) }
    }

    fn require_at_end(&self, holds: bool, problem: &str) -> Checked {
        self.require(holds, self.func.terminator_pos(self.block), problem)
    }

    fn terminator_has_its_edges(&self) -> Checked {
        let Self { func, block, .. } = *self;
        let edges = func.succs(block).len();
        let fits = match func.terminator(block) {
            Terminator::Open => {
                return self.require_at_end(block == Block::EXIT, "the block has no terminator");
            }
            Terminator::Jump => edges == 1,
            Terminator::Branch(_) | Terminator::Invoke(_) => edges == 2,
            Terminator::ComputedJump(_) => edges > 0 && func.succ_blocks(block).all(Block::is_real),
            Terminator::Return(_) | Terminator::Throw(_) | Terminator::Halt | Terminator::Unreachable => {
                func.succ_blocks(block).eq([Block::EXIT])
            }
            Terminator::Switch { cases, .. } => {
                let values: FxHashSet<i64> =
                    func.operands(cases).iter().filter_map(|&case| func.word_of(case)).collect();
                values.len() == func.operands(cases).len() && edges == values.len() + 1
            }
        };
        self.require_at_end(fits, "the terminator does not match the outgoing edges")
    }

    fn edges_are_linked(&self) -> Checked {
        let Self { func, block, .. } = *self;
        for &edge in func.succs(block) {
            let target = func.target(edge);
            self.require_at_end(func.contains(target), "an edge leads to a removed block")?;
            let listed = func.preds(target).get(func.edges[edge].pred_index as usize) == Some(&edge);
            self.require_at_end(listed && func.source(edge) == block, "an edge is not listed at both ends")?;
            let (args, params) = (func.args(edge), func.block_params(target));
            self.require_at_end(args.len() == params.len(), "an edge has the wrong number of arguments")?;
            let fit = args.iter().zip(params).all(|(&arg, &param)| self.fits(arg, func[param].ty));
            self.require_at_end(fit, "a phi operand has the wrong type")?;
        }
        let enters = func
            .preds(block)
            .iter()
            .all(|&edge| func.target(edge) == block && func.contains(func.source(edge)));
        self.require(enters, Pos::NONE, "a predecessor is removed or leads elsewhere")
    }

    fn entry_and_exit_are_empty(&self) -> Checked {
        let Self { func, block, .. } = *self;
        let in_order = match block {
            Block::ENTRY => func.preds(block).is_empty() && func.jump_edge(block).is_some(),
            Block::EXIT => func.succs(block).is_empty(),
            _ => return Ok(()),
        };
        self.require(
            in_order && func.stmts(block).is_empty(),
            Pos::NONE,
            "ENTRY and EXIT must only start and end the graph",
        )
    }

    fn catch_follows_unwinding(&self) -> Checked {
        let Self { func, block, .. } = *self;
        for (index, stmt) in func.stmts(block).iter().enumerate() {
            if let Inst::Catch { .. } = stmt.inst {
                self.require(index == 0, stmt.pos, "`catch` is not the first statement of its block")?;
                let unwinds = func.preds(block).iter().all(|&edge| func.edge_kind(edge) == EdgeKind::Unwind);
                self.require(unwinds, stmt.pos, "`catch` can be reached without unwinding")?;
            }
        }
        Ok(())
    }

    fn addresses_have_targets(&self) -> Checked {
        let func = self.func;
        func.stmts(self.block).iter().try_for_each(|stmt| match stmt.inst {
            Inst::AddressOf { target: Address::Var(cell), .. }
            | Inst::LoadVar { cell, .. }
            | Inst::StoreVar { cell, .. } => {
                self.require(!func.is_register(cell), stmt.pos, "a register variable is used as memory")
            }
            Inst::AddressOf { target: Address::Label(block), .. } => {
                self.require(func.contains(block), stmt.pos, "the address of a removed block is taken")
            }
            _ => Ok(()),
        })
    }

    fn fits(&self, operand: Operand, ty: Type) -> bool {
        self.func.type_of(operand).representation() == ty.representation()
    }

    fn calls_fit_their_callees(&self) -> Checked {
        for (inst, pos) in self.func.insts_and_call(self.block) {
            if let Inst::Call(call) = inst
                && let Some(Const::Symbol(callee)) = self.func.const_of(call.callee)
                && self.symbols[callee].signature().is_some()
                && self.symbols.direct_callee(self.func, call).is_none()
            {
                let problem =
                    format!("the call does not fit the signature of `{}`", self.symbols.name(callee));
                return self.require(false, pos, &problem);
            }
        }
        Ok(())
    }

    fn types_agree(&self) -> Checked {
        let Self { func, symbols, block } = *self;
        let refuse = |pos, problem: &str| Violation::new(func, block, pos, problem);
        for stmt in func.stmts(block) {
            func.check_types(stmt.inst, symbols).map_err(|problem| refuse(stmt.pos, problem))?;
        }
        let end = func.check_terminator_types(func.terminator(block), symbols);
        end.map_err(|problem| refuse(func.terminator_pos(block), problem))
    }

    fn memory_variables_are_kept_apart(&self) -> Checked {
        let Self { func, block, .. } = *self;
        let is_register = |operand: Operand| operand.var().is_none_or(|var| func.is_register(var));
        let mut apart = func.block_params(block).iter().all(|&param| func.is_register(param))
            && func.succs(block).iter().all(|&edge| func.args(edge).iter().copied().all(is_register));
        if func.is_ssa() {
            func.each_block_operand(block, |operand| apart &= is_register(operand));
            func.each_block_dest(block, |dest| apart &= func.is_register(dest));
        }
        self.require(apart, Pos::NONE, "a global or addressed variable is used as a register")
    }
}

fn parameters_fit_the_signature(func: &Function, symbols: &Symbols) -> Checked {
    let types = func.params().iter().map(|&param| &func[param].ty);
    match func.symbol().map(|symbol| symbols.get(symbol)) {
        None => Ok(()),
        Some(Some(Declaration::Function(signature))) if types.eq(&signature.params) => Ok(()),
        _ => Err(Violation::new(func, Block::ENTRY, func.pos, "the parameters do not match the signature")),
    }
}

fn assigned_once_in_ssa(func: &Function) -> Checked {
    if !func.is_ssa() {
        return Ok(());
    }
    let mut assigned = func.var_set();
    assigned.extend(func.params().iter().copied());
    for block in func.all_blocks() {
        let mut repeated = None;
        func.each_block_dest(block, |dest| {
            if !assigned.insert(dest) {
                repeated = Some(dest);
            }
        });
        if let Some(var) = repeated {
            let pos = func
                .stmts(block)
                .iter()
                .rfind(|stmt| stmt.inst.dest() == repeated)
                .map_or(Pos::NONE, |s| s.pos);
            return Err(Violation::new(
                func,
                block,
                pos,
                format!("`{}` is assigned twice in SSA", func.var_name(var)),
            ));
        }
    }
    Ok(())
}
