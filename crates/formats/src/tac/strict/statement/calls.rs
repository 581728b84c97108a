//! Calls, direct and through a pointer.

use cfgopt_ir::{Call, Const, Inst, Operand, Operands, Terminator, Type};
use smallvec::SmallVec;

use super::{Dest, Reader};
use crate::names::spelling::is_reserved;
use crate::tac::common::typing::gives_c_float;

impl<'a> Reader<'a> {
    #[inline(never)]
    pub(super) fn call(&mut self, dest: Option<&Dest<'a>>) -> Option<()> {
        let annotation = dest.and_then(|dest| dest.annotation);
        let (mut call, ty) = if self.cursor.eat("*") {
            self.indirect_call(dest.is_some())
                .filter(|&(_, ty)| annotation.is_none_or(|other| other == ty))?
        } else {
            let (call, result) = self.direct_call()?;
            let func = &self.flow.func;
            let is_declared = func.symbol_of(call.callee).is_some();
            let stated = annotation.or(if is_declared || dest.is_none() {
                None
            } else {
                self.cursor.stated_type()?
            });
            if dest.is_some() && stated.is_none() && gives_c_float(func, call, |arg| func.type_of(arg)) {
                return None;
            }
            (call, stated.unwrap_or(result))
        };
        if let Some(dest) = dest {
            call.dest = self.scope.assigned(&mut self.flow.func, &dest.name, ty)?.into();
        }
        if self.cursor.eat(" unwind ") {
            let handler = self.label()?;
            self.flow.end_block_falling(Terminator::Invoke(call), self.pos, [None, Some(handler)]);
        } else {
            self.push_line(Inst::Call(call));
        }
        Some(())
    }

    /// The call and the type of its result.
    fn direct_call(&mut self) -> Option<(Call, Type)> {
        let name = self.cursor.name().filter(|name| !is_reserved(name))?;
        let (callee, signature) = match self.symbols.lookup(name) {
            Some(symbol) => (Const::Symbol(symbol), Some(self.symbols[symbol].signature()?)),
            None => (Const::External(self.flow.func.intern(name)), None),
        };
        let (args, count) = self.arguments(|this, index| {
            match signature.and_then(|signature| signature.params.get(index)) {
                Some(&param) => this.argument(param),
                None => this.operand(),
            }
        })?;
        let call = Call { dest: None.into(), callee: self.flow.func.constant(callee), args };
        let result = signature.and_then(|signature| signature.result).unwrap_or_default();
        signature.is_none_or(|signature| signature.takes(count)).then_some((call, result))
    }

    /// The list in parentheses, and its length.
    #[inline]
    fn arguments(
        &mut self,
        mut argument: impl FnMut(&mut Self, usize) -> Option<Operand>,
    ) -> Option<(Operands, usize)> {
        let (mut args, mut fixed) = (SmallVec::<[Operand; 8]>::new(), None);
        self.cursor.expect("(")?;
        while self.cursor.next_item(args.len() + usize::from(fixed.is_some()), ")")? {
            if fixed.is_none() && self.cursor.eat("...") {
                (fixed, self.cursor.is_unusual) = (Some(args.len()), true);
            } else {
                args.push(argument(self, args.len())?);
            }
        }
        Some((self.flow.func.new_arguments(&args, fixed), args.len()))
    }

    /// It states all its types, or none.
    fn indirect_call(&mut self, has_dest: bool) -> Option<(Call, Type)> {
        self.cursor.is_unusual = true;
        let callee = self.operand()?;
        let mut stated = 0;
        let (args, count) = self.arguments(|this, _| {
            let arg = this.operand()?;
            if let Some(ty) = this.cursor.stated_type()? {
                (ty.representation() == this.flow.func.scalar_of(arg)).then_some(())?;
                stated += 1;
            }
            Some(arg)
        })?;
        let result = if has_dest { self.cursor.stated_type()? } else { None };
        let call = Call { dest: None.into(), callee, args };
        let states_all = stated == count && result.is_some() == has_dest;
        let states_none = stated == 0 && result.is_none();
        self.has_unstated_call |= !states_all;
        (states_all || states_none && !self.scope.typing.call_states_types(&self.flow.func, call, Type::INT))
            .then_some((call, result.unwrap_or_default()))
    }
}
