//! Appends text piece by piece, since `write!` takes several times as long. A tuple is its parts in turn.

use std::fmt::{Arguments, Write};

pub(super) trait Spell {
    fn spell(&self, out: &mut String);

    fn spelled(&self) -> String {
        let mut text = String::new();
        self.spell(&mut text);
        text
    }
}

pub(super) struct Number<N>(pub(super) N);

/// Its items, with commas between.
pub(super) struct List<I>(pub(super) I);

impl Spell for str {
    #[inline(always)]
    fn spell(&self, out: &mut String) {
        out.push_str(self);
    }
}

impl Spell for String {
    fn spell(&self, out: &mut String) {
        out.push_str(self);
    }
}

impl Spell for Arguments<'_> {
    fn spell(&self, out: &mut String) {
        _ = out.write_fmt(*self);
    }
}

impl<T: Spell + ?Sized> Spell for &T {
    #[inline(always)]
    fn spell(&self, out: &mut String) {
        T::spell(self, out);
    }
}

impl<T: Spell> Spell for Option<T> {
    fn spell(&self, out: &mut String) {
        if let Some(part) = self {
            part.spell(out);
        }
    }
}

impl<N: itoa::Integer> Spell for Number<N> {
    #[inline]
    fn spell(&self, out: &mut String) {
        out.push_str(itoa::Buffer::new().format(self.0));
    }
}

impl<I: Iterator<Item: Spell> + Clone> Spell for List<I> {
    fn spell(&self, out: &mut String) {
        for (index, item) in self.0.clone().enumerate() {
            ((index > 0).then_some(", "), item).spell(out);
        }
    }
}

/// For the tuple of these types, and for all shorter ones.
macro_rules! spell_tuples {
    () => {};
    ($First:ident $first:ident $($Part:ident $part:ident)*) => {
        impl<$First: Spell, $($Part: Spell),*> Spell for ($First, $($Part),*) {
            #[inline(always)]
            fn spell(&self, out: &mut String) {
                let ($first, $($part),*) = self;
                $first.spell(out);
                $($part.spell(out);)*
            }
        }
        spell_tuples!($($Part $part)*);
    };
}

spell_tuples!(A a B b C c D d E e F f G g H h I i);
