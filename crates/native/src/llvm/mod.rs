//! LLVM IR as text. Every value is an `i64` or a `double`.

mod body;

use cfgopt_ir::{Declaration, Literal, Symbol, Type};
use cfgopt_support::map_in_parallel;
use indexmap::IndexMap;

use self::body::Body;
use crate::lower::Linkage;
use crate::{Program, libc};

impl Program {
    /// One module, which `clang x.ll -lm` makes into the same program.
    pub fn llvm(&self) -> String {
        let mut out = String::new();
        for (index, text) in self.texts.iter().enumerate() {
            let bytes = Self::encoded(text);
            let (len, bytes) = (bytes.len(), quoted(&bytes));
            out += &format!("@.text{index} = private constant [{len} x i8] c{bytes}, align 8\n");
        }
        let mut imports = IndexMap::new();
        for (symbol, name, _, declared) in self.linked() {
            let global = self.name(symbol);
            match declared {
                Declaration::Function(_) => {}
                Declaration::Array { cells, .. } => {
                    out += &format!("{global} = internal global [{} x i64] zeroinitializer\n", cells.max(&1));
                }
                Declaration::Scalar { ty, initial } => {
                    let initial = initial.as_ref().and_then(|initial| initial.converted(*ty));
                    let word = initial.as_ref().map_or(Ok(0), Literal::word);
                    let word = word.map_or_else(|text| self.text(text), |word| word.to_string());
                    out += &format!("{global} = internal global i64 {word}\n");
                }
                Declaration::Extern { signature, .. } => {
                    let params: Vec<&str> = signature.params.iter().map(|&ty| type_name(ty)).collect();
                    let params = self.variadic_params(symbol).unwrap_or(params.join(", "));
                    let result = type_name(signature.result.unwrap_or_default());
                    imports.entry(name).or_insert(format!("declare {result} {global}({params})\n"));
                }
                &Declaration::Data(_) => todo!(),
            }
        }
        out.extend(imports.into_values());
        let functions = map_in_parallel(self.module.functions.iter().collect(), self.module.size(), |func| {
            Body::write(self, func)
        });
        if functions.iter().any(|text| text.contains(SATURATE)) {
            out += &format!("declare i64 {SATURATE}(double)\n");
        }
        out.extend(functions);
        out
    }

    /// The parameter list of one of C's functions that takes `...`.
    fn variadic_params(&self, symbol: Symbol) -> Option<String> {
        let Some((name, Linkage::Import)) = &self.links[symbol] else { return None };
        Some("i64, ".repeat(libc::fixed_params(name)?) + "...")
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
    let spelt = |&byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", bytes.iter().map(spelt).collect::<String>())
}

fn type_name(ty: Type) -> &'static str {
    if ty == Type::FLOAT { "double" } else { "i64" }
}
