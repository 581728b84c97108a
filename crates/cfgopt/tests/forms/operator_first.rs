//! Mnemonics, and quadruples in every layout.

use crate::common::{cfgopt, stdout};
use crate::{check_read, check_refused};

/// A loop that prints 10 - 1 - 2 - 3. Each row has its operator, two operands and a result or target.
const LOOP: [[&str; 4]; 9] = [
    ["=", "10", "", "s"],
    ["=", "1", "", "k"],
    [">", "k", "3", "t1"],
    ["if", "t1", "", "9"],
    ["-", "s", "k", "t2"],
    ["=", "t2", "", "s"],
    ["+", "k", "1", "k"],
    ["goto", "", "", "3"],
    ["print", "s", "", ""],
];

#[test]
fn every_layout_gives_the_same_program() {
    let symbols = ["=", ">", "if", "-", "+", "goto", "print"];
    let vocabularies = [
        symbols,
        ["MOV", "GT", "JNZ", "SUB", "ADD", "JMP", "PRINT"],
        ["assign", "cmp_gt", "jump_if_true", "subtract", "iadd", "jump", "write_int"],
    ];
    type Line = fn(usize, [&str; 4]) -> String;
    let layouts: [(&str, Line); 14] = [
        ("", |n, row| format!("{n} {}", row.join(" "))),
        ("", |n, [op, a, b, r]| format!("{n} : {op} {r} {a} {b}")),
        ("", |n, row| format!("{n}, {}", row.join(", "))),
        ("", |n, [op, a, b, r]| format!("({n}) {op},{r},{a},{b}")),
        ("", |n, row| {
            format!("{n}.\t{}", row.map(|slot| if slot.is_empty() { "(null)" } else { slot }).join("\t"))
        }),
        ("", |n, row| format!("| {n} | {} |", row.join(" | "))),
        ("", |n, row| format!("{n};{}", row.join(";"))),
        ("", |n, [op, a, b, r]| format!("[{n}] ('{op}', '{r}', '{a}', '{b}'),")),
        ("", |n, row| format!("Quad {n}: <{}>", row.join(", "))),
        ("", |n, [op, a, b, r]| {
            format!("{n}: {{'op': '{op}', 'result': '{r}', 'arg1': '{a}', 'arg2': '{b}'}}")
        }),
        (",op,arg1,arg2,result,type", |n, row| format!("{n},{},int", row.join(","))),
        (r#""No.";"Op";"Arg 1";"Arg 2";"Result""#, |n, row| format!("{n};\"{}\"", row.join("\";\""))),
        ("Quad #  opcode        result  arg1    arg2    line", |n, [op, a, b, r]| {
            format!("{n:<8}{op:<14}{r:<8}{a:<8}{b:<8}7")
        }),
        ("S.No\t\tOperator\t\tLeft\t\tRight\t\tResult", |n, row| format!("{n}\t\t{}", row.join("\t\t"))),
    ];
    for (header, line) in layouts {
        for words in vocabularies {
            let word = |op| words[symbols.iter().position(|&symbol| symbol == op).unwrap()];
            let lines = (1..).zip(LOOP).map(|(n, [op, a, b, r])| line(n, [word(op), a, b, r]));
            let source = format!("{header}\n{}\n", lines.collect::<Vec<_>>().join("\n"));
            let run = cfgopt(&["run", "-"], &source);
            assert_eq!(run.stdout + &run.stderr, "4\n", "{source}");
        }
    }
}

#[test]
fn mnemonics() {
    check_read(&[
        ("MOV x, #5 ¶ MUL t1, x, #-2 ¶ NEG t2, t1 ¶ INC t2 ¶ PRINT t2 ¶ PRINT #1", "11 | 1"),
        ("LOAD t1, 6 ¶ STORE t1, x ¶ LOAD t2, x ¶ DIV t3, t2, 4 ¶ STORE t3, y ¶ WRITE y", "1"),
        ("loadI 6 => r1 ¶ multI r1, 2 => r2 ¶ cbr r2 -> L1, L2 ¶ L2: print 0 ¶ L1: print r2", "12"),
        ("%0 = const 6; ¶ %1 = sub %0, 2; ¶ jz %1, done; ¶ print %1; ¶ done:", "4"),
        ("ASSIGN(x, 6) ¶ SUB(t1, x, 1) ¶ JZ(t1, L1) ¶ PRINT(t1) ¶ LABEL(L1)", "5"),
        ("TAC(TAC_MOVE, x, 6, 0); ¶ TAC(TAC_SUB, _temp0, x, 0); ¶ TAC(TAC_PRINT, _temp0, 0, 0);", "6"),
        ("1, =, a, 2 ¶ 2, +, a, a, 5 ¶ 3, ifgoto, leq, a, 10, 2 ¶ 4, print, a", "12"),
        (
            "READ a ¶ READ b ¶ SUB b a c ¶ top: BLT c 1 top ¶ BGEZ c done ¶ PRINT 0 ¶ LABEL done ¶ PRINT c",
            "1",
        ),
        ("MOV total 3 ¶ L1 JF L2 total ¶ FDIV t1 total 2 ¶ L2 PRINT t1 ; the half", "1.5"),
        ("ASTORE v 2 7 ¶ ALOAD t1 v 2 ¶ MOV w[t1] t1 ¶ PRINT w[7]", "7"),
        ("= a 6 _ ¶ - b a - ¶ print b", "-6"),
        ("= 6 total ¶ = total output ¶ print output", "6"),
        ("- Output Code - ¶ MOV a 6 ¶ print a", "6"),
        ("MOV total count ¶ count = 2 ¶ MOV count 3 ¶ PRINT total, count", "0 3"),
        ("Copy of tests ¶ x = 1 ¶ print_int x + 1", "2"),
        ("/* ¶ ADD a b ¶ */ ¶ MOV 1 x ¶ PRINT x", "1"),
    ]);
    check_refused(&[
        ("MOV R1, 5 ¶ ADD R1, 2", 2, "two operands and a result"),
        ("MOV R1, 5 ¶ SUB R1, R1", 2, "two operands and a result"),
        ("MOV a 1 ¶ CMP a 2 ¶ JNE L1 ¶ L1:", 3, "`JNE` does not take"),
        ("| MOV | 1 | | total | ¶ | SWAP | total | count | |", 2, "error"),
        ("1;=;2;;a ¶ 2;pow;a;2;b", 2, "unknown statement `pow`"),
        ("2 - 3 -> t1", 1, "two operands and a result"),
        ("MOV 1 total ¶ MOV 2 count ¶ SWAP total count", 3, "a statement with a mistake"),
        ("ADD t1, v, 4 ¶ LOAD t2, t1", 2, "through an address"),
        ("ADD t1, v, 4 ¶ LOAD x, t1 ¶ PRINT x", 2, "through an address"),
        ("ADDR t1, v ¶ STORE t1, x", 2, "through an address"),
        ("+ 1 2 t1 ¶ // t1 2 t2 ¶ print t2", 2, "a comment or a division"),
        ("(0) (+, a, b) ¶ (1) (=, x, (0))", 2, "refers to a triple"),
        ("MOV 1 a ¶ ADD a 1 t1 ¶ ADD t2 a 1", 3, "a literal where"),
        ("MOV 1 a ¶ INC a t1", 2, "does not take these 2 operands"),
        ("1 MOV 1 a ¶ 2 JLT 1 a 2", 2, "could be the target"),
    ]);
}

#[test]
fn the_whole_file_says_where_results_stand() {
    let printed = |source: &str, options: &[&str]| {
        let text = stdout(&[options, &["-O0", "-"]].concat(), source.replace(" ¶ ", "\n"));
        text.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join(" ¶ ")
    };
    for (source, expected) in [
        ("SUB a b t1 ¶ MOV t1 x", "t1 = a - b ¶ x = t1"),
        ("SUB a b t1 ¶ MOV x t1", "t1 = a - b ¶ x = t1"),
        ("SUB t1 a b ¶ MOV x t1 ¶ MOV y z", "t1 = a - b ¶ x = t1 ¶ y = z"),
        ("(-, t1, a, b) ¶ (=, x, _, y) ¶ (*, z, t1, x)", "t1 = a - b ¶ x = y ¶ z = t1 * x"),
        ("- a b t1 ¶ = x _ y ¶ * t1 y z", "t1 = a - b ¶ y = x ¶ z = t1 * y"),
        ("(-, a, b, c) ¶ (=, c, _, d)", "c = a - b ¶ d = c"),
        ("# result: first ¶ SUB a b c", "a = b - c"),
    ] {
        assert_eq!(printed(source, &[]), expected, "{source}");
    }
    let open = "SUB a b c ¶ MOV d e";
    for (place, expected) in
        [("first", "a = b - c ¶ d = e"), ("last", "c = a - b ¶ e = d"), ("mixed", "c = a - b ¶ d = e")]
    {
        assert_eq!(printed(open, &["--result", place]), expected);
    }
    check_refused(&[
        (open, 1, "`--result first` for `a`"),
        ("print a ¶ MOV a b", 2, "could be the result"),
        ("ADD 1 a b ¶ MOV c d", 2, "`--result mixed` for `c`"),
        ("(+, a, b, t1) ¶ (=, x, _, t1)", 2, "could be the result"),
        ("(=, x, 5, _) ¶ (+, a, b, c)", 2, "could be the result"),
        ("# result: first ¶ ADD 1 a b", 2, "a literal where"),
    ]);
}

#[test]
fn quadruples_of_courses() {
    check_read(&[
        (
            "1: begin_block f _ _ ¶ 2: retv 7 _ _ ¶ 3: end_block f _ _ ¶ 4: begin_block main _ _ ¶ \
             5: par T_1 RET _ ¶ 6: call f _ _ ¶ 7: < T_1 9 9 ¶ 8: jump _ _ 10 ¶ 9: out T_1 _ _ ¶ \
             10: halt _ _ _ ¶ \
             11: end_block main _ _",
            "7",
        ),
        (
            "quad# opcode result arg1 arg2 label ¶ 1: assign ^0 'true' ¶ 2: if_eq ^0 'true' 4 ¶ 3: jump 7 ¶ \
             4: param 8 ¶ 5: call print ¶ 6: getretval ^1",
            "8",
        ),
        ("(=, 5, 0, x) ¶ (=, 0, 0, y) ¶ (jz, y, 0, 5) ¶ (j, 0, 0, 6) ¶ (print, 0, 0, x)", "5"),
        ("('=', 'x', 5) ¶ ('label', 'L1') ¶ ('-=', 'x', 2) ¶ ('if>', 'x', 0, 'L1') ¶ ('print', 'x')", "-1"),
        ("Label Op Arg1 Arg2 Result ¶ = 2 n ¶ top - n 1 n ¶ jnz n top ¶ print n", "0"),
        ("op arg1 arg2 result ¶ = 2 _ a ¶ uminus t1 a _ ¶ print t1 _ _", "-2"),
        ("| Op | Arg1 | Arg2 | Result | ¶ | || | 0 | 2 | t1 | ¶ | print | t1 | | |", "1"),
        ("[('=', 5, None, 'x'), ('+', 'x', 1, 't1'), ¶ ('print', 't1', None, None)]", "6"),
        ("(j, _, _, else) ¶ (print, 1, _, _) ¶ (label, _, _, else) ¶ call print 2.5", "2.5"),
        ("op result arg1 arg2 ¶ []= v 1 9 ¶ =[] t1 v 1 ¶ print t1", "9"),
    ]);
    check_refused(&[
        ("x = 1 ¶ op arg1 arg2 result ¶ = 1 _ x", 2, "could repeat the code above"),
        ("t1 := a + b ¶ x := t1 ¶ + a b t1 ¶ = t1 _ x", 3, "could repeat the code above"),
        ("(*, i, 4, t1) ¶ (=, 2, _, v) ¶ ([]=, t1, v, a)", 3, "could be the index"),
        ("1: par x REF _ ¶ 2: call f _ _", 1, "error"),
    ]);
}

#[test]
fn spreadsheets() {
    check_read(&[
        ("sep=; ¶ Quadruples;;; ¶ ;;; ¶ op;arg1;arg2;result ¶ '=;3;;n ¶ ;;; ¶ print;n;; ¶ ;;;", "3"),
        ("op,arg1,arg2,result ¶ =,3,,n ¶ print,\"\"\"a, b\"\"\",, ¶ L1:,,, ¶ print,n,,", "a, b | 3"),
        ("op,arg1,arg2,result ¶ print,\"hello\",,", "hello"),
        ("```csv ¶ Second try,,, ¶ op, arg1, arg2, result ¶ print, 1, , ¶ , , , ¶ ```", "1"),
        ("\"=\",\"3\",\"\",\"n\" ¶ \"print\",\"n\",\"\",\"\"", "3"),
    ]);
    check_refused(&[
        ("op,arg1,arg2,result ¶ =,\"1,200\",,n", 2, "a number with a comma"),
        ("op;arg1;arg2;result ¶ *;2,5;2;n", 2, "a number with a comma"),
        ("\"op\",\"arg1\",\"arg2\",\"result\" ¶  ¶ \"pow\",\"2\",\"2\",\"n\"", 3, "--spelling pow="),
    ]);
}

#[test]
fn first_values_on_several_lines_are_not_numbered_rows() {
    check_read(&[("global a[2] = {1.5, ¶ 2.5 ¶ } ¶ MOV t, 1 ¶ ADD x, t, t ¶ y = a[1] ¶ print y", "2.5")]);
}
