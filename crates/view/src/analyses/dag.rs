//! `dag`

use std::io::{self, Write};

use cfgopt_analysis::{DagNode, DagValue, Place, dag};
use cfgopt_formats::tac::{computation_text, operand_text};
use cfgopt_ir::{Block, Condition, Inst, Site, Terminator};

use super::{Presentation, Shown};
use crate::json::Object;
use crate::picture::{Graph, Link, Node, Stroke};
use crate::subject::Subject;
use crate::table::{self, list};

struct Dags<'a>(&'a Subject<'a>);

pub(super) fn present<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    Box::new(Dags(subject))
}

impl Dags<'_> {
    /// A leaf's operand, or the operator of any other node.
    fn value(&self, block: Block, value: DagValue) -> String {
        let Subject { func, names, .. } = self.0;
        let operand = |operand| operand_text(func, names, operand);
        let first_word = |text: &str| text.split(' ').next().unwrap_or_default().to_owned();
        let call = |call: cfgopt_ir::Call| {
            if call.callee.is_const() {
                format!("call {}", operand(call.callee))
            } else {
                "call *".to_owned()
            }
        };
        match value {
            DagValue::Leaf(leaf) => operand(leaf),
            DagValue::Stmt(inst) => match (inst, computation_text(func, names, inst)) {
                (Inst::Binary { op, .. }, _) => op.symbol().to_owned(),
                (Inst::Unary { arg, .. }, text) => {
                    text[..text.len() - operand(arg).len()].trim_end().to_owned()
                }
                (Inst::Load { .. }, _) => "=[]".to_owned(),
                (Inst::Store { .. }, _) => "[]=".to_owned(),
                (Inst::Call(made), _) => call(made),
                (_, text) => first_word(&text),
            },
            DagValue::Terminator => match func.terminator(block) {
                Terminator::Branch(Condition::Compare(op, ..)) => format!("if {}", op.symbol()),
                Terminator::Branch(_) => "if".to_owned(),
                Terminator::Invoke(made) => call(made),
                _ => first_word(self.0.text(Place { block, site: Site::Terminator })),
            },
        }
    }

    fn labels(&self, node: &DagNode) -> Vec<&str> {
        node.labels.iter().map(|&var| self.0.names.var(var)).collect()
    }
}

impl Presentation for Dags<'_> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let Subject { func, names, .. } = self.0;
        let name = |index: &usize| format!("n{}", index + 1);
        let rows = |block| {
            dag(func, block).into_iter().enumerate().map(move |(index, node)| {
                let (value, operands) = (self.value(block, node.value), list(node.operands.iter().map(name)));
                vec![names.block(block).to_owned(), name(&index), value, operands, list(self.labels(&node))]
            })
        };
        table::write(out, &["block", "node", "value", "operands", "held in"], || func.blocks().flat_map(rows))
    }

    fn add_block_keys(&self, block: Block, object: &mut Object<'_>) -> io::Result<()> {
        object.objects("dag", dag(self.0.func, block), |node, object| {
            object.entry("value", self.value(block, node.value))?;
            object.entry("leaf", matches!(node.value, DagValue::Leaf(_)))?;
            object.entry("operands", &node.operands)?;
            object.entry("held_in", self.labels(&node))
        })
    }

    /// Each block's name, with faint edges to the roots of its DAG.
    fn graph(&self) -> Option<Graph<'_>> {
        let (mut nodes, mut links) = (Vec::new(), Vec::new());
        for block in self.0.func.blocks() {
            let dag = dag(self.0.func, block);
            if dag.is_empty() {
                continue;
            }
            let (title, first) = (nodes.len(), nodes.len() + 1);
            let mut is_root = vec![true; dag.len()];
            nodes.push(Node::for_block(self.0, block));
            for (index, node) in dag.iter().enumerate() {
                let note = self.labels(node).join(", ");
                nodes.push(Node { note, ..Node::oval(self.value(block, node.value)) });
                for (nth, &operand) in (1..).zip(&node.operands) {
                    is_root[operand] = false;
                    let link = Link::new(first + index, first + operand, Stroke::Plain);
                    links.push(if node.operands.len() > 1 { link.labelled(format!("{nth}")) } else { link });
                }
            }
            for root in (0..dag.len()).filter(|&index| is_root[index]) {
                links.push(Link::new(title, first + root, Stroke::Faint));
            }
        }
        Some(Graph::new(nodes, links.into_iter()))
    }
}
