//! How time and memory grow on the hard shapes, as whole processes.

use cfgopt::bench::Shape;

use crate::Result;
use crate::timing::{Bench, header};

pub(crate) fn compare(bench: &Bench, blocks: usize, each_pass: bool) -> Result<()> {
    let passes = cfgopt::Registry::default();
    let alone = passes.iter().map(|pass| format!("--passes={}", pass.name));
    let pipelines = if each_pass { alone.collect() } else { vec!["-O2".to_owned()] };
    header(&["Shape", "Pipeline", "Time", "Growth", "Memory", "Growth"]);
    for shape in Shape::ALL {
        let small = bench.file("small.tac", &shape.text(blocks / 10))?;
        let large = bench.file("large.tac", &shape.text(blocks))?;
        for pipeline in &pipelines {
            let commands = [&small, &large].map(|path| bench.cfgopt([pipeline.as_ref(), path.as_os_str()]));
            let [(small_time, small_memory), (time, memory)] = bench.times_and_memory(commands)?;
            let (name, seconds) = (shape.name, time / 1000.0);
            print!("| `{name}` | `{pipeline}` | {seconds:.2} s | {:.1}× ", time / small_time);
            println!("| {memory:.0} MiB | {:.1}× |", memory / small_memory);
        }
    }
    Ok(())
}
