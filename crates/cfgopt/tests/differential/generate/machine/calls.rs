//! Calls with more arguments than registers, with `...` and with structs, and jumps out of them.

use fastrand::Rng;

use super::types::Ty;
use crate::generate::{Feature, Generator};

/// The types of a function's arguments.
#[derive(Clone)]
pub(super) struct Helper(Vec<Ty>);

impl Helper {
    /// Often so many of one kind that its registers run out.
    pub(super) fn random(rng: &mut Rng, choices: &[Ty]) -> Self {
        let favourite = choices[rng.usize(..choices.len())];
        let count = if rng.bool() { rng.usize(..4) } else { rng.usize(4..14) };
        Self(
            (0..count)
                .map(|_| if rng.bool() { favourite } else { choices[rng.usize(..choices.len())] })
                .collect(),
        )
    }

    /// Each with a comma after it.
    fn params(&self) -> String {
        self.0.iter().enumerate().map(|(index, ty)| format!("arg{index}: {ty}, ")).collect()
    }

    fn prints(&self) -> String {
        (0..self.0.len()).map(|index| format!("print arg{index}; ")).collect()
    }
}

#[derive(Clone)]
pub(super) struct Struct {
    text: String,
    /// Each number in it, with its offset. Of a union, those of its largest member.
    fields: Vec<(Ty, i64)>,
    size: i64,
    align: i64,
}

impl Struct {
    pub(super) fn random(rng: &mut Rng) -> Self {
        let choices =
            [&Ty::ALL[..], &Ty::ALL, &[Ty::F32], &[Ty::F64], &[Ty::F32, Ty::F64, Ty::I32], &[Ty::I8]]
                [rng.usize(..6)];
        let (mut members, mut fields, mut size, mut align) = (Vec::new(), Vec::new(), 0i64, 1);
        for _ in 0..rng.usize(1..5) {
            let ty = choices[rng.usize(..choices.len())];
            let (member, count) = match rng.u8(..10) {
                0 => (format!("{ty}[3]"), 3),
                1 => (format!("struct<{ty}, {ty}>"), 2),
                2 => (format!("union<i8, {ty}>"), 1),
                _ => (ty.to_string(), 1),
            };
            members.push(member);
            size = rounded_up(size, ty.size());
            fields.extend((0..count).map(|index| (ty, size + index * ty.size())));
            (size, align) = (size + count * ty.size(), align.max(ty.size()));
        }
        if rng.u8(..8) == 0 {
            members.push("align 16".to_owned());
            align = 16;
        }
        if rng.u8(..10) == 0 {
            members.push("memory".to_owned());
        }
        Self { text: format!("struct<{}>", members.join(", ")), fields, size: rounded_up(size, align), align }
    }

    /// The field that `alter` assigns.
    fn changed(&self) -> (Ty, i64) {
        self.fields[self.fields.len() / 2]
    }

    /// Statements that print each field of the struct in `name`.
    fn prints(&self, name: &str) -> String {
        let print = |&(ty, offset): &(Ty, i64)| {
            format!("; {0} = load {ty} inside + {offset}; print {0}", ty.named("field"))
        };
        format!("inside = (int) {name}{}", self.fields.iter().map(print).collect::<String>())
    }
}

fn rounded_up(size: i64, align: i64) -> i64 {
    (size + align - 1) / align * align
}

impl Generator<'_> {
    pub(super) fn define_helpers(&mut self) {
        let (many, record) = (self.machine.many.clone(), self.machine.record.clone());
        if self.has(Feature::Frames) {
            // A tail call must not reuse the slot that it is given, nor an inlined `alloca` outlive its call.
            let again = "own = slot 8, 8; store i64 own, left; got = load i64 earlier; print got";
            let call = "left = left - 1; got = call chase(left, own); return got";
            emit!(
                self,
                "func chase(left, earlier) {{; {again}; if left == 0 goto last; {call}; last: return got; }}"
            );
            let filled = "size = seed & 15; size = size + 8; room = alloca size; memfill room, seed, size";
            emit!(self, "func scratch(seed) {{; {filled}; got = load i64 room; return got; }}");
        }
        if self.has(Feature::ManyArguments) {
            let (ty, params, prints) = (self.machine.shared, many.params(), many.prints());
            let result = format!("last = last + {}; return last", self.literal(ty));
            emit!(self, "{}func many({params}last: {ty}): {ty} {{; {prints}{result}; }}", self.linkage());
        }
        if self.has(Feature::Structs) {
            let (text, (ty, offset)) = (&record.text, record.changed());
            emit!(
                self,
                "{}func alter({}given: {text}, last: {ty}): {text} {{",
                self.linkage(),
                many.params()
            );
            emit!(self, "{}{}", many.prints(), record.prints("given"));
            emit!(self, "inside = (int) given; store {ty} inside + {offset}, last");
            if self.rng.bool() {
                let copy = format!("own = slot {}, {}; memcopy own, inside, {0}", record.size, record.align);
                emit!(self, "{copy}; given = ({text}) own");
            }
            emit!(self, "return given; }}");
            self.define_quiet_helpers();
        }
        if self.has(Feature::Recursion) && self.has(Feature::Machine) {
            let ty = self.machine.shared;
            let (op, base) = (self.pick(&["+", "*", "-", "min", "max"]), self.literal(ty));
            let op = if ty.is_float() || self.rng.bool() { op } else { self.pick(&["&", "|", "^", "umin"]) };
            let down = format!("left = left - 1; rest = call gather(left, term); rest = rest {op} term");
            let body = format!("if left == 0 goto last; {down}; return rest; last: return {base}");
            emit!(self, "func gather(left, term: {ty}): {ty} {{; {body}; }}");
        }
        if self.has(Feature::Variadics) {
            let fetch = "list = slot 32, 8; va_start list; at = va_arg i64 list; got = load i64 at";
            emit!(self, "func follow(count, ...) {{; {fetch}; return got; }}");
            self.define_variadic();
        }
        if self.has(Feature::LongJumps) {
            emit!(self, "func leap(buffer, code: i32) {{; call longjmp(buffer, code); }}");
        }
        self.define_for_c();
    }

    /// These have no effects of their own, but each call reads a struct or makes one.
    fn define_quiet_helpers(&mut self) {
        let (text, (ty, offset)) = (self.machine.record.text.clone(), self.machine.record.changed());
        let (field, step) =
            (format!("inside = (int) given; field = load {ty} inside + {offset}"), self.literal(ty));
        emit!(self, "func echo(given: {text}): {text} {{; return given; }}");
        emit!(self, "func field_of(given: {text}): {ty} {{; {field}; return field; }}");
        emit!(self, "func read_from(at): {text} {{; given = ({text}) at; return given; }}");
        // Each call needs its own result, although it has no slot.
        let own = format!("own = call read_from(at); inside = (int) own; field = load {ty} at + {offset}");
        let change = format!("field = field + {step}; store {ty} inside + {offset}, field");
        let shown = format!("field = load {ty} at + {offset}; print field; if left == 0 goto last");
        let again = "left = left - 1; got = call descend(left, inside); return got; last: return 0";
        emit!(self, "func descend(left, at) {{; {own}; {change}; {shown}; {again}; }}");
    }

    /// Calls that look alike, with stores between them that decide their results.
    pub(super) fn call_quietly(&mut self) {
        let (ty, offset) = self.machine.record.changed();
        let (start, top, mut names) = (self.new_record(), self.label(), vec!["record"]);
        let mut steps = Vec::new();
        for _ in 0..self.rng.u8(2..7) {
            let name = self.pick(&names);
            steps.push(match self.rng.u8(..9) {
                0..3 if let Some(&result) = ["copied", "twice"].get(names.len() - 1) => {
                    names.push(result);
                    format!("{result} = call {}", self.pick(&["echo(record)", "read_from(place)"]))
                }
                0..5 => format!("inside = (int) {name}; store {ty} inside + {offset}, {}", self.value(ty)),
                5 => "got = call descend(2, place)".to_owned(),
                6 => self.machine.record.prints(name),
                _ => self.assignment(ty, &format!("call field_of({name})")),
            });
        }
        steps.push(self.machine.record.prints(names[self.rng.usize(..names.len())]));
        let (steps, turns) = (steps.join("; "), self.rng.u8(1..3));
        emit!(self, "{start}; turn = 0; {top}: {steps}; turn = turn + 1; if turn < {turns} goto {top}");
    }

    pub(super) fn call_recursive(&mut self) {
        let ty = self.machine.shared;
        let call = format!("call gather({}, {})", self.rng.u8(..4), self.value(ty));
        self.assign(ty, &call);
    }

    fn define_variadic(&mut self) {
        let (many, record) = (self.machine.many.clone(), self.machine.record.clone());
        let mut reads: Vec<String> = Vec::new();
        for ty in self.machine.variadic.0.clone() {
            reads.push(format!("{0} = va_arg {ty} list; print {0}", ty.named("next")));
            if self.one_in(6) {
                reads.push("copy = slot 32, 8; memcopy copy, list, 32; list = copy".to_owned());
            }
        }
        if self.has(Feature::Structs) {
            reads.push(format!("given = va_arg {} list; {}", record.text, record.prints("given")));
        }
        reads.push("last = va_arg i64 list; return last".to_owned());
        let start = "list = slot 32, 8; va_start list";
        if self.rng.bool() {
            emit!(self, "func read_all(list) {{; {}; }}", reads.join("; "));
            reads = vec!["last = call read_all(list); return last".to_owned()];
        }
        let header = format!("{}func varied({}count: i32, ...)", self.linkage(), many.params());
        emit!(self, "{header} {{; {start}; {}{}; }}", many.prints(), reads.join("; "));
    }

    /// Each with a comma after it. Those of an indirect call state their types.
    fn arguments_for(&mut self, helper: &Helper, is_indirect: bool) -> String {
        let argument =
            |&ty| if is_indirect { format!("{}: {ty}, ", self.value(ty)) } else { self.value(ty) + ", " };
        helper.0.iter().map(argument).collect()
    }

    pub(super) fn call_with_many(&mut self) {
        let (ty, is_indirect) = (self.machine.shared, self.has(Feature::IndirectCalls) && self.rng.bool());
        let (args, last) = (self.arguments_for(&self.machine.many.clone(), is_indirect), self.value(ty));
        if is_indirect {
            emit!(
                self,
                "callee = &many; {}",
                self.assignment(ty, &format!("call *callee({args}{last}: {ty}): {ty}"))
            );
        } else {
            self.assign(ty, &format!("call many({args}{last})"));
        }
    }

    /// Statements that make a struct in `record`.
    fn new_record(&mut self) -> String {
        let Struct { text, fields, size, align } = self.machine.record.clone();
        let store = |&(ty, offset): &(Ty, i64)| format!("store {ty} place + {offset}, {}; ", self.value(ty));
        let stores: String = fields.iter().map(store).collect();
        format!("place = slot {size}, {align}; {stores}record«¦: {text}» = ({text}) place")
    }

    pub(super) fn call_variadic(&mut self) {
        if self.one_in(4) {
            let [first, second] = [(); 2].map(|()| {
                format!("store i64 spot, {}; got = call follow(1, spot); print got", self.operand())
            });
            return emit!(self, "spot = slot 8, 8; {first}; {second}");
        }
        let is_indirect = self.has(Feature::IndirectCalls) && self.one_in(3);
        let [fixed, rest] = [self.machine.many.clone(), self.machine.variadic.clone()]
            .map(|helper| self.arguments_for(&helper, is_indirect));
        let (before, record) = match self.has(Feature::Structs) {
            true if is_indirect => {
                (self.new_record() + "; ", format!("record: {}, ", self.machine.record.text))
            }
            true => (self.new_record() + "; ", "record, ".to_owned()),
            false => Default::default(),
        };
        let (dest, last) = (self.var(), self.operand());
        if is_indirect {
            let args = format!("{fixed}1i32: i32, ..., {rest}{record}{last}: int");
            emit!(self, "{before}callee = &varied; {dest} = call *callee({args}): int");
        } else {
            emit!(self, "{before}{dest} = call varied({fixed}1i32, {rest}{record}{last})");
        }
    }

    /// The callee changes its copy, and so neither the argument nor an earlier result may change.
    pub(super) fn call_with_struct(&mut self) {
        let (record, mut steps) = (self.machine.record.clone(), vec![self.new_record()]);
        let mut names = vec!["record"];
        for result in ["altered", "again"].into_iter().take(self.rng.usize(1..=2)) {
            let args = self.arguments_for(&self.machine.many.clone(), false);
            let (given, last) = (self.pick(&names), self.value(record.changed().0));
            let call = format!("{result}«¦: {}» = call alter({args}{given}, {last})", record.text);
            steps.push(call);
            names.push(result);
        }
        if self.one_in(3) {
            // The result of one trip is the argument of the next.
            let (top, args) = (self.label(), self.arguments_for(&self.machine.many.clone(), false));
            let call = format!("altered = call alter({args}altered, {})", self.value(record.changed().0));
            steps.push(format!("turn = 0; {top}: {call}; turn = turn + 1; if turn < 2 goto {top}"));
        }
        self.lines.push(steps.join("; "));
        for name in names {
            if self.rng.bool() {
                emit!(self, "{}", record.prints(name));
            }
        }
    }

    /// Variables change between `setjmp` and `longjmp`, and must then have their latest values.
    pub(in crate::generate) fn long_jump(&mut self) {
        let (buffer, landed, done) = (format!("buffer{}", self.nesting), self.label(), self.label());
        let code = format!("code{}", self.nesting);
        emit!(self, "{buffer} = slot 512, 16; {code} = call setjmp({buffer}); if {code} goto {landed}");
        self.machine.buffers.push(buffer);
        for _ in 0..self.rng.u8(1..3) {
            self.statements(3);
            let (skip, target) = (self.label(), self.pick(&self.machine.buffers.clone()));
            let jump = format!("call {}({target}, {})", self.pick(&["longjmp", "leap"]), self.value(Ty::I32));
            emit!(self, "if {} goto {skip}; {jump}; {skip}:", self.condition());
        }
        self.machine.buffers.pop();
        emit!(self, "goto {done}; {landed}: print {code}, {}, {}; {done}:", self.var(), self.any_integer());
    }
}
