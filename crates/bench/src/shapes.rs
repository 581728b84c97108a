//! Programs of any size, in shapes that are known to make optimisers quadratic.

/// A generator of runnable TAC, whose `main` takes one integer.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub name: &'static str,
    /// The text for the `i`th of `n` parts of `main`. A part has two blocks, give or take one.
    part: fn(i: usize, n: usize) -> String,
}

impl Shape {
    pub const MAX_BLOCKS: usize = 10_000_000;

    #[rustfmt::skip]
    pub const ALL: [Self; 11] = [
        Self { name: "chain", part: chain },
        Self { name: "diamonds", part: diamonds },
        Self { name: "ladder", part: ladder },
        Self { name: "nest", part: nest },
        Self { name: "dispatch", part: dispatch },
        Self { name: "tangle", part: tangle },
        Self { name: "cascade", part: cascade },
        Self { name: "straight", part: straight },
        Self { name: "long-lived", part: long_lived },
        Self { name: "functions", part: functions },
        Self { name: "call-chain", part: call_chain },
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|shape| shape.name == name)
    }

    /// The program, with about this many blocks.
    pub fn text(self, blocks: usize) -> String {
        let parts = (blocks / 4).max(1) * 2;
        let body: String = (0..parts).map(|i| (self.part)(i, parts)).collect();
        format!("func main(n) {{\nx = n\n{body}end: print x\n}}\n")
    }
}

fn chain(i: usize, _: usize) -> String {
    format!("x = x * 3\ngoto A{i}\nA{i}: x = x ^ n\ngoto B{i}\nB{i}:\n")
}

fn diamonds(i: usize, _: usize) -> String {
    format!("v{i} = x + 1\nif x < {i} goto J{i}\nv{i} = x - n\nJ{i}: x = x ^ v{i}\n")
}

fn ladder(i: usize, n: usize) -> String {
    let next = i + 1;
    let end = if next == n { format!("A{n}:\nB{n}:\n") } else { String::new() };
    let left = format!("A{i}: x = x + 7\nif x > n goto B{next} else goto A{next}\n");
    format!("{left}B{i}: x = x - 2\nif x < n goto A{next} else goto B{next}\n{end}")
}

fn nest(i: usize, n: usize) -> String {
    if i < n / 2 {
        return format!("H{}: x = x + 1\nH{}: x = x + 3\n", 2 * i, 2 * i + 1);
    }
    let inner = 2 * (n - i) - 1;
    format!("x = x + 2\nif x < n goto H{inner}\nx = x + 4\nif x < n goto H{}\n", inner - 1)
}

fn dispatch(i: usize, n: usize) -> String {
    let cases = || (0..2 * n).map(|case| format!("{case}: C{case}")).collect::<Vec<_>>().join(", ");
    let start =
        if i == 0 { format!("top: n = n + 1\nswitch n [{}] default end\n", cases()) } else { String::new() };
    format!("{start}C{}: x = x + {i}\ngoto top\nC{}: x = x - {i}\ngoto top\n", 2 * i, 2 * i + 1)
}

fn tangle(i: usize, n: usize) -> String {
    format!("L{i}: n = n - 1\nif n < 0 goto end\nx = x * 33\nif x > 0 goto L{}\n", (i * 6007 + 29) % n)
}

fn cascade(i: usize, _: usize) -> String {
    format!("if c == {i} goto L{i}\nc = n\nL{i}: c = c + 1\nx = x + c\n")
}

/// It has one block, and as many statements as the others.
fn straight(i: usize, _: usize) -> String {
    format!("v{i} = x * {}\nw = v{i} + v{}\nx = w ^ n\nx = x - v{}\n", i % 89, i / 2, i - i % 16)
}

/// Each variable is assigned in the first half, and read in the second.
fn long_lived(i: usize, n: usize) -> String {
    let work = if i < n / 2 { format!("v{i} = x + {i}") } else { format!("x = x ^ v{}", i - n / 2) };
    format!("{work}\nif x < n goto J{i}\nx = x * 5\nJ{i}:\n")
}

/// `main` calls many small functions. The first part ends it, and each part opens the next function.
fn functions(i: usize, n: usize) -> String {
    let calls: String =
        (0..if i == 0 { n } else { 0 }).map(|callee| format!("x = call f{callee}(x)\n")).collect();
    format!("{calls}end: return x\n}}\nfunc f{i}(x) {{\nif x < {i} goto end\nx = x - {i}\n")
}

/// Each function calls the next.
fn call_chain(i: usize, _: usize) -> String {
    format!("if x < {i} goto end\nx = call f{i}(x)\nend: return x + 1\n}}\nfunc f{i}(x) {{\n")
}
