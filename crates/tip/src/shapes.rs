//! How many words each value has, so that records need no heap and are copied word by word.
//!
//! Values that can flow into each other are unified (Steensgaard, 1996). Unifying never fails, so
//! polymorphic programs work: a class that holds both records and other values has room for both.
//! A field that would make its record infinite or huge is kept in an immutable box. Near-linear.

use std::collections::HashMap;

use cfgopt_formats::{Diagnostic, Diagnostics};
use cfgopt_ir::BinaryOp;
use indexmap::IndexMap;

use crate::ast::{Expr, ExprKind, Program, Statement};
use crate::names::{Meaning, Names};

/// A record in a field is boxed if it has more words, or is nested more deeply.
const MAX_INLINE_WORDS: usize = 32;
const MAX_INLINE_DEPTH: usize = 32;

type Class = usize;

/// What a class leads to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part<'a> {
    Field(&'a str),
    Pointee,
    /// Of a function with this many parameters: one of them, or after them its result.
    Slot {
        arity: usize,
        index: usize,
    },
}

#[derive(Default)]
struct Facts<'a> {
    parts: IndexMap<Part<'a>, Class>,
    /// The fields that some record expression gives, and not just uses.
    given: Vec<&'a str>,
    /// The parameter counts of the functions that it holds.
    arities: Vec<usize>,
    holds_scalar: bool,
    holds_record: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) offset: usize,
    /// The words that it takes in the record: one, if it is boxed.
    pub(crate) words: usize,
    pub(crate) is_boxed: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Layout<'a> {
    pub(crate) words: usize,
    /// If so, a value that is no record is the first word.
    pub(crate) has_scalar: bool,
    pub(crate) has_box: bool,
    pub(crate) fields: IndexMap<&'a str, Field>,
    /// What each word adds to the name of a variable.
    suffixes: Vec<String>,
}

impl Layout<'_> {
    pub(crate) fn word_names(&self, variable: &str) -> impl Iterator<Item = String> {
        self.suffixes.iter().map(move |suffix| format!("{variable}{suffix}"))
    }
}

pub(crate) struct Shapes<'a> {
    layouts: HashMap<Class, Layout<'a>>,
    scalar: Layout<'a>,
    /// The root of each class. The first classes are those of the expressions.
    roots: Vec<Class>,
    /// The class of each function's first variable.
    first_variables: Vec<Class>,
}

impl<'a> Shapes<'a> {
    fn of_class(&self, class: Class) -> &Layout<'a> {
        self.layouts.get(&self.roots[class]).unwrap_or(&self.scalar)
    }

    pub(crate) fn of(&self, expr: &Expr<'_>) -> &Layout<'a> {
        self.of_class(expr.id)
    }

    pub(crate) fn of_variable(&self, function: usize, variable: usize) -> &Layout<'a> {
        self.of_class(self.first_variables[function] + variable)
    }
}

#[derive(Default)]
struct Unifier<'a> {
    parents: Vec<Class>,
    facts: Vec<Facts<'a>>,
}

pub(crate) fn infer<'a>(program: &Program<'a>, names: &Names) -> Result<Shapes<'a>, Diagnostics> {
    let mut classes = Unifier::default();
    classes.add(program.expressions);
    let first_variables: Vec<Class> =
        program.functions.iter().map(|function| classes.add(function.variables().count())).collect();
    let first_function = classes.add(program.functions.len());
    for (index, function) in program.functions.iter().enumerate() {
        let (own, variables, arity) = (first_function + index, first_variables[index], function.params.len());
        classes.facts(own).arities.push(arity);
        classes.link_slots(own, (variables..variables + arity).chain([function.result.id]).collect());
        function.each_expression(|expr| {
            let named = names.of(expr).map(|meaning| match meaning {
                Meaning::Variable(index) => variables + index,
                Meaning::Function(index) => first_function + index,
            });
            classes.constrain(expr, named);
        });
        function.each_statement(|statement| {
            if let Statement::Assign(place, value) = statement {
                classes.unify(place.id, value.id);
            }
        });
    }
    Diagnostics::check(classes.check(program))?;
    let roots: Vec<Class> = (0..classes.parents.len()).map(|class| classes.find(class)).collect();
    let scalar = Layout { words: 1, has_scalar: true, suffixes: vec![String::new()], ..Layout::default() };
    let mut shapes = Shapes { layouts: HashMap::new(), scalar, roots, first_variables };
    for class in 0..shapes.roots.len() {
        shapes.lay_out(&classes, shapes.roots[class], &mut Vec::new());
    }
    Ok(shapes)
}

impl<'a> Unifier<'a> {
    /// Makes `count` classes, and returns the first.
    fn add(&mut self, count: usize) -> Class {
        let first = self.parents.len();
        self.parents.extend(first..first + count);
        self.facts.resize_with(first + count, Facts::default);
        first
    }

    fn find(&mut self, mut class: Class) -> Class {
        while self.parents[class] != class {
            self.parents[class] = self.parents[self.parents[class]];
            class = self.parents[class];
        }
        class
    }

    fn facts(&mut self, class: Class) -> &mut Facts<'a> {
        let root = self.find(class);
        &mut self.facts[root]
    }

    fn unify(&mut self, a: Class, b: Class) {
        let mut pending = vec![(a, b)];
        while let Some((a, b)) = pending.pop() {
            let (a, b) = (self.find(a), self.find(b));
            let (kept, gone) =
                if self.facts[a].parts.len() >= self.facts[b].parts.len() { (a, b) } else { (b, a) };
            if kept == gone {
                continue;
            }
            self.parents[gone] = kept;
            let (old, facts) = (std::mem::take(&mut self.facts[gone]), &mut self.facts[kept]);
            for (part, class) in old.parts {
                pending.push((*facts.parts.entry(part).or_insert(class), class));
            }
            merge(&mut facts.given, old.given);
            merge(&mut facts.arities, old.arities);
            facts.holds_scalar |= old.holds_scalar;
            facts.holds_record |= old.holds_record;
        }
    }

    fn link(&mut self, whole: Class, part: Part<'a>, class: Class) {
        let known = *self.facts(whole).parts.entry(part).or_insert(class);
        self.unify(known, class);
    }

    fn link_slots(&mut self, function: Class, slots: Vec<Class>) {
        let arity = slots.len() - 1;
        for (index, class) in slots.into_iter().enumerate() {
            self.link(function, Part::Slot { arity, index }, class);
        }
    }

    /// `named` is the class of what a name in `expr` refers to.
    fn constrain(&mut self, expr: &Expr<'a>, named: Option<Class>) {
        use ExprKind::{Call, Deref, Field, Name, Record};
        match (&expr.kind, named) {
            (Name(_), Some(named)) => self.unify(expr.id, named),
            (Deref(pointer), _) => self.link(pointer.id, Part::Pointee, expr.id),
            (Field(record, field), _) => self.link(record.id, Part::Field(field), expr.id),
            (Call(operands), _) => {
                let slots = operands[1..].iter().chain([expr]).map(|slot| slot.id);
                self.link_slots(operands[0].id, slots.collect());
            }
            (Record(fields, values), _) => {
                for (field, value) in fields.iter().zip(values) {
                    self.link(expr.id, Part::Field(field.text), value.id);
                }
                merge(&mut self.facts(expr.id).given, fields.iter().map(|field| field.text).collect());
                self.facts(expr.id).holds_record = true;
            }
            (ExprKind::AddressOf(_), Some(variable)) => self.link(expr.id, Part::Pointee, variable),
            (ExprKind::Alloc(value), _) => self.link(expr.id, Part::Pointee, value.id),
            (ExprKind::Binary(BinaryOp::Eq | BinaryOp::Ne, sides), _) => self.unify(sides[0].id, sides[1].id),
            _ => {}
        }
        if !matches!(expr.kind, Name(_) | Deref(_) | Field(..) | Call(_) | Record(..)) {
            self.facts(expr.id).holds_scalar = true;
        }
    }

    /// The fields that no record has, and the calls that fit no function.
    fn check(&mut self, program: &Program<'a>) -> Vec<Diagnostic> {
        let mut anywhere: Vec<&str> = self.facts.iter().flat_map(|facts| &facts.given).copied().collect();
        anywhere.sort_unstable();
        let mut errors = Vec::new();
        let mut check = |expr: &Expr<'a>| match &expr.kind {
            ExprKind::Field(record, field) => {
                let facts = self.facts(record.id);
                let known = if facts.holds_record || facts.holds_scalar { &facts.given } else { &anywhere };
                if known.binary_search(field).is_err() {
                    let message = format!("no record that can get here has a field `{field}`");
                    errors.push(Diagnostic::new(expr.span, message).suggest(field, known.iter().copied()));
                }
            }
            ExprKind::Call(operands) => {
                let (facts, given) = (self.facts(operands[0].id), operands.len() - 1);
                if (facts.holds_scalar || !facts.arities.is_empty()) && !facts.arities.contains(&given) {
                    let message = format!("no function that can get here takes {given} arguments");
                    errors.push(Diagnostic::new(expr.span, message));
                }
            }
            _ => {}
        };
        for function in &program.functions {
            function.each_expression(&mut check);
        }
        errors
    }
}

/// Keeps the list sorted and without repeats.
fn merge<T: Ord>(list: &mut Vec<T>, more: Vec<T>) {
    if !more.is_empty() {
        list.extend(more);
        list.sort();
        list.dedup();
    }
}

impl<'a> Shapes<'a> {
    /// `enclosing` has the records that are waiting for this one's size.
    fn lay_out(&mut self, classes: &Unifier<'a>, root: Class, enclosing: &mut Vec<Class>) {
        let facts = &classes.facts[root];
        let fields = || {
            facts.parts.iter().filter_map(|(part, &class)| {
                if let Part::Field(name) = *part { Some((name, class)) } else { None }
            })
        };
        if fields().next().is_none() || self.layouts.contains_key(&root) {
            return;
        }
        let has_scalar = facts.holds_scalar || !facts.arities.is_empty() || !facts.holds_record;
        let suffixes = if has_scalar { vec![String::new()] } else { Vec::new() };
        let mut layout = Layout { has_scalar, suffixes, ..Layout::default() };
        enclosing.push(root);
        for (name, class) in fields() {
            let inner = self.roots[class];
            let can_wait = !enclosing.contains(&inner) && enclosing.len() < MAX_INLINE_DEPTH;
            if can_wait {
                self.lay_out(classes, inner, enclosing);
            }
            let inline =
                Some(self.of_class(inner)).filter(|inline| can_wait && inline.words <= MAX_INLINE_WORDS);
            let suffixes = &inline.unwrap_or(&self.scalar).suffixes;
            let (offset, words) = (layout.suffixes.len(), suffixes.len());
            layout.fields.insert(name, Field { offset, words, is_boxed: inline.is_none() });
            layout.suffixes.extend(suffixes.iter().map(|suffix| format!("_{name}{suffix}")));
            layout.has_box |= inline.is_none_or(|inline| inline.has_box);
        }
        enclosing.pop();
        self.layouts.insert(root, Layout { words: layout.suffixes.len(), ..layout });
    }
}
