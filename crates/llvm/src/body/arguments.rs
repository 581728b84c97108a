//! Turns values into what calls pass, and back, for callers and callees alike.

use cfgopt_ir::{Addressing, Builtin, Claim, Layout, Operand, Raw, Scalar, Type, UnaryOp};
use smallvec::smallvec;

use super::opcode::Sign;
use super::{LocalName, Parts, Reader, Value};
use crate::cursor::Result;
use crate::header::{Header, MAIN_PARAMS, Manner, Param};
use crate::passing::{Passing, carrier};
use crate::types::{Lane, Ty};

impl<'a> Reader<'a> {
    /// Adds to `out` what is passed for a value.
    #[inline]
    pub(super) fn pack(&mut self, param: Param, passing: &Passing, value: &Value, out: &mut Parts) {
        match *passing {
            Passing::Leaves => {
                for (leaf, &part) in self.types.leaves(param.ty).iter().zip(&value.parts) {
                    let sign =
                        if param.manner == Manner::SignExtended { Sign::Signed } else { Sign::Unsigned };
                    out.push(match leaf.lane {
                        Lane::Int(bits) => self.extend(part, bits, carrier(leaf.lane, param.manner), sign),
                        _ => part,
                    });
                }
            }
            Passing::Packed => out.extend(self.reinterpret(value, Ty::F64)),
            Passing::Struct(layout, ref leaves) => {
                let place = self.slot_for(layout);
                self.store_leaves(place, leaves, &value.parts, Addressing::Bytes);
                out.push(self.as_struct(place, layout));
            }
            Passing::Copied(layout) => out.push(self.as_struct(value.operand(), layout)),
            Passing::ReturnedAddress => out.push(value.operand()),
            Passing::ReturnedStruct(_) => {}
            Passing::Impossible(what) => {
                out.push(self.opaque(&passing_of(what), Ty::WORD, value.parts.clone()).operand())
            }
        }
    }

    /// The value for which `passed` was passed.
    #[inline]
    pub(super) fn unpack(&mut self, ty: Ty, passing: &Passing, passed: &[Operand]) -> Value {
        let parts = match *passing {
            // The other side may have left anything in the spare bits.
            Passing::Leaves => (self.types.leaves(ty).iter().zip(passed))
                .map(
                    |(leaf, &part)| {
                        if let Lane::Int(bits) = leaf.lane { self.truncate(part, bits) } else { part }
                    },
                )
                .collect(),
            Passing::Packed => self.reinterpret(&Value::scalar(Ty::F64, passed[0]), ty),
            Passing::Struct(_, ref leaves) => {
                let place = self.convert(UnaryOp::AsInt, passed[0], Scalar::Int);
                self.load_leaves(place, leaves, Addressing::Bytes)
            }
            Passing::Copied(_) => smallvec![self.convert(UnaryOp::AsInt, passed[0], Scalar::Int)],
            Passing::ReturnedAddress => smallvec![passed[0]],
            Passing::ReturnedStruct(layout) => smallvec![self.slot_for(layout)],
            Passing::Impossible(what) => self.opaque(&passing_of(what), ty, passed.iter().copied()).parts,
        };
        Value { ty, parts }
    }

    fn slot_for(&mut self, layout: Layout) -> Operand {
        self.slot(layout.size().into(), layout.align().into())
    }

    fn as_struct(&mut self, address: Operand, layout: Layout) -> Operand {
        self.convert(UnaryOp::AsInt, address, Scalar::Struct(layout))
    }

    /// Parameters without names take the first numbers, before the first block does.
    pub(super) fn name_params(&mut self, header: &Header<'a>) -> Vec<LocalName<'a>> {
        let name = |ident: &Option<_>| match *ident {
            Some(ident) => self.locals.written(ident),
            None => self.locals.implied(self.pos),
        };
        header.param_names.iter().map(name).collect()
    }

    pub(super) fn receive_params(&mut self, header: &Header<'a>, names: Vec<LocalName<'a>>) -> Result<()> {
        self.result = header.lead.result;
        let obstacle = self.types.machine().obstacle();
        if let Some(obstacle) = obstacle.or(header.lead.convention.map(convention_named)) {
            self.opaque(&obstacle, Ty::Void, []);
        }
        let (mut params, mut types) = (Vec::with_capacity(names.len()), Vec::new());
        for (&param, name) in header.params.iter().zip(names) {
            let (passing, first_new, first) =
                (self.types.argument_passing(param), self.func.var_count(), params.len());
            self.types.push_carriers(param, &passing, &mut types);
            params.extend(types.drain(..).map(|ty| self.func.new_temp(ty)));
            let passed: Parts = params[first..].iter().map(|&var| var.into()).collect();
            let value = self.unpack(param.ty, &passing, &passed);
            self.define(name, &value, first_new)?;
            match passing {
                _ if self.implied_result.is_some() => {}
                Passing::ReturnedAddress => self.implied_result = Some(value.operand()),
                Passing::ReturnedStruct(layout) => {
                    self.implied_result = Some(self.as_struct(value.operand(), layout))
                }
                _ => {}
            }
        }
        for (name, ty) in MAIN_PARAMS.into_iter().filter(|_| header.is_bare_main()) {
            let name = self.func.new_name(name, Claim::Preferred);
            params.push(self.func.new_var(name, ty));
        }
        Raw(&mut self.func).set_params(params);
        Ok(())
    }

    /// What C's default promotions would pass, or for an `f32`, what is in its register.
    pub(super) fn promote(&mut self, arg: Operand) -> Operand {
        match self.func.scalar_of(arg) {
            Scalar::I8 | Scalar::I16 => self.resize(arg, Scalar::I32, Sign::Unsigned),
            Scalar::F32 => {
                let bits = self.float_as_bits(arg);
                let word = self.resize(bits, Scalar::Int, Sign::Unsigned);
                self.unary(UnaryOp::Bitcast, word)
            }
            _ => arg,
        }
    }

    /// `va_arg ptr %list, type`
    pub(super) fn va_arg(&mut self) -> Result<Value> {
        let list = self.pointer()?;
        self.cursor.expect(b',')?;
        let ty = self.read_value_type()?;
        Ok(self.translate("va_arg", ty, &[&list], |reader| {
            let passing = reader.types.argument_passing(Param::plain(ty));
            let passed: Type = match (&passing, ty.lane()) {
                (_, Some(Lane::Int(..=32))) => Type::I32,
                (_, Some(Lane::Int(_))) => Type::INT,
                (_, Some(Lane::F64)) | (Passing::Packed, _) => Type::FLOAT,
                (&Passing::Struct(layout, _), _) => layout.into(),
                _ => return None,
            };
            let next = reader.builtin(Builtin::VaArg, passed.representation(), &[list.operand()]);
            Some(reader.unpack(ty, &passing, &[next]).parts)
        }))
    }
}

fn passing_of(what: &str) -> String {
    format!("passing or returning {what}")
}

pub(super) fn convention_named(word: &str) -> String {
    format!("the calling convention `{word}`")
}
