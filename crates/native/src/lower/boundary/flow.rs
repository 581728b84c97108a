//! Follows addresses through the program, to find one of C's that is used as that of a cell, and that of a
//! cell on its way to a function of which nothing is known. Both need a declaration.
//!
//! An access whose address can only be C's is refused. One whose address may be is checked as it runs.

use cfgopt_analysis::{DefUse, Node};
use cfgopt_ir::{
    Address, BinaryOp, Builtin, Call, Condition, Const, Cursor, Declaration, EntityRef, Function, Inst,
    Module, Operand, Pos, Raw, Set, Site, Storage, Symbol, Table, Terminator, Type, UnaryOp,
};
use cfgopt_target::c_library::{CSignature, CType};
use rustc_hash::FxHashMap;

use super::callbacks::{address_taken, mismatch};
use super::callee::{Callee, Types};
use super::reach::{Graph, Link, Place};
use super::values::is_tagged;
use super::{Boundary, Refusal};

/// Something that the program does with addresses.
struct Use {
    function: usize,
    site: Site,
    pos: Pos,
    kind: UseKind,
}

enum UseKind {
    /// The sum of the operands is taken for the address of a cell.
    Cell([(Operand, Place); 2]),
    /// The arguments of an undeclared function that is not the library's.
    Undeclared { callee: Symbol, types: Types, args: Vec<Place> },
}

pub(super) fn check(boundary: &Boundary<'_>, module: &mut Module) -> Result<(), Refusal> {
    let own = &module.functions[..boundary.own_functions];
    let uses_cells = |func: &Function| func.all_stmts().any(|stmt| cell_operands(stmt.inst).is_some());
    let is_at_risk = |callee: &Callee| match &callee.prototype {
        Some(theirs) => {
            theirs.result == CType::Pointer || theirs.params.iter().any(|ty| matches!(ty, CType::Function(_)))
        }
        None => callee.declared.is_none(),
    };
    if !boundary.own_callees().any(is_at_risk) || !boundary.has_cells && !own.iter().any(uses_cells) {
        return Ok(());
    }
    let mut flow = Flow::new(boundary, module);
    for (index, func) in own.iter().enumerate() {
        flow.function(index, func);
    }
    flow.connect_callers();
    let (mut guards, Flow { graph, uses, advice, .. }) = (FxHashMap::default(), flow);
    let reached = graph.solve();
    for Use { function, site, pos, kind } in uses {
        match kind {
            UseKind::Cell(parts) => {
                let [base, index] = parts.map(|(_, place)| reached[place]);
                let Some(source) = base.of_c.or(index.of_c) else { continue };
                if !base.may_be_cell && !index.may_be_cell {
                    return Err(Refusal { pos, message: advice[source].clone() });
                }
                let of_function: &mut Vec<Guard<'_>> = guards.entry(function).or_default();
                of_function.push(Guard {
                    site,
                    parts: parts.map(|(operand, _)| operand),
                    message: &advice[source],
                });
            }
            UseKind::Undeclared { callee, mut types, args }
                if args.iter().any(|&arg| reached[arg].is_made_cell) =>
            {
                for (ty, _) in types.args.iter_mut().zip(args).filter(|&(_, arg)| reached[arg].is_made_cell) {
                    *ty = Type::INT.pointer();
                }
                let callee = boundary.callee(callee).expect("it is C's");
                let message = format!(
                    "`{}` is given the address of a cell; declare it as `{}`, \
                     or without `ptr<int>` if it only keeps that",
                    callee.name,
                    callee.declaration(&types)
                );
                return Err(Refusal { pos, message });
            }
            UseKind::Undeclared { .. } => {}
        }
    }
    for (function, guards) in guards {
        add_guards(boundary, &mut module.functions[function], &guards);
    }
    Ok(())
}

fn cell_operands(inst: Inst) -> Option<[Operand; 2]> {
    match inst {
        Inst::Load { addressing, base, index, .. } | Inst::Store { addressing, base, index, .. } => {
            (!addressing.counts_bytes()).then_some([base, index])
        }
        Inst::Free { pointer } => Some([pointer, Operand::ZERO]),
        _ => None,
    }
}

struct Guard<'a> {
    site: Site,
    parts: [Operand; 2],
    message: &'a str,
}

/// The guards are in the order of their statements.
fn add_guards(boundary: &Boundary<'_>, func: &mut Function, guards: &[Guard<'_>]) {
    let ids: Vec<_> = func.blocks().flat_map(|block| func.inst_ids(block)).collect();
    let mut guards = guards.iter().filter(|guard| guard.site != Site::Terminator).peekable();
    let mut sites = ids.into_iter().map(Site::Stmt);
    let inst = |at: &mut Cursor<'_>, inst| {
        let site = sites.next();
        while let Some(&Guard { parts: [base, index], message, .. }) =
            guards.next_if(|guard| Some(guard.site) == site)
        {
            let address = at.compute(BinaryOp::Add, base, index);
            let is_cell = is_tagged(at, address);
            at.when(Condition::Compare(BinaryOp::Eq, is_cell, Operand::ZERO), |at| {
                Raw(at.func).set_cold(at.block);
                at.when(Condition::NonZero(address), |at| boundary.runtime.fault(at, message));
            });
        }
        at.push(inst);
    };
    Cursor::rewrite(func, inst, |_| {});
}

struct Flow<'a> {
    boundary: &'a Boundary<'a>,
    module: &'a Module,
    graph: Graph,
    /// Holds no address.
    nothing: Place,
    /// Holds the addresses that the program makes.
    made: Place,
    /// Stands for every cell and byte.
    memory: Place,
    /// Stands for the values of all indirect calls, once there is one.
    indirect: Option<Place>,
    /// A global's value or a function's result, which its parameters follow.
    symbols: Table<Symbol, Place>,
    /// The ways in which C calls back, each with the function if that is known.
    callbacks: Vec<(CSignature, Option<Symbol>)>,
    uses: Vec<Use>,
    /// What to do about each source of C's pointers.
    advice: Vec<String>,
}

impl<'a> Flow<'a> {
    fn new(boundary: &'a Boundary<'a>, module: &'a Module) -> Self {
        let mut graph = Graph::default();
        let [nothing, made, memory] = [(); 3].map(|()| graph.add(1));
        graph.makes_cells(made);
        graph.link(made, memory, Link::Uncertain);
        let params =
            |declared: &Declaration| declared.signature().map_or(0, |signature| signature.params.len());
        let symbols = module.symbols.iter().map(|(.., declared)| graph.add(1 + params(declared))).collect();
        let (callbacks, uses, advice) = Default::default();
        Self {
            boundary,
            module,
            graph,
            nothing,
            made,
            memory,
            indirect: None,
            symbols,
            callbacks,
            uses,
            advice,
        }
    }

    fn param(&self, function: Symbol, nth: usize) -> Place {
        self.symbols[function].plus(1 + nth)
    }

    fn function(&mut self, index: usize, func: &Function) {
        let (graph, own) =
            (func.analysis::<DefUse>(), func.symbol().expect("a fragment is a function by now"));
        let first = self.graph.add(graph.nodes().len());
        let place = |node: Node| first.plus(node.index());
        for node in graph.nodes() {
            let (site, block) = (graph.site(node), graph.block(node));
            let (mut inputs, mut operands) = (graph.inputs(node).iter(), Vec::new());
            let mut note = |operand: Operand| {
                let input = operand.var().filter(|&var| func.is_register(var)).and_then(|_| inputs.next());
                operands.push((
                    operand,
                    input.map_or_else(|| self.place_of(func, operand), |&input| place(input)),
                ));
            };
            let (inst, pos) = match (site, func.terminator(block)) {
                (Site::Stmt(id), _) => (func[id].inst, func[id].pos),
                (Site::Terminator, Terminator::Invoke(call)) => {
                    (Inst::Call(call), func.terminator_pos(block))
                }
                (Site::Terminator, end @ (Terminator::Return(Some(value)) | Terminator::Throw(value))) => {
                    note(value);
                    let to =
                        if matches!(end, Terminator::Throw(_)) { self.memory } else { self.symbols[own] };
                    self.graph.link(operands[0].1, to, Link::Same);
                    continue;
                }
                (Site::Initial, _) => {
                    if let Some(nth) =
                        func.params().iter().position(|&param| Some(param) == graph.defines(node))
                    {
                        self.graph.link(self.param(own, nth), place(node), Link::Same);
                    }
                    continue;
                }
                _ => {
                    graph
                        .inputs(node)
                        .iter()
                        .for_each(|&input| self.graph.link(place(input), place(node), Link::Same));
                    continue;
                }
            };
            func.each_operand(&inst, note);
            let in_memory = inst.dest().filter(|&dest| !func.is_register(dest));
            let dest = in_memory.map_or(place(node), |dest| self.place_of(func, dest.into()));
            let kinds = self.inst(func, inst, &operands, dest);
            self.uses.extend(kinds.into_iter().map(|kind| Use { function: index, site, pos, kind }));
        }
        for (nth, &param) in func.params().iter().enumerate().filter(|&(_, &param)| !func.is_register(param))
        {
            self.graph.link(self.param(own, nth), self.place_of(func, param.into()), Link::Same);
        }
    }

    /// For a constant, or a variable in memory.
    fn place_of(&self, func: &Function, operand: Operand) -> Place {
        match (operand.var().map(|var| func[var].storage), func.const_of(operand)) {
            (Some(Storage::Global(symbol)), _) => self.symbols[symbol],
            (Some(_), _) => self.memory,
            (_, Some(Const::Array(_))) => self.made,
            (_, Some(Const::Symbol(symbol))) => self.address_of(symbol),
            _ => self.nothing,
        }
    }

    fn address_of(&self, symbol: Symbol) -> Place {
        if matches!(self.module.symbols[symbol], Declaration::Array { .. }) {
            self.made
        } else {
            self.nothing
        }
    }

    fn inst(
        &mut self,
        func: &Function,
        inst: Inst,
        operands: &[(Operand, Place)],
        dest: Place,
    ) -> Vec<UseKind> {
        let (memory, value) = (self.memory, |nth: usize| operands[nth].1);
        let mut link_all = |operands: &[(Operand, Place)], link| {
            operands.iter().for_each(|&(_, from)| self.graph.link(from, dest, link));
        };
        match inst {
            Inst::Call(call) => return self.call(func, call, &operands[1..], dest),
            Inst::Copy { .. } | Inst::Binary { op: BinaryOp::Add, .. } => link_all(operands, Link::Same),
            Inst::Builtin { op: Builtin::Select, .. } => link_all(&operands[1..], Link::Same),
            // It may be the distance between two addresses.
            Inst::Binary { op: BinaryOp::Sub, rhs, .. } => {
                link_all(
                    &operands[..1],
                    if func.word_of(rhs).is_some() { Link::Same } else { Link::Uncertain },
                );
                link_all(&operands[1..], Link::Computed);
            }
            Inst::Unary { op: UnaryOp::Bytes, .. } => {}
            Inst::Unary { .. } | Inst::Binary { .. } => link_all(operands, Link::Computed),
            Inst::AddressOf { target: Address::Symbol(symbol), .. } => {
                self.graph.link(self.address_of(symbol), dest, Link::Same);
            }
            Inst::AddressOf { target: Address::Var(var), .. } => {
                let cell = self.place_of(func, var.into());
                self.graph.link(cell, memory, Link::Uncertain);
                self.graph.link(memory, cell, Link::Uncertain);
                self.graph.link(self.made, dest, Link::Same);
            }
            Inst::Alloc { .. } => self.graph.link(self.made, dest, Link::Same),
            Inst::Store { .. } => self.graph.link(value(2), memory, Link::Uncertain),
            Inst::StoreVar { cell, .. } => {
                self.graph.link(value(0), self.place_of(func, cell.into()), Link::Same)
            }
            Inst::LoadVar { cell, .. } => self.graph.link(self.place_of(func, cell.into()), dest, Link::Same),
            Inst::Load { .. } | Inst::Catch { .. } | Inst::Builtin { .. } => {
                self.graph.link(memory, dest, Link::Uncertain)
            }
            _ => {}
        }
        let second = operands.get(1).copied().unwrap_or((Operand::ZERO, self.nothing));
        Vec::from_iter(cell_operands(inst).map(|_| UseKind::Cell([operands[0], second])))
    }

    fn call(&mut self, func: &Function, call: Call, args: &[(Operand, Place)], dest: Place) -> Vec<UseKind> {
        match func.symbol_of(call.callee).map(|symbol| (symbol, &self.module.symbols[symbol])) {
            Some((symbol, _)) if let Some(callee) = self.boundary.callee(symbol) => {
                return self.call_of_c(func, (symbol, callee), callee.types(func, call), args, dest);
            }
            Some((symbol, Declaration::Function(signature))) => {
                for (nth, &(_, arg)) in args.iter().enumerate() {
                    let to = if nth < signature.params.len() { self.param(symbol, nth) } else { self.memory };
                    self.graph.link(arg, to, Link::Same);
                }
                self.graph.link(self.symbols[symbol], dest, Link::Same);
            }
            _ => {
                let indirect = *self.indirect.get_or_insert_with(|| self.graph.add(1));
                args.iter().for_each(|&(_, arg)| self.graph.link(arg, indirect, Link::Uncertain));
                self.graph.link(self.made, indirect, Link::Uncertain);
                self.graph.link(indirect, dest, Link::Same);
            }
        }
        Vec::new()
    }

    fn call_of_c(
        &mut self,
        func: &Function,
        (symbol, callee): (Symbol, &Callee),
        types: Types,
        args: &[(Operand, Place)],
        dest: Place,
    ) -> Vec<UseKind> {
        match (types.result, callee.result()) {
            (Some(ty), _) if ty.is_pointer() => self.graph.link(self.made, dest, Link::Same),
            (Some(Type::INT), Some(CType::Pointer)) => {
                let wanted = Types { args: types.args.clone(), result: Some(Type::INT.pointer()) };
                let (name, declaration) = (&callee.name, callee.declaration(&wanted));
                let advice = format!(
                    "the result of C's `{name}` is used as the address of a cell; \
                     declare it as `{declaration}`"
                );
                self.comes_from_c(dest, advice);
            }
            // It may give back what it was given to keep.
            (_, None) => self.graph.link(self.made, dest, Link::Uncertain),
            _ => {}
        }
        for (nth, &(arg, _)) in args.iter().enumerate() {
            if let Some(CType::Function(theirs)) = callee.param(nth) {
                self.callbacks.push(((**theirs).clone(), func.symbol_of(arg)));
            }
        }
        if callee.prototype.is_none() && callee.declared.is_none() {
            return vec![UseKind::Undeclared {
                callee: symbol,
                types,
                args: args.iter().map(|&(_, arg)| arg).collect(),
            }];
        }
        let pointers = args.iter().zip(&types.args).filter(|(_, ty)| ty.is_pointer());
        pointers.map(|(&arg, _)| UseKind::Cell([arg, (Operand::ZERO, self.nothing)])).collect()
    }

    fn comes_from_c(&mut self, place: Place, advice: String) {
        self.graph.comes_from_c(place, self.advice.len());
        self.advice.push(advice);
    }

    /// Adds the calls that name no callee: indirect ones, and those that C makes.
    fn connect_callers(&mut self) {
        let (module, taken) = (self.module, address_taken(self.module, self.boundary.runtime));
        let (entry_points, callbacks): (Set<Symbol>, indexmap::IndexSet<_>) =
            (module.entry_points(), std::mem::take(&mut self.callbacks).into_iter().collect());
        let has_strangers = self.boundary.own_callees().any(|callee| callee.prototype.is_none());
        for (symbol, _, declared) in module.symbols.iter() {
            if matches!(declared, Declaration::Scalar { .. })
                && module.symbols.linkage(symbol) != cfgopt_ir::Linkage::Program
            {
                self.graph.link(self.made, self.symbols[symbol], Link::Uncertain);
            }
        }
        let (named, unnamed): (Vec<_>, Vec<_>) =
            callbacks.iter().partition(|(_, function)| function.is_some());
        let mut named_by: FxHashMap<Symbol, Vec<&CSignature>> = FxHashMap::default();
        for (theirs, function) in named {
            named_by.entry(function.expect("it is named")).or_default().push(theirs);
        }
        for func in &module.functions[..self.boundary.own_functions] {
            let Some((own, signature)) =
                func.symbol().and_then(|own| Some((own, module.symbols[own].signature()?)))
            else {
                continue;
            };
            let is_taken = taken.contains(&own);
            let indirect = self.indirect.filter(|_| is_taken);
            let is_open = entry_points.contains(own) || is_taken && has_strangers;
            let ways = named_by.get(&own).into_iter().flatten().copied();
            let ways: Vec<&CSignature> = ways
                .chain(unnamed.iter().filter(|_| is_taken).map(|(theirs, _)| theirs))
                .filter(|theirs| mismatch(signature, theirs).is_none())
                .collect();
            for (nth, &ty) in signature.params.iter().enumerate() {
                let param = self.param(own, nth);
                indirect.into_iter().for_each(|indirect| self.graph.link(indirect, param, Link::Same));
                if is_open || is_taken && ty.is_pointer() {
                    self.graph.link(self.made, param, Link::Uncertain);
                }
                if ty == Type::INT && ways.iter().any(|theirs| theirs.params[nth] == CType::Pointer) {
                    let (function, name) = (func.name(), func.var_name(func.params()[nth]));
                    let advice = format!(
                        "C passes a pointer of its own to `{function}`, which is used as the address of \
                         a cell; declare that parameter as `{name}: ptr<int>`"
                    );
                    self.comes_from_c(param, advice);
                }
            }
            indirect
                .into_iter()
                .for_each(|indirect| self.graph.link(self.symbols[own], indirect, Link::Uncertain));
        }
    }
}
