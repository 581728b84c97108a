//! Sums of products of the values that a loop does not change.

use std::collections::BTreeMap;

use cfgopt_ir::{Operand, Scalar};

/// Each product, with its operands sorted, and its coefficient, which is never 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Polynomial(BTreeMap<Vec<Operand>, i64>);

impl Polynomial {
    pub(super) fn literal(value: i64) -> Self {
        Self((value != 0).then_some((Vec::new(), value)).into_iter().collect())
    }

    pub(super) fn symbol(operand: Operand) -> Self {
        Self([(vec![operand], 1)].into())
    }

    /// The products with their coefficients. The empty product comes last.
    pub fn terms(&self) -> impl Iterator<Item = (&[Operand], i64)> {
        let terms = self.0.iter().map(|(product, &coefficient)| (&product[..], coefficient));
        terms.clone().filter(|term| !term.0.is_empty()).chain(terms.filter(|term| term.0.is_empty()))
    }

    pub(super) fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn plus(mut self, other: &Self, ty: Scalar) -> Self {
        for (product, &coefficient) in &other.0 {
            self.add(product.clone(), coefficient, ty);
        }
        self
    }

    pub(super) fn times(&self, other: &Self, ty: Scalar) -> Self {
        let mut sum = Self::default();
        for (ours, &a) in &self.0 {
            for (theirs, &b) in &other.0 {
                let mut product = [&ours[..], theirs].concat();
                product.sort_unstable();
                sum.add(product, a.wrapping_mul(b), ty);
            }
        }
        sum
    }

    fn add(&mut self, product: Vec<Operand>, coefficient: i64, ty: Scalar) {
        let total = ty.wrap(self.0.remove(&product).unwrap_or(0).wrapping_add(coefficient));
        if total != 0 {
            self.0.insert(product, total);
        }
    }
}
