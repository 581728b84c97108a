//! `--target`

use crate::Folder;
use crate::common::{cfgopt, command, finish, stdout};
use crate::tools::fixtures;

const AARCH64: &str = "--target=aarch64-linux-gnu";

#[test]
fn each_target_has_its_kind_of_object() {
    let folder = Folder::new();
    for (target, start, machine) in [
        ("x86_64-linux-gnu", &b"\x7fELF"[..], (18, 62)),
        ("aarch64-unknown-linux-gnu", b"\x7fELF", (18, 183)),
        ("x86_64-apple-darwin", b"\xcf\xfa\xed\xfe", (4, 7)),
        ("arm64-apple-macosx", b"\xcf\xfa\xed\xfe", (4, 12)),
    ] {
        for (file, _) in fixtures("linux") {
            let object =
                std::fs::read(folder.build(&["-c", "-g", "--target", target, &file]).path("program"))
                    .unwrap();
            assert!(object.starts_with(start) && object[machine.0] == machine.1, "{target}");
        }
    }
}

#[test]
fn a_target_that_cannot_work_is_refused_before_the_program_is_read() {
    let unknown = cfgopt(&["build", "--target=riscv64-linux-gnu", "missing.tac"], "");
    assert!(
        unknown.status == 2 && unknown.stderr.contains("the targets are x86_64-linux-gnu"),
        "{unknown:?}"
    );
    assert_eq!(cfgopt(&[AARCH64, "-"], "print 1").status, 2);

    let other = if cfg!(target_os = "linux") { "--target=arm64-apple-darwin" } else { AARCH64 };
    let unlinkable = finish(command(&["build", other, "missing.tac"]).env_remove("CC"), "");
    assert!(unlinkable.status == 1 && unlinkable.stderr.contains("with `-c`"), "{unlinkable:?}");
    let wrong = finish(command(&["build", other, "missing.tac"]).env("CC", "cc"), "");
    assert!(wrong.status == 1 && wrong.stderr.contains("the linker `cc` is for"), "{wrong:?}");
}

#[test]
fn a_large_frame_touches_each_page_of_the_stack() {
    let source = "func f() {\np = slot 1000000, 8\ncall g(p)\n}";
    let assembly = stdout(&["build", "-S", "--target=x86_64-linux-gnu", "-", "-o", "-"], source);
    assert!(assembly.contains("\tsubq\t$0x1000, %rsp\n"), "{assembly}");
}

#[test]
#[ignore = "needs aarch64-linux-gnu-gcc and qemu-aarch64"]
fn aarch64_programs_run_under_qemu() {
    let folder = Folder::new();
    let run = || folder.tool("qemu-aarch64", &["-L", "/usr/aarch64-linux-gnu", "program"]);
    for (file, expected) in fixtures("linux") {
        for flag in ["-g", "-O2"] {
            folder.build(&[AARCH64, flag, &file]);
            assert_eq!(run(), expected, "{file} {flag}");
            stdout(&["build", "-S", AARCH64, flag, &file, "-o", &folder.path("a.s")], "");
            folder.tool("aarch64-linux-gnu-gcc", &["a.s", "-lm", "-pthread", "-o", "program"]);
            assert_eq!(run(), expected, "{file} {flag} -S");
        }
    }
}

#[test]
#[ignore = "needs clang, in CLANG, and lld"]
fn what_is_written_for_apple_assembles_and_links() {
    let (folder, clang) = (Folder::new(), std::env::var("CLANG").expect("CLANG"));
    for target in ["--target=arm64-apple-darwin", "--target=x86_64-apple-darwin"] {
        for (file, _) in fixtures("macos") {
            stdout(&["build", "-S", "-g", target, &file, "-o", &folder.path("a.s")], "");
            stdout(&["build", "-c", "-g", target, &file, "-o", &folder.path("b.o")], "");
            // There is no library for macOS here, so its names are left to the loader.
            let link =
                ["-fuse-ld=lld", "-nostdlib", "-mmacos-version-min=11", "-Wl,-undefined,dynamic_lookup"];
            for input in ["a.s", "b.o"] {
                folder.tool(&clang, &[&[target, input], &link[..]].concat());
            }
        }
    }
}

#[test]
fn llvm_ir_for_another_machine_names_it() {
    let other = if cfg!(target_os = "linux") { "arm64-apple-darwin" } else { "aarch64-linux-gnu" };
    let llvm = stdout(&["--emit=llvm", "--target", other, "-"], "print 1");
    assert!(llvm.starts_with(&format!("target triple = \"{other}\"\n")), "{llvm}");
}

/// There the list is a pointer, and elsewhere a struct that is passed by its address.
#[test]
fn a_va_list_is_passed_by_value_on_apple_arm64() {
    let source = "func say(format, list) {\ncall vprintf(format, list)\n}";
    let loads = |target| stdout(&["--emit=llvm", "--target", target, "-"], source).contains(" = load i64");
    assert!(loads("arm64-apple-darwin") && !loads("aarch64-linux-gnu") && !loads("x86_64-apple-darwin"));
}
