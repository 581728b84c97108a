//! What an `extern` line cannot say about the functions of C's library.

/// Whether the function returns a 32-bit `int` that can be negative, or whose upper half is undefined.
pub(crate) fn returns_c_int(name: &str) -> bool {
    const NAMES: &str = "abs atoi close dprintf fclose feof ferror fflush fgetc fprintf fputc fputs fscanf \
        fseek getc getchar getchar_unlocked isalnum isalpha isdigit islower isprint ispunct isspace isupper \
        memcmp open printf pthread_create putc putchar putchar_unlocked puts rand remove rename scanf \
        snprintf sprintf sscanf strcmp strncmp system tolower toupper ungetc";
    NAMES.split(' ').any(|known| known == name)
}

/// How many parameters come before the `...`, if the function has one.
pub(crate) fn fixed_params(name: &str) -> Option<usize> {
    match name {
        "printf" | "scanf" => Some(1),
        "dprintf" | "fprintf" | "fscanf" | "open" | "sprintf" | "sscanf" => Some(2),
        "snprintf" => Some(3),
        _ => None,
    }
}
