//! Calls, direct and through a pointer.

use cfgopt_ir::{Call, Const, Inst, Operand, Terminator, Type};
use smallvec::SmallVec;

use super::{Dest, Reader};
use crate::names::spelling::is_reserved;

impl<'a> Reader<'a> {
    #[inline(never)]
    pub(super) fn call(&mut self, dest: Option<&Dest<'a>>) -> Option<()> {
        let annotation = dest.and_then(|dest| dest.annotation);
        let (mut call, ty) = if self.cursor.eat("*") {
            self.indirect_call(dest.is_some())
                .filter(|&(_, ty)| annotation.is_none_or(|other| other == ty))?
        } else {
            self.direct_call().map(|(call, result)| (call, annotation.unwrap_or(result)))?
        };
        if let Some(dest) = dest {
            call.dest = self.scope.assigned(&mut self.flow.func, &dest.name, ty)?.into();
        }
        if self.cursor.eat(" unwind ") {
            let handler = self.label()?;
            self.flow.end_block_falling(Terminator::Invoke(call), self.pos, [None, Some(handler)]);
        } else {
            self.flow.push(Inst::Call(call), self.pos);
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
        let mut args = SmallVec::<[Operand; 8]>::new();
        self.cursor.expect("(")?;
        while self.cursor.next_item(args.len(), ")")? {
            args.push(match signature {
                Some(signature) => self.argument(*signature.params.get(args.len())?)?,
                None => self.operand()?,
            });
        }
        let func = &mut self.flow.func;
        let call = Call { dest: None.into(), callee: func.constant(callee), args: func.new_operands(&args) };
        let result = signature.and_then(|signature| signature.result).unwrap_or_default();
        signature.is_none_or(|signature| signature.params.len() == args.len()).then_some((call, result))
    }

    /// It states all its types, or none.
    fn indirect_call(&mut self, has_dest: bool) -> Option<(Call, Type)> {
        let callee = self.operand()?;
        let (mut args, mut stated) = (SmallVec::<[Operand; 8]>::new(), 0);
        self.cursor.expect("(")?;
        while self.cursor.next_item(args.len(), ")")? {
            let arg = self.operand()?;
            if let Some(ty) = self.cursor.stated_type()? {
                (ty.representation() == self.flow.func.type_of(arg).representation()).then_some(())?;
                stated += 1;
            }
            args.push(arg);
        }
        let result = if has_dest { self.cursor.stated_type()? } else { None };
        let call = Call { dest: None.into(), callee, args: self.flow.func.new_operands(&args) };
        let states_all = stated == args.len() && result.is_some() == has_dest;
        let states_none = stated == 0 && result.is_none();
        self.has_unstated_call |= !states_all;
        (states_all || states_none && !self.scope.typing.call_states_types(&self.flow.func, call, Type::INT))
            .then_some((call, result.unwrap_or_default()))
    }
}
