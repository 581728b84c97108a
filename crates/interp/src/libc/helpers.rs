//! The functions that C compilers call for what a machine lacks. An integer of 128 bits is two arguments, the
//! low half first.

use super::{Answer, Call, Function, Outcome};
use crate::FaultKind;

pub(super) fn function(name: &str) -> Option<Function> {
    Some(match name {
        "__divti3" => |c| divide(c, |a, b| a.wrapping_div(b)),
        "__modti3" => |c| divide(c, |a, b| a.wrapping_rem(b)),
        "__udivti3" => |c| divide(c, |a, b| (a as u128 / b as u128) as i128),
        "__umodti3" => |c| divide(c, |a, b| (a as u128 % b as u128) as i128),
        "__fixdfti" | "__fixsfti" => |c| Ok(halves(c.double(0)? as i128)),
        "__fixunsdfti" | "__fixunssfti" => |c| Ok(halves(c.double(0)? as u128 as i128)),
        "__floattidf" => |c| Ok(Answer::Float(wide(c, 0)? as f64)),
        "__floatuntidf" => |c| Ok(Answer::Float(wide(c, 0)? as u128 as f64)),
        "__floattisf" => |c| Ok(Answer::Float((wide(c, 0)? as f32).into())),
        "__floatuntisf" => |c| Ok(Answer::Float((wide(c, 0)? as u128 as f32).into())),
        _ => return None,
    })
}

fn wide(call: &Call<'_, '_>, index: usize) -> Outcome<i128> {
    Ok(i128::from(call.long(index + 1)?) << 64 | i128::from(call.long(index)? as u64))
}

fn halves(value: i128) -> Answer {
    Answer::Struct(value.to_le_bytes().into())
}

fn divide(call: &Call<'_, '_>, operator: fn(i128, i128) -> i128) -> Outcome {
    match (wide(call, 0)?, wide(call, 2)?) {
        (_, 0) => Err(FaultKind::DivisionByZero.into()),
        (a, b) => Ok(halves(operator(a, b))),
    }
}
