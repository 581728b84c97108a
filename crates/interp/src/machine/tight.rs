//! The loop that runs the common ops.

use cfgopt_ir::{BinaryOp, Scalar, UnaryOp};

use super::{Caller, Machine, Pause, Position, WINDOW};
use crate::code::{CallSite, Op, Pc, QUICK_PARAMS, Rare, Reg, Routine, Width, with_operators};
use crate::fault::FaultKind;
use crate::heap::{Checked, Heap};

impl Machine<'_> {
    /// Where every frame fits a [`WINDOW`], a register's number needs no check against the stack's length.
    #[inline(never)]
    pub(super) fn tight_loop<const FRAMES_FIT: bool>(&mut self) -> Pause {
        let program = self.program;
        // The length is a power of two, so a mask does for the bounds check of each fetch.
        let mask = program.ops.len() - 1;
        let ops = &program.ops[..=mask];
        let Position { mut pc, mut base, mut frame_words } = self.at;
        let stack = &mut self.stack[..];
        let room = stack.len() - WINDOW;

        macro_rules! frame {
            () => {
                if FRAMES_FIT { &mut stack[base..base + WINDOW] } else { &mut stack[base..] }
            };
        }
        let mut regs = frame!();
        macro_rules! reg {
            ($reg:expr) => {
                regs[if FRAMES_FIT { $reg as usize % WINDOW } else { $reg as usize }]
            };
        }
        macro_rules! or_fault {
            ($result:expr) => {
                match $result {
                    Ok(value) => value,
                    Err(kind) => break Pause::Fault(kind),
                }
            };
        }
        macro_rules! call {
            ($callee:expr, $args:expr, $dest:expr) => {{
                let callee: &Routine = $callee;
                let needed = base + frame_words + callee.frame_words as usize;
                if needed > room || self.callers.len() == self.callers.capacity() {
                    break Pause::Grow(needed);
                }
                self.callers.push(Caller {
                    resume: pc as Pc,
                    base: base as u32,
                    frame_words: frame_words as u32,
                    dest: $dest,
                });
                let args = &program.lists[$args as usize..];
                if FRAMES_FIT
                    && let Some(initial) = &callee.quick_start
                    && let Some(args) = args.first_chunk::<QUICK_PARAMS>()
                {
                    // Copying too much takes no loop, and what lies beyond has no first value.
                    let words = args.map(|arg| reg!(arg));
                    base += frame_words;
                    regs = frame!();
                    regs[..QUICK_PARAMS].copy_from_slice(&words);
                    regs[QUICK_PARAMS.min(callee.params as usize)..][..initial.len()]
                        .copy_from_slice(initial);
                } else {
                    let (own, fresh) = stack[base..].split_at_mut(frame_words);
                    fill_frame(fresh, own, &args[..callee.params as usize], program.initial(callee));
                    base += frame_words;
                    regs = frame!();
                }
                (pc, frame_words) = (callee.entry as usize, callee.frame_words as usize);
            }};
        }
        macro_rules! dispatch {
            (
                [$($any_width:ident)*]
                [$($binary:ident: $operator:ident $width:ident),*]
                [$($unary:ident: $conversion:ident $from:ident $to:ident),*]
                [$($jump:ident: $comparison:ident),*]
                [$($load:ident $store:ident: $moved:ident),*]
            ) => {
                loop {
                    let op = &ops[pc & mask];
                    pc += 1;
                    match *op {
                        $(Op::$any_width { dest, lhs, rhs } => {
                            let result = BinaryOp::$any_width.eval(reg!(lhs), reg!(rhs));
                            reg!(dest) = or_fault!(result.map_err(|_| Box::new(FaultKind::DivisionByZero)));
                        })*
                        $(Op::$binary { dest, lhs, rhs } => {
                            let result = BinaryOp::$operator.eval_as(Scalar::$width, reg!(lhs), reg!(rhs));
                            reg!(dest) = or_fault!(result.map_err(|_| Box::new(FaultKind::DivisionByZero)));
                            if matches!(*op, Op::Add { .. } | Op::Sub { .. }) {
                                continue;
                            }
                        })*
                        $(Op::$jump { when, lhs, rhs, target } => {
                            if (BinaryOp::$comparison.eval(reg!(lhs), reg!(rhs)) == Ok(1)) == when {
                                pc = taken(target);
                                if matches!(*op, Op::IfLt { .. } | Op::IfEq { .. }) {
                                    continue;
                                }
                            }
                        })*
                        $(Op::$unary { dest, arg } => {
                            reg!(dest) = UnaryOp::$conversion.eval_as(Scalar::$from, Scalar::$to, reg!(arg));
                        })*
                        $(Op::$load { dest, base, index } => {
                            let address = reg!(base).wrapping_add(reg!(index));
                            reg!(dest) = or_fault!(self.heap.load_bytes(address, Scalar::$moved));
                        })*
                        $(Op::$store { base, index, value } => {
                            let address = reg!(base).wrapping_add(reg!(index));
                            or_fault!(self.heap.store_bytes(address, Scalar::$moved, reg!(value)));
                        })*
                        Op::Unary { op, from, to, dest, arg } => {
                            reg!(dest) = any_unary(op, from, to, reg!(arg));
                        }
                        Op::Binary { op, width, dest, lhs, rhs } => {
                            let result = any_binary(op, width, reg!(lhs), reg!(rhs));
                            reg!(dest) = or_fault!(result.ok_or_else(|| Box::new(FaultKind::DivisionByZero)));
                        }
                        Op::Select { dest, test, choices } => {
                            reg!(dest) = reg!(program.lists[choices as usize + usize::from(reg!(test) == 0)]);
                        }
                        Op::Distance { dest, lhs, rhs } => {
                            reg!(dest) = self.heap.subtract(reg!(lhs), reg!(rhs));
                        }
                        Op::MulAdd { dest, lhs, rhs, addend } => {
                            reg!(dest) = reg!(lhs).wrapping_mul(reg!(rhs)).wrapping_add(reg!(addend));
                            continue;
                        }
                        Op::Copy { dest, src } => {
                            reg!(dest) = reg!(src);
                            continue;
                        }
                        Op::Const { dest, word } => reg!(dest) = word,
                        Op::Load { dest, base, index } => {
                            let address = reg!(base).wrapping_add(reg!(index));
                            reg!(dest) = or_fault!(self.heap.load(address, Scalar::Int));
                            continue;
                        }
                        Op::Store { base, index, value } => {
                            let address = reg!(base).wrapping_add(reg!(index));
                            or_fault!(self.heap.store(address, Scalar::Int, reg!(value)));
                        }
                        Op::LoadNarrow { width, dest, base, index } => {
                            let address = reg!(base).wrapping_add(reg!(index));
                            reg!(dest) = or_fault!(load_narrow(&mut self.heap, address, width));
                        }
                        Op::StoreNarrow { width, base, index, value } => {
                            let address = reg!(base).wrapping_add(reg!(index));
                            or_fault!(store_narrow(&mut self.heap, address, width, reg!(value)));
                        }
                        Op::Switch { value, table } => {
                            pc = program.switches[table as usize].target(reg!(value)) as usize;
                        }
                        Op::Jump { target } => pc = target as usize,
                        Op::If { when, value, target } => {
                            if (reg!(value) != 0) == when {
                                pc = taken(target);
                            }
                        }
                        Op::Call { callee, args, dest } => {
                            call!(&program.routines[callee as usize], args, dest);
                            continue;
                        }
                        Op::CallIndirect { callee, site, dest } => {
                            let CallSite { shape, args, .. } = program.sites[site as usize];
                            match program.routine(reg!(callee)) {
                                Some(routine) if routine.shape == Some(shape) => call!(routine, args, dest),
                                _ => break Pause::Rare(Rare::Call { site }),
                            }
                        }
                        Op::Return { value } => {
                            let value = reg!(value);
                            let Some(caller) = self.callers.pop() else { break Pause::Returned(value) };
                            Position { pc, base, frame_words } = caller.position();
                            regs = frame!();
                            reg!(caller.dest) = value;
                            continue;
                        }
                        Op::Tick { steps } => {
                            self.steps += u64::from(steps);
                            if self.steps > self.max_steps {
                                break Pause::Fault(Box::new(FaultKind::TooManySteps(self.max_steps)));
                            }
                        }
                        Op::Count { counter } => self.counters[counter as usize] += 1,
                        Op::Rare(op) => break Pause::Rare(op),
                    }
                    // LLVM gives each way back to the top its own dispatch, but only if there are few. So the
                    // commonest ops `continue`, and this keeps the others together.
                    std::hint::black_box(false);
                }
            };
        }
        let pause = with_operators!(dispatch);
        self.at = Position { pc, base, frame_words };
        pause
    }
}

#[inline(never)]
fn fill_frame(fresh: &mut [i64], own: &[i64], args: &[Reg], initial: &[i64]) {
    for (param, &arg) in fresh.iter_mut().zip(args) {
        *param = own[arg as usize];
    }
    fresh[args.len()..][..initial.len()].copy_from_slice(initial);
}

/// Keeps a guest branch a real branch: as a conditional move it would stall the next dispatch.
#[inline(always)]
fn taken(target: Pc) -> usize {
    std::hint::black_box(());
    target as usize
}

// The ops for any width are kept apart, so that the loop stays small.

#[inline(never)]
fn load_narrow(heap: &mut Heap, address: i64, width: Width) -> Checked<i64> {
    heap.load(address, width.scalar())
}

#[inline(never)]
fn store_narrow(heap: &mut Heap, address: i64, width: Width, value: i64) -> Checked<()> {
    heap.store(address, width.scalar(), value)
}
#[inline(never)]
fn any_unary(op: UnaryOp, from: Width, to: Width, arg: i64) -> i64 {
    op.eval_as(from.scalar(), to.scalar(), arg)
}

#[inline(never)]
fn any_binary(op: BinaryOp, width: Width, lhs: i64, rhs: i64) -> Option<i64> {
    op.eval_as(width.scalar(), lhs, rhs).ok()
}
