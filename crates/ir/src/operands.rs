//! The operand lists of calls, prints and switches.

use crate::Operand;

/// A list of operands. It never changes, so any number of instructions may share it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operands(u32);

/// Each list is its length and then its operands. The handle 0 is the empty list, which takes no room.
#[derive(Clone, Debug, Default)]
pub(crate) struct OperandLists(Vec<Operand>);

impl OperandLists {
    pub(crate) fn add(&mut self, operands: &[Operand]) -> Operands {
        if operands.is_empty() {
            return Operands::default();
        }
        self.0.push(cranelift_entity::EntityRef::new(operands.len()));
        let list = Operands(self.0.len() as u32);
        self.0.extend(operands);
        list
    }

    #[inline]
    pub(crate) fn get(&self, list: Operands) -> &[Operand] {
        match list.0 as usize {
            0 => &[],
            start => &self.0[start..][..cranelift_entity::EntityRef::index(self.0[start - 1])],
        }
    }

    /// Points `list` at a copy with what `visit` changed, if it changed anything.
    #[inline]
    pub(crate) fn update(&mut self, list: &mut Operands, mut visit: impl FnMut(&mut Operand)) {
        let (original, len) = (*list, self.get(*list).len());
        for index in 0..len {
            let mut operand = self.0[list.0 as usize + index];
            visit(&mut operand);
            if operand != self.0[list.0 as usize + index] {
                if *list == original {
                    *list = Operands(self.0.len() as u32 + 1);
                    self.0.extend_from_within(original.0 as usize - 1..original.0 as usize + len);
                }
                self.0[list.0 as usize + index] = operand;
            }
        }
    }
}
