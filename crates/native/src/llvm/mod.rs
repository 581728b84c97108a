//! LLVM IR as text, for clang 15 and later. A value has the width of its type, and an address is an `i64`.

mod body;
mod calls;
mod data;
mod memory;
mod operators;

use std::collections::BTreeSet;

use cfgopt_ir::{Declaration, Scalar, Symbol, Type};
use cfgopt_support::map_by_size;
use rustc_hash::FxHashSet;

use self::body::Body;
use crate::Program;
use crate::lower::Linkage;

impl Program {
    /// One module, which `clang x.ll -lm` makes into the same program on its platform.
    pub fn llvm(&self) -> String {
        let named = |triple: &String| format!("target triple = {}\n", quoted(triple.as_bytes()));
        let mut out = self.triple.as_ref().map(named).unwrap_or_default();
        for (index, text) in self.texts.iter().enumerate() {
            let bytes = Self::encoded(text);
            let (len, bytes) = (bytes.len(), quoted(&bytes));
            out += &format!("@.text{index} = private constant [{len} x i8] c{bytes}, align 8\n");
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
            let (ty, name) = ("{ i32, ptr, ptr }", self.name(constructor));
            let entry = format!("{ty} {{ i32 65535, ptr {name}, ptr null }}");
            out += &format!("@llvm.global_ctors = appending global [1 x {ty}] [{entry}]\n");
        }
        out += &declarations;
        let functions = map_by_size(
            self.module.functions.iter().collect(),
            |func| func.size(),
            |func| Body::write(self, func),
        );
        let intrinsics: BTreeSet<&str> =
            functions.iter().flat_map(|(_, intrinsics)| intrinsics).map(String::as_str).collect();
        out.extend(intrinsics);
        out.extend(functions.iter().map(|(text, _)| text.as_str()));
        out
    }

    fn name(&self, symbol: Symbol) -> String {
        let (name, _) = self.links[symbol].as_ref().expect("what is used is linked");
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte))
            && !name.starts_with(char::is_numeric);
        if is_plain { format!("@{name}") } else { format!("@{}", quoted(name.as_bytes())) }
    }

    /// The pointer that a string is.
    fn text(&self, text: &str) -> String {
        self.texts.get_index_of(text).map_or("null".to_owned(), |index| format!("@.text{index}"))
    }
}

fn quoted(bytes: &[u8]) -> String {
    let spelt = |&byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", bytes.iter().map(spelt).collect::<String>())
}

fn type_name(ty: Type) -> &'static str {
    match ty.representation() {
        Scalar::Float => "double",
        Scalar::F32 => "float",
        integer => integer.sized_name(),
    }
}

/// LLVM too writes a `float` as the bits of the double that has its value.
fn literal(word: i64, ty: Type) -> String {
    let scalar = ty.representation();
    if scalar.is_float() { format!("0x{word:016X}") } else { scalar.wrap(word).to_string() }
}
