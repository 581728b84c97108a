//! A run's counts and coverage, as tables.

use std::io::{self, Write};

use cfgopt_formats::tac::Writer;
use cfgopt_ir::{Block, EdgeKind, FunctionProfile, Module, Pos, Profile};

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
        let taken = |&edge| format!("{} {}", name(func.target(edge)), counts.edges[edge]);
        let row = |block| {
            let line = table::line(func.block_pos(block).known_line());
            let edges = list(func.succs(block).iter().map(taken));
            vec![name(block).to_owned(), line, counts.blocks[block].to_string(), edges]
        };
        writeln!(out, "profile of {}", subject.title())?;
        table::write(out, &["block", "line", "count", "edges"], || {
            std::iter::once(Block::ENTRY).chain(func.blocks()).map(row)
        })?;
        writeln!(out)?;
    }
    let Coverage { blocks, directions, mut missed } = coverage;
    let share = |Tally { ran, all }| format!("{ran} of {all}");
    writeln!(out, "coverage: {} blocks, {} branch directions", share(blocks), share(directions))?;
    missed.sort_by_key(|&(pos, _)| pos);
    missed.iter().try_for_each(|(pos, what)| writeln!(out, "line {}: {what}", table::line(pos.known_line())))
}

#[derive(Default)]
struct Coverage {
    blocks: Tally,
    directions: Tally,
    missed: Vec<(Pos, String)>,
}

#[derive(Default)]
struct Tally {
    ran: usize,
    all: usize,
}

impl Tally {
    fn add(&mut self, count: u64) {
        self.ran += usize::from(count > 0);
        self.all += 1;
    }
}

impl Coverage {
    fn add(&mut self, subject: &Subject<'_>, counts: &FunctionProfile) {
        let Subject { func, names, .. } = subject;
        for block in func.blocks() {
            let has_run = counts.blocks[block] > 0;
            self.blocks.add(counts.blocks[block]);
            if !has_run {
                let what = format!("block {} of {} never ran", names.block(block), subject.title());
                self.missed.push((func.block_pos(block), what));
            }
            if func.succs(block).len() < 2 {
                continue;
            }
            for &edge in func.succs(block) {
                self.directions.add(counts.edges[edge]);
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
