//! Functions whose graphs are known to make optimisers quadratic.

use crate::Result;
use crate::timing::Bench;

/// The text for the `i`th of `n` parts of a function. A part has two blocks, give or take one.
type Part = fn(i: usize, n: usize) -> String;

const SHAPES: [(&str, Part); 7] = [
    ("chain", |i, _| format!("x = x * 3\ngoto A{i}\nA{i}: x = x ^ n\ngoto B{i}\nB{i}:\n")),
    ("diamonds", |i, _| format!("v{i} = x + 1\nif x < {i} goto J{i}\nv{i} = x - n\nJ{i}: x = x ^ v{i}\n")),
    ("ladder", |i, n| {
        let next = i + 1;
        let end = if next == n { format!("A{n}:\nB{n}:\n") } else { String::new() };
        format!(
            "A{i}: x = x + 7\nif x > n goto B{next} else goto A{next}\nB{i}: x = x - 2\nif x < n goto A{next} else goto B{next}\n{end}"
        )
    }),
    ("nest", |i, n| match i.checked_sub(n / 2) {
        None => format!("H{}: x = x + 1\nH{}: x = x + 3\n", 2 * i, 2 * i + 1),
        Some(_) => format!(
            "x = x + 2\nif x < n goto H{}\nx = x + 4\nif x < n goto H{}\n",
            2 * (n - i) - 1,
            2 * (n - i) - 2
        ),
    }),
    ("dispatch", |i, n| {
        let cases = || (0..2 * n).map(|case| format!("{case}: C{case}")).collect::<Vec<_>>().join(", ");
        let start = if i == 0 {
            format!("top: n = n + 1\nswitch n [{}] default end\n", cases())
        } else {
            String::new()
        };
        format!("{start}C{}: x = x + {i}\ngoto top\nC{}: x = x - {i}\ngoto top\n", 2 * i, 2 * i + 1)
    }),
    ("tangle", |i, n| {
        format!("L{i}: n = n - 1\nif n < 0 goto end\nx = x * 33\nif x > 0 goto L{}\n", (i * 6007 + 29) % n)
    }),
    ("cascade", |i, _| format!("if c == {i} goto L{i}\nc = n\nL{i}: c = c + 1\nx = x + c\n")),
];

pub(crate) fn compare(bench: &Bench, blocks: usize, passes: Option<&str>) -> Result<()> {
    let pipeline = passes.map_or_else(|| "-O2".to_owned(), |passes| format!("--passes={passes}"));
    println!("| Shape | {} blocks | {blocks} blocks | Growth | Memory |\n|---|---|---|---|---|", blocks / 10);
    for (name, part) in SHAPES {
        let command = |blocks: usize| -> Result<_> {
            let (path, parts) = (bench.scratch(&format!("{blocks}.tac")), (blocks / 4).max(1) * 2);
            let body: String = (0..parts).map(|i| part(i, parts)).collect();
            std::fs::write(&path, format!("func main(n) {{\nx = n\n{body}end: print x\n}}\n"))?;
            Ok(bench.cfgopt([pipeline.as_ref(), path.as_os_str()]))
        };
        let (mut small, mut large) = (command(blocks / 10)?, command(blocks)?);
        let ([small_time, large_time], memory) =
            (bench.commands([&mut small, &mut large])?, bench.peak_memory(&large)?);
        println!(
            "| {name} | {small_time:.0} ms | {large_time:.0} ms | {:.1}× | {memory:.0} MiB |",
            large_time / small_time
        );
    }
    Ok(())
}
