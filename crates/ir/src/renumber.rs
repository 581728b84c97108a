//! Gives blocks new handles in layout order, so that a walk of a large function goes straight through memory.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;

use crate::{Address, Block, Function, Inst, Table};

/// It pays once one block in so many is not followed closely by the next.
const BLOCKS_PER_LEAP: usize = 16;

impl Function {
    pub(crate) fn renumber_scattered_blocks(&mut self, near: usize) {
        // Waiting for this many edits keeps the total linear.
        let enough = self.blocks.len() / BLOCKS_PER_LEAP;
        if self.links_made <= enough {
            return;
        }
        self.links_made = 0;
        let leaps = |&block: &Block| {
            self.next_block(block).is_some_and(|next| next.index().wrapping_sub(block.index()) > near)
        };
        if self.blocks.keys().filter(leaps).count() > enough {
            self.renumber_blocks();
            self.pack_stmts();
        }
    }

    fn renumber_blocks(&mut self) {
        // A removed block stays, since it still has its name.
        let removed = self.blocks.keys().filter(|&block| !self.contains(block));
        let order: Vec<Block> =
            [Block::ENTRY, Block::EXIT].into_iter().chain(self.blocks()).chain(removed).collect();
        let mut new: Table<Block, Block> = self.block_table(Block::ENTRY);
        for (index, &block) in order.iter().enumerate() {
            new[block] = Block::new(index);
        }
        if self.numbered.is_some() {
            self.numbered =
                Some((self.blocks_by_number().map(|block| new[block]).collect(), self.blocks.len()));
        }
        self.blocks = order.iter().map(|&block| self.blocks[block].clone()).collect();
        let renumbered = |link: PackedOption<Block>| link.map(|block| new[block]).into();
        for data in self.blocks.values_mut() {
            (data.prev, data.next) = (renumbered(data.prev), renumbered(data.next));
        }
        for edge in self.edges.values_mut() {
            (edge.source, edge.target) = (new[edge.source], new[edge.target]);
        }
        if self.takes_label_addresses {
            self.touch_code();
            for stmt in &mut self.stmts {
                if let Inst::AddressOf { target: Address::Label(block), .. } = &mut stmt.inst {
                    *block = new[*block];
                }
            }
        }
        self.touch_graph();
    }
}

#[cfg(test)]
#[test]
fn only_the_handles_change() {
    use crate::{Claim, Pos, Terminator, Type};

    const COUNT: usize = 500;
    let mut func = Function::fragment();
    let made: Vec<Block> = (0..COUNT).map(|_| func.new_block_before(Block::EXIT)).collect();
    let (dest, mut last) = (func.new_temp(Type::INT), Block::ENTRY);
    for step in 0..COUNT {
        let (block, label) = (made[step * 101 % COUNT], func.new_name(&format!("L{step}"), Claim::Exact));
        func.set_label(block, label);
        func.move_block_after(block, last);
        func.terminate(last, Terminator::Jump, Pos::NONE, &[block]);
        func.push(block, Inst::AddressOf { dest, target: Address::Label(made[step % 7]) }, Pos::NONE);
        last = block;
    }
    func.jump(last, Block::EXIT, &[]);
    func.fix_block_numbers();
    assert!(func.merge_successor(made[200]));
    func.split_block(made[300], 0);

    let described = |func: &Function| {
        let name = |block| func.spelling(func.label(block)).to_owned();
        let taken = |block| {
            func.stmts(block).iter().filter_map(|stmt| match stmt.inst {
                Inst::AddressOf { target: Address::Label(label), .. } => Some(label),
                _ => None,
            })
        };
        let around = |block| taken(block).chain(func.succ_blocks(block)).chain(func.pred_blocks(block));
        let layout = func.all_blocks().flat_map(|block| around(block).chain([block]));
        layout.chain(func.blocks_by_number()).map(name).collect::<Vec<_>>()
    };
    let before = described(&func);
    func.renumber_scattered_blocks(32);
    assert!(func.blocks().map(Block::index).eq(2..COUNT + 2));
    assert_eq!(described(&func), before);
}
