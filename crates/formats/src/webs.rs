//! Gives each web of definitions and uses a variable of its own, because temporaries get reused
//! for values of different types.

use cfgopt_analysis::{DefUse, DisjointSets, Node};
use cfgopt_ir::{Block, Function, Operand, Raw, Set, Site, Table, Type, Var};
use rustc_hash::FxHashMap;

use crate::names::spelling::is_temporary;
use crate::{Diagnostic, Span};

/// The definition that an annotation stands on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Annotated {
    /// A parameter or declaration.
    Initial,
    Param(Block, usize),
    /// The statement with this index, or the terminator if there is none.
    Stmt(Block, usize),
}

#[derive(Clone, Copy)]
struct Annotation {
    var: Var,
    at: Annotated,
    ty: Type,
    span: Span,
}

#[derive(Default)]
pub(crate) struct Annotations {
    vars: Vec<Annotation>,
}

impl Annotations {
    pub(crate) fn add(&mut self, var: Var, at: Annotated, ty: Type, span: Span) {
        self.vars.push(Annotation { var, at, ty, span });
    }
}

pub(crate) struct Webs {
    pub(crate) func: Function,
    /// The type that annotations give each variable.
    pub(crate) annotated: Table<Var, Option<Type>>,
}

impl Webs {
    pub(crate) fn split(mut func: Function, annotations: &Annotations) -> Result<Self, Vec<Diagnostic>> {
        let has_initial_web = rename_by_web(&mut func);
        let mut errors = Vec::new();
        let mut own: Table<Var, Option<&Annotation>> = func.var_table(None);
        // An annotation covers the other webs of its name too, unless they disagree or it is a temporary.
        let mut by_name: FxHashMap<Var, Option<Type>> = FxHashMap::default();
        for annotation in &annotations.vars {
            let Annotation { var, at, ty, span } = *annotation;
            if at == Annotated::Initial || !is_temporary(func.var_name(var)) {
                let agreed = by_name.entry(var).or_insert(Some(ty));
                *agreed = agreed.filter(|&agreed| agreed == ty);
            }
            let web = match at {
                Annotated::Initial => Some(var).filter(|&var| has_initial_web.contains(var)),
                Annotated::Param(block, index) => Some(func.block_params(block)[index]),
                Annotated::Stmt(block, index) => func
                    .stmts(block)
                    .get(index)
                    .map_or(func.terminator(block).dest(), |stmt| stmt.inst.dest()),
            };
            if let Some(first) =
                web.map(|web| *own[web].get_or_insert(annotation)).filter(|first| first.ty != ty)
            {
                let message = format!("`{}` cannot be both `{}` and `{ty}`", func.var_name(var), first.ty);
                errors.push(Diagnostic::new(span, message).related(first.span, "this reaches the same use"));
            }
        }
        let mut annotated = func.var_table(None);
        for var in func.vars() {
            annotated[var] = own[var].map(|own| own.ty).or_else(|| *by_name.get(&func[var].origin)?);
        }
        if errors.is_empty() { Ok(Self { func, annotated }) } else { Err(errors) }
    }

    /// The function with the types that its annotations give, where nothing is left to infer.
    pub(crate) fn typed_as_annotated(mut self) -> Function {
        for (var, ty) in self.annotated.iter().filter_map(|(var, &ty)| Some((var, ty?))) {
            Raw(&mut self.func).set_type(var, ty);
        }
        Self::rejoin(self.func)
    }

    /// Makes the webs of one name one variable again, where they have the same type.
    pub(crate) fn rejoin(mut func: Function) -> Function {
        let mut first_of_kind = FxHashMap::default();
        let mut joined = func.var_table(None);
        for web in func.vars().filter(|&var| func[var].origin != var) {
            let (origin, ty) = (func[web].origin, func[web].ty);
            joined[web] = Some(if func[origin].ty == ty {
                origin
            } else {
                *first_of_kind.entry((origin, ty)).or_insert(web)
            });
        }
        Raw(&mut func).map_vars(|var| joined[var].unwrap_or(var));
        func.forget_analyses();
        func
    }
}

/// The web that holds a variable's initial value keeps the variable. Returns which have such a web.
fn rename_by_web(func: &mut Function) -> Set<Var> {
    let def_use = DefUse::exact(func);
    let mut webs = DisjointSets::new(def_use.nodes().len());
    for merge in def_use.nodes().filter(|&node| def_use.site(node) == Site::Merge) {
        for input in def_use.inputs(merge) {
            webs.attach(input.as_u32(), merge.as_u32());
        }
    }
    let mut web_of = |node: Node| Node::from_u32(webs.find(node.as_u32()));

    let mut has_initial_web = func.var_set();
    has_initial_web.extend(func.vars().filter(|&var| !func.is_register(var)));
    has_initial_web.extend(func.params().iter().copied().chain(def_use.live_on_entry()));
    let mut var_of = def_use.table(None);
    for initial in def_use.nodes().filter(|&node| def_use.site(node) == Site::Initial) {
        var_of[web_of(initial)] = def_use.defines(initial);
    }
    let mut is_used = has_initial_web.clone();
    for (node, var) in def_use.nodes().filter_map(|node| Some((node, def_use.defines(node)?))) {
        let web = *var_of[web_of(node)].get_or_insert_with(|| {
            if is_used.insert(var) {
                return var;
            }
            let web = func.new_version(var);
            let name = func[var].name;
            Raw(func).set_name(web, name);
            web
        });
        var_of[node] = Some(web);
    }
    for node in def_use.nodes() {
        let reads = def_use.inputs(node).iter().filter_map(|&input| var_of[input]).map(Operand::from);
        Raw(func).rename(def_use.block(node), def_use.site(node), var_of[node], reads);
    }
    has_initial_web
}
