//! The part of TAC that `docs/machine.md` describes. Every statement here is defined for any values.
//!
//! Each function has a few variables of each type, and `ra` and `rb`, which point to at least
//! [`REGION`](memory::REGION) bytes that have been written, and may overlap.

mod calls;
mod libc;
mod loops;
mod memory;
mod numbers;
mod types;

use calls::{Helper, Struct};
use fastrand::Rng;
use types::Ty;

use super::{Feature, Features, Generator};

type Statement = fn(&mut Generator<'_>);

const STATEMENTS: [(Feature, Statement); 30] = [
    (Feature::Machine, |this| this.arithmetic()),
    (Feature::Machine, |this| this.arithmetic()),
    (Feature::Machine, |this| this.machine_unary()),
    (Feature::Machine, |this| this.show()),
    (Feature::Conversions, |this| this.conversions()),
    (Feature::Conversions, |this| this.conversions()),
    (Feature::Chains, |this| this.chain()),
    (Feature::Chains, |this| this.chain()),
    (Feature::Chains, |this| this.related_tests()),
    (Feature::Selects, |this| this.select()),
    (Feature::Bytes, |this| this.accesses()),
    (Feature::Bytes, |this| this.accesses()),
    (Feature::Bytes, |this| this.accesses()),
    (Feature::Bytes, |this| this.accesses()),
    (Feature::Blocks, |this| this.block()),
    (Feature::Blocks, |this| this.block()),
    (Feature::StoredAddresses, |this| this.stored_address()),
    (Feature::Volatiles, |this| this.atomic()),
    (Feature::Frames, |this| this.small_slot()),
    (Feature::Frames, |this| this.frame_trap()),
    (Feature::NarrowVariables, |this| this.variable_in_memory()),
    (Feature::ManyArguments, |this| this.call_with_many()),
    (Feature::Recursion, |this| this.call_recursive()),
    (Feature::Structs, |this| this.call_quietly()),
    (Feature::Variadics, |this| this.call_variadic()),
    (Feature::Structs, |this| this.call_with_struct()),
    (Feature::Structs, |this| this.call_with_struct()),
    (Feature::Libc, |this| this.call_c()),
    (Feature::Libc, |this| this.call_c()),
    (Feature::Lines, |this| {
        emit!(this, "#line {}{}", this.rng.u8(1..), this.pick(&["", " \"a.c\"", " \"b.h\""]))
    }),
];

/// What is decided once for a program.
pub(super) struct Plan {
    /// The types of its variables. With few, one statement often reads what the last has written.
    types: Vec<Ty>,
    /// The type of the global variable `shared`, and that of the cells of `narrow`.
    shared: Ty,
    many: Helper,
    variadic: Helper,
    record: Struct,
    /// The counters of the enclosing loops.
    counters: Vec<(Ty, String)>,
    /// The buffers of the enclosing calls of `setjmp`.
    buffers: Vec<String>,
}

impl Plan {
    pub(super) fn random(rng: &mut Rng, features: Features) -> Self {
        let mut types: Vec<Ty> = (0..rng.usize(1..4)).map(|_| Ty::INTEGERS[rng.usize(..4)]).collect();
        if features.has(Feature::Singles) {
            types.extend([Ty::F32, Ty::F64].into_iter().filter(|_| rng.u8(..4) > 0));
        }
        let (shared, record) = (types[rng.usize(..types.len())], Struct::random(rng));
        let (many, variadic) = (Helper::random(rng, &Ty::ALL), Helper::random(rng, &Ty::PROMOTED));
        Self { types, shared, many, variadic, record, counters: Vec::new(), buffers: Vec::new() }
    }
}

impl Generator<'_> {
    pub(super) fn machine_statement(&mut self) {
        self.pick_enabled(&STATEMENTS).expect("some need no other feature")(self);
    }

    pub(super) fn linkage(&mut self) -> &'static str {
        if self.has(Feature::Linkage) { self.pick(&["", "export ", "private "]) } else { "" }
    }

    /// For a program that may have unreachable code, through which no type flows.
    pub(super) fn annotate_machine_types(&mut self) {
        for ty in Ty::ALL {
            let (optional, stated) = (ty.note(), format!(": {ty}"));
            for line in self.lines.iter_mut().filter(|line| line.contains(&optional)) {
                *line = line.replace(&optional, &stated);
            }
        }
    }

    fn has_regions(&self) -> bool {
        use Feature::{Blocks, Bytes, Libc, StoredAddresses, Volatiles};
        [Bytes, Blocks, StoredAddresses, Volatiles, Libc].into_iter().any(|feature| self.has(feature))
    }

    pub(super) fn machine_declarations(&mut self) {
        self.declare_c();
        if self.has(Feature::WrappingLoops) {
            emit!(self, "data naught = {{zero 8}}");
        }
        if self.has_regions() {
            self.declare_data();
        }
        if self.has(Feature::NarrowVariables) {
            let ty = self.machine.shared;
            emit!(self, "{}global shared: {ty} = {}", self.linkage(), self.number(ty));
            emit!(
                self,
                "{}global narrow[4]: {ty} = {{{}, {}}}",
                self.linkage(),
                self.number(ty),
                self.number(ty)
            );
        }
        if self.has_regions() && self.has(Feature::Linkage) {
            emit!(self, "constructor prepare");
        }
    }

    pub(super) fn machine_functions(&mut self) {
        if self.has_regions() {
            self.define_accessors();
        }
        self.define_helpers();
    }

    pub(super) fn machine_prologue(&mut self) {
        if !self.has(Feature::Machine) {
            return;
        }
        for ty in Ty::ALL
            .into_iter()
            .filter(|&ty| ty != Ty::I64 && self.machine.types.contains(&ty))
            .collect::<Vec<_>>()
        {
            for name in ty.variables() {
                let value = match self.rng.u8(..3) {
                    0 => self.literal(ty),
                    _ => format!("({ty}) {}", self.pick(&["a", "b"])),
                };
                // One annotation covers every use of the name.
                emit!(
                    self,
                    "{name}{} = {value}",
                    if self.rng.bool() { format!(": {ty}") } else { ty.note() }
                );
            }
        }
        if self.has_regions() {
            self.make_regions();
        }
    }

    pub(super) fn machine_epilogue(&mut self) {
        if self.has(Feature::Machine) {
            self.show();
            self.show();
        }
        if self.has_regions() && self.rng.bool() {
            self.show_region();
        }
    }

    fn show(&mut self) {
        let ty = self.some_type();
        emit!(self, "print {}, {}", self.variable(ty), self.variable(ty));
    }

    fn some_type(&mut self) -> Ty {
        self.machine.types[self.rng.usize(..self.machine.types.len())]
    }

    fn integer_type(&mut self) -> Ty {
        Some(self.some_type()).filter(|ty| !ty.is_float()).unwrap_or(self.machine.types[0])
    }

    /// A variable to assign. For a type that the program has none of, nothing but `print` reads it.
    fn variable(&mut self, ty: Ty) -> String {
        match ty {
            Ty::I64 => self.var().to_owned(),
            _ if self.has(Feature::NarrowVariables) && ty == self.machine.shared && self.one_in(6) => {
                "shared".to_owned()
            }
            _ => self.pick(&ty.variables()),
        }
    }

    fn has_variables(&self, ty: Ty) -> bool {
        ty == Ty::I64 || self.machine.types.contains(&ty)
    }

    /// A variable to read, or a literal if the program has none of the type.
    fn source(&mut self, ty: Ty) -> String {
        let counters = self.machine.counters.iter().filter(|(own, _)| *own == ty);
        match self.rng.choice(counters.map(|(_, name)| name.clone()).collect::<Vec<_>>()) {
            Some(counter) if self.rng.bool() => counter,
            _ if self.has_variables(ty) => self.variable(ty),
            _ => self.literal(ty),
        }
    }

    fn value(&mut self, ty: Ty) -> String {
        if self.one_in(3) { self.literal(ty) } else { self.source(ty) }
    }

    pub(super) fn any_integer(&mut self) -> String {
        let ty = self.integer_type();
        self.source(ty)
    }

    /// Statements that give `value` to a variable, and often show it.
    fn assignment(&mut self, ty: Ty, value: &str) -> String {
        let dest = self.variable(ty);
        let shown =
            if self.has_variables(ty) && self.rng.bool() { String::new() } else { format!("; print {dest}") };
        format!("{dest} {} {value}{shown}", self.pick(&["=", "=", "=", "«:=¦=»"]))
    }

    fn assign(&mut self, ty: Ty, value: &str) {
        let line = self.assignment(ty, value);
        self.lines.push(line);
    }
}
