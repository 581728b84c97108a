//! `<math.h>`, in double and, with the suffix `f`, in single precision.
//!
//! Rust's methods call the system's own library. The `libm` crate has what they lack or only approximate.

use cfgopt_ir::Scalar;

use super::{Answer, Call, Errno, Function, Outcome, int};

/// Makes the function `$lookup`, which finds the functions on one float type by their names without suffix.
macro_rules! functions {
    ($lookup:ident, $float:ident, $scalar:expr) => {
        fn $lookup(name: &str) -> Option<Function> {
            type Libm = libm::Libm<$float>;
            fn arg(call: &Call<'_, '_>, index: usize) -> Outcome<$float> {
                Ok(call.double(index)? as $float)
            }
            fn one(call: &mut Call<'_, '_>, function: fn($float) -> $float) -> Outcome {
                let x = arg(call, 0)?;
                checked(call, &[x.into()], function(x).into())
            }
            fn two(call: &mut Call<'_, '_>, function: fn($float, $float) -> $float) -> Outcome {
                let (x, y) = (arg(call, 0)?, arg(call, 1)?);
                checked(call, &[x.into(), y.into()], function(x, y).into())
            }
            fn put(call: &mut Call<'_, '_>, index: usize, value: $float) -> Outcome<()> {
                store(call, index, $scalar, f64::from(value).to_bits() as i64)
            }
            Some(match name {
                "acos" => |c| one(c, $float::acos),
                // The crate's `acoshf` gives a number for some negative arguments.
                "acosh" => |c| one(c, |x| if x < 1.0 { $float::NAN } else { Libm::acosh(x) }),
                "asin" => |c| one(c, $float::asin),
                "asinh" => |c| one(c, Libm::asinh),
                "atan" => |c| one(c, $float::atan),
                "atanh" => |c| one(c, Libm::atanh),
                "cbrt" => |c| one(c, $float::cbrt),
                "ceil" => |c| one(c, $float::ceil),
                "cos" => |c| one(c, $float::cos),
                "cosh" => |c| one(c, $float::cosh),
                "erf" => |c| one(c, Libm::erf),
                "erfc" => |c| one(c, Libm::erfc),
                "exp" => |c| one(c, $float::exp),
                "exp10" => |c| one(c, Libm::exp10),
                "exp2" => |c| one(c, $float::exp2),
                "expm1" => |c| one(c, $float::exp_m1),
                "fabs" => |c| one(c, $float::abs),
                "floor" => |c| one(c, $float::floor),
                "lgamma" => |c| one(c, Libm::lgamma),
                "log" => |c| one(c, $float::ln),
                "log10" => |c| one(c, $float::log10),
                "log1p" => |c| one(c, $float::ln_1p),
                "log2" => |c| one(c, $float::log2),
                "nearbyint" | "rint" | "roundeven" => |c| one(c, $float::round_ties_even),
                "round" => |c| one(c, $float::round),
                "sin" => |c| one(c, $float::sin),
                "sinh" => |c| one(c, $float::sinh),
                "sqrt" => |c| one(c, $float::sqrt),
                "tan" => |c| one(c, $float::tan),
                "tanh" => |c| one(c, $float::tanh),
                "tgamma" => |c| one(c, Libm::tgamma),
                "trunc" => |c| one(c, $float::trunc),
                "atan2" => |c| two(c, $float::atan2),
                "copysign" => |c| two(c, $float::copysign),
                "fdim" => |c| two(c, Libm::fdim),
                "fmax" => |c| two(c, $float::max),
                "fmin" => |c| two(c, $float::min),
                "fmod" => |c| two(c, |x, y| x % y),
                "hypot" => |c| two(c, $float::hypot),
                "nextafter" => |c| two(c, Libm::nextafter),
                "pow" => |c| two(c, $float::powf),
                "remainder" => |c| two(c, Libm::remainder),
                "fma" => |c| float(arg(c, 0)?.mul_add(arg(c, 1)?, arg(c, 2)?)),
                "ldexp" | "scalbn" => |c| {
                    let x = arg(c, 0)?;
                    checked(c, &[x.into()], Libm::scalbn(x, c.int(1)?).into())
                },
                "frexp" => |c| {
                    let (fraction, exponent) = Libm::frexp(arg(c, 0)?);
                    store(c, 1, Scalar::I32, exponent.into()).and(float(fraction))
                },
                "modf" => |c| {
                    let (fraction, whole) = Libm::modf(arg(c, 0)?);
                    put(c, 1, whole).and(float(fraction))
                },
                "sincos" => |c| {
                    let x = arg(c, 0)?;
                    put(c, 1, x.sin())?;
                    put(c, 2, x.cos()).and(Ok(Answer::Nothing))
                },
                "ilogb" => |c| int(Libm::ilogb(arg(c, 0)?)),
                "logb" => |c| {
                    one(
                        c,
                        |x| if x.is_finite() && x != 0.0 { Libm::ilogb(x) as $float } else { x.abs().ln() },
                    )
                },
                "lround" | "llround" => |c| to_long(arg(c, 0)?.round().into()),
                "lrint" | "llrint" => |c| to_long(arg(c, 0)?.round_ties_even().into()),
                "nan" => |_| float($float::NAN),
                "isnan" | "__isnan" => |c| int(arg(c, 0)?.is_nan()),
                "finite" | "__finite" => |c| int(arg(c, 0)?.is_finite()),
                "isinf" | "__isinf" => |c| {
                    let x = arg(c, 0)?;
                    int(if x.is_infinite() { x.signum() as i32 } else { 0 })
                },
                _ => return None,
            })
        }
    };
}
functions!(double, f64, Scalar::Float);
functions!(single, f32, Scalar::F32);

pub(super) fn function(name: &str) -> Option<Function> {
    double(name).or_else(|| single(name.strip_suffix('f')?))
}

fn float(value: impl Into<f64>) -> Outcome {
    Ok(Answer::Float(value.into()))
}

/// Sets `errno` if the result is a NaN or an infinity that no argument was.
fn checked(call: &mut Call<'_, '_>, args: &[f64], result: f64) -> Outcome {
    if result.is_nan() && !args.iter().any(|arg| arg.is_nan()) {
        call.set_errno(Errno::Domain)?;
    } else if result.is_infinite() && args.iter().all(|arg| arg.is_finite()) {
        call.set_errno(Errno::Range)?;
    }
    float(result)
}

fn store(call: &mut Call<'_, '_>, index: usize, ty: Scalar, word: i64) -> Outcome<()> {
    let place = call.pointer(index)?;
    Ok(call.heap.store_bytes(place, ty, word)?)
}

/// x86-64 gives the least integer for one that does not fit.
fn to_long(whole: f64) -> Outcome {
    int(if whole.abs() < -(i64::MIN as f64) { whole as i64 } else { i64::MIN })
}
