//! Random signatures, each called from TAC into C and from C into TAC.
//!
//! The caller takes argument `i` from `inputs[i]`, and the callee writes what it got to row `i` of `seen`.
//! The result comes back in the same way, as a last argument would. `judge.c` compares the two.

use fastrand::Rng;

use crate::toolchain::{Build, Machine, Toolchain};

const CASES: usize = 160;
/// The size of a row of `seen`, as in `judge.c`.
const ROW: usize = 128;

/// A type in TAC and in C, with a letter for each byte and a dot for each that is padding.
type Shape = (&'static str, &'static str, &'static str);

const NUMBERS: [Shape; 6] = [
    ("i32", "int", "xxxx"),
    ("i64", "long", "xxxxxxxx"),
    ("f64", "double", "xxxxxxxx"),
    ("i8", "signed char", "x"),
    ("i16", "short", "xx"),
    ("f32", "float", "xxxx"),
];
/// So many of the first may be given for `...`.
const PROMOTED: usize = 3;

const STRUCTS: [Shape; 32] = [
    ("struct<i8>", "struct { char a; }", "x"),
    ("struct<i16>", "struct { short a; }", "xx"),
    ("struct<i8[3]>", "struct { char a[3]; }", "xxx"),
    ("struct<i32>", "struct { int a; }", "xxxx"),
    ("struct<i16[3]>", "struct { short a[3]; }", "xxxxxx"),
    ("struct<i32, f32>", "struct { int a; float b; }", "xxxxxxxx"),
    ("struct<i8[9]>", "struct { char a[9]; }", "xxxxxxxxx"),
    ("struct<i32[3]>", "struct { int a[3]; }", "xxxxxxxxxxxx"),
    ("struct<i8[15]>", "struct { char a[15]; }", "xxxxxxxxxxxxxxx"),
    ("struct<i64, i64>", "struct { long a, b; }", "xxxxxxxxxxxxxxxx"),
    ("struct<f32>", "struct { float a; }", "xxxx"),
    ("struct<f32, f32>", "struct { float a, b; }", "xxxxxxxx"),
    ("struct<f32[3]>", "struct { float a[3]; }", "xxxxxxxxxxxx"),
    ("struct<f32[4]>", "struct { float a[4]; }", "xxxxxxxxxxxxxxxx"),
    ("struct<f32[5]>", "struct { float a[5]; }", "xxxxxxxxxxxxxxxxxxxx"),
    ("struct<f64>", "struct { double a; }", "xxxxxxxx"),
    ("struct<f64, f64>", "struct { double a, b; }", "xxxxxxxxxxxxxxxx"),
    ("struct<f64[3]>", "struct { double a[3]; }", "xxxxxxxxxxxxxxxxxxxxxxxx"),
    ("struct<f64[4]>", "struct { double a[4]; }", "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"),
    ("struct<f64, f32>", "struct { double a; float b; }", "xxxxxxxxxxxx...."),
    ("struct<f64, i32>", "struct { double a; int b; }", "xxxxxxxxxxxx...."),
    ("struct<i8, f64>", "struct { char a; double b; }", "x.......xxxxxxxx"),
    ("struct<f32, f32, i32>", "struct { float a, b; int c; }", "xxxxxxxxxxxx"),
    ("struct<i32, i32, f32>", "struct { int a, b; float c; }", "xxxxxxxxxxxx"),
    ("struct<union<f64, i64>, f64>", "struct { union { double a; long b; }; double c; }", "xxxxxxxxxxxxxxxx"),
    ("struct<i8[17]>", "struct { char a[17]; }", "xxxxxxxxxxxxxxxxx"),
    ("struct<i64[5]>", "struct { long a[5]; }", "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"),
    ("struct<i64, align 16>", "struct { _Alignas(16) long a; }", "xxxxxxxx........"),
    ("struct<f64, align 16>", "struct { _Alignas(16) double a; }", "xxxxxxxx........"),
    ("struct<i64, i64, align 16>", "struct { _Alignas(16) long a; long b; }", "xxxxxxxxxxxxxxxx"),
    ("struct<i64[3], align 16>", "struct { _Alignas(16) long a[3]; }", "xxxxxxxxxxxxxxxxxxxxxxxx........"),
    ("struct<i8[5], memory>", "struct __attribute__((packed)) { char a; int b; }", "xxxxx"),
];

struct Case {
    /// The arguments, and then the result.
    shapes: Vec<Shape>,
    /// How many come before the `...`, if there is one.
    fixed: Option<usize>,
    is_indirect: bool,
    /// Whether a variadic function has the other language read its `va_list`.
    shares_list: bool,
}

impl Case {
    fn random(rng: &mut Rng) -> Self {
        let count = rng.usize(1..=16);
        let fixed = (rng.u8(..5) < 2).then(|| rng.usize(1..=count));
        // Repeating a few types uses up the registers of one class.
        let favourites = [rng.choice(NUMBERS[..PROMOTED].to_vec()).unwrap(), rng.choice(STRUCTS).unwrap()];
        let shape = |index| {
            let is_promoted = index < count && fixed.is_some_and(|fixed| index + 1 >= fixed);
            match rng.u8(..3) {
                0 => favourites[rng.usize(..2)],
                1 => NUMBERS[rng.usize(..if is_promoted { PROMOTED } else { NUMBERS.len() })],
                _ => rng.choice(STRUCTS).unwrap(),
            }
        };
        Self {
            shapes: (0..=count).map(shape).collect(),
            fixed,
            is_indirect: rng.bool(),
            shares_list: rng.bool(),
        }
    }

    /// How many arguments there are, and how many of those are named.
    fn counts(&self) -> (usize, usize) {
        (self.shapes.len() - 1, self.fixed.unwrap_or(self.shapes.len() - 1))
    }

    fn params(&self, param: impl Fn(usize) -> String) -> String {
        (0..self.counts().1)
            .map(param)
            .chain(self.fixed.map(|_| "...".to_owned()))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn tac(&self, id: usize) -> String {
        let ((count, named), ty) = (self.counts(), |index: usize| self.shapes[index].0);
        let get = |index: usize| {
            let value =
                if is_struct(ty(index)) { format!("({})", ty(index)) } else { format!("load {}", ty(index)) };
            format!("    from = load i64 inputs + {}\n    a{index} = {value} from\n", 8 * index)
        };
        let keep = |index: usize| {
            let statement = match is_struct(ty(index)) {
                true => {
                    format!("from = (int) a{index}\n    memcopy to, from, {}", self.shapes[index].2.len())
                }
                false => format!("store {} to, a{index}", ty(index)),
            };
            format!("    to = seen + {}\n    {statement}\n", ROW * index)
        };
        let signature =
            format!("({}): {}", self.params(|index| format!("a{index}: {}", ty(index))), ty(count));
        let mut out = format!("extern c_callee{id}{signature}\nextern c_reader{id}(list)\n");

        out += &format!("func tac_reader{id}(list) {{\n");
        out.extend(
            (named..count).map(|index| format!("    a{index} = va_arg {} list\n{}", ty(index), keep(index))),
        );
        out += &format!("}}\nfunc tac_callee{id}{signature} {{\n");
        out.extend((0..named).map(keep));
        if self.fixed.is_some() {
            let side = if self.shares_list { "c" } else { "tac" };
            out += &format!("    list = slot 32, 8\n    va_start list\n    call {side}_reader{id}(list)\n");
        }
        out += &format!("{}    return a{count}\n}}\nfunc tac_caller{id}() {{\n", get(count));
        out.extend((0..count).map(get));
        let mut args: Vec<String> = (0..count).map(|index| format!("a{index}")).collect();
        let mut callee = format!("c_callee{id}");
        if self.is_indirect {
            out += &format!("    store volatile i64 seen + {}, {callee}\n", ROW * count);
            out += &format!("    target = load volatile i64 seen + {}\n", ROW * count);
            callee = "*target".to_owned();
            args = (0..count).map(|index| format!("a{index}: {}", ty(index))).collect();
            args.splice(named..named, self.fixed.map(|_| "...".to_owned()));
        }
        let result = if self.is_indirect { format!(": {}", ty(count)) } else { String::new() };
        out + &format!("    a{count} = call {callee}({}){result}\n{}}}\n", args.join(", "), keep(count))
    }

    fn c(&self, id: usize) -> String {
        let ((count, named), ty) = (self.counts(), |index: usize| format!("T{id}_{index}"));
        let get = |index: usize| format!("*({} *)inputs[{index}]", ty(index));
        let keep = |index: usize| {
            let kind = if matches!(self.shapes[index].0, "i8" | "i16") { "KEEP_NARROW" } else { "KEEP" };
            format!("    {kind}({index}, a{index});\n")
        };
        let params = self.params(|index| format!("{} a{index}", ty(index)));
        let mut out: String =
            (0..=count).map(|index| format!("typedef {} {};\n", self.shapes[index].1, ty(index))).collect();
        out += &format!(
            "{} tac_callee{id}({params});\nvoid tac_caller{id}(void), tac_reader{id}(va_list *);\n",
            ty(count)
        );

        out += &format!("void c_reader{id}(va_list *list) {{\n");
        out.extend(
            (named..count)
                .map(|index| format!("    {0} a{index} = va_arg(*list, {0});\n{1}", ty(index), keep(index))),
        );
        out += &format!("}}\n{} c_callee{id}({params}) {{\n", ty(count));
        out.extend((0..named).map(keep));
        if self.fixed.is_some() {
            let side = if self.shares_list { "tac" } else { "c" };
            out += &format!(
                "    va_list list;\n    va_start(list, a{});\n    {side}_reader{id}(&list);\n",
                named - 1
            );
        }
        out += &format!("    return {};\n}}\nstatic void c_caller{id}(void) {{\n", get(count));
        let args = (0..count).map(get).collect::<Vec<_>>().join(", ");
        out + &format!("    {} a{count} = tac_callee{id}({args});\n{}}}\n", ty(count), keep(count))
    }
}

fn is_struct(ty: &str) -> bool {
    ty.starts_with("struct")
}

pub(crate) fn check(toolchain: Toolchain) {
    let mut rng = Rng::with_seed(std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    let cases: Vec<Case> = (0..CASES).map(|_| Case::random(&mut rng)).collect();
    let (mut tac, mut c) =
        ("extern data inputs\nextern data seen\n".to_owned(), include_str!("peer.c").to_owned());
    let (mut dispatch, mut table) = (String::new(), String::new());
    for (id, case) in cases.iter().enumerate() {
        tac += &case.tac(id);
        c += &case.c(id);
        dispatch += &format!("    if (id == {id}) from_c ? c_caller{id}() : tac_caller{id}();\n");
        let (types, bytes): (Vec<_>, Vec<_>) = case.shapes.iter().map(|&(ty, _, bytes)| (ty, bytes)).unzip();
        table += &format!(
            "{{\"{}, fixed {:?}\", {{\"{}\"}}}},\n",
            types.join(" "),
            case.fixed,
            bytes.join("\", \"")
        );
    }
    c += &format!("static void dispatch(int id, int from_c) {{\n{dispatch}}}\n");

    let build = Build::new(toolchain);
    build.file("cases.h", &table);
    let (tac, c) = (build.file("cases.tac", &tac), build.file("peer.c", &c));
    let judge = build.file("judge.c", include_str!("judge.c"));
    let (peer, judge) = match toolchain.machine {
        Machine::Apple => (c, build.executable(&[&judge, "-DLOADS"])),
        _ => (build.c_object(&c), judge),
    };
    for level in ["-O0", "-O2"] {
        let object = build.object(&tac, level);
        let output = match toolchain.machine {
            Machine::Apple => build.run(&judge, &[&build.apple_library(&object, &peer)]),
            _ => build.run(&build.executable(&[&object, &peer, &judge]), &[]),
        };
        assert!(
            output.stdout == format!("{} calls\n", 2 * CASES),
            "{level} {toolchain:?}:\n{}",
            output.stdout
        );
    }
}
