//! In memory and on one thread, beside Cranelift and petgraph.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use cfgopt::analysis::Dominators;
use cfgopt::ir::{Analysis, Block, EntityRef, Function, Module};
use cfgopt::passes::{Level, RunOptions, Runner};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::isa::{self, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use petgraph::graph::DiGraph;

use crate::Result;
use crate::cranelift::translate;
use crate::timing::{Bench, header, is_llvm_ir};

pub(crate) fn compare(bench: &Bench, program: &Path) -> Result<()> {
    if is_llvm_ir(program) {
        println!("\nThe comparison with libraries needs a file of integer TAC.");
        return Ok(());
    }
    let module = cfgopt::Language::Tac.read(&std::fs::read_to_string(program)?, &Default::default())?;
    let mut flags = settings::builder();
    flags.set("opt_level", "speed")?;
    flags.set("enable_verifier", "false")?;
    let isa = isa::lookup(target_lexicon::Triple::host())?.finish(settings::Flags::new(flags))?;
    header(&["Work", "cfgopt", "Peer", "Time", "Speed-up"]);
    let row = |work, ours: f64, peer, theirs: f64| {
        println!("| {work} | {ours:.1} ms | {peer} | {theirs:.1} ms | {:.1}× |", theirs / ours)
    };
    let [ours, cranelift, petgraph] = dominators(bench, &module, &*isa)?;
    row("Dominators", ours, "Cranelift", cranelift);
    row("Dominators", ours, "petgraph", petgraph);
    let [ours, cranelift] = optimize(bench, &module, &*isa)?;
    row("`-O1`", ours, "Cranelift", cranelift);
    Ok(())
}

/// Each side starts from its own graph, with predecessors. Cranelift reuses its tree's memory.
fn dominators(bench: &Bench, module: &Module, isa: &dyn TargetIsa) -> Result<[f64; 3]> {
    let (mut scratch, mut tree, mut translated) =
        (FunctionBuilderContext::new(), DominatorTree::new(), Vec::new());
    for func in &module.functions {
        let mut theirs = cranelift_codegen::ir::Function::new();
        translate(func, FunctionBuilder::new(&mut theirs, &mut scratch), isa)?;
        translated.push((ControlFlowGraph::with_function(&theirs), theirs));
    }
    let graph = |func: &Function| {
        DiGraph::<(), ()>::from_edges(
            func.edges().map(|edge| (func.source(edge).as_u32(), func.target(edge).as_u32())),
        )
    };
    let graphs: Vec<_> = module.functions.iter().map(graph).collect();
    let entry = petgraph::graph::NodeIndex::new(Block::ENTRY.index());
    bench.medians(|side| {
        let start = Instant::now();
        match side {
            0 => module.functions.iter().for_each(|func| drop(black_box(Dominators::compute(func)))),
            1 => translated.iter().for_each(|(graph, func)| black_box(&mut tree).compute(func, graph)),
            _ => graphs
                .iter()
                .for_each(|graph| drop(black_box(petgraph::algo::dominators::simple_fast(graph, entry)))),
        }
        Ok(start.elapsed())
    })
}

/// All of -O1, beside Cranelift building SSA and optimising.
fn optimize(bench: &Bench, module: &Module, isa: &dyn TargetIsa) -> Result<[f64; 2]> {
    let runner = Runner::new(&cfgopt::registry().level(Level::O1), RunOptions::default());
    let (mut context, mut scratch) = (cranelift_codegen::Context::new(), FunctionBuilderContext::new());
    bench.medians(|side| {
        let functions = module.functions.clone();
        let start = Instant::now();
        for mut func in functions {
            if side == 0 {
                runner.function(&mut func, &module.symbols)?;
            } else {
                context.clear();
                translate(&func, FunctionBuilder::new(&mut context.func, &mut scratch), isa)?;
                context.optimize(isa, &mut ControlPlane::default())?;
            }
        }
        Ok(start.elapsed())
    })
}
