//! Programs of any size, in shapes that are known to make optimisers quadratic.

/// A generator of runnable TAC, whose `main` takes one integer.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub name: &'static str,
    program: fn(blocks: usize) -> String,
}

impl Shape {
    pub const MAX_BLOCKS: usize = 10_000_000;

    pub const ALL: [Self; 16] = [
        Self { name: "chain", program: |blocks| in_parts(blocks, chain) },
        Self { name: "diamonds", program: |blocks| in_parts(blocks, diamonds) },
        Self { name: "ladder", program: |blocks| in_parts(blocks, ladder) },
        Self { name: "nest", program: |blocks| in_parts(blocks, nest) },
        Self { name: "dispatch", program: |blocks| in_parts(blocks, dispatch) },
        Self { name: "tangle", program: |blocks| in_parts(blocks, tangle) },
        Self { name: "cascade", program: |blocks| in_parts(blocks, cascade) },
        Self { name: "straight", program: |blocks| in_parts(blocks, straight) },
        Self { name: "long-lived", program: |blocks| in_parts(blocks, long_lived) },
        Self { name: "functions", program: |blocks| in_parts(blocks, functions) },
        Self { name: "call-chain", program: |blocks| in_parts(blocks, call_chain) },
        Self { name: "calls", program: calls },
        Self { name: "exits", program: exits },
        Self { name: "cases", program: cases },
        Self { name: "counters", program: counters },
        Self { name: "updates", program: updates },
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|shape| shape.name == name)
    }

    /// The program, with about this many blocks.
    pub fn text(self, blocks: usize) -> String {
        (self.program)(blocks)
    }
}

fn main_with(body: &str) -> String {
    format!("func main(n) {{\nx = n\n{body}end: print x\n}}\n")
}

/// The text for each number below `count`.
fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

/// `part` gives the `i`th of `n` parts of `main`. A part has two blocks, give or take one.
fn in_parts(blocks: usize, part: fn(i: usize, n: usize) -> String) -> String {
    let parts = (blocks / 4).max(1) * 2;
    main_with(&each(parts, |i| part(i, parts)))
}

/// Goes to `C0`, `C1` and so on by the value of `selector`.
fn switch(selector: &str, cases: usize, default: &str) -> String {
    let cases: Vec<String> = (0..cases).map(|case| format!("{case}: C{case}")).collect();
    format!("switch {selector} [{}] default {default}\n", cases.join(", "))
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
    let start = if i == 0 { format!("top: n = n + 1\n{}", switch("n", 2 * n, "end")) } else { String::new() };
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
    let calls = if i == 0 { each(n, |callee| format!("x = call f{callee}(x)\n")) } else { String::new() };
    format!("{calls}end: return x\n}}\nfunc f{i}(x) {{\nif x < {i} goto end\nx = x - {i}\n")
}

/// Each function calls the next.
fn call_chain(i: usize, _: usize) -> String {
    format!("if x < {i} goto end\nx = call f{i}(x)\nend: return x + 1\n}}\nfunc f{i}(x) {{\n")
}

/// The blocks appear once the calls are inlined.
fn calls(blocks: usize) -> String {
    let step = "func step(x, y) {\nif x < y goto keep\nprint y\nkeep: x = x + y\nreturn x\n}\n";
    step.to_owned() + &main_with(&each(blocks, |i| format!("x = call step(x, {i})\n")))
}

fn exits(blocks: usize) -> String {
    let starts = each(blocks, |i| format!("v{i} = 0\n"));
    let tests = each(blocks, |i| format!("v{i} = x - {i}\nif v{i} < 0 goto cleanup\n"));
    let uses = each(blocks, |i| format!("x = x ^ v{i}\n"));
    main_with(&format!("{starts}{tests}cleanup:\n{uses}"))
}

fn cases(blocks: usize) -> String {
    let switch = switch("pc", blocks, "done");
    let cases = each(blocks, |i| format!("C{i}: v{i} = v{i} + pc\ngoto top\n"));
    let uses = each(blocks, |i| format!("x = x ^ v{i}\n"));
    main_with(&format!("pc = n\ntop: pc = pc + 1\n{switch}{cases}done:\n{uses}"))
}

/// Each loop runs `n` times, so only 0 and 1 let a deep nest finish.
fn counters(blocks: usize) -> String {
    let loops = blocks / 3;
    let headers = each(loops, |i| format!("i{i} = 0\nH{i}: if i{i} >= n goto E{i}\n"));
    let latches: String = (0..loops).rev().map(|i| format!("i{i} = i{i} + 1\ngoto H{i}\nE{i}:\n")).collect();
    main_with(&format!("{headers}x = x + 1\n{latches}"))
}

fn updates(blocks: usize) -> String {
    let body = each(blocks / 2, |i| {
        let indices = format!("t = i * {0}\nu = n * {0}\nt = t & 63\nu = u & 63\n", i + 2);
        format!("{indices}y = a[t]\nif y < 0 goto K{i}\ny = y + 1\na[u] = y\nK{i}:\n")
    });
    let header = "a = alloc 64\ni = 0\ntop: if i >= n goto done\n";
    main_with(&format!("{header}{body}i = i + 1\ngoto top\ndone: x = a[0]\n"))
}
