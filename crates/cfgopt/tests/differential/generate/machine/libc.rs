//! Calls of C's library, which read and write the program's memory and call back into it.

use super::types::Ty;
use crate::generate::{Feature, Generator};

const PROTOTYPES: [&str; 21] = [
    "printf(format: str, ...): i32",
    "vprintf(format: str, list): i32",
    "snprintf(to, size, format: str, ...): i32",
    "putchar(letter: i32): i32",
    "puts(text): i32",
    "strlen(text)",
    "strcpy(to, from)",
    "strchr(text, letter: i32)",
    "strcmp(first, second): i32",
    "memcmp(first, second, size): i32",
    "memcpy(to, from, size)",
    "memmove(to, from, size)",
    "memset(to, byte: i32, size)",
    "malloc(size)",
    "calloc(count, size)",
    "free(object)",
    "qsort(base, count, size, order)",
    "exit(status: i32)",
    "fabs(number: float): float",
    "floor(number: float): float",
    "sqrt(number: float): float",
];

const CONVERSIONS: [(&str, Ty); 10] = [
    ("%d", Ty::I32),
    ("%6d", Ty::I32),
    ("%hhd", Ty::I32),
    ("%hu", Ty::I32),
    ("%u", Ty::I32),
    ("%08x", Ty::I32),
    ("%ld", Ty::I64),
    ("%lu", Ty::I64),
    ("%lx", Ty::I64),
    ("%.2f", Ty::F64),
];

impl Generator<'_> {
    pub(super) fn declare_c(&mut self) {
        if self.has(Feature::LongJumps) {
            emit!(self, "extern setjmp(buffer): i32; extern longjmp(buffer, code: i32)");
        }
        if self.has(Feature::Libc) {
            emit!(self, "extern {}", PROTOTYPES.join("; extern "));
            emit!(self, "const greeting = {{\"hello, world\\0\"}}");
        }
    }

    pub(super) fn define_for_c(&mut self) {
        if self.has(Feature::Libc) {
            let loads = "one = load i16 first; two = load i16 second; above = one > two; below = one < two";
            let sign = "above = above - below; sign = (i32) above";
            emit!(self, "func order(first, second): i32 {{; {loads}; {sign}; return sign; }}");
            let start = "list = slot 32, 8; va_start list";
            emit!(self, "func report(format: str, ...) {{; {start}; call vprintf(format, list); }}");
        }
    }

    /// A format with its arguments.
    fn format(&mut self) -> String {
        let count = if self.one_in(4) { self.rng.u8(6..14) } else { self.rng.u8(..4) };
        let (mut format, mut args) = (String::new(), String::new());
        for _ in 0..count {
            let (conversion, ty) = self.pick(&CONVERSIONS);
            let (conversion, value) = match self.rng.u8(..8) {
                0 => ("%s", self.pick(&["greeting", "\"text\""]).to_owned()),
                1 => ("%c", "65i32".to_owned()),
                // The sign that a NaN is printed with is not specified.
                _ if ty.is_float() => (conversion, self.literal(ty)),
                _ => (conversion, self.value(ty)),
            };
            format += &format!("{conversion} ");
            args += &format!(", {value}");
        }
        format!("\"{format}\\n\"{args}")
    }

    pub(super) fn call_c(&mut self) {
        let (region, dest, size) = (self.region(), self.var(), self.rng.u8(..12));
        let sign = format!("above = order_found > 0; below = order_found < 0; {dest} = above - below");
        let ended = format!("store i8 {region} + {size}, 0");
        let call = match self.rng.u8(..14) {
            0 => format!("length = call printf({}); print length", self.format()),
            1 => format!("call {}({})", self.pick(&["printf", "report"]), self.format()),
            2 => {
                format!("length = call snprintf({region}, {size}, \"%ld\", {}); print length", self.operand())
            }
            3 => "call putchar(65i32); call puts(greeting)".to_owned(),
            4 => format!("{ended}; {dest} = call strlen({region})"),
            5 => format!(
                "text = bytes \"copied\"; found = call strcpy({region}, text); store i8 found + 1, 33"
            ),
            6 => format!(
                "store i16 {region} + {size}, 46; found = call strchr({region}, 0i32); store i8 found, 63"
            ),
            7 => format!("{ended}; order_found = call strcmp({region}, greeting); {sign}"),
            8 => format!("order_found = call memcmp({region}, rb, {size}); {sign}"),
            9 => format!(
                "{}; found = call memmove(target, ra, {}); store i8 found, 1",
                self.pointer("target"),
                size.min(8)
            ),
            10 => format!("call memset({region}, {}, {size})", self.value(Ty::I32)),
            11 => {
                let copies = format!("call memcpy(spare, ra, 12); call memcpy(rb, spare, {size})");
                format!("spare = call malloc(12); {copies}; call free(spare)")
            }
            12 => format!("call qsort({region}, {}, 2, order)", size / 2),
            _ => {
                let call = format!("call {}({})", self.pick(&["fabs", "floor", "sqrt"]), self.value(Ty::F64));
                self.assignment(Ty::F64, &call)
            }
        };
        self.among_accesses(|this| this.lines.push(call));
    }
}
