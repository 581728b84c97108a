//! Jumps, arrays and operands in the ways of other languages.

use crate::{check_read, check_refused};

#[test]
fn jumps() {
    check_read(&[
        (
            "k = 2 ¶ if k == 1 goto L1 ¶ elif k == 2 goto L2 ¶ else if k == 3 goto L1 ¶ L1: print 1 ¶ \
             L2: print 2",
            "2",
        ),
        (
            "t1 = 0 ¶ IF t1 TRUE GOTO L0 ELSE GOTO L1 ¶ L0: print 0 ¶ L1: if t1 is false goto L2 ¶ \
             print 1 ¶ L2: print 2",
            "2",
        ),
        ("t1 = 1 ¶ ifFalse t1 false goto L1 ¶ print 0 ¶ L1: goto L2 if t1 > 0 ¶ print 1 ¶ L2: print 2", "2"),
        ("i = 0 ¶ LABEL L0: ¶ if NOT (i < 2) GOTO L1 ¶ i = i + 1 ¶ JUMP to L0 ¶ label: L1 ¶ print i", "2"),
        ("x = 1 ¶ if x: goto L1, else goto L2 ¶ L2: print 2 ¶ L1: if x goto L3 goto L2 ¶ L3: print 3", "3"),
        ("x = 0 ¶ goto Label 2 ¶ x = 1 ¶ Label 2: ¶ print x", "0"),
        ("Line 1: x = 1 ¶ Line 2: goto 4 ¶ Line 3: x = 2 ¶ Line 4: print x", "1"),
        ("x := #4 ¶ if x > #-1 goto L1 ¶ x++ #1 more ¶ L1: print #7 + x", "11"),
    ]);
}

#[test]
fn basic() {
    check_read(&[
        (
            "10 LET k = 2 ¶ 20 REM it's the top ¶ 30 IF k = 0 THEN 60 ELSE 40 ¶ 40 k = k - 1 ¶ \
             50 GOTO 20 ¶ 60 PRINT k",
            "0",
        ),
        (
            "10 INPUT n ¶ 20 ON n GOTO 30, 40, 50 ¶ 30 PRINT 1 ¶ 40 PRINT 2 ¶ 50 PRINT 3 ¶ \
             60 ON n GOTO 10 ¶ 70 END",
            "3",
        ),
        (
            "10 x = 1 ¶ 20 GOSUB 100 ¶ 30 GOSUB 200 ¶ 40 PRINT x ¶ 50 END ¶ 100 x = x * 2 ¶ 110 RETURN ¶ \
             200 GOSUB 100 ¶ 210 x = x + 1 ¶ 220 RETURN",
            "5",
        ),
        ("10 GOSUB 30 ¶ 20 END ¶ 30 PRINT 1 ¶ 40 RETURN", "1"),
        ("1 MOV 7 a ¶ 2 REM a 4 t1 ¶ 3 REM show the remainder ¶ 4 PRINT t1", "3"),
    ]);
}

#[test]
fn arrays_of_several_dimensions() {
    check_read(&[
        (
            "int g[2][3][4] ¶ i = 1 ¶ g[i, 2, 3] = 7 ¶ g[0][i][i] = 9 ¶ \
             print g[1][2][3], g[0, 1, 1], g[1, 0, 1]",
            "7 9 0",
        ),
        ("declare m[2, 2] float ¶ m[1][0] = 1 ¶ print m[1, 0] / 2", "0.5"),
        ("int m[2][3] ¶ t1 = 4 ¶ m[t1] = 6 ¶ print m[4]", "6"),
        (
            "int m[2][3] ¶ void set(int a[][3], int i) ¶ a[i][1] = 5 ¶ end ¶ void main() ¶ call set(m, 1) ¶ \
             print m[1][1], m[0][1] ¶ end",
            "5 0",
        ),
        ("row = alloc 2 ¶ a[1] = row ¶ a[1][1] = 4 ¶ print row[1]", "4"),
    ]);
    check_refused(&[
        ("int m[2][3] ¶ m[1][2] = 7 ¶ t = m[1] ¶ print t[2]", 3, "a row or a cell"),
        ("int m[2][3] ¶ void f(a) ¶ a[1][1] = 5 ¶ end ¶ call f(m)", 3, "rows, or the addresses"),
        ("int m[100000][100000]", 1, "at most"),
    ]);
}

#[test]
fn operands_and_declarations() {
    check_read(&[
        ("#t1 = 2 + 3 ¶ x = #t1 ¶ t#2 = +x ¶ print t#2 * 0.5f", "2.5"),
        ("a = 2 ¶ a + 3 -> t1 ¶ t1 -> x ¶ if x == 5 then done ¶ x = 0 ¶ done: print x", "5"),
        ("Quadruples: ¶ (j, _, _, 3) ¶ (print, 1, _, _) ¶ (print, 2, _, _)", "2"),
        ("private data %d = {i32 7} ¶ const %c = {i32 4} ¶ data := load i32 %d ¶ print data %4", "3"),
        ("#t1 = 2 + 3 ¶ LET x = 1", "x = 1"),
        (
            "declare x, float ¶ declare float, y ¶ var z, real ¶ x = 1 ¶ y = 1 ¶ z = 1 ¶ \
             print x / 2, y / 2, z / 2",
            "0.5 0.5 0",
        ),
        ("Block 1: ¶ goto (L1) ¶ print 1 ¶ (L1): ¶ print 2 ¶ END.", "2"),
    ]);
}

#[test]
fn a_symbol_table_is_skipped_unless_it_matters() {
    let with_table = |row: &str| {
        format!("Symbol Table ¶ Name Type Scope ¶ {row} ¶ Three Address Code ¶ a = 1 ¶ print a / 2")
    };
    check_read(&[(&with_table("a int global"), "0"), ("print 1 ¶ --- SYMBOL TABLE --- ¶ sum int 4", "1")]);
    check_refused(&[
        (&with_table("a float global"), 3, "this type would be lost"),
        (&with_table("b = 2"), 3, "could be code"),
    ]);
}
