//! The calls that are more than a copy of words: those that do not fit their callee, those with `...`, and
//! those into and out of C's library.

use cfgopt_ir::{Scalar, Type};
use smallvec::SmallVec;

use super::frames::{Made, Owned};
use super::{Caller, Machine, Position};
use crate::code::{CallSite, External, Pc, Reg, Routine, TASK_RESULT, Width};
use crate::fault::Stop;
use crate::libc::{self, Answer, Argument, Step, Task};
use crate::{FaultKind, varargs};

type Arguments = SmallVec<[Argument; 8]>;

/// Where the result of a call goes.
#[derive(Clone, Copy)]
pub(super) struct Receiver {
    dest: Reg,
    /// `None` if nothing takes it.
    ty: Option<Type>,
}

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn call(&mut self, site: &CallSite) -> Result<(), Stop> {
        let regs = &self.program.lists[site.args as usize..];
        let argument = |(&reg, &ty)| Argument { word: self.reg(reg), ty };
        let args: Arguments = regs.iter().zip(&site.types).map(argument).collect();
        self.call_address(self.reg(site.callee), &args, Receiver { dest: site.dest, ty: site.result })
    }

    fn call_address(&mut self, address: i64, args: &[Argument], receiver: Receiver) -> Result<(), Stop> {
        let program = self.program;
        if let Some(routine) = program.routine(address) {
            return self.enter(routine, args, receiver.dest);
        }
        let Some(External { name, function }) = program.external(address) else {
            return Err(FaultKind::NotAFunction(address).into());
        };
        let function = function.ok_or_else(|| FaultKind::ExternalCall(name.clone()))?;
        let (heap, console, state) = (&mut self.heap, &mut self.console, &mut self.library);
        let answer = function(&mut libc::Call { args, heap, console, state });
        answer.and_then(|answer| self.accept(answer, receiver)).map_err(|stop| match stop {
            Stop::Fault(cause) if !matches!(*cause, FaultKind::Aborted(_)) => {
                FaultKind::InLibrary { function: libc::plain_name(name).to_owned(), cause }.into()
            }
            stop => stop,
        })
    }

    /// Extra arguments do no harm, and a missing one matters only if the callee reads it.
    fn enter(&mut self, callee: &Routine, args: &[Argument], dest: Reg) -> Result<(), Stop> {
        let (params, given) = (callee.params as usize, args.len());
        if given < callee.params_read as usize {
            return Err(FaultKind::WrongArity { callee: callee.name.clone(), wanted: params, given }.into());
        }
        let Position { pc, base, frame_words } = self.at;
        self.grow(base + frame_words + callee.frame_words as usize)?;
        let fresh = &mut self.stack[base + frame_words..];
        for (index, ty) in callee.param_types.iter().enumerate() {
            fresh[index] =
                args.get(index).map_or(0, |arg| Width::of(ty.representation()).canonical(arg.word));
        }
        let initial = self.program.initial(callee);
        fresh[params..][..initial.len()].copy_from_slice(initial);
        if callee.is_variadic {
            let address = varargs::pack(&mut self.heap, args.get(params..).unwrap_or_default())?;
            fresh[params] = address;
            self.frames.slots.push(Owned { depth: self.callers.len() + 1, item: Made { address, by: 0 } });
        }
        self.callers.push(Caller {
            resume: pc as Pc,
            base: base as u32,
            frame_words: frame_words as u32,
            dest,
        });
        self.at = Position {
            pc: callee.entry as usize,
            base: base + frame_words,
            frame_words: callee.frame_words as usize,
        };
        Ok(())
    }

    /// Does what a function of the library has answered.
    fn accept(&mut self, answer: Answer, receiver: Receiver) -> Result<(), Stop> {
        let word = match answer {
            Answer::Task(task) => return self.begin(*task, Some(receiver)),
            Answer::LongJump { buffer, value } => return self.long_jump(buffer, value),
            Answer::SetJump { buffer } => self.set_jump(buffer, receiver.dest).map(|()| 0)?,
            answer => receiver.ty.map_or(Ok(0), |ty| self.result_as(answer, ty))?,
        };
        self.set(receiver.dest, word);
        Ok(())
    }

    fn result_as(&mut self, answer: Answer, ty: Type) -> Result<i64, Stop> {
        let scalar = ty.representation();
        let misdeclared = |right: &str| {
            let problem =
                format!("it returns {right}, but the call takes a `{ty}`; declare it with `extern`");
            Err(FaultKind::Misuse(problem).into())
        };
        match answer {
            Answer::Float(value) if scalar.is_float() => {
                Ok(Width::of(scalar).canonical(value.to_bits() as i64))
            }
            Answer::Float(_) => misdeclared("a `float`"),
            Answer::Struct(bytes) if ty.layout().is_some() => {
                self.returned_struct = bytes;
                Ok(0)
            }
            // C's convention returns such a struct as one integer.
            Answer::Struct(bytes) if let Ok(word) = bytes[..].try_into() => {
                self.result_as(Answer::Int(i64::from_le_bytes(word)), ty)
            }
            Answer::Struct(_) => misdeclared("a struct"),
            Answer::Int(_) if scalar.is_float() || ty.layout().is_some() => {
                misdeclared("an integer or address")
            }
            Answer::Int(word) => self.word_from_c(word, ty),
            _ => Ok(0),
        }
    }

    /// An integer or byte address, as a value of the type that is declared for it.
    pub(super) fn word_from_c(&mut self, word: i64, ty: Type) -> Result<i64, Stop> {
        Ok(match ty.representation() {
            _ if ty.is_pointer() => self.heap.cell_address(word)?,
            Scalar::Str => self.heap.str_from_c(word)?,
            Scalar::Bool => (word != 0).into(),
            scalar => scalar.wrap(word),
        })
    }

    /// Gives a task a frame of its own, so that the functions that it calls run as any others do.
    pub(super) fn begin(&mut self, task: Task, receiver: Option<Receiver>) -> Result<(), Stop> {
        self.enter(&self.program.task_routine, &[], receiver.map_or(0, |receiver| receiver.dest))?;
        let result = receiver.and_then(|receiver| receiver.ty);
        self.frames.tasks.push(Owned { depth: self.depth(), item: (task, result) });
        Ok(())
    }

    #[inline(never)]
    pub(super) fn continue_task(&mut self) -> Result<(), Stop> {
        let returned = self.reg(TASK_RESULT);
        let (task, result) = &mut self.frames.tasks.last_mut().expect("this frame has one").item;
        let result = *result;
        match task.step(returned, &mut self.heap)? {
            Step::Call { function, pointers } => {
                let declared = self.program.routine(function).map_or(&[][..], |routine| &routine.param_types);
                let mut args = Arguments::new();
                for (index, pointer) in pointers.into_iter().enumerate() {
                    let ty = declared.get(index).copied().unwrap_or_default();
                    args.push(Argument { word: self.word_from_c(pointer, ty)?, ty });
                }
                self.call_address(function, &args, Receiver { dest: TASK_RESULT, ty: Some(Type::INT) })
            }
            Step::Done(answer) => {
                self.frames.tasks.pop();
                self.accept(answer, Receiver { dest: TASK_RESULT, ty: result })?;
                self.at.pc += 1;
                Ok(())
            }
        }
    }
}
