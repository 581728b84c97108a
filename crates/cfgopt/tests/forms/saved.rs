//! Encodings, and words of a file's own.

use crate::common::{cfgopt, stdout};
use crate::{check_read, check_refused};

#[test]
fn utf_16_needs_its_byte_order_mark() {
    let units = || "\u{feff}größe = 6\r\nprint \"π\", größe\r\n".encode_utf16();
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(stdout(&["run", "-"], units().flat_map(bytes).collect::<Vec<_>>()), "π 6\n");
    }
    let unmarked: Vec<u8> = "x = 1".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(cfgopt(&["-"], unmarked).stderr.contains("save the file as UTF-8"));
}

#[test]
fn only_a_comment_may_have_bytes_that_are_no_text() {
    let commented: [&[u8]; 7] = [
        b"# Gr\xf6\xdfe\nprint 1",
        b"print 1 // \"\xbc\xc6\xcb\x5c\"",
        b"/* \xe9\n\xe9 */ print 1",
        b"print 1 ; l'\xe9t\xe9",
        b"10 REM \"\xe9\"\r20 print 1",
        b"(print, 1, _, _) # \xe9",
        b"# \xe9\n@main {\n  x: int = const 1;\n  print x;\n}",
    ];
    for source in commented {
        assert_eq!(stdout(&["run", "-"], source), "1\n");
    }
    let in_code: [(&[u8], &str); 5] = [
        (b"print \"# \xe9\"", "1:10"),
        (b"# \xe9\nx = 1; print \"\xe9\"", "2:15"),
        (b"x = 1; y = \xe9", "1:12"),
        (b"/* \xe9 */ `\xe9` = 1", "1:12"),
        (b"T\xedtulo del programa\nprint 1", "1:2"),
    ];
    for (source, place) in in_code {
        let errors = cfgopt(&["-"], source).stderr;
        assert!(errors.contains(&format!("<stdin>:{place}")) && errors.contains("not UTF-8"), "{errors}");
    }
}

#[test]
fn a_word_can_be_taught() {
    let source = "x = 2\nWRITE_NL \"write_nl\", x\nwrite_nl_count = 1";
    assert_eq!(stdout(&["run", "--spelling", "write_nl=print", "-"], source), "write_nl 2\n");
    check_read(&[
        (
            "# spelling: somme=+ ¶ // spelling: si = if ¶ x = 1 somme 2 ¶ si x goto L ¶ x = 0 ¶ L: print x",
            "3",
        ),
        ("# spelling: somme=+ ¶ ('somme', '1', '2', 't1') ¶ somme t1 1 t2 ¶ print t2", "4"),
        ("# spelling: stackpointer=# ¶ stackpointer +8 ¶ print 1", "1"),
        ("# spelling: ~~=!= ¶ print 1 ~~ 2", "1"),
        ("# spelling: getint=read ¶ func main() { ¶ x = getint ¶ print x ¶ }", "3"),
        (
            "# spelling: push=param ¶ func f(a, b): ¶ return a - b ¶ end ¶ push 5 ¶ push 1 ¶ x = call f",
            "x = 4",
        ),
        ("# spelling: corrected in two places ¶ print 1", "1"),
    ]);
    check_refused(&[
        ("x = 1 ¶ write_nl x", 2, "`--spelling write_nl=print` or a line `# spelling: write_nl=print`"),
        ("x = 1 somme 2", 1, "--spelling somme="),
        ("# spelling: say=print ¶ say 1 ¶ say 1 +", 3, "expected an operand"),
        ("t1 = all is well", 1, "double quotes"),
        ("print Good morning, all!", 1, "double quotes"),
    ]);
    assert_eq!(cfgopt(&["--spelling", "print", "-"], "").status, 2);
}

#[test]
fn only_a_likely_slip_gets_a_suggestion() {
    for (line, has_suggestion) in
        [("retrun x", true), ("prnt x", true), ("void x", false), ("blob x y z", false)]
    {
        let errors = cfgopt(&["-"], line).stderr;
        assert!(
            errors.contains("unknown statement") && errors.contains("did you mean") == has_suggestion,
            "{errors}"
        );
    }
}
