//! A run's counts and coverage, as tables.

use std::io::{self, Write};

use cfgopt_formats::tac::Writer;
use cfgopt_ir::{Block, Edge, EdgeKind, FunctionProfile, Module, Pos, Profile};

use crate::Options;
use crate::subject::Subject;
use crate::table::{self, list};

/// Writes the counts of each block and edge, and then what never ran, by source line.
pub fn write_profile(out: &mut dyn Write, module: &Module, profile: &Profile) -> io::Result<()> {
    let (writer, options) = (Writer::new(module), Options::default());
    let mut coverage = Coverage::default();
    for (func, counts) in module.functions.iter().zip(&profile.functions) {
        let subject = Subject::new(func, &writer, &options);
        coverage.add(&subject, counts);
        let name = |block| subject.names.block(block);
        let row = |block| {
            let edges = func
                .succs(block)
                .iter()
                .map(|&edge| format!("{} {}", name(func.target(edge)), counts.edges[edge]));
            vec![
                name(block).to_owned(),
                table::line(func.block_pos(block).known_line()),
                counts.blocks[block].to_string(),
                list(edges),
            ]
        };
        writeln!(out, "profile of {}", subject.title())?;
        table::write(out, &["block", "line", "count", "edges"], || {
            std::iter::once(Block::ENTRY).chain(func.blocks()).map(row)
        })?;
        writeln!(out)?;
    }
    let Coverage { blocks, directions, mut missed } = coverage;
    writeln!(
        out,
        "coverage: {} of {} blocks, {} of {} branch directions",
        blocks.0, blocks.1, directions.0, directions.1
    )?;
    missed.sort_by_key(|&(pos, _)| pos);
    missed.iter().try_for_each(|(pos, what)| writeln!(out, "line {}: {what}", table::line(pos.known_line())))
}

#[derive(Default)]
struct Coverage {
    /// How many ran, and how many there are.
    blocks: (usize, usize),
    directions: (usize, usize),
    missed: Vec<(Pos, String)>,
}

impl Coverage {
    fn add(&mut self, subject: &Subject<'_>, counts: &FunctionProfile) {
        let Subject { func, names, .. } = subject;
        for block in func.blocks() {
            let has_run = counts.blocks[block] > 0;
            self.blocks = (self.blocks.0 + usize::from(has_run), self.blocks.1 + 1);
            if !has_run {
                self.missed.push((
                    func.block_pos(block),
                    format!("block {} of {} never ran", names.block(block), subject.title()),
                ));
            }
            let directions: &[Edge] =
                Some(func.succs(block)).filter(|succs| succs.len() > 1).unwrap_or_default();
            for &edge in directions {
                self.directions =
                    (self.directions.0 + usize::from(counts.edges[edge] > 0), self.directions.1 + 1);
                if has_run && counts.edges[edge] == 0 {
                    let what = match func.edge_kind(edge) {
                        EdgeKind::True => "the condition was never true".to_owned(),
                        EdgeKind::False => "the condition was never false".to_owned(),
                        EdgeKind::Unwind => "the call never unwound".to_owned(),
                        EdgeKind::CallReturns => "the call never returned".to_owned(),
                        _ => format!("the jump to {} was never taken", names.block(func.target(edge))),
                    };
                    self.missed.push((func.terminator_pos(block), what));
                }
            }
        }
    }
}
