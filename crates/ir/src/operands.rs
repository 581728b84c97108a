//! The operand lists of calls, prints and switches.

use cranelift_entity::EntityRef;

use crate::Operand;

/// A list of operands. It never changes, so any number of instructions may share it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operands(u32);

/// Marks the length of a list that has a `...` in it. The word before says how many operands precede that.
const IS_MARKED: usize = 1 << 31;

/// Each list is its length and then its operands. The handle 0 is the empty list, which takes no room.
#[derive(Clone, Debug, Default)]
pub(crate) struct OperandLists(Vec<Operand>);

impl OperandLists {
    pub(crate) fn add(&mut self, operands: &[Operand]) -> Operands {
        if operands.is_empty() {
            return Operands::default();
        }
        self.push(operands.len(), operands)
    }

    pub(crate) fn add_marked(&mut self, operands: &[Operand], fixed: usize) -> Operands {
        self.0.push(Operand::new(fixed));
        self.push(operands.len() | IS_MARKED, operands)
    }

    pub(crate) fn fixed(&self, list: Operands) -> Option<usize> {
        let header = (list.0 as usize).checked_sub(1)?;
        (self.0[header].index() & IS_MARKED != 0).then(|| self.0[header - 1].index())
    }

    fn push(&mut self, header: usize, operands: &[Operand]) -> Operands {
        self.0.push(Operand::new(header));
        let list = Operands(self.0.len() as u32);
        self.0.extend(operands);
        list
    }

    #[inline]
    pub(crate) fn get(&self, list: Operands) -> &[Operand] {
        match list.0 as usize {
            0 => &[],
            start => &self.0[start..][..self.0[start - 1].index() & !IS_MARKED],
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
                    let header = 1 + usize::from(self.fixed(original).is_some());
                    *list = Operands((self.0.len() + header) as u32);
                    self.0.extend_from_within(original.0 as usize - header..original.0 as usize + len);
                }
                self.0[list.0 as usize + index] = operand;
            }
        }
    }
}
