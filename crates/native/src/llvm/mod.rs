//! LLVM IR as text. Every value is an `i64` or a `double`.

mod body;

use std::fmt::Write as _;

use cfgopt_ir::{Declaration, Symbol, Type, map_in_parallel};
use indexmap::IndexMap;

use self::body::Body;
use crate::{Program, libc};

impl Program {
    /// One module, which `clang x.ll -lm` makes into the same program.
    pub fn llvm(&self) -> String {
        let mut out = String::new();
        for (index, text) in self.texts.iter().enumerate() {
            let bytes = Self::encoded(text);
            _ = writeln!(
                out,
                "@.text{index} = private constant [{} x i8] c{}, align 8",
                bytes.len(),
                quoted(&bytes)
            );
        }
        let mut imports = IndexMap::new();
        for (symbol, name, _, declared) in self.linked() {
            let global = self.name(symbol);
            _ = match declared {
                Declaration::Function(_) => continue,
                Declaration::Array { cells, .. } => {
                    writeln!(out, "{global} = internal global [{} x i64] zeroinitializer", cells.max(&1))
                }
                Declaration::Scalar { ty, initial } => {
                    let word = initial.as_ref().and_then(|initial| initial.converted(*ty)).map(|initial| {
                        initial.word().map_or_else(|text| self.text(text), |word| word.to_string())
                    });
                    writeln!(out, "{global} = internal global i64 {}", word.as_deref().unwrap_or("0"))
                }
                Declaration::Extern { signature, .. } => {
                    let params: Vec<&str> = signature.params.iter().map(|&ty| type_name(ty)).collect();
                    let params = libc::fixed_params(name)
                        .map_or_else(|| params.join(", "), |fixed| "i64, ".repeat(fixed) + "...");
                    imports.entry(name).or_insert_with(|| {
                        format!(
                            "declare {} {global}({params})\n",
                            type_name(signature.result.unwrap_or_default())
                        )
                    });
                    continue;
                }
            };
        }
        out.extend(imports.into_values());
        let functions = map_in_parallel(self.module.functions.iter().collect(), self.module.size(), |func| {
            Body::write(self, func)
        });
        if functions.iter().any(|text| text.contains(SATURATE)) {
            _ = writeln!(out, "declare i64 {SATURATE}(double)");
        }
        out.extend(functions);
        out
    }

    fn name(&self, symbol: Symbol) -> String {
        let (name, _) = self.links[symbol].as_ref().expect("what is used is linked");
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte))
            && !name.starts_with(char::is_numeric);
        if is_plain { format!("@{name}") } else { format!("@{}", quoted(name.as_bytes())) }
    }

    fn text(&self, text: &str) -> String {
        self.texts
            .get_index_of(text)
            .map_or("0".to_owned(), |index| format!("ptrtoint (ptr @.text{index} to i64)"))
    }
}

const SATURATE: &str = "@llvm.fptosi.sat.i64.f64";

fn quoted(bytes: &[u8]) -> String {
    let spelt = |&byte: &u8| {
        if matches!(byte, b' '..=b'~') && !b"\"\\".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("\\{byte:02X}")
        }
    };
    format!("\"{}\"", bytes.iter().map(spelt).collect::<String>())
}

fn type_name(ty: Type) -> &'static str {
    if ty == Type::FLOAT { "double" } else { "i64" }
}
