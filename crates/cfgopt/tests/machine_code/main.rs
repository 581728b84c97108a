//! What `docs/machine.md` describes, as native code from each back end and for each platform.

#[path = "../common/mod.rs"]
mod common;
mod conventions;
mod operators;
mod programs;
mod toolchain;

use toolchain::{BackEnd, Build, Machine, Toolchain};

const CRANELIFT: Toolchain = Toolchain { back_end: BackEnd::Cranelift, machine: Machine::Host };

fn check_all(toolchain: Toolchain) {
    operators::check(toolchain);
    programs::check(toolchain);
    conventions::check(toolchain);
}

#[test]
fn operators_give_what_folding_does() {
    operators::check(CRANELIFT);
}

#[test]
fn programs_print_what_they_should() {
    programs::check(CRANELIFT);
}

#[test]
fn calls_agree_with_c_in_both_directions() {
    conventions::check(CRANELIFT);
}

#[test]
fn an_argument_must_fit_its_narrow_type() {
    let build = Build::new(CRANELIFT);
    let tac = build.file("a.tac", "func main(x: i8) {\nprint x\n}");
    let executable = build.executable(&[&build.object(&tac, "-O0")]);
    let statuses = ["-129", "-128", "255", "256"].map(|arg| build.run(&executable, &[arg]).status);
    assert_eq!(statuses, [2, 0, 0, 2]);
}

#[test]
fn a_frame_that_is_too_large_is_refused() {
    let source = "func f() {\na = slot 600000000, 8\nb = slot 600000000, 4096\nprint a, b\n}";
    let output = common::cfgopt(&["build", "-S", "-", "-o", "-"], source);
    assert!(output.status != 0 && output.stderr.contains("the slots of `f` take"), "{output:?}");
}

#[test]
#[ignore = "needs clang 15 or later, as `clang` or named in CLANG"]
fn llvm_ir_does_the_same() {
    check_all(Toolchain { back_end: BackEnd::Llvm, machine: Machine::Host });
}

#[test]
#[ignore = "needs Node 20 or later"]
fn wasm_does_the_same() {
    let toolchain = Toolchain { machine: Machine::Wasm, ..CRANELIFT };
    operators::check(toolchain);
    programs::check(toolchain);
}

#[test]
#[ignore = "needs aarch64-linux-gnu-gcc, qemu-aarch64 and clang"]
fn aarch64_does_the_same() {
    for back_end in [BackEnd::Cranelift, BackEnd::Llvm] {
        check_all(Toolchain { back_end, machine: Machine::Aarch64 });
    }
}

#[test]
#[ignore = "needs what AArch64 does, and the lld of that clang"]
fn calls_agree_with_clang_for_apple() {
    for back_end in [BackEnd::Cranelift, BackEnd::Llvm] {
        conventions::check(Toolchain { back_end, machine: Machine::Apple });
    }
}
