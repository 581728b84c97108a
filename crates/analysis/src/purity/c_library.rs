//! What the well-known functions of C's library do. None of these calls back into the program.

use cfgopt_ir::{Call, Function};

use super::summary::{Effects, ParamSet, Summary};

/// What a function touches besides its arguments.
#[derive(Clone, Copy, Debug)]
enum Besides {
    Nothing,
    /// It reads tables that `setlocale` changes.
    Locale,
    /// It may set `errno`.
    Errno,
    /// The same, and it gives a new object.
    Allocates,
    /// It changes state of the library that the program cannot look at.
    OwnState,
    /// It uses a standard stream, whose buffer the program may have supplied.
    Stream,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct LibraryFunction {
    /// A letter for each: `-` is a number, `r` is read, `w` is read and written, and a capital is also
    /// returned. `*` stands for any more.
    params: &'static str,
    besides: Besides,
}

/// The names by which a program can come to look at `errno`.
pub(super) const ERRNO_NAMES: [&str; 3] = ["errno", "__errno_location", "__error"];

impl LibraryFunction {
    pub(super) fn named(name: &str) -> Option<Self> {
        use Besides::*;
        let (params, besides) = match name {
            "__errno_location" | "__ctype_b_loc" | "__ctype_tolower_loc" | "__ctype_toupper_loc" => {
                ("", Nothing)
            }
            "abs" | "labs" | "llabs" | "fabs" | "fabsf" | "floor" | "floorf" | "ceil" | "ceilf" | "trunc"
            | "truncf" | "round" | "roundf" | "cbrt" | "cbrtf" => ("-", Nothing),
            "fmin" | "fminf" | "fmax" | "fmaxf" | "copysign" | "copysignf" => ("--", Nothing),
            "sqrt" | "sqrtf" | "sin" | "sinf" | "cos" | "cosf" | "tan" | "tanf" | "asin" | "acos"
            | "atan" | "sinh" | "cosh" | "tanh" | "exp" | "expf" | "exp2" | "expm1" | "log" | "logf"
            | "log2" | "log10" | "log1p" => ("-", Errno),
            "pow" | "powf" | "fmod" | "fmodf" | "atan2" | "atan2f" | "hypot" | "ldexp" => ("--", Errno),
            "frexp" | "modf" => ("-w", Nothing),
            "isalnum" | "isalpha" | "iscntrl" | "isdigit" | "isgraph" | "islower" | "isprint" | "ispunct"
            | "isspace" | "isupper" | "isxdigit" | "tolower" | "toupper" => ("-", Locale),
            "strlen" => ("r", Nothing),
            "strnlen" => ("r-", Nothing),
            "strcmp" | "strspn" | "strcspn" => ("rr", Nothing),
            "strncmp" | "memcmp" | "bcmp" => ("rr-", Nothing),
            "strchr" | "strrchr" => ("R-", Nothing),
            "memchr" => ("R--", Nothing),
            "strstr" | "strpbrk" => ("Rr", Nothing),
            "strcpy" | "strcat" => ("Wr", Nothing),
            "memcpy" | "memmove" | "strncpy" | "strncat" => ("Wr-", Nothing),
            "memset" => ("W--", Nothing),
            "malloc" => ("-", Allocates),
            "calloc" => ("--", Allocates),
            "strdup" => ("r", Allocates),
            "free" => ("w", Nothing),
            "rand" | "clock" => ("", OwnState),
            "getchar" => ("", Stream),
            "putchar" => ("-", Stream),
            "puts" => ("r", Stream),
            "printf" => ("r*", Stream),
            _ => return None,
        };
        Some(Self { params, besides })
    }

    /// `None` if the call cannot be meant for it, as `call log(x)` is not when it takes no result.
    pub(super) fn summary(self, func: &Function, call: Call, sees_errno: bool) -> Option<Summary> {
        let (fixed, count) = (self.params.trim_end_matches('*'), func.operands(call.args).len());
        let mut summary = Summary::pure();
        let Summary { footprint, captures, .. } = &mut summary;
        if self.params.ends_with('*') && count > fixed.len() {
            // `%n` writes, and what `%p` prints can be read back.
            let rest = ParamSet(u32::MAX << fixed.len());
            (footprint.reads.params, footprint.writes.params, *captures) = (rest, rest, rest);
        } else if count != fixed.len() {
            return None;
        }
        for (index, letter) in fixed.chars().enumerate() {
            if letter != '-' {
                footprint.reads.params.insert(index);
            }
            if matches!(letter, 'w' | 'W') {
                footprint.writes.params.insert(index);
            }
            // A number may be an address too, and come back.
            if letter == '-' || letter.is_uppercase() && call.dest.is_some() {
                captures.insert(index);
            }
        }
        let (effects, reads_shared, writes_shared) = match self.besides {
            Besides::Nothing => (Effects::Pure, false, false),
            Besides::Locale => (Effects::Reads, true, false),
            Besides::Errno => (Effects::Observable, false, sees_errno),
            Besides::Allocates => (Effects::Any, false, sees_errno),
            Besides::OwnState => (Effects::Observable, false, false),
            Besides::Stream => (Effects::Any, true, true),
        };
        (footprint.reads.shared, footprint.writes.shared) = (reads_shared, writes_shared);
        (summary.effects, summary.gives_new_object) = (effects, matches!(self.besides, Besides::Allocates));
        summary.settle();
        (call.dest.is_some() || summary.effects == Effects::Any).then_some(summary)
    }
}
