//! The library of `run` against the real one.

mod twin;

use self::twin::{Twin, double, quoted};

const CLEAR_ERRNO: &str = "memset(__errno_location(), 0, 4)";
const ERRNO: &str = "peek(__errno_location(), 4)";

/// Every combination of flags, with a few widths and these precisions.
fn specs(precisions: &[&str]) -> Vec<String> {
    let flags = (0..32).map(|set| "-+ #0".chars().enumerate().filter(move |(bit, _)| set >> bit & 1 == 1));
    let flags = flags.map(|chosen| chosen.map(|(_, flag)| flag).collect::<String>());
    let widths = flags.flat_map(|flags| ["", "3", "27"].map(|width| format!("%{flags}{width}")));
    widths.flat_map(|start| precisions.iter().map(move |precision| format!("{start}{precision}"))).collect()
}

/// Adds a function that prints each value in the format that it is given, and calls it with these.
fn print_each(twin: &mut Twin, name: &str, values: &[String], formats: impl IntoIterator<Item = String>) {
    twin.function(
        name,
        values.iter().map(|value| format!(r#"printf("|%d|%s\n", printf(text, {value}), text)"#)),
    );
    for format in formats {
        twin.add(&format!("{name}({})", quoted(&format)));
    }
}

fn with_each(specs: &[String], conversions: &str) -> Vec<String> {
    conversions
        .split(' ')
        .flat_map(|letters| specs.iter().map(move |spec| format!("{spec}{letters}")))
        .collect()
}

fn random_doubles(count: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = |index| match index % 3 {
        0 => f64::from_bits(random.u64(..0x7ff << 52)),
        1 => f64::from(random.i32(-9999..9999)) / 64.0,
        _ => random.f64() * 10_f64.powi(random.i32(-6..8)),
    };
    (0..count).map(&mut draw).collect()
}

#[test]
fn printf_writes_integers_characters_and_strings() {
    let mut twin = Twin::default();
    let specs = specs(&["", ".", ".1", ".6"]);
    let integers =
        [0, 1, -1, 8, 200, 65_000, -123_456, 1 << 31, i64::MAX, i64::MIN].map(|n| format!("as_long({n:#x})"));
    print_each(
        &mut twin,
        "integers",
        &integers,
        with_each(&specs, "d u o x X hhi hhu hd hx ld lu llo zX jd tu p"),
    );
    print_each(&mut twin, "characters", &["65".into(), "0x17a".into()], with_each(&specs, "c %"));
    let strings = [r#""""#, r#""ab""#, r#""longer than six""#, "offset(a)"].map(String::from);
    print_each(&mut twin, "strings", &strings, with_each(&specs, "s"));
    for (width, precision) in [(6, 3), (-6, 3), (6, -3), (0, 0)] {
        twin.add(&format!(
            r#"printf("[%*.*d][%0*.*f]\n", {width}, {precision}, 7, {width}, {precision}, 2.5)"#
        ));
    }
    twin.add(r#"printf("%2$s %1$*3$d %2$.1s\n", 5, "two", 4)"#);
    twin.add(r#"printf("four%n %lc%hhn\n", a, 66, a + 4); printf("%lx\n", peek(a, 8))"#);
    for room in 0..6 {
        twin.add(&format!(
            r#"strcpy(a, "......"); r = snprintf(a, {room}, "%d", 1234); printf("%ld %s\n", r, a)"#
        ));
    }
    twin.add(r#"r = snprintf(a, 9, "%3000000d", 1); printf("%ld [%s]\n", r, a)"#);
    twin.add(r#"r = asprintf(b, "%s=%d", "x", 3); printf("%ld %s\n", r, pointer_at(b))"#);
    twin.check(60_000);
}

#[test]
fn printf_writes_floats() {
    let mut twin = Twin::default();
    let chosen = [
        [0.0, -0.0, 0.5, 1.5, 2.5, -0.125, 9.9999995, 0.000_099_999_995, 1e-5, 123_456.5, 1e6, 25.0],
        [
            1e100,
            f64::MAX,
            f64::MIN_POSITIVE,
            5e-324,
            1e-310,
            1.031_25,
            1.999,
            0.1,
            1e15,
            f64::INFINITY,
            f64::NAN,
            -f64::NAN,
        ],
    ];
    let chosen: Vec<String> = chosen.into_iter().flatten().map(double).collect();
    print_each(&mut twin, "chosen", &chosen, with_each(&specs(&["", ".0", ".1", ".17"]), "e f g a G A"));
    let precisions = (0..20).chain([60, 1200]).map(|digits| format!("%.{digits}")).collect::<Vec<_>>();
    let random: Vec<String> = random_doubles(300).into_iter().map(double).collect();
    print_each(&mut twin, "drawn", &random, with_each(&precisions, "E lF g a"));
    twin.check(80_000);
}

const NUMERALS: &str = "0|-0|+7| \t42x|-|+-1||x|0x1F|0X|0xg|017|089|zz|\
    2147483648|-2147483649|9223372036854775807|\
    9223372036854775808|-9223372036854775808|-9223372036854775809|18446744073709551615|18446744073709551616|\
    -18446744073709551615|1.5|.5|5.|.|-.e1|1e3|1E+3x|1e|1e-|1.25e-2|1e999|-1e999|1e-999|1e-310|\
    1e39|1e-46|0e999|inf|-INFINITY|infin|in|nan|NaN()|nan(|\
    0x1.8p1|0x.8|0x1p|0x1p-1074|0x1p-1075|0x1.8p-1075|0x1p1024|0x0p99999|\
    0x1.00000000000008p0|0x1.000000000000080001p0|0x1.00000000000018p0|0x1.000001p0|0x1.0000010001p0|\
    0x1p99999999999999999999|0x1p-99999999999999999999|0.1000000000000000055511151231257827|16777217";

#[test]
fn numbers_are_read_from_text() {
    let mut twin = Twin::default();
    let integers = ["strtol", "strtoul"].into_iter().flat_map(|name| {
        [0, 2, 8, 10, 16, 36].map(|base| format!(r#"r = {name}(a, b, {base}); printf("%ld", r)"#))
    });
    let floats = ["strtod", "strtof"].map(|name| format!(r#"d = {name}(a, b); printf("%a", d)"#));
    let report = format!(r#"printf(" %ld %ld [%s]\n", offset(pointer_at(b)), {ERRNO}, text)"#);
    let statements =
        integers.chain(floats).map(|read| format!("strcpy(a, text); {CLEAR_ERRNO}; {read}; {report}"));
    let simple = r#"printf("%d %ld %a\n", atoi(text), atol(text), atof(text))"#.to_owned();
    twin.function("numeral", statements.chain([simple]));
    for (name, params) in [("strtod", "text, end"), ("strtof", "text, end"), ("atof", "text: str")] {
        twin.declare(name, params);
    }
    let random = random_doubles(100).into_iter().map(|value| format!("{value:e}"));
    for numeral in NUMERALS.split('|').map(String::from).chain(random) {
        twin.add(&format!("numeral({})", quoted(&numeral)));
    }
    twin.check(2000);
}

#[test]
fn scanf_reads_each_conversion() {
    let mut twin = Twin::default();
    let formats = "%d|%i|%u|%o|%x|%hhd|%hd|%ld|%lu|%li|%2d|%1i|%*d|%f|%lf|%3lg|%c|%3c|%s|%2s| %c|\
        %[a-z]|%[^ ,]|%3[]0-9-]|%[^]]|%%|x|1 ,|%*s %hhd|%hhd,%*c| |%p";
    let scan = |format: &str| {
        let format = quoted(&format!("{format}%n"));
        let scan = format!("memset(a, 46, 32); memset(b, 46, 4); r = sscanf(text, {format}, a, b)");
        let shown = format!("{format}, text, r, peek(a, 8), peek(a + 8, 8), peek(b, 4)");
        format!(r#"{scan}; printf("%s [%s] %ld %lx %lx %lx\n", {shown})"#)
    };
    twin.function("scan", formats.split('|').map(scan));
    let words = ["   ", "abc def", "1 , 2", "1,2", "%1", " %", "]-9]", "a]", "x", "(nil)", "12 34"];
    // Versions of glibc differ on what only starts like a longer number.
    let unsettled = ["0X", "0xg", "1e", "1e-", "0x1p", "NaN()", "nan("];
    let is_settled = |text: &&str| !unsettled.contains(text);
    for text in NUMERALS.split('|').filter(is_settled).chain(words) {
        twin.add(&format!("scan({})", quoted(text)));
    }
    twin.check(2000);
}

#[test]
fn streams_share_their_position_and_know_their_end() {
    let mut twin = Twin::default();
    twin.input = "12 abc\nsecond line\nthird\n3.5e1x\nrest of it".into();
    let calls = [
        r#"scanf("%d", b)"#,
        "getchar()",
        "ungetc(90, stdin)",
        "offset(fgets(a, 3, stdin))",
        "offset(fgets(a, 99, stdin))",
        "offset(fgets(a, 1, stdin))",
        "getc(stdin)",
        "getline(b + 16, b + 24, stdin)",
        "puts(pointer_at(b + 16))",
        "fread(a, 2, 3, stdin)",
        r#"fscanf(stdin, "%lf", b)"#,
        r#"scanf("%d", b)"#,
        "feof(stdin)",
        "fread(a, 5, 9, stdin)",
        "feof(stdin)",
        "ungetc(33, stdin)",
        "feof(stdin)",
        "fgetc(stdin)",
        "fgetc(stdin)",
        "offset(fgets(a, 9, stdin))",
        r#"scanf(" %c", b)"#,
        r#"fputs("out", stdout)"#,
        "putchar(0x141)",
        r#"fwrite("abcdef", 2, 2, stdout)"#,
        r#"fprintf(stderr, "%s %d\n", "error", 7)"#,
        "fputc(10, stderr)",
        "fflush(stdout)",
        "fileno(stderr)",
    ];
    for call in calls {
        twin.add(&format!(r#"r = {call}; printf(" %ld [%s] %lx\n", r, a, peek(b, 8))"#));
    }
    twin.add(r#"strtol("99999999999999999999", 0, 10); perror("context"); puts(strerror(2)); exit(3)"#);
    twin.check(calls.len());
}

#[test]
fn strings_and_blocks_are_searched_compared_and_copied() {
    let mut twin = Twin::default();
    let compared = "strcmp(a, b)|strncmp(a, b, 2)|strncmp(a, b, 0)|strcasecmp(a, b)|strncasecmp(a, b, 3)|\
        strcoll(a, b)|memcmp(a, b, 4)";
    let counted = "strlen(a)|strnlen(a, 2)|strspn(a, b)|strcspn(a, b)";
    let found = "strchr(a, peek(b, 1))|strrchr(a, peek(b, 1))|memchr(a, peek(b, 1), 5)|\
        memrchr(a, peek(b, 1), 5)|strstr(a, b)|strpbrk(a, b)|\
        strcpy(a, b)|stpcpy(a, b)|strncpy(a, b, 4)|stpncpy(a, b, 4)|strcat(a, b)|\
        strncat(a, b, 2)|memcpy(a, b, 3)|mempcpy(a, b, 3)|memmove(a + 1, a, 5)|memmove(a, a + 2, 5)|\
        memset(a + 1, 0x141, 2)|strcpy(a, strdup(b))|strcpy(a, strndup(b, 2))|strtok(a, b)";
    let signs = compared.split('|').map(|call| format!("r = {call}; r = (r > 0) - (r < 0)"));
    let numbers = counted.split('|').map(|call| format!("r = {call}"));
    let offsets = found.split('|').map(|call| format!("r = offset({call})"));
    let later_tokens = "strtok_r(a, b, b + 99); r = offset(strtok_r(0, b, b + 99))".to_owned();
    let report = |(index, call)| {
        let report =
            format!(r#"printf("{index} [%s] [%s] %ld %lx %lx\n", text, b, r, peek(a, 8), peek(a + 8, 8))"#);
        format!("memset(a, 46, 99); strcpy(a, text); {call}; {report}")
    };
    twin.function("with", signs.chain(numbers).chain(offsets).chain([later_tokens]).enumerate().map(report));
    let far = "ab".repeat(40) + "c";
    let texts = ["", "a", "ab", "abc", "ABD", "b", "abcabc", ",a,,b,", ",", "ba", "é", &far];
    for (first, second) in texts.iter().flat_map(|first| texts.map(|second| (first, second))) {
        twin.add(&format!("strcpy(b, {}); with({})", quoted(second), quoted(first)));
    }
    twin.check(4000);
}

#[test]
fn characters_have_their_classes_by_function_and_by_table() {
    let mut twin = Twin::default();
    let classes = "alnum alpha blank cntrl digit graph lower print punct space upper xdigit ascii";
    let tests = classes.split(' ').map(|class| format!(r#"printf("%d ", is{class}(r))"#));
    let entry = |(table, size)| format!("peek(pointer_at(__ctype_{table}_loc()) + r * {size}, {size})");
    let entries = [("b", 2), ("tolower", 4), ("toupper", 4)].map(entry).join(", ");
    let rest = format!(r#"printf("%d %d %lx %lx %lx\n", tolower(r), toupper(r), {entries})"#);
    twin.function("classes", tests.chain([rest]));
    for code in -128..256 {
        twin.add(&format!(r#"r = {code}; classes("")"#));
    }
    twin.check(384);
}

#[test]
fn rand_qsort_and_bsearch_take_the_same_steps() {
    let mut twin = Twin::default();
    twin.function("draw", (0..70).map(|_| r#"printf("%d\n", rand())"#.to_owned()));
    twin.add(r#"draw("")"#);
    for seed in [0, 1, 42, 2_147_483_647, 2_147_483_648, u32::MAX] {
        twin.add(&format!(r#"srand({seed}); draw("")"#));
    }
    let pairs = "q1u2i3c4k5b6r7o8w9n0f1o2x3q4u5i6z7";
    for count in 0..=pairs.len() / 2 {
        twin.add(&format!(r#"strcpy(a, "{pairs}"); qsort(a, {count}, 2, order); puts(a)"#));
        for key in ["a", "k", "n", "z"] {
            twin.add(&format!(r#"printf("%ld\n", offset(bsearch("{key}", a, {count}, 2, order)))"#));
        }
    }
    twin.check(500);
}

#[test]
fn mathematics_has_the_same_results() {
    let mut twin = Twin::default();
    let exact = "acos asin atan ceil cos cosh exp exp2 expm1 fabs floor log log10 log1p log2 logb \
        nearbyint rint round sin sinh sqrt tan tanh trunc atan2:2 copysign:2 fdim:2 fmax:2 fmin:2 \
        fmod:2 hypot:2 nextafter:2 pow:2 remainder:2 fma:3";
    let close = "acosh asinh atanh cbrt erf erfc exp10 lgamma tgamma";
    let mut statements = Vec::new();
    for (names, double_format, single_format) in [(exact, "%a", "%a"), (close, "%.10g", "%.3g")] {
        for (suffix, format) in [("", double_format), ("f", single_format)] {
            for entry in names.split_whitespace() {
                let (name, count) = entry.split_once(':').unwrap_or((entry, "1"));
                let (name, count) = (format!("{name}{suffix}"), count.parse().unwrap());
                twin.declare(&name, &["x: float", "y: float", "z: float"][..count].join(", "));
                let args = ["d", "1.75", "-3.0"][..count].join(", ");
                // A NaN's sign is of no account.
                statements.push(format!(r#"sprintf(a, "{format}", {name}({args}))"#));
                statements.push(format!(r#"printf("{name} %a %s\n", d, a + (strcmp(a, "-nan") == 0))"#));
            }
        }
    }
    for name in ["ldexp", "frexp", "modf", "modff"] {
        twin.declare(name, "x: float, other");
        let other = if name == "ldexp" { "-3" } else { "b" };
        statements.push(format!(
            r#"memset(b, 0, 8); printf("%a", {name}(d, {other})); printf(" %lx\n", peek(b, 8))"#
        ));
    }
    statements.push(r#"printf("%ld %ld %d\n", lround(d), lrintf(d), ilogb(d))"#.into());
    twin.function("apply", statements);
    for value in [0.0, -0.0, 0.5, 1.0, -1.0, 2.5, 27.0, f64::INFINITY].into_iter().chain(random_doubles(60)) {
        twin.add(&format!(r#"d = {}; apply("")"#, double(value)));
    }
    for call in ["sqrt(-1.0)", "log(0.0)", "exp(1000.0)", "pow(2, 3)"] {
        twin.add(&format!(r#"{CLEAR_ERRNO}; d = {call}; printf("%ld\n", {ERRNO})"#));
    }
    twin.check(6000);
}
