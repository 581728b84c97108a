//! `call`, `invoke` and `callbr`.

use cfgopt_ir::{
    Block, Builtin, Call, Const, Inst, Operand, Raw, Scalar, Signature, Symbol, Terminator, Type, UnaryOp,
};
use smallvec::SmallVec;

use super::arguments::convention_named;
use super::intrinsics::is_hint;
use super::opcode::{CallKind, Opcode, Sign};
use super::{Parts, Reader, Value};
use crate::cursor::Result;
use crate::globals::Global;
use crate::header::{MAIN_PARAMS, Manner, Param};
use crate::outline::is_cold;
use crate::passing::Passing;
use crate::types::{Lane, Shape, Ty};

enum Callee<'a> {
    Symbol(Symbol),
    Address(Operand),
    Intrinsic(&'a str),
    Assembly { does_nothing: bool, constraints: &'a str },
}

struct CallSite<'a> {
    callee: Callee<'a>,
    result: Param,
    params: SmallVec<[Param; 6]>,
    args: SmallVec<[Value; 6]>,
    /// How many arguments come before the `...`, if its type has that.
    fixed: Option<usize>,
    /// What keeps it from being translated.
    obstacle: Option<String>,
}

/// Whether assembly is empty, or only moves the code after it.
fn is_padding(text: &str) -> bool {
    match text.split_whitespace().collect::<Vec<_>>()[..] {
        [] | ["nop"] => true,
        [".align" | ".balign" | ".p2align", amount] => amount.parse::<u32>().is_ok(),
        _ => false,
    }
}

impl<'a> Reader<'a> {
    pub(super) fn call(&mut self, kind: CallKind) -> Result<Value> {
        if matches!(kind, CallKind::Marked | CallKind::Jump) {
            self.cursor.expect_word("call")?;
        }
        let mut site = self.call_site()?;
        if kind == CallKind::Jump {
            // As a plain call it could overflow the stack.
            site.obstacle = Some("`musttail`".to_owned());
        }
        let mut targets = SmallVec::<[Block; 2]>::new();
        if matches!(kind, CallKind::Invoke | CallKind::Branching) {
            self.cursor.expect_word("to")?;
            targets.push(self.target()?);
        }
        if kind == CallKind::Invoke {
            self.cursor.expect_word("unwind")?;
            targets.push(self.target()?);
        } else if kind == CallKind::Branching {
            targets.extend(self.target_list()?.into_iter().map(|(_, block)| block));
        }
        let address = match site.callee {
            Callee::Address(address) => Some(address),
            Callee::Symbol(symbol) if site.obstacle.is_some() => {
                Some(self.func.constant(self.context.globals.symbols.address(symbol)))
            }
            _ => None,
        };
        let operands =
            || address.into_iter().chain(site.args.iter().flat_map(|arg| arg.parts.iter().copied()));
        let value = match site.callee {
            _ if let Some(obstacle) = &site.obstacle => self.opaque(obstacle, site.result.ty, operands()),
            Callee::Symbol(_) | Callee::Address(_) if kind != CallKind::Branching => {
                return Ok(self.real_call(&site, &targets));
            }
            Callee::Intrinsic(name) if site.result.ty == Ty::Void && is_hint(name) => Value::VOID,
            Callee::Intrinsic(name) => {
                self.intrinsic(name, site.result.ty, &site.args.iter().collect::<Vec<_>>())
            }
            Callee::Assembly { does_nothing: true, constraints }
                if let Some(value) = self.barrier(&site, constraints) =>
            {
                value
            }
            _ => self.opaque("inline assembly", site.result.ty, operands()),
        };
        if !targets.is_empty() {
            self.jump_opaquely(if kind == CallKind::Invoke { "`invoke`" } else { "`callbr`" }, &targets);
        }
        Ok(value)
    }

    fn call_site(&mut self) -> Result<CallSite<'a>> {
        let lead = self.types.lead(&mut self.cursor)?;
        let (ty, fixed) = match self.types.shape(lead.result.ty) {
            Some(&Shape::Function { result, params, is_variadic }) => (result, is_variadic.then_some(params)),
            _ => (lead.result.ty, None),
        };
        let (callee, result) = (self.callee()?, Param { ty, ..lead.result });
        let obstacle = lead.convention.map(convention_named);
        let mut site =
            CallSite { callee, result, params: SmallVec::new(), args: SmallVec::new(), fixed, obstacle };
        if matches!(site.callee, Callee::Intrinsic(name) if ty == Ty::Void && is_hint(name))
            && self.cursor.peek() == b'('
        {
            self.cursor.skip()?;
        } else {
            self.cursor.expect(b'(')?;
            while self.cursor.next_item(site.args.is_empty(), b')')? {
                // Only `musttail` has this.
                if self.cursor.eat_word("...") {
                    continue;
                }
                let param = self.types.param(&mut self.cursor)?;
                site.args.push(self.value(param.ty)?);
                site.params.push(param);
            }
        }
        self.types.mark_stacked(&mut site.params);
        self.call_attributes()?;
        Ok(site)
    }

    fn callee(&mut self) -> Result<Callee<'a>> {
        if self.cursor.eat_word("asm") {
            while !self.cursor.word().is_empty() {}
            let does_nothing = is_padding(self.cursor.string()?);
            self.cursor.expect(b',')?;
            return Ok(Callee::Assembly { does_nothing, constraints: self.cursor.string()? });
        }
        if self.cursor.peek() != b'@' {
            let address = self.value(Ty::Ptr)?.operand();
            return Ok(self.func.symbol_of(address).map_or(Callee::Address(address), Callee::Symbol));
        }
        let name = self.cursor.ident(b'@')?;
        if let Some(intrinsic) = name.text.strip_prefix("llvm.") {
            return Ok(Callee::Intrinsic(intrinsic));
        }
        if let Global::Symbol { symbol, is_cold } = self.look_up(name)? {
            self.mark_cold_if(is_cold);
            return Ok(Callee::Symbol(symbol));
        }
        let address = self.global(name)?;
        Ok(self.func.symbol_of(address).map_or(Callee::Address(address), Callee::Symbol))
    }

    fn mark_cold_if(&mut self, is_cold: bool) {
        if is_cold {
            Raw(&mut self.func).set_cold(self.block);
        }
    }

    /// Nothing marks their end, so they last until something else can start.
    fn call_attributes(&mut self) -> Result<()> {
        loop {
            match self.cursor.rest() {
                [b'#', b'0'..=b'9', ..] => {
                    self.cursor.advance(1);
                    let group = self.cursor.number()?;
                    self.mark_cold_if(self.context.outline.cold_groups.contains(&group));
                }
                [b'[' | b'(' | b'=', ..] => self.cursor.skip()?,
                [b'"' | b'a'..=b'z', ..] if self.cursor.pos().line == self.pos.line => {
                    let word = self.cursor.peek_word();
                    if word == "to" || Opcode::named(word).is_some() || { self.cursor }.label().is_some() {
                        return Ok(());
                    }
                    self.mark_cold_if(is_cold(word));
                    self.cursor.skip()?;
                }
                _ => return Ok(()),
            }
        }
    }

    /// Assembly that does nothing, which C uses to keep the compiler from moving or folding things.
    fn barrier(&mut self, site: &CallSite<'a>, constraints: &str) -> Option<Value> {
        let value = match &site.args[..] {
            _ if site.result.ty == Ty::Void && !constraints.contains('=') => Value::VOID,
            [tied] if tied.ty == site.result.ty && constraints.starts_with("=r,0") => tied.clone(),
            _ => return None,
        };
        if constraints.contains("~{memory}") {
            self.effect(Builtin::Fence, &[]);
        }
        Some(value)
    }

    /// `targets` are those of an `invoke`.
    fn real_call(&mut self, site: &CallSite<'a>, targets: &[Block]) -> Value {
        let symbols = &self.context.globals.symbols;
        let declared =
            if let Callee::Symbol(symbol) = site.callee { symbols[symbol].signature() } else { None };
        let (mut args, fixed, returned) = self.arguments(site, declared);
        if args.is_empty() && matches!(site.callee, Callee::Symbol(symbol) if symbols.name(symbol) == "main")
        {
            args.extend(MAIN_PARAMS.map(|(_, ty)| self.func.zero(ty)));
        }
        let passing = self.types.result_passing(site.result);
        let mut types = Vec::new();
        self.types.push_carriers(site.result, &passing, &mut types);
        let result = match (types.pop(), declared.and_then(|declared| declared.result)) {
            (Some(_), Some(declared)) if is_extension_of(declared, site.result.ty) => Some(declared),
            (result, _) => result.or(returned.map(|(_, ty)| ty)),
        };
        let dest = result.map(|ty| self.func.new_temp(ty));

        // Where `...` starts matters only on Apple's AArch64, so elsewhere the declaration may say.
        let machine = self.types.machine();
        let declared_fixed =
            declared.and_then(|declared| declared.is_variadic.then_some(declared.params.len()));
        let may_be_direct = !(machine.is_apple && machine.is_aarch64)
            || declared_fixed.unwrap_or(args.len()) == fixed.unwrap_or(args.len());
        let first_extra = if declared.is_some() && may_be_direct { declared_fixed } else { fixed };
        for arg in args.iter_mut().skip(first_extra.unwrap_or(usize::MAX)) {
            *arg = self.promote(*arg);
        }
        let mut call = Call { dest: dest.into(), callee: Operand::ZERO, args: self.func.new_operands(&args) };
        let is_direct = may_be_direct && declared.is_some_and(|declared| declared.fits(&self.func, call));
        call.callee = match site.callee {
            Callee::Symbol(symbol) if is_direct => self.func.constant(Const::Symbol(symbol)),
            Callee::Symbol(symbol) => self.func.constant(symbols.address(symbol)),
            Callee::Address(address) => address,
            _ => unreachable!("only functions are called"),
        };
        if !is_direct && let Some(fixed) = first_extra {
            call.args = self.func.new_arguments(&args, Some(fixed.min(args.len())));
        }

        if let &[_, handler] = targets {
            let next = self.add_block();
            self.func.terminate(self.block, Terminator::Invoke(call), self.pos, &[next, handler]);
            self.func.terminate(next, Terminator::Jump, self.pos, &targets[..1]);
            self.block = next;
        } else {
            self.push(Inst::Call(call));
        }
        if let (Some((place, ty)), Some(dest)) = (returned, dest)
            && let Some(layout) = ty.layout().filter(|_| result == Some(ty))
        {
            let args = [
                place,
                self.convert(UnaryOp::AsInt, dest.into(), Scalar::Int),
                self.func.int(layout.size().into()),
            ];
            self.effect(Builtin::MemCopy, &args);
        }
        self.unpack(site.result.ty, &passing, dest.map(Operand::from).as_slice())
    }

    /// What is passed, how much of that is before the `...`, and where a returned struct has to go.
    fn arguments(
        &mut self,
        site: &CallSite<'a>,
        declared: Option<&Signature>,
    ) -> (Parts, Option<usize>, Option<(Operand, Type)>) {
        let (mut args, mut fixed, mut returned) = (Parts::new(), site.fixed.map(|_| 0), None);
        for (index, (&param, value)) in site.params.iter().zip(&site.args).enumerate() {
            let passing = self.types.argument_passing(param);
            match (&passing, declared.and_then(|declared| declared.params.get(args.len()))) {
                (&Passing::ReturnedStruct(layout), _) => returned = Some((value.operand(), layout.into())),
                // Only one of the call and the declaration may say `zeroext`.
                (Passing::Leaves, Some(&ty)) if is_extension_of(ty, param.ty) => {
                    let sign =
                        if param.manner == Manner::SignExtended { Sign::Signed } else { Sign::Unsigned };
                    args.push(self.extend(value.operand(), param.ty.bits(), ty.representation(), sign));
                }
                _ => self.pack(param, &passing, value, &mut args),
            }
            if site.fixed > Some(index) {
                fixed = Some(args.len());
            }
        }
        (args, fixed, returned)
    }
}

/// Whether a declaration could have `declared` for an `i8` or `i16`.
fn is_extension_of(declared: Type, ty: Ty) -> bool {
    matches!(ty, Ty::Int(8 | 16))
        && (declared == Type::I32 || declared == Type::of(Lane::Int(ty.bits()).scalar()))
}
