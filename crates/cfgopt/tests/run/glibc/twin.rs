//! Runs the same statements as TAC under `run`, and as C with the real library.

use std::process::Command;

use crate::common::{Output, cfgopt, finish};

/// The statements can use `r` for an integer, `d` for a double, `p` for an address, and two buffers.
const C_HEAD: &str = r#"
#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
long r;
double d;
void *p, *a, *b;
long as_long(long word) { return word; }
double bits(long word) { double value; memcpy(&value, &word, 8); return value; }
long peek(void *address, long size) { long word = 0; memcpy(&word, address, size); return word; }
void *pointer_at(void *address) { return *(void **)address; }
long offset(void *address) { return address ? address - a : -1; }
long order(void *x, void *y) { printf("%c%c ", *(char *)x, *(char *)y); return *(char *)x - *(char *)y; }
#define order ((int (*)(const void *, const void *))order)
"#;

const TAC_HEAD: &str = r#"
extern global stdin
extern global stdout
extern global stderr
global r
global d: float
global p
global a
global b
func as_long(word) {
    return word
}
func bits(word): float {
    value = bitcast word
    return value
}
func peek(address, size) {
    var word
    call memcpy(&word, address, size)
    return word
}
func pointer_at(address) {
    return peek(address, 8)
}
func offset(address) {
    if address == 0 goto null
    return address - a
null:
    return -1
}
func order(x, y) {
    call printf("%c%c ", peek(x, 1), peek(y, 1))
    return peek(x, 1) - peek(y, 1)
}
"#;

#[derive(Default)]
pub(super) struct Twin {
    c_functions: String,
    tac_functions: String,
    main: String,
    pub(super) input: String,
}

/// A literal of both languages.
pub(super) fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\t', "\\t")
    )
}

pub(super) fn double(value: f64) -> String {
    format!("bits({:#x})", value.to_bits())
}

impl Twin {
    /// Adds a function whose one parameter is the string `text`.
    pub(super) fn function(&mut self, name: &str, statements: impl IntoIterator<Item = String>) {
        let body: String = statements.into_iter().map(|statement| statement + ";\n").collect();
        self.c_functions += &format!("void {name}(const char *text) {{\n{body}}}\n");
        self.tac_functions += &format!("func {name}(text: str) {{\n{body}}}\n");
    }

    pub(super) fn add(&mut self, statements: &str) {
        self.main += &format!("{statements};\n");
    }

    /// Says that a function returns a double, which C's headers know.
    pub(super) fn declare(&mut self, name: &str, params: &str) {
        self.tac_functions += &format!("extern {name}({params}): float\n");
    }

    /// Both must write the same, and at least this many lines.
    pub(super) fn check(&self, least_lines: usize) {
        let Self { c_functions, tac_functions, main, input } = self;
        let main = format!("a = calloc(4096, 1); b = calloc(4096, 1);\n{main}return 0;\n");
        let folder = tempfile::tempdir().unwrap();
        let [c, tac, executable] = ["twin.c", "twin.tac", "twin"].map(|name| folder.path().join(name));
        std::fs::write(&c, format!("{C_HEAD}{c_functions}int main(void) {{\n{main}}}\n")).unwrap();
        std::fs::write(&tac, format!("{TAC_HEAD}{tac_functions}func main() {{\n{main}}}\n")).unwrap();
        let mut cc = Command::new("cc");
        let compiled =
            finish(cc.args(["-w", "-fno-builtin"]).arg(&c).arg("-o").arg(&executable).arg("-lm"), "");
        assert_eq!(compiled.status, 0, "{}", compiled.stderr);

        let real = finish(&mut Command::new(executable), input);
        let Output { stdout, stderr, status } = cfgopt(&["run", tac.to_str().unwrap()], input);
        assert_eq!((status, stderr), (real.status, real.stderr));
        let wrong = stdout.lines().zip(real.stdout.lines()).filter(|(ours, real)| ours != real);
        let wrong: Vec<String> =
            wrong.map(|(ours, real)| format!("ours {ours:.400}\nreal {real:.400}\n")).collect();
        assert!(wrong.is_empty(), "{} lines differ:\n{}", wrong.len(), wrong[..wrong.len().min(30)].concat());
        assert!(stdout == real.stdout && stdout.lines().count() >= least_lines);
    }
}
