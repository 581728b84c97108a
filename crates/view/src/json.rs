//! Analyses as one JSON object, to which each adds its keys. It is written block by block.

use std::io::{self, Write};
use std::sync::Arc;

use cfgopt_analysis::{Definition, Dominators, EdgeFlags, Liveness, Loops, Reaching};
use cfgopt_formats::{SymbolNames, tac};
use cfgopt_ir::{Analysis, Block, Module};
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

use crate::{Subject, View};

/// Writes `{"functions": […]}` and a line end.
pub fn write_json(out: &mut impl Write, module: &Module, views: &[View]) -> io::Result<()> {
    let symbols = SymbolNames::new(&module.symbols, tac::DIALECT);
    let functions =
        || module.functions.iter().map(|func| FunctionJson::new(Subject::new(func, &symbols), views));
    serde_json::Serializer::new(&mut *out).collect_map([("functions", Streamed(functions))])?;
    writeln!(out)
}

/// An array whose elements are made as they are written.
struct Streamed<F>(F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Streamed<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

struct FunctionJson<'a> {
    subject: Subject<'a>,
    /// The edges, whose flags need the loops.
    cfg: Option<Arc<Loops>>,
    dominators: Option<Arc<Dominators>>,
    loops: Option<Arc<Loops>>,
    liveness: Option<Arc<Liveness>>,
    reaching: Option<Arc<Reaching>>,
}

impl<'a> FunctionJson<'a> {
    fn new(subject: Subject<'a>, views: &[View]) -> Self {
        fn wanted<A: Analysis>(subject: &Subject<'_>, views: &[View], view: View) -> Option<Arc<A>> {
            views.contains(&view).then(|| subject.func.analysis())
        }
        Self {
            cfg: wanted(&subject, views, View::Cfg),
            dominators: wanted(&subject, views, View::Dominators),
            loops: wanted(&subject, views, View::Loops),
            liveness: wanted(&subject, views, View::Liveness),
            reaching: wanted(&subject, views, View::Reaching),
            subject,
        }
    }
}

#[derive(Serialize)]
struct EdgeJson<'a> {
    to: &'a str,
    flags: Vec<String>,
}

#[derive(Serialize)]
struct LoopJson<'a> {
    header: &'a str,
    parent: Option<&'a str>,
    depth: u32,
    irreducible: bool,
    /// Without the blocks of nested loops, which would make a deep nest quadratic.
    own_blocks: Vec<&'a str>,
}

#[derive(Serialize)]
struct DefinitionJson<'a> {
    var: &'a str,
    line: Option<u32>,
}

impl Serialize for FunctionJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Subject { func, names, .. } = &self.subject;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("name", func.name())?;
        map.serialize_entry("blocks", &Streamed(|| func.all_blocks().map(|block| BlockJson(self, block))))?;
        if let Some(loops) = &self.loops {
            let describe = |each| LoopJson {
                header: names.block(loops.header(each)),
                parent: loops.parent(each).map(|outer| names.block(loops.header(outer))),
                depth: loops.depth(each),
                irreducible: loops.is_irreducible(each),
                own_blocks: self.subject.blocks(loops.own_blocks(each).iter().copied()),
            };
            map.serialize_entry("loops", &Streamed(|| loops.iter().map(describe)))?;
        }
        map.end()
    }
}

struct BlockJson<'a>(&'a FunctionJson<'a>, Block);

impl Serialize for BlockJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let &Self(FunctionJson { subject, cfg, dominators, loops, liveness, reaching }, block) = self;
        let Subject { func, names, .. } = subject;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("name", names.block(block))?;
        map.serialize_entry("line", &func.block_pos(block).known_line())?;
        if let Some(loops) = cfg {
            let describe = |&edge| EdgeJson {
                to: names.block(func.target(edge)),
                flags: EdgeFlags::of(func, loops, edge).names().collect(),
            };
            map.serialize_entry("succs", &Streamed(|| func.succs(block).iter().map(describe)))?;
            map.serialize_entry("preds", &subject.blocks(func.pred_blocks(block)))?;
        }
        if let Some(dominators) = dominators {
            map.serialize_entry("idom", &dominators.idom(block).map(|idom| names.block(idom)))?;
        }
        if let Some(loops) = loops {
            map.serialize_entry("loop_depth", &loops.depth_of(block))?;
        }
        if let Some(liveness) = liveness {
            map.serialize_entry("live_in", &subject.vars(liveness.live_in(block)))?;
            map.serialize_entry("live_out", &subject.vars(liveness.live_out(block)))?;
        }
        if let Some(reaching) = reaching {
            let describe = |definitions: Vec<Definition>| -> Vec<_> {
                definitions
                    .iter()
                    .map(|each| DefinitionJson { var: names.var(each.var), line: each.pos.known_line() })
                    .collect()
            };
            map.serialize_entry("reach_in", &describe(subject.definitions(reaching.reach_in(block))))?;
            map.serialize_entry("reach_out", &describe(subject.definitions(reaching.reach_out(block))))?;
        }
        map.end()
    }
}
