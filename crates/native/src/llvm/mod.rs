//! LLVM IR as text, for clang 15 and later. A value has the width of its type, and an address is an `i64`.

mod body;
mod calls;
mod data;
mod memory;
mod operators;
mod spell;
mod terms;

use std::collections::BTreeSet;

use cfgopt_ir::{Declaration, Symbol, map_functions};
use rustc_hash::FxHashSet;

use self::body::Body;
use self::spell::{Number, Spell};
use self::terms::{Global, Quoted, Term};
use crate::Program;
use crate::lower::Linkage;

impl Program {
    /// One module, which `clang x.ll -lm` makes into the same program on its platform.
    pub fn llvm(&self) -> String {
        self.llvm_pieces().concat()
    }

    /// The same text in pieces, which saves copying it all once more.
    pub fn llvm_pieces(&self) -> Vec<String> {
        let mut out = self
            .triple
            .as_ref()
            .map(|triple| ("target triple = ", Quoted(triple.as_bytes()), "\n"))
            .spelled();
        for (index, text) in self.texts.iter().enumerate() {
            let bytes = Self::encoded(text);
            let (name, len, bytes) = (Global::Text(index), Number(bytes.len()), Quoted(&bytes));
            (name, " = private constant [", len, " x i8] c", bytes, ", align 8\n").spell(&mut out);
        }
        let (mut declarations, mut imported) = (String::new(), FxHashSet::default());
        for (symbol, name, linkage, declared) in self.linked() {
            match declared {
                _ if linkage == Linkage::Import && !imported.insert(name) => {}
                Declaration::Function(_) => {}
                Declaration::Extern { signature, .. } => declarations += &self.declaration(symbol, signature),
                _ => out += &self.global_line(symbol, linkage, declared),
            }
        }
        if let [constructor] = self.module.symbols.constructors[..] {
            let (ty, name) = ("{ i32, ptr, ptr }", self.name(constructor).spelled());
            let entry = format!("{ty} {{ i32 65535, ptr {name}, ptr null }}");
            out += &format!("@llvm.global_ctors = appending global [1 x {ty}] [{entry}]\n");
        }
        out += &declarations;
        let functions = map_functions(&self.module.functions, |func| Body::write(self, func));
        let intrinsics: BTreeSet<&str> =
            functions.iter().flat_map(|(_, intrinsics)| intrinsics).map(String::as_str).collect();
        out.extend(intrinsics);
        std::iter::once(out).chain(functions.into_iter().map(|(text, _)| text)).collect()
    }

    fn name(&self, symbol: Symbol) -> Term<'_> {
        let (name, _) = self.links[symbol].as_ref().expect("what is used is linked");
        Term::Global(Global::Named(name))
    }

    /// The pointer that a string is.
    fn text(&self, text: &str) -> Term<'_> {
        self.texts.get_index_of(text).map_or(Term::Keyword("null"), |index| Term::Global(Global::Text(index)))
    }
}
