//! Rewrites each call of C with its conversions spelt out.

use cfgopt_ir::{Call, Condition, Cursor, Function, Inst, Module, Operand, Raw, Terminator, Type};
use cfgopt_target::c_library::CType;

use super::callbacks::Callbacks;
use super::callee::Callee;
use super::values::{self, bytes_if_tagged, from_c, to_c};
use super::{Boundary, Refusal};
use crate::convention::Convention;

pub(super) struct Calls<'a> {
    pub(super) boundary: &'a Boundary<'a>,
    pub(super) callbacks: Callbacks,
}

impl Calls<'_> {
    pub(super) fn function(&mut self, module: &mut Module, func: &mut Function) -> Result<(), Refusal> {
        let boundary = self.boundary;
        let callee_of = |func: &Function, call: Call| boundary.callee(func.symbol_of(call.callee)?);
        // C throws nothing.
        for block in func.blocks().collect::<Vec<_>>() {
            if let Terminator::Invoke(call) = func.terminator(block)
                && callee_of(func, call).is_some()
            {
                let (pos, next) = (func.terminator_pos(block), func.target(func.succs(block)[0]));
                func.terminate(block, Terminator::Jump, pos, &[next]);
                func.push(block, Inst::Call(call), pos);
            }
        }
        let mut refusal = None;
        let inst = |at: &mut Cursor<'_>, inst| match inst {
            Inst::Call(call) if let Some(callee) = callee_of(at.func, call) => {
                if let Err(message) = self.call(module, at, callee, call) {
                    refusal.get_or_insert(Refusal { pos: at.pos, message });
                }
            }
            _ => at.push(inst),
        };
        Cursor::rewrite(func, inst, |_| {});
        refusal.map_or(Ok(()), Err)
    }

    fn call(
        &mut self,
        module: &mut Module,
        at: &mut Cursor<'_>,
        callee: &Callee,
        call: Call,
    ) -> Result<(), String> {
        let (runtime, types, exact) = (self.boundary.runtime, callee.types(at.func, call), callee.exact());
        callee.check(&types)?;
        let fixed = exact.is_variadic.then_some(exact.params.len()).or(at.func.fixed_arguments(call.args));
        let mut args = Vec::new();
        for (nth, (mut arg, &ours)) in
            at.func.operands(call.args).to_vec().into_iter().zip(&types.args).enumerate()
        {
            let theirs = callee.param(nth);
            if ours == Type::INT && at.func.word_of(arg).is_none() && !callee.is_of_runtime {
                arg = self.plain_argument(module, at, callee, &args, arg)?;
            }
            let is_extra = fixed.is_some_and(|fixed| nth >= fixed);
            let ty = if is_extra { values::promoted(ours) } else { values::argument_type(theirs, ours) };
            args.push(to_c(at, runtime, arg, (ours, theirs), ty));
        }
        let hidden = callee.is_of_runtime.then(|| runtime.find_hidden(at, &callee.name)).flatten();
        let (target, args) = (hidden.unwrap_or(call.callee), at.func.new_arguments(&args, fixed));

        let wanted = call.dest.expand().zip(types.result);
        let raw = wanted
            .filter(|_| callee.result() != Some(&CType::Void))
            .map(|(_, ours)| at.func.new_temp(values::type_in_c(callee.result(), ours)));
        at.push(Inst::Call(Call { dest: raw.into(), callee: target, args }));
        let Some((dest, ours)) = wanted else { return Ok(()) };
        let mut result = match raw {
            Some(raw) => from_c(at, raw.into(), callee.result(), ours),
            None => at.func.zero(ours),
        };
        if ours == Type::INT && !callee.is_of_runtime {
            result = self.callbacks.returned(self.boundary, module, at, callee, result);
        }
        at.copy(dest, result);
        Ok(())
    }

    /// An integer that follows the arguments `before`. It may hold the address of a cell or a function.
    fn plain_argument(
        &mut self,
        module: &mut Module,
        at: &mut Cursor<'_>,
        callee: &Callee,
        before: &[Operand],
        arg: Operand,
    ) -> Result<Operand, String> {
        let (boundary, nth) = (self.boundary, before.len());
        let Some(prototype) = &callee.prototype else {
            return self.callbacks.passed(boundary, module, at, None, arg);
        };
        let address = |at: &mut Cursor<'_>| if boundary.has_cells { bytes_if_tagged(at, arg) } else { arg };
        Ok(match prototype.params.get(nth) {
            Some(CType::Function(signature)) => {
                self.callbacks.passed(boundary, module, at, Some(signature), arg)?
            }
            Some(CType::Pointer) => address(at),
            Some(CType::VaList) => {
                let list = address(at);
                let is_pointer = Convention::of(boundary.machine).has_pointer_as_list();
                if is_pointer { at.load(Type::INT, list, Operand::ZERO) } else { list }
            }
            Some(_) => arg,
            None if boundary.has_cells && (callee.name.ends_with("printf") || callee.name == "syslog") => {
                let fixed = prototype.params.len();
                self.formatted(at, callee, before[fixed - 1], nth - fixed, arg)
            }
            None => address(at),
        })
    }

    /// A large integer can look like the address of a cell, so the format is asked which it is.
    fn formatted(
        &self,
        at: &mut Cursor<'_>,
        callee: &Callee,
        format: Operand,
        nth: usize,
        arg: Operand,
    ) -> Operand {
        let value = at.func.new_temp(Type::INT);
        at.copy(value, arg);
        let is_tagged = values::is_tagged(at, arg);
        at.when(Condition::NonZero(is_tagged), |at| {
            Raw(at.func).set_cold(at.block);
            let char_bytes = if callee.name.ends_with("wprintf") { 4 } else { 1 };
            let args = [format, at.func.int(char_bytes), at.func.int(nth as i64 + 1)];
            let is_address = self.boundary.runtime.call(at, "rt.formats_address", &args);
            at.when(Condition::NonZero(is_address), |at| {
                let bytes = values::bytes(at, arg);
                at.copy(value, bytes);
            });
        });
        value.into()
    }
}
