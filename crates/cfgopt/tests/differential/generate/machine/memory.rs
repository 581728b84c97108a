//! Accesses of mixed widths to the same few bytes, by ways that hide more or less of where they lead.

use super::types::Ty;
use crate::generate::{Feature, Generator};

pub(super) const REGION: i64 = 32;
/// Objects are larger, so that a region may start inside one.
const OBJECT: i64 = 48;

impl Generator<'_> {
    /// Items of data that take exactly `OBJECT` bytes.
    fn items(&mut self) -> String {
        let (mut items, mut left, mut current) = (Vec::new(), OBJECT, Ty::I64);
        while left > 0 {
            let (ty, zeros) = (self.pick(&Ty::ALL), self.rng.i64(1..=left));
            let (item, size) = match self.rng.u8(..8) {
                0 if left >= 5 => ("\"a\\xff\u{e9}\\n\"".to_owned(), 5),
                1..5 if ty.size() <= left => {
                    current = ty;
                    (format!("{ty} {}", self.number(ty)), ty.size())
                }
                5 | 6 if current.size() <= left => (self.number(current), current.size()),
                _ => (format!("zero {zeros}"), zeros),
            };
            items.push(item);
            left -= size;
        }
        items.join(", ")
    }

    pub(super) fn declare_data(&mut self) {
        let align = self.pick(&["", " align 16", " align 64"]);
        emit!(self, "{}data bank{align} = {{{}}}", self.linkage(), self.items());
        emit!(self, "{}const pattern = {{{}}}", self.linkage(), self.items());
        emit!(
            self,
            "{}global cells[6] = {{{}, {}}}",
            self.linkage(),
            self.number(Ty::I64),
            self.number(Ty::I64)
        );
        if self.has(Feature::StoredAddresses) {
            let (kind, offset) = (self.pick(&["data", "const"]), self.rng.u8(..16));
            emit!(
                self,
                "{}{kind} links = {{i8 1, bank + {offset}, cells + 8, deposit, links}}",
                self.linkage()
            );
            emit!(self, "{}global lone = 4; {kind} to_lone = {{lone}}", self.linkage());
            emit!(self, "global chain[2] = {{bank + {offset}, cells + 1}}");
        }
    }

    pub(super) fn define_accessors(&mut self) {
        let (ty, offset) = (self.machine.shared, self.rng.u8(..4));
        emit!(
            self,
            "{}func fetch(at): {ty} {{; got = load {ty} at + {offset}; return got; }}",
            self.linkage()
        );
        emit!(
            self,
            "{}func deposit(at, given: {ty}) {{; store {ty} at + {offset}, given; }}",
            self.linkage()
        );
        emit!(self, "func hide(at) {{; return at; }}");
        if self.has(Feature::Linkage) {
            emit!(self, "func prepare() {{; store i16 bank + {}, 4660; }}", self.offset(Ty::I16));
        }
    }

    /// Statements that point `name` at `OBJECT` bytes, all written.
    fn object(&mut self, name: &str) -> String {
        let made = match self.rng.u8(..10) {
            0 | 1 => return format!("{name} = bank"),
            2 => return format!("{name} = bytes cells"),
            3 => return format!("whole_{name} = alloc {}; {name} = bytes whole_{name}", OBJECT / 8),
            4 if self.has(Feature::Libc) => return format!("{name} = call calloc({}, 4)", OBJECT / 4),
            5 if self.has(Feature::Libc) => format!("{name} = call malloc({OBJECT})"),
            6 => format!("{name} = alloca {OBJECT}"),
            _ => format!("{name} = slot {OBJECT}, {}", self.pick(&[8, 8, 16, 64])),
        };
        let filled = match self.rng.u8(..3) {
            0 => format!("memfill {name}, {}, {OBJECT}", self.pick(&["0", "a", "165"])),
            1 => format!("memcopy {name}, {}, {OBJECT}", self.pick(&["pattern", "bank"])),
            _ => {
                let store = |cell| format!("store i64 {name} + {}, {}", 8 * cell, self.value(Ty::I64));
                (0..OBJECT / 8).map(store).collect::<Vec<_>>().join("; ")
            }
        };
        format!("{made}; {filled}")
    }

    pub(super) fn make_regions(&mut self) {
        emit!(self, "{}", self.object("ra"));
        match self.rng.u8(..5) {
            0 => emit!(self, "rb = ra + {}", self.rng.i64(0..=OBJECT - REGION)),
            1 => emit!(self, "rb = call hide(ra); rb = rb + {}", self.rng.i64(0..4)),
            2 => emit!(self, "{}; rb = select a, ra, rb", self.object("rb")),
            _ => emit!(self, "{}", self.object("rb")),
        }
    }

    pub(super) fn show_region(&mut self) {
        let region = self.region();
        emit!(self, "low = load i64 {region}; high = load i64 {region} + 8; print low, high");
    }

    pub(super) fn region(&mut self) -> &'static str {
        self.pick(&["ra", "ra", "ra", "rb", "rb", "bank"])
    }

    /// Most accesses share the first few bytes.
    fn offset(&mut self, ty: Ty) -> i64 {
        match self.rng.u8(..4) {
            0 => self.rng.i64(0..=REGION - 16),
            1 => self.rng.i64(0..9),
            _ => ty.size() * self.rng.i64(0..(8 / ty.size()).max(2)),
        }
    }

    /// Statements to come first, and then an address with 8 bytes after it, as a load or store takes it.
    fn place(&mut self, ty: Ty) -> (String, String) {
        let (region, offset, shift) = (self.region(), self.offset(ty), self.rng.i64(-9..10));
        let index = format!("index = {} & {}; ", self.operand(), self.pick(&[1, 3, 4, 7]));
        match self.rng.u8(..12) {
            0 => (format!("near_by = {region} + {}; ", offset - shift), format!("near_by + {shift}")),
            1 => (
                format!("near_by = {region} + {}; near_by = near_by - 8; ", offset + 8),
                "near_by".to_owned(),
            ),
            2 => (index, format!("{region} + index")),
            3 => (format!("{index}near_by = {region} + index; "), format!("near_by + {offset}")),
            4 => (format!("{index}index = index + {offset}; "), format!("{region} + index")),
            // The narrow sum wraps, so it cannot be taken for an offset of 256 more.
            5 => {
                let wrapped =
                    "short«¦: i8» = (i8) index; short = short - 8; short = short + 8; index = zext i64 short";
                (format!("{index}{wrapped}; "), format!("{region} + index"))
            }
            _ if offset == 0 => (String::new(), region.to_owned()),
            _ => (String::new(), format!("{region} + {offset}")),
        }
    }

    /// The same, with the address in the variable `name`.
    pub(super) fn pointer(&mut self, name: &str) -> String {
        let (before, address) = self.place(Ty::I32);
        format!("{before}{name} = {address}")
    }

    fn access_type(&mut self) -> Ty {
        if self.one_in(3) { self.pick(&Ty::ALL) } else { self.some_type() }
    }

    fn volatility(&mut self) -> &'static str {
        if self.has(Feature::Volatiles) && self.one_in(5) { "volatile " } else { "" }
    }

    fn load_at(&mut self, ty: Ty, address: &str) -> String {
        let load = format!("load {}{ty} {address}", self.volatility());
        self.assignment(ty, &load)
    }

    fn store_at(&mut self, ty: Ty, address: &str) -> String {
        format!("store {}{ty} {address}, {}", self.volatility(), self.partner(ty))
    }

    pub(super) fn access_at(&mut self, ty: Ty, address: &str) -> String {
        if self.rng.bool() { self.load_at(ty, address) } else { self.store_at(ty, address) }
    }

    fn byte_access(&mut self) {
        let ty = self.access_type();
        let (before, address) = self.place(ty);
        match self.rng.u8(..16) {
            0 => {
                let offset = self.offset(ty);
                emit!(self, "{}", self.load_at(ty, &format!("pattern + {offset}")));
            }
            1 => emit!(self, "cells[{}] = {}", self.rng.u8(..2), self.operand()),
            2 => emit!(self, "{} = cells[{}]", self.var(), self.rng.u8(..2)),
            3 => emit!(self, "call deposit({}, {})", self.region(), self.value(self.machine.shared)),
            4 => {
                let call = format!("call fetch({})", self.region());
                self.assign(self.machine.shared, &call);
            }
            // Storing what was loaded is idle only if nothing comes between.
            5 => {
                let (held, other) = (ty.named("held"), self.access_type());
                let nearby = format!("{} + {}", self.region(), self.offset(other));
                let between = self.store_at(other, &nearby);
                emit!(self, "{before}{held} = load {ty} {address}; {between}; store {ty} {address}, {held}");
            }
            _ => emit!(self, "{before}{}", self.access_at(ty, &address)),
        }
    }

    pub(super) fn accesses(&mut self) {
        for _ in 0..self.rng.u8(1..5) {
            self.byte_access();
        }
    }

    /// Runs `middle` between accesses that it may or may not reach.
    pub(super) fn among_accesses(&mut self, middle: impl FnOnce(&mut Self)) {
        let ty = self.access_type();
        let address = format!("{} + {}", self.region(), self.offset(ty));
        if self.rng.bool() {
            emit!(self, "{}", self.access_at(ty, &address));
        }
        middle(self);
        if !self.one_in(3) {
            emit!(self, "{}", self.access_at(ty, &address));
        }
    }

    pub(super) fn block(&mut self) {
        self.among_accesses(|this| {
            let size = match this.rng.u8(..4) {
                0 => format!("{} & 7", this.operand()),
                _ => this.pick(&[0, 1, 2, 3, 4, 4, 7, 8, 8]).to_string(),
            };
            let (to, from) = (this.pointer("target"), this.pointer("origin"));
            match this.rng.u8(..6) {
                0 => emit!(this, "size = {size}; {to}; memfill target, {}, size", this.any_integer()),
                1 => emit!(this, "{to}; memfill target, {}, {}", this.edge(Ty::I16), this.rng.u8(..9)),
                2 => emit!(
                    this,
                    "target = rb + {}; memcopy target, {}, {}",
                    this.rng.u8(..8),
                    this.pick(&["ra", "pattern"]),
                    this.rng.u8(..25)
                ),
                3 => emit!(
                    this,
                    "origin = ra + {}; memcopy rb, origin, {}",
                    this.rng.u8(..8),
                    this.rng.u8(..25)
                ),
                _ => emit!(this, "size = {size}; {to}; {from}; memcopy target, origin, size"),
            }
        });
    }

    /// An access through an address that has been in memory, or has come about in another unusual way.
    pub(super) fn stored_address(&mut self) {
        self.among_accesses(|this| {
            let (region, at) = (this.region(), this.pick(&[0, 3, 8]));
            let kept = format!("holder = slot 32, 8; store i64 holder + {at}, {region}");
            let found = match this.rng.u8(..12) {
                // No code takes the address of this global.
                11 => {
                    let (ty, value) = (this.integer_type(), this.operand());
                    let access = this.access_at(ty, "found");
                    return emit!(this, "lone = {value}; found = load i64 to_lone; {access}; print lone");
                }
                0 => format!("{kept}; found = load i64 holder + {at}"),
                1 => format!(
                    "{kept}; moved = slot 16, 8; memcopy moved, holder, 16; found = load i64 moved + {at}"
                ),
                2 => format!("{kept}; moved = call hide(holder); found = load i64 moved + {at}"),
                3 => format!("found = load i64 links + {}", this.pick(&[1, 9])),
                4 => "found = load i64 links + 25; found = load i64 found + 1".to_owned(),
                5 => this.pick(&["found = chain[0]", "found = chain[1]; found = bytes found"]).to_owned(),
                6 => format!(
                    "first = expose ra; second = expose {region}; span = second - first; found = first + span"
                ),
                7 => format!("found = select {}, ra, rb", this.any_integer()),
                8 => {
                    let (ty, top) = (this.access_type(), this.label());
                    let step =
                        format!("walker = walker + {}; if walker ult stop_at goto {top}", this.rng.u8(1..5));
                    let access = this.access_at(ty, "walker");
                    format!(
                        "walker = {region}; stop_at = walker + 6; {top}: {access}; {step}; found = walker"
                    )
                }
                9 => format!("found = {region}; slack = found & 7; found = found - slack"),
                _ => {
                    let (ty, value) = (this.machine.shared, this.value(this.machine.shared));
                    return emit!(
                        this,
                        "callee = load i64 links + 17; call *callee({region}: int, {value}: {ty})"
                    );
                }
            };
            let ty = this.access_type();
            let address = format!("found + {}", this.offset(ty).min(8));
            emit!(this, "{found}; {}", this.access_at(ty, &address));
        });
    }

    pub(super) fn atomic(&mut self) {
        self.among_accesses(|this| {
            let ty = this.integer_type();
            let (seen, at) =
                (ty.named("seen"), format!("target = bank + {}", ty.size() * this.rng.i64(0..2)));
            let old = if this.rng.bool() { format!("load {ty} target") } else { this.value(ty) };
            let swap = format!("cas target, {seen}, {}", this.value(ty));
            emit!(this, "{at}; {seen}{} = {old}; {}", ty.note(), this.assignment(ty, &swap));
            if this.one_in(4) {
                emit!(this, "fence");
            }
        });
    }

    /// A slot whose address goes nowhere, which passes will want to keep in variables.
    pub(super) fn small_slot(&mut self) {
        let (ty, name) = (self.access_type(), format!("slot{}", self.label()));
        let (fields, size) = (self.rng.i64(1..3), ty.size());
        let stores: Vec<String> =
            (0..fields).map(|field| self.store_at(ty, &format!("{name} + {}", field * size))).collect();
        emit!(self, "{name} = slot {}, {size}; {}", fields * size, stores.join("; "));
        for _ in 0..self.rng.u8(1..5) {
            let other = Some(self.access_type())
                .filter(|other| other.size() <= fields * size && self.rng.bool())
                .unwrap_or(ty);
            let room = fields * size - other.size();
            let offset = if self.one_in(3) { self.rng.i64(0..=room) } else { self.pick(&[0, room]) };
            let access = match self.rng.u8(..10) {
                0 => format!("memfill {name}, {}, {}", self.operand(), self.rng.i64(0..=fields * size)),
                1 => format!("origin = {name} + {offset}; memcopy {name}, origin, {}", other.size()),
                _ => self.access_at(other, &format!("{name} + {offset}")),
            };
            match self.label() {
                skip if self.one_in(3) => {
                    emit!(self, "if {} goto {skip}; {access}; {skip}:", self.condition())
                }
                _ => self.lines.push(access),
            }
        }
        emit!(self, "{}", self.load_at(ty, &name));
    }

    /// Objects of the frame that must stay apart, or aligned.
    pub(super) fn frame_trap(&mut self) {
        let (value, top) = (self.operand(), self.label());
        match self.rng.u8(..4) {
            0 => emit!(
                self,
                "start = slot 8, 8; store i64 start, {value}; got = call chase(2, start); print got"
            ),
            1 => {
                let link = "node = alloca 16; store i64 node, list; store i64 node + 8, turn; list = node";
                let again = format!("turn = turn + 1; if turn < 3 goto {top}");
                let walk = "list = load i64 list; got = load i64 list + 8; print got";
                emit!(self, "list = 0; turn = 0; {top}: {link}; {again}; {walk}");
            }
            2 => {
                let align = self.pick(&[2, 16, 32, 256, 4096]);
                emit!(self, "odd = slot 3, {align}; slack = odd & {}; print slack", align - 1);
            }
            _ => emit!(self, "got = call scratch({value}); print got"),
        }
    }

    /// An `alloca` of a size that varies, which lives across other statements.
    pub(in crate::generate) fn scope(&mut self) {
        let name = format!("stretch{}", self.nesting);
        let filled = format!("memfill {name}, {}, size", self.operand());
        emit!(self, "size = {} & 295; size = size + 8; {name} = alloca size; {filled}", self.operand());
        self.statements(2);
        emit!(self, "got = load i64 {name}; slack = {name} & 15; print got, slack");
        if self.rng.bool() {
            emit!(self, "alloca_release {name}");
        }
    }

    /// A variable or a cell that is also reached by its bytes.
    pub(super) fn variable_in_memory(&mut self) {
        let ty = if self.rng.bool() { self.machine.shared } else { self.some_type() };
        let index = self.rng.u8(..4);
        let (variable, cell) = if ty == self.machine.shared && self.one_in(3) {
            (format!("narrow[{index}]"), format!("narrow + {index}"))
        } else {
            let variable = self.variable(ty);
            (variable.clone(), format!("&{variable}"))
        };
        let other = Some(self.access_type()).filter(|other| other.size() <= ty.size()).unwrap_or(ty);
        let address = format!("raw + {}", self.rng.i64(0..=ty.size() - other.size()));
        let cell_name = ty.named("cell");
        let mut steps = vec![self.access_at(other, &address), format!("{variable} = {}", self.value(ty))];
        steps.push(format!("*{cell_name} = {}", self.value(ty)));
        steps.push(self.assignment(ty, &variable));
        self.rng.shuffle(&mut steps);
        emit!(self, "{cell_name} = {cell}; raw = bytes {cell_name}; {}", steps.join("; "));
    }
}
