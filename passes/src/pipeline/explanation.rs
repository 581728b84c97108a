//! One thing that a pass did or left undone, with its reason.

use std::fmt;

use cfgopt_ir::{Pos, Symbol};
use rustc_hash::FxHashSet;

use super::Origin;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    Changed,
    /// The pass left something as it is.
    Declined,
    /// A change to what the user never wrote and will not see, such as a phi. `--explain` leaves it out.
    Unseen,
    /// The driver saw a change of which the pass said nothing.
    Unexplained,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    pub pass: &'static str,
    pub origin: Origin,
    pub verdict: Verdict,
    /// The function or global that it is about; `None` for a fragment.
    pub symbol: Option<Symbol>,
    /// The name of that function; `None` for a global.
    pub function: Option<String>,
    /// The place in the text that was read, or [`Pos::NONE`].
    pub pos: Pos,
    /// That place as its author knows it: `line 12` or `prog.c:40`.
    pub location: Option<String>,
    /// With code and names between backticks.
    pub text: String,
    /// How often the step said it, as it may of the copies of a statement.
    pub times: usize,
    /// Where the function starts.
    pub(super) start: Pos,
}

impl Explanation {
    /// Equal for all that are about one function or global, and in the order of the source.
    pub(super) fn subject(&self) -> impl Ord + use<> {
        (self.function.is_none(), self.start, self.symbol)
    }
}

/// A line of `--explain`.
impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        f.write_str(&self.text)?;
        if self.times > 1 {
            write!(f, " ({} times)", self.times)?;
        }
        match self.origin {
            Origin::For(pass) => write!(f, " [{}, for {pass}]", self.pass),
            _ => write!(f, " [{}]", self.pass),
        }
    }
}

/// A line for each that the user can see, under the name of its function. What a pass declines again is said
/// only once.
pub(super) fn listing(explanations: &[Explanation]) -> String {
    let mut text = String::new();
    for of_function in explanations.chunk_by(|a, b| a.subject() == b.subject()) {
        let mut declined = FxHashSet::default();
        let lines: String = of_function
            .iter()
            .filter(|each| match each.verdict {
                Verdict::Declined => declined.insert((each.pos, &each.text)),
                verdict => verdict != Verdict::Unseen,
            })
            .map(|each| format!("{each}\n"))
            .collect();
        match &of_function[0] {
            _ if lines.is_empty() => {}
            Explanation { function: Some(name), symbol: Some(_), .. } => text += &format!("in `{name}`:\n"),
            Explanation { function: Some(_), .. } if !text.is_empty() => text += "at the top level:\n",
            Explanation { function: None, .. } => text += "among the globals:\n",
            _ => {}
        }
        text += &lines;
    }
    text
}
