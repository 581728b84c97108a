//! Flattens the tree into statements, from left to right. A value is a list of words.

use cfgopt_formats::{Diagnostic, Diagnostics};
use cfgopt_ir::{
    BinaryOp, BuildError, FunctionBuilder, Module, ModuleBuilder, Pos, Symbol, Type, Value, Variable,
};

use crate::ast::{Expr, ExprKind, Function, Program, Statement};
use crate::names::{Meaning, Names};
use crate::shapes::{Field, Shapes};

const INT: Type = Type::INT;

pub(crate) fn lower(
    program: &Program<'_>,
    names: &Names,
    shapes: &Shapes<'_>,
) -> Result<Module, Diagnostics> {
    let mut errors = Vec::new();
    let built = build(program, names, shapes, &mut errors);
    Diagnostics::check(errors)?;
    let mut module = built.map_err(|error| {
        Diagnostic::new(Pos { line: error.line.unwrap_or(0), column: 1 }, error.misuse.to_string())
    })?;
    module.conventions.reads_missing_arguments = true;
    Ok(module)
}

fn build(
    program: &Program<'_>,
    names: &Names,
    shapes: &Shapes<'_>,
    errors: &mut Vec<Diagnostic>,
) -> Result<Module, BuildError> {
    let mut module = ModuleBuilder::new();
    let main = program.functions.iter().position(|function| function.name.text == "main");
    // The program's `main` prints its result, so if it is also called, that is left to a new one.
    let called_main = main.filter(|&main| names.is_mentioned(main));
    let mut symbols = Vec::new();
    for (index, function) in program.functions.iter().enumerate() {
        let mut words = Vec::new();
        for (nth, param) in function.params.iter().enumerate() {
            words.extend(shapes.of_variable(index, nth).word_names(param.text));
        }
        let name = if Some(index) == called_main { "main.body" } else { function.name.text };
        let params: Vec<_> = words.iter().map(|word| (word.as_str(), INT)).collect();
        symbols.push(module.function(name, &params, INT)?);
        let has_record = words.len() > function.params.len() || !shapes.of(&function.result).has_scalar;
        if Some(index) == main && has_record {
            let message = "the parameters and result of `main` must be integers";
            errors.push(Diagnostic::new(function.name.span, message));
        }
    }
    let widest =
        program.functions.iter().map(|function| shapes.of(&function.result).words).max().unwrap_or(1);
    let results = if widest > 1 { Some(module.array("result.words", INT, widest as u64)?) } else { None };
    for (index, function) in program.functions.iter().enumerate() {
        let f = module.define(symbols[index]);
        let lowering =
            Lowering { f, names, shapes, symbols: &symbols, results, homes: Vec::new(), labels: 0, errors };
        lowering.function(index, function, Some(index) == main && called_main.is_none())?;
    }
    if let Some(index) = called_main {
        let params: Vec<_> = program.functions[index].params.iter().map(|param| (param.text, INT)).collect();
        let start = module.function("main", &params, INT)?;
        let mut f = module.define(start);
        let args: Vec<Value> = f.params().iter().map(|&param| param.into()).collect();
        let result = f.call(symbols[index], &args);
        f.print(&[result]);
        f.ret(0);
        f.finish()?;
    }
    module.finish()
}

/// Where a value is kept.
#[derive(Clone)]
enum Place {
    Variables(Vec<Variable>),
    /// A variable whose address is taken, and which a call may therefore change.
    Addressed(Variable),
    Memory {
        base: Value,
        offset: usize,
        words: usize,
    },
    /// Behind the one word of another place. The box is shared by copies, and so is never changed.
    Boxed {
        pointer: Box<Place>,
        words: usize,
        part: std::ops::Range<usize>,
    },
    /// Nowhere: it has only been computed.
    Computed(Vec<Value>),
}

impl Place {
    fn part(self, offset: usize, words: usize) -> Self {
        match self {
            Self::Variables(all) => Self::Variables(all[offset..offset + words].to_vec()),
            Self::Computed(all) => Self::Computed(all[offset..offset + words].to_vec()),
            Self::Addressed(_) => self,
            Self::Memory { base, offset: start, .. } => Self::Memory { base, offset: start + offset, words },
            Self::Boxed { pointer, words: all, part } => {
                Self::Boxed { pointer, words: all, part: part.start + offset..part.start + offset + words }
            }
        }
    }
}

struct Lowering<'m, 'p> {
    f: FunctionBuilder<'m>,
    names: &'p Names,
    shapes: &'p Shapes<'p>,
    symbols: &'p [Symbol],
    /// Where a function leaves the words of its result, other than the first.
    results: Option<Symbol>,
    /// One for each parameter and local.
    homes: Vec<Place>,
    labels: u32,
    errors: &'p mut Vec<Diagnostic>,
}

impl Lowering<'_, '_> {
    fn function(
        mut self,
        index: usize,
        function: &Function<'_>,
        prints_result: bool,
    ) -> Result<(), BuildError> {
        self.f.at(function.name.span.pos.line, function.name.span.pos.column);
        let mut params = self.f.params().to_vec().into_iter();
        for (nth, name) in function.variables().enumerate() {
            let names = self.shapes.of_variable(index, nth).word_names(name.text);
            let words: Vec<Variable> =
                names.map(|name| params.next().unwrap_or_else(|| self.f.variable(&name, INT))).collect();
            let home = match words[..] {
                _ if !self.names.is_addressed[index][nth] => Place::Variables(words),
                [only] => Place::Addressed(only),
                _ => {
                    let is_param = nth < function.params.len();
                    let start = |&word| if is_param { Value::from(word) } else { 0.into() };
                    let values: Vec<Value> = words.iter().map(start).collect();
                    Place::Memory { base: self.allocate(&values), offset: 0, words: words.len() }
                }
            };
            self.homes.push(home);
        }
        self.statements(&function.body);
        self.at(&function.result);
        let result = self.words(&function.result);
        if let Some(results) = self.results {
            for (word, &value) in (1..).zip(&result[1..]) {
                self.f.store(results, word, value);
            }
        }
        for home in &self.homes {
            if let Place::Memory { base, .. } = *home {
                self.f.free(base);
            }
        }
        if prints_result {
            self.f.print(&result[..1]);
        }
        self.f.ret(if prints_result { 0.into() } else { result[0] });
        self.f.finish()
    }

    fn at(&mut self, expr: &Expr<'_>) {
        self.f.at(expr.span.pos.line, expr.span.pos.column);
    }

    fn labels<const N: usize>(&mut self, stems: [&str; N]) -> [cfgopt_ir::Label; N] {
        self.labels += 1;
        stems.map(|stem| self.f.label(&format!("{stem}{}", self.labels)))
    }

    fn statements(&mut self, statements: &[Statement<'_>]) {
        for statement in statements {
            self.at(statement.expressions().next().expect("every statement has one"));
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &Statement<'_>) {
        match statement {
            Statement::Assign(place, value) => {
                let (place, words) = (self.place(place), self.words(value));
                self.write(&place, words);
            }
            Statement::Output(value) => {
                let value = self.scalar(value);
                self.f.print(&[value]);
            }
            Statement::Error(value) => {
                let (value, after) = (self.scalar(value), self.f.label(""));
                self.f.throw(value);
                self.f.place(after);
            }
            Statement::If(condition, then, otherwise) => {
                let ([other, end], condition) = (self.labels(["else", "endif"]), self.scalar(condition));
                self.f.jump_unless(condition, if otherwise.is_empty() { end } else { other });
                self.statements(then);
                if !otherwise.is_empty() {
                    self.f.jump(end);
                    self.f.place(other);
                    self.statements(otherwise);
                }
                self.f.place(end);
            }
            Statement::While(condition, body) => {
                let [top, end] = self.labels(["while", "done"]);
                self.f.place(top);
                let condition = self.scalar(condition);
                self.f.jump_unless(condition, end);
                self.statements(body);
                self.f.jump(top);
                self.f.place(end);
            }
        }
    }

    fn scalar(&mut self, expr: &Expr<'_>) -> Value {
        if !self.shapes.of(expr).has_scalar {
            let message = "this is a record, where an integer, pointer or function is needed";
            self.errors.push(Diagnostic::new(expr.span, message));
        }
        let place = self.place(expr).part(0, 1);
        self.read(&place)[0]
    }

    fn words(&mut self, expr: &Expr<'_>) -> Vec<Value> {
        let place = self.place(expr);
        self.read(&place)
    }

    /// Evaluates as much of `expr` as is needed to know where its value is.
    fn place(&mut self, expr: &Expr<'_>) -> Place {
        let words = self.shapes.of(expr).words;
        let first = match (&expr.kind, self.names.of(expr)) {
            (ExprKind::Name(_), Some(Meaning::Variable(index))) => return self.homes[index].clone(),
            (ExprKind::Deref(pointer), _) => {
                return Place::Memory { base: self.scalar(pointer), offset: 0, words };
            }
            (ExprKind::Field(record, name), _) => {
                let Field { offset, words: room, is_boxed } = self.shapes.of(record).fields[name];
                let field = self.place(record).part(offset, room);
                if is_boxed {
                    return Place::Boxed { pointer: Box::new(field), words, part: 0..words };
                }
                return field;
            }
            (ExprKind::Record(fields, values), _) => {
                let mut record = vec![0.into(); words];
                for (name, value) in fields.iter().zip(values) {
                    let (field, value) = (self.shapes.of(expr).fields[name.text], self.words(value));
                    let value = if field.is_boxed { vec![self.allocate(&value)] } else { value };
                    record[field.offset..field.offset + field.words].copy_from_slice(&value);
                }
                return Place::Computed(record);
            }
            (ExprKind::Call(operands), _) => return Place::Computed(self.call(operands, words)),
            (_, Some(Meaning::Function(index))) => self.symbols[index].into(),
            (_, Some(Meaning::Variable(index))) => match self.homes[index] {
                Place::Addressed(variable) => self.f.address_of(variable),
                Place::Memory { base, .. } => base,
                _ => unreachable!("a variable whose address is taken is in memory"),
            },
            (&ExprKind::Number(value), _) => value.into(),
            (ExprKind::Input, _) => self.f.read(INT),
            (ExprKind::Alloc(value), _) => {
                let value = self.words(value);
                self.allocate(&value)
            }
            (ExprKind::Binary(op, operands), _) => self.binary(expr, *op, operands),
            (ExprKind::Null | ExprKind::Name(_) | ExprKind::AddressOf(_), _) => 0.into(),
        };
        Place::Computed(std::iter::once(first).chain(std::iter::repeat(0.into())).take(words).collect())
    }

    fn binary(&mut self, expr: &Expr<'_>, op: BinaryOp, [lhs, rhs]: &[Expr<'_>; 2]) -> Value {
        let join = match op {
            BinaryOp::Eq => BinaryOp::And,
            BinaryOp::Ne => BinaryOp::Or,
            _ => {
                let (lhs, rhs) = (self.scalar(lhs), self.scalar(rhs));
                self.at(expr);
                return self.f.binary(op, lhs, rhs);
            }
        };
        if self.shapes.of(lhs).has_box && !matches!(rhs.kind, ExprKind::Null | ExprKind::Number(_)) {
            let message = "records that can contain themselves, or are very large, cannot be compared";
            self.errors.push(Diagnostic::new(expr.span, message));
        }
        let pairs = self.words(lhs).into_iter().zip(self.words(rhs));
        let tests: Vec<Value> = pairs.map(|(lhs, rhs)| self.f.binary(op, lhs, rhs)).collect();
        tests[1..].iter().fold(tests[0], |all, &test| self.f.binary(join, all, test))
    }

    fn call(&mut self, operands: &[Expr<'_>], words: usize) -> Vec<Value> {
        let callee = self.scalar(&operands[0]);
        let args: Vec<Value> = operands[1..].iter().flat_map(|arg| self.words(arg)).collect();
        let first = match self.names.of(&operands[0]) {
            Some(Meaning::Function(index)) => self.f.call(self.symbols[index], &args),
            _ => self.f.call_indirect(INT, callee, &args),
        };
        let rest = (1..words as i64)
            .map(|word| self.results.map_or(0.into(), |results| self.f.load(INT, results, word)));
        std::iter::once(first).chain(rest).collect()
    }

    fn allocate(&mut self, values: &[Value]) -> Value {
        let base = self.f.alloc(values.len() as i64);
        for (word, &value) in (0..).zip(values).filter(|&(_, &value)| value != 0.into()) {
            self.f.store(base, word, value);
        }
        base
    }

    fn read(&mut self, place: &Place) -> Vec<Value> {
        match *place {
            Place::Variables(ref words) => words.iter().map(|&word| word.into()).collect(),
            Place::Computed(ref words) => words.clone(),
            Place::Addressed(variable) => vec![self.f.copy(variable)],
            Place::Memory { base, offset, words } => {
                (offset..offset + words).map(|word| self.f.load(INT, base, word as i64)).collect()
            }
            Place::Boxed { ref pointer, ref part, .. } => {
                let base = self.read(pointer)[0];
                self.read(&Place::Memory { base, offset: part.start, words: part.len() })
            }
        }
    }

    fn write(&mut self, place: &Place, mut values: Vec<Value>) {
        match *place {
            Place::Variables(ref words) => {
                // In `r = {a: r.b, b: r.a}`, a word is needed after it has been assigned.
                for (index, value) in values.iter_mut().enumerate() {
                    if words[..index].iter().any(|&word| *value == word.into()) {
                        *value = self.f.copy(*value);
                    }
                }
                for (&word, value) in words.iter().zip(values) {
                    self.f.assign(word, value);
                }
            }
            Place::Addressed(variable) => self.f.assign(variable, values[0]),
            Place::Memory { base, offset, .. } => {
                for (word, value) in (offset as i64..).zip(values) {
                    self.f.store(base, word, value);
                }
            }
            Place::Boxed { ref pointer, words, ref part } => {
                if part.len() < words {
                    let mut whole =
                        self.read(&Place::Boxed { pointer: pointer.clone(), words, part: 0..words });
                    whole[part.clone()].copy_from_slice(&values);
                    values = whole;
                }
                let new_box = self.allocate(&values);
                self.write(pointer, vec![new_box]);
            }
            Place::Computed(_) => unreachable!("only places are assigned"),
        }
    }
}
