//! "Did you mean", for labels, passes and every other kind of name.

/// The entry of `known` that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Comparing is quadratic in the length, and nobody mistypes a name this long.
    let name = Some(name).filter(|name| name.len() <= 64)?.to_lowercase();
    // With more edits, a word is close to others that have nothing to do with it.
    let allowed = (name.len() / 3).clamp(usize::from(name.len() > 1), 2);
    let comparable = known.into_iter().filter(|other| other.len().abs_diff(name.len()) <= allowed);
    let scored = comparable.map(|other| (strsim::osa_distance(&name, &other.to_lowercase()), other));
    scored
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, other)| other)
}
