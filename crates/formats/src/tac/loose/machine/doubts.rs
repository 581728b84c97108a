//! The few lines that read one way if a machine's word is that, and another if it is a variable.
//!
//! ```text
//!   x: i8 = 3       an annotation, or a label before an assignment to `i8`
//!   y = bytes &x    an operator, or `bytes & x`
//! ```
//!
//! A body is read with the machine's words first, and again without if it turns out to have such variables.

use cfgopt_ir::Operand;

use crate::tac::loose::lower::Lowering;
use crate::tac::loose::outline::Style;
use crate::tac::loose::spellings::is_numbered_label;

/// How such lines are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::tac::loose) enum Words {
    OfMachines,
    OfVariables,
}

#[derive(Clone, Copy)]
pub(in crate::tac::loose) enum Doubt<T> {
    Annotation { name: T, word: T },
    Cast { word: T },
    Operator { word: T, next: T },
}

impl<T> Doubt<T> {
    pub(in crate::tac::loose) fn map<U>(self, map: impl Fn(T) -> U) -> Doubt<U> {
        match self {
            Self::Annotation { name, word } => Doubt::Annotation { name: map(name), word: map(word) },
            Self::Cast { word } => Doubt::Cast { word: map(word) },
            Self::Operator { word, next } => Doubt::Operator { word: map(word), next: map(next) },
        }
    }
}

impl Lowering<'_> {
    /// What the doubtful words of a body are, now that it has been read with those of machines.
    pub(in crate::tac::loose) fn settle_words(&self, style: Style) -> Words {
        if self.doubts.is_empty() {
            return Words::OfMachines;
        }
        let func = &self.flow.func;
        let mut read = func.var_set();
        for block in func.all_blocks() {
            func.each_block_operand(block, |operand| read.extend(operand.var()));
        }
        let var = |name| self.scope.find(func, name).and_then(Operand::var);
        let is_variable = |word| self.scope.knows(func, word) || self.symbols.lookup(word).is_some();
        let is_bound = |name| var(name).is_some_and(|var| self.scope.usage_of(var).is_bound);
        let annotates_variable = self.doubts.iter().any(
            |doubt| matches!(*doubt, Doubt::Annotation { name, .. } if var(name).is_some_and(|var| read.contains(var))),
        );
        let shows_variable = |doubt: &Doubt<_>| match *doubt {
            Doubt::Annotation { name, word } => {
                self.flow.awaits_label(name)
                    || !annotates_variable && (is_variable(word) || is_numbered_label(name))
            }
            Doubt::Cast { word } => is_variable(word),
            // Outside `func`, a name that nothing assigns is an input.
            Doubt::Operator { word, next } => {
                !is_bound(next) && (is_variable(word) || style != Style::Canonical)
            }
        };
        if self.doubts.iter().any(shows_variable) { Words::OfVariables } else { Words::OfMachines }
    }
}
