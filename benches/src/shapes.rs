//! How time, memory and output grow on the hard shapes, as whole processes.

use cfgopt::bench::Shape;

use crate::Result;
use crate::timing::{Bench, header};

const COMMANDS: [&str; 4] = ["--passes=dce,merge", "-O1", "-O2", "build -c"];

pub(crate) fn compare(bench: &Bench, blocks: usize, each_pass: bool) -> Result<()> {
    let passes = cfgopt::Registry::default();
    let alone = passes.iter().map(|pass| format!("--passes={}", pass.name));
    let commands: Vec<String> = if each_pass { alone.collect() } else { COMMANDS.map(str::to_owned).into() };
    let outputs = ["small.out", "large.out"].map(|name| bench.scratch(name));
    header(&["Shape", "Command", "Time", "Growth", "Memory", "Growth", "Growth of the output"]);
    for shape in Shape::ALL {
        let small = bench.file("small.tac", &shape.text(blocks / 10))?;
        let large = bench.file("large.tac", &shape.text(blocks))?;
        for words in &commands {
            let both = [(&small, &outputs[0]), (&large, &outputs[1])].map(|(input, output)| {
                let mut command = bench.cfgopt(words.split(' '));
                command.arg(input).arg("-o").arg(output);
                command
            });
            let [(small_time, small_memory), (time, memory)] = bench.times_and_memory(both)?;
            let output_growth = outputs[1].metadata()?.len() as f64 / outputs[0].metadata()?.len() as f64;
            let (name, seconds) = (shape.name, time / 1000.0);
            print!("| `{name}` | `{words}` | {seconds:.2} s | {:.1}× ", time / small_time);
            println!("| {memory:.0} MiB | {:.1}× | {output_growth:.1}× |", memory / small_memory);
        }
    }
    Ok(())
}
