//! Lazy code motion, one expression at a time, by searching for the paths that define each set.

use std::collections::BTreeSet;

use cfgopt_analysis::{CodeMotion, MotionSets, SetProblem};
use cfgopt_ir::{Block, Edge, Function, Inst, Var};
use fastrand::Rng;

use crate::{closure, functions, reached};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Node {
    Block(Block),
    Edge(Edge),
}

const ENTRY: Node = Node::Block(Block::ENTRY);
const EXIT: Node = Node::Block(Block::EXIT);

/// One expression in one function.
struct Case<'a> {
    func: &'a Function,
    motion: &'a CodeMotion,
    bit: usize,
}

impl Case<'_> {
    fn succs(&self, node: Node) -> Vec<Node> {
        let func = self.func;
        let onto = |&edge: &Edge| {
            let target = func.target(edge);
            if target.is_real() && func.preds(target).len() > 1 {
                Node::Edge(edge)
            } else {
                Node::Block(target)
            }
        };
        match node {
            Node::Block(block) => func.succs(block).iter().map(onto).collect(),
            Node::Edge(edge) => vec![Node::Block(func.target(edge))],
        }
    }

    fn sets(&self, node: Node) -> &MotionSets {
        match node {
            Node::Block(block) => self.motion.of_block(block).unwrap(),
            Node::Edge(edge) => self.motion.of_edge(edge).unwrap(),
        }
    }

    /// Whether the node computes the expression before it assigns an operand, and whether it assigns one.
    fn uses_and_kills(&self, node: Node) -> (bool, bool) {
        let Node::Block(block) = node else { return (false, false) };
        let (expression, mut uses, mut kills) = (self.motion.expressions.member(self.bit), false, false);
        let Inst::Binary { lhs, rhs, .. } = expression else { unreachable!() };
        for (inst, _) in self.func.insts_and_call(block) {
            uses |= !kills && inst.with_dest(Var::from_u32(0)) == expression;
            kills |= [lhs, rhs].contains(&inst.dest().unwrap().into());
        }
        (uses, kills)
    }

    fn check_sets(&self) {
        let all = closure([ENTRY], |node| self.succs(node));
        let (uses, kills) = (|node| self.uses_and_kills(node).0, |node| self.uses_and_kills(node).1);
        let those =
            |test: &dyn Fn(Node) -> bool| BTreeSet::from_iter(all.iter().copied().filter(|&node| test(node)));
        let ahead = |from: Vec<Node>, goes_on: &dyn Fn(Node) -> bool| {
            closure(from, |node| if goes_on(node) { self.succs(node) } else { Vec::new() })
        };
        let after = |test: &dyn Fn(Node) -> bool| {
            Vec::from_iter(
                those(&|node| node == ENTRY || test(node)).into_iter().flat_map(|node| self.succs(node)),
            )
        };

        let is_lost = |node| node == EXIT || kills(node) && !uses(node);
        let anticipated = those(&|node| !ahead(vec![node], &|on| !uses(on)).into_iter().any(is_lost));
        let unavailable = ahead(after(&kills), &|node| !anticipated.contains(&node));
        let earliest = &anticipated & &unavailable;
        let unpostponable = ahead(after(&uses), &|node| !earliest.contains(&node));
        let may_go = |node| earliest.contains(&node) || !unpostponable.contains(&node);
        let latest = those(&|node| may_go(node) && (uses(node) || !self.succs(node).into_iter().all(may_go)));
        for &node in all.iter().filter(|&&node| node != ENTRY) {
            let later = ahead(self.succs(node), &|on| !latest.contains(&on));
            let is_used = later.into_iter().any(|on| uses(on) && !latest.contains(&on));
            let MotionSets {
                anticipated: a,
                available: b,
                earliest: c,
                postponable: d,
                latest: e,
                used: f,
                ..
            } = self.sets(node);
            let expected = [
                anticipated.contains(&node),
                !unavailable.contains(&node),
                earliest.contains(&node),
                !unpostponable.contains(&node),
                latest.contains(&node),
                is_used,
            ];
            assert_eq!([&a[0], &b[0], c, &d[0], e, &f[1]].map(|set| set.contains(self.bit)), expected);
        }
    }

    /// On a random path the temporary is fresh where it is read, and no computation is added. Returns how
    /// many are saved.
    fn check_path(&self, rng: &mut Rng) -> usize {
        let (mut node, mut is_fresh, mut before, mut after) = (ENTRY, false, 0, 0);
        for _ in 0..100 {
            let (sets, (uses, kills)) = (self.sets(node), self.uses_and_kills(node));
            let [inserts, replaces] = [sets.inserted(), sets.replaced()].map(|set| set.contains(self.bit));
            is_fresh |= inserts;
            assert!(!replaces || uses && is_fresh);
            is_fresh &= !kills;
            before += usize::from(uses);
            after += usize::from(inserts) + usize::from(uses && !replaces);
            let Some(next) = rng.choice(self.succs(node)) else { return before.checked_sub(after).unwrap() };
            node = next;
        }
        0
    }
}

#[test]
fn each_set_of_lazy_code_motion_is_what_its_paths_say_and_no_path_gets_longer() {
    let (mut rng, mut saved) = (Rng::with_seed(3), 0);
    for func in functions().filter(|func| func.blocks().count() < 20) {
        let (motion, reachable) = (func.analysis::<CodeMotion>(), reached(&func, Block::ENTRY, |_| true));
        assert!(
            func.all_blocks().all(|block| motion.of_block(block).is_some() == reachable.contains(&block))
        );
        let bits = func.all_stmts().filter_map(|stmt| motion.expressions.bit(&func, stmt.inst));
        for bit in BTreeSet::from_iter(bits) {
            let case = Case { func: &func, motion: &motion, bit };
            case.check_sets();
            saved += (0..4).map(|_| case.check_path(&mut rng)).sum::<usize>();
        }
    }
    assert!(saved > 100, "{saved}");
}
