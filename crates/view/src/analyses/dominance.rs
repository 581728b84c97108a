//! `dominators`, `postdominators` and `frontiers`.

use std::cell::RefCell;
use std::io::{self, Write};
use std::sync::Arc;

use cfgopt_analysis::{Dominators, Frontiers, Postdominators};
use cfgopt_ir::Block;

use super::{Presentation, Shown};
use crate::json::Object;
use crate::picture::{Graph, Link, Node, Stroke, Tone};
use crate::subject::Subject;
use crate::table::list;

/// Deeper in the tree, a block's set of dominators is abbreviated; in full they are quadratic.
const MAX_DOMINATORS_SHOWN: usize = 32;

struct Tree<'a> {
    subject: &'a Subject<'a>,
    tree: Arc<Dominators>,
    /// What a block's parent is called, and all the blocks above it.
    words: [&'static str; 2],
    fake_sources: Vec<Block>,
}

pub(super) fn dominators<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    let tree = subject.func.analysis();
    Box::new(Tree { subject, tree, words: ["idom", "dominators"], fake_sources: Vec::new() })
}

pub(super) fn postdominators<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    let found = subject.func.analysis::<Postdominators>();
    let (tree, fake_sources) = (Arc::clone(&found.tree), found.fake_sources().to_vec());
    Box::new(Tree { subject, tree, words: ["ipdom", "postdominators"], fake_sources })
}

impl Presentation for Tree<'_> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { subject, tree, words: [parent, above], fake_sources } = self;
        let name = |block| subject.names.block(block);
        subject.block_table(out, &[parent, "children", above], |block| {
            if !tree.is_reachable(block) {
                return ["-", "-", "unreachable"].map(str::to_owned).into();
            }
            let upward = std::iter::successors(Some(block), |&block| tree.idom(block)).map(name);
            let mut chain: Vec<&str> = upward.take(MAX_DOMINATORS_SHOWN + 1).collect();
            if let Some(beyond) = chain.get_mut(MAX_DOMINATORS_SHOWN) {
                *beyond = "…";
            }
            let children = subject.blocks(tree.children(block));
            vec![list(tree.idom(block).map(name)), list(children), list(chain.iter().rev())]
        })?;
        if !fake_sources.is_empty() {
            writeln!(out, "fake edges to EXIT from: {}", list(subject.blocks(fake_sources.iter().copied())))?;
        }
        Ok(())
    }

    fn add_block_keys(&self, block: Block, object: &mut Object<'_>) -> io::Result<()> {
        object.entry(self.words[0], self.tree.idom(block).map(|parent| self.subject.names.block(parent)))
    }

    fn graph(&self) -> Option<Graph<'_>> {
        Some(tree_graph(self.subject, Arc::clone(&self.tree)))
    }
}

fn tree_graph<'a>(subject: &'a Subject<'a>, tree: Arc<Dominators>) -> Graph<'a> {
    let node = |block| {
        let tone = if tree.is_reachable(block) { Tone::Plain } else { Tone::Faded };
        Node { tone, ..Node::for_block(subject, block) }
    };
    let nodes = subject.func.all_blocks().map(node).collect();
    let link = move |block| Some(Link::between(subject, tree.idom(block)?, block, Stroke::Plain));
    Graph::new(nodes, subject.func.all_blocks().filter_map(link))
}

struct FrontierSets<'a> {
    subject: &'a Subject<'a>,
    frontiers: RefCell<Frontiers>,
}

pub(super) fn frontiers<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    Box::new(FrontierSets { subject, frontiers: Frontiers::new(subject.func).into() })
}

impl FrontierSets<'_> {
    fn of(&self, block: Block) -> Vec<Block> {
        self.frontiers.borrow_mut().of(block)
    }
}

impl Presentation for FrontierSets<'_> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        self.subject.block_table(out, &["dominance frontier"], |block| {
            vec![list(self.subject.blocks(self.of(block)))]
        })
    }

    fn add_block_keys(&self, block: Block, object: &mut Object<'_>) -> io::Result<()> {
        object.entry("frontier", self.subject.blocks(self.of(block)))
    }

    /// The dominator tree, with an extra edge from each block to each member of its frontier.
    fn graph(&self) -> Option<Graph<'_>> {
        let subject = self.subject;
        let Graph { nodes, links } = tree_graph(subject, subject.func.analysis());
        let to_frontier = subject.func.all_blocks().flat_map(move |block| {
            let link = move |member| Link::between(subject, block, member, Stroke::Uncertain).labelled("DF");
            self.of(block).into_iter().map(link)
        });
        Some(Graph::new(nodes, links.chain(to_frontier)))
    }
}
