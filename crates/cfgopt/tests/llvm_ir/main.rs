//! Reading LLVM IR: what only the command shows. The programs are in `fixtures/llvm-ir`.

#[path = "../common/mod.rs"]
mod common;
mod integers;

use std::path::{Path, PathBuf};
use std::process::Command;

use cfgopt::Language;
use cfgopt::ir::Type;
use common::{cfgopt, finish, stdout};

const OPAQUE_HELPER: &str = "
define x86_fp80 @helper(x86_fp80 %x) {
  ret x86_fp80 %x
}
define i32 @main() {
  ret i32 7
}";

fn programs() -> Vec<PathBuf> {
    common::programs(&common::root().join("fixtures/llvm-ir/programs"))
}

/// What `source` prints when it is built with `flags`.
fn built_output(source: &str, flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program");
    stdout(&[&["build", "-", "-o", program.to_str().unwrap()], flags].concat(), source);
    let output = finish(&mut Command::new(program), "");
    assert_eq!(output.status, 0, "{}", output.stderr);
    output.stdout
}

#[test]
fn it_is_known_by_its_content() {
    let detect = |text: &str| Language::detect(Path::new("-"), text);
    for path in common::programs(&common::root().join("fixtures")) {
        let is_llvm = path.extension().unwrap() == "ll";
        assert_eq!(detect(&std::fs::read_to_string(&path).unwrap()) == Language::Llvm, is_llvm, "{path:?}");
    }
    for tac in ["%1 = global\nprint %1", "define = 1", "target = 2", "@x = constant + 1"] {
        assert_eq!(detect(tac), Language::Tac, "{tac}");
    }
}

#[test]
fn bitcode_gets_the_command_that_makes_text_of_it() {
    let output = cfgopt(&["analyze", "cfg", "-"], b"BC\xc0\xde\x35\x14\0\0");
    assert!(output.status == 1 && output.stderr.contains("`llvm-dis FILE`"), "{output:?}");
}

#[test]
fn what_is_written_back_is_the_same_program() {
    for path in programs() {
        let written = stdout(&["-O2", path.to_str().unwrap()], "");
        assert_eq!(Language::detect(Path::new("-"), &written), Language::Llvm);
        let expected = std::fs::read_to_string(path.with_extension("out")).unwrap();
        assert_eq!(built_output(&written, &["-O0"]), expected, "{path:?}");
    }
}

#[test]
fn it_never_replaces_its_input() {
    let folder = tempfile::tempdir().unwrap();
    let (path, source) = (folder.path().join("in.ll"), "define void @f() { ret void }");
    std::fs::write(&path, source).unwrap();
    assert_ne!(cfgopt(&[path.to_str().unwrap(), "-o", path.to_str().unwrap()], "").status, 0);
    assert_eq!(std::fs::read_to_string(path).unwrap(), source);
}

#[test]
fn what_is_opaque_is_analysed_and_otherwise_refused() {
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("out.o");
    for path in common::programs(&common::root().join("fixtures/llvm-ir/opaque")) {
        let path = path.to_str().unwrap();
        for command in
            [&["analyze", "liveness,loops"][..], &["--emit=svg"], &["bench", "--runs=1", "dominators"]]
        {
            stdout(&[command, &[path]].concat(), "");
        }
        let build = ["build", "-c", "-o", object.to_str().unwrap()];
        for command in [&["-O0"][..], &["--emit=tac"], &["--emit=tac", "--diff"], &["run"], &build] {
            let output = cfgopt(&[command, &[path]].concat(), "");
            let is_refused =
                output.stderr.contains("can be analysed, but not") && output.stderr.contains(".ll:");
            assert!(output.status == 1 && is_refused && output.stdout.is_empty(), "{command:?}: {output:?}");
        }
    }
    assert!(!object.exists());
}

#[test]
fn only_what_can_be_reached_is_refused() {
    assert_eq!(cfgopt(&["run", "-"], OPAQUE_HELPER).status, 7);
    assert_eq!(built_output(&OPAQUE_HELPER.replace("i32 7", "i32 0"), &[]), "");
    // Another file may call it.
    assert_eq!(cfgopt(&["-"], OPAQUE_HELPER).status, 1);
    stdout(&["-"], OPAQUE_HELPER.replace("define x86", "define internal x86"));
}

#[test]
fn a_module_stays_with_its_machine() {
    let module = |triple: &str| format!("target triple = \"{triple}\"\ndefine i32 @main() {{ ret i32 0 }}");
    let assembly =
        |triple, target| cfgopt(&["build", "-S", "-o", "-", "--target", target, "-"], module(triple));
    for (triple, target) in [
        ("x86_64-pc-linux-gnu", "aarch64-linux-gnu"),
        ("x86_64-pc-windows-msvc", "x86_64-linux-gnu"),
        ("arm64-apple-macosx14.0.0", "aarch64-linux-gnu"),
        ("riscv64-unknown-linux-gnu", "x86_64-linux-gnu"),
    ] {
        let output = assembly(triple, target);
        assert!(output.status == 1 && output.stderr.contains(&format!("is for `{triple}`")), "{output:?}");
        stdout(&["analyze", "cfg", "-"], module(triple));
    }
    for (triple, target) in [
        ("aarch64-unknown-linux-gnu", "aarch64-linux-gnu"),
        ("arm64-apple-macosx14.0.0", "arm64-apple-darwin"),
    ] {
        assert_eq!(assembly(triple, target).status, 0);
        let for_target = stdout(&["--emit=llvm", "--target", target, "-"], module(triple));
        assert!(stdout(&["-"], module(triple)).lines().skip(1).eq(for_target.lines().skip(1)));
    }
}

#[test]
fn deep_nesting_is_an_error() {
    let nested = |open: &str, inner: &str, close: &str| {
        format!("{}{inner}{}", open.repeat(50_000), close.repeat(50_000))
    };
    let chain: String =
        (0..50_000).map(|index| format!("%t{index} = type {{ %t{} }}\n", index + 1)).collect();
    for source in [
        format!("@x = external global {}", nested("[1 x ", "i8", "]")),
        format!("@x = global i64 {}", nested("add (i64 1, i64 ", "1", ")")),
        format!("{chain}%t50000 = type {{ i8 }}"),
        "@a = alias i8, ptr @b\n@b = alias i8, ptr @a".to_owned(),
    ] {
        let errors = Language::Llvm.read(&source, &Default::default()).unwrap_err();
        assert!(errors.to_string().contains("may nest only"), "{errors}");
    }
}

/// The expected output of the programs is that of clang's build.
#[test]
#[ignore = "needs clang, which `CLANG` may name"]
fn clang_agrees_with_the_fixtures() {
    let folder = tempfile::tempdir().unwrap();
    let (program, clang) =
        (folder.path().join("program"), std::env::var("CLANG").unwrap_or("clang".to_owned()));
    for path in programs() {
        let built = finish(Command::new(&clang).args(["-w", "-o"]).args([&program, &path]).arg("-lm"), "");
        assert_eq!(built.status, 0, "{}", built.stderr);
        let expected = std::fs::read_to_string(path.with_extension("out")).unwrap();
        assert_eq!(finish(&mut Command::new(&program), "").stdout, expected, "{path:?}");
    }
}

#[test]
fn a_main_without_parameters_takes_any_arguments() {
    let source = "
        @is_again = global i1 false
        define i32 @main() {
          %is_again = load i1, ptr @is_again
          br i1 %is_again, label %inner, label %outer
        inner:
          ret i32 9
        outer:
          store i1 true, ptr @is_again
          %status = call i32 @main()
          ret i32 %status
        }";
    assert_eq!(cfgopt(&["run", "-", "ignored"], source).status, 9);
    assert_eq!(built_output("define void @main() { ret void }", &[]), "");
}

#[test]
fn narrow_arguments_are_widened_unless_apple_packs_them() {
    let last_three = |triple: &str| {
        let params = "i64, i64, i64, i64, i64, double, [2 x i64], i8 zeroext, i8 zeroext, i1 zeroext";
        let module = cfgopt::llvm::read(&format!("declare void @f({params})"), Some(triple)).unwrap();
        let (_, _, declared) = module.symbols.iter().next().unwrap();
        *declared.signature().unwrap().params.last_chunk::<3>().unwrap()
    };
    assert_eq!(last_three("aarch64-linux-gnu"), [Type::I32; 3]);
    assert_eq!(last_three("arm64-apple-darwin"), [Type::I32, Type::I8, Type::I8]);
}

#[test]
fn hints_make_blocks_rare() {
    let source = r#"
        declare void @complain() #0
        define void @f(i64 %a, i1 %b) {
          %hinted = call i64 @llvm.expect.i64(i64 %a, i64 0)
          %is_zero = icmp eq i64 %hinted, 0
          br i1 %is_zero, label %expected, label %unexpected
        unexpected:
          ret void
        expected:
          br i1 %b, label %light, label %heavy, !prof !0
        light:
          ret void
        heavy:
          br i1 %b, label %complaining, label %plain
        complaining:
          call void @complain()
          ret void
        plain:
          ret void
        }
        attributes #0 = { cold nounwind "frame-pointer"="all" }
        !0 = !{!"branch_weights", !"expected", i32 1, i32 2000}"#;
    let func = &Language::Llvm.read(source, &Default::default()).unwrap().functions[0];
    let rare =
        func.blocks().filter(|&block| func.is_cold(block)).map(|block| func.spelling(func.label(block)));
    assert_eq!(rare.collect::<Vec<_>>(), ["unexpected", "light", "complaining"]);
}

#[test]
fn the_triple_is_written_back_as_it_was_spelt() {
    let triple = "target triple = \"x86_64-pc-linux-gnu\"\n";
    assert!(stdout(&["-"], format!("{triple}define i32 @main() {{ ret i32 0 }}")).starts_with(triple));
}

#[test]
fn only_an_exact_division_by_a_power_of_two_is_a_shift() {
    for (division, expected) in [
        ("sdiv exact i8 %x, 16", "x >> 4"),
        ("sdiv i8 %x, 16", "x / 16"),
        ("sdiv exact i8 %x, -128", "x / -128"),
    ] {
        let module = format!("define i8 @f(i8 %x) {{\n%y = {division}\nret i8 %y\n}}");
        assert!(stdout(&["-O0", "--emit", "tac", "-"], module).contains(expected), "{division}");
    }
}

#[test]
fn a_list_of_arguments_for_apple_is_not_mixed_with_those_of_tac() {
    let folder = tempfile::tempdir().unwrap();
    let other = folder.path().join("other.tac");
    std::fs::write(&other, "func f() {\nreturn 0\n}\n").unwrap();
    let module = "declare i32 @vprintf(ptr, ptr)\n\
        define void @say(ptr %f, ptr %list) {\ncall i32 @vprintf(ptr %f, ptr %list)\nret void\n}";
    let build = |target| {
        cfgopt(&["build", "-S", "-o", "-", "--target", target, "-", other.to_str().unwrap()], module)
    };
    assert!(build("arm64-apple-darwin").stderr.contains("cannot be joined with TAC"));
    assert_eq!(build("aarch64-linux-gnu").status, 0);
}

#[test]
fn assembly_that_only_pads_the_code_is_dropped() {
    let status = |text: &str| {
        let main =
            format!("define i32 @main() {{\ncall void asm sideeffect \"{text}\", \"\"()\nret i32 7\n}}");
        cfgopt(&["run", "-"], main).status
    };
    assert_eq!(["", "nop", ".p2align 6", " .balign 16 "].map(status), [7; 4]);
    assert_eq!(["nop; int3", ".p2align 6\\0Aint3", ".p2align 6, 0xcc", "int3"].map(status), [1; 4]);
}

#[test]
fn a_short_memcmp_sees_each_of_its_bytes_and_no_other() {
    const BYTES: usize = 34;
    let mut source = "declare i32 @memcmp(ptr, ptr, i64)\ndeclare i32 @putchar(i32)\n".to_owned();
    let (mut calls, mut expected) = (String::new(), String::new());
    for size in 1..BYTES {
        source += &format!(
            "define void @show{size}(ptr %a, ptr %b) noinline {{
               %order = call i32 @memcmp(ptr %a, ptr %b, i64 {size})
               %same = icmp eq i32 %order, 0
               %mark = select i1 %same, i32 61, i32 33
               call i32 @putchar(i32 %mark)
               ret void
             }}\n"
        );
    }
    source += &format!("@zeros = global [{BYTES} x i8] zeroinitializer\n");
    for place in 0..BYTES {
        let bytes = "\\00".repeat(place) + "\\80" + &"\\00".repeat(BYTES - place - 1);
        source += &format!("@one{place} = global [{BYTES} x i8] c\"{bytes}\"\n");
        for size in 1..BYTES {
            calls += &format!("call void @show{size}(ptr @zeros, ptr @one{place})\n");
            expected.push(if place < size { '!' } else { '=' });
        }
    }
    source += &format!("define i32 @main() {{\n{calls}ret i32 0\n}}");
    let passes = ["--passes", "purity,compare-bytes"];
    let written = stdout(&[&passes[..], &["--emit=tac", "-"]].concat(), &source);
    assert_eq!(written.matches("call memcmp").count(), 1, "only the longest stays a call");
    assert_eq!(built_output(&source, &passes), expected);
}

#[test]
fn a_dispatch_on_a_byte_needs_no_table() {
    let entries: Vec<_> =
        (0..256).map(|byte| format!("ptr blockaddress(@step, %on{})", byte % 100)).collect();
    let labels: Vec<_> = (0..100).map(|case| format!("label %on{case}")).collect();
    let handlers: String = (0..100).map(|case| format!("on{case}:\nret i32 {case}\n")).collect();
    let source = format!(
        "@table = internal constant [256 x ptr] [{}]
         @format = constant [4 x i8] c\"%d \\00\"
         declare i32 @printf(ptr, ...)
         define i32 @step(i8 %byte) noinline {{
           %index = zext i8 %byte to i64
           %entry = getelementptr ptr, ptr @table, i64 %index
           %handler = load ptr, ptr %entry
           indirectbr ptr %handler, [{}]
           {handlers}
         }}
         define i32 @main() {{
         start:
           br label %loop
         loop:
           %byte = phi i8 [0, %start], [%next, %loop]
           %case = call i32 @step(i8 %byte)
           call i32 (ptr, ...) @printf(ptr @format, i32 %case)
           %next = add i8 %byte, 1
           %more = icmp ne i8 %next, 0
           br i1 %more, label %loop, label %end
         end:
           ret i32 0
         }}",
        entries.join(", "),
        labels.join(", ")
    );
    assert!(!stdout(&["-O2", "--emit=tac", "-"], &source).contains("load"));
    let expected: String = (0..256).map(|byte| format!("{} ", byte % 100)).collect();
    assert_eq!(built_output(&source, &["-O2"]), expected);
}

#[test]
fn a_table_gives_what_its_switch_chose_for_every_byte() {
    let layouts: [Vec<i8>; 4] =
        [vec![0, 1, 2], vec![-2, 3, -1, 7], vec![127, 125, 120], (-128..=127).step_by(5).collect()];
    for cases in layouts {
        let each = |text: &dyn Fn(i8) -> String| cases.iter().map(|&case| text(case)).collect::<String>();
        let source = format!(
            "@format = constant [10 x i8] c\"%d %g %d,\\00\"
             declare i32 @printf(ptr, ...)
             define i32 @sign0() {{\nret i32 0\n}}
             define i32 @sign1() {{\nret i32 1\n}}
             define void @show(i8 %byte) noinline {{
             start:
               switch i8 %byte, label %join [{}]
             {}
             join:
               %short = phi i16 [-9, %start]{}
               %float = phi double [0.25, %start]{}
               %callee = phi ptr [@sign0, %start]{}
               %int = sext i16 %short to i32
               %sign = call i32 %callee()
               call i32 (ptr, ...) @printf(ptr @format, i32 %int, double %float, i32 %sign)
               ret void
             }}
             define i32 @main() {{\n{}ret i32 0\n}}",
            each(&|case| format!("i8 {case}, label %on{}\n", case as u8)),
            each(&|case| format!("on{}:\nbr label %join\n", case as u8)),
            each(&|case| format!(", [{}, %on{}]", i16::from(case) * 100, case as u8)),
            each(&|case| format!(", [{case}.5, %on{}]", case as u8)),
            each(&|case| format!(", [@sign{}, %on{}]", case & 1, case as u8)),
            (-128..=127).map(|byte| format!("call void @show(i8 {byte})\n")).collect::<String>(),
        );
        let shown = |byte: i8| match cases.contains(&byte) {
            true => format!("{} {byte}.5 {},", i16::from(byte) * 100, byte & 1),
            false => "-9 0.25 0,".to_owned(),
        };
        let expected: String = (-128..=127).map(shown).collect();
        assert!(!stdout(&["-O2", "--emit=tac", "-"], &source).contains("switch"), "{cases:?}");
        assert_eq!(stdout(&["run", "-O2", "-"], &source), expected);
        assert_eq!(built_output(&source, &["-O2"]), expected);
    }
}
