//! What a run is given, what can be seen of it, and when two runs agree.

pub(crate) struct Stimulus {
    pub(crate) args: Vec<String>,
    /// The inputs of a fragment.
    pub(crate) settings: Vec<(String, String)>,
    /// Words with one space between them.
    pub(crate) input: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    ZeroDivisor,
    UncaughtThrow,
    BadInput,
    FailedAlloc,
    Unreachable,
    /// In an access, `free`, call or jump. Native code does not check these.
    BadAddress,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Exited(i64),
    Fragment(Vec<String>),
    Faulted(Fault),
    /// It came to depend on something that the manual leaves open.
    Unspecified,
    CutShort,
    /// It was cut short after it had come back to an earlier state.
    Endless,
}

#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    pub(crate) output: String,
    /// The bytes of input that are left.
    pub(crate) unread: usize,
    pub(crate) end: End,
    pub(crate) steps: u64,
    /// The line that ran last, as a fault names it.
    pub(crate) place: Option<String>,
    /// Whether it looked at the bits of a NaN, which may differ in native code.
    pub(crate) reads_nan_bits: bool,
    pub(crate) volatile_accesses: Vec<VolatileAccess>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct VolatileAccess {
    pub(crate) is_store: bool,
    pub(crate) size: u32,
    /// How much output came before it.
    pub(crate) output_bytes: usize,
}

impl Outcome {
    pub(crate) fn is_cut_short(&self) -> bool {
        matches!(self.end, End::CutShort | End::Endless)
    }

    /// Whether `after` keeps what passes promise about this run. A fault may vanish, but not the
    /// output before it. `after` must have had steps enough to catch up.
    pub(crate) fn allows(&self, after: &Self) -> Result<(), String> {
        let goes_on = after.output.starts_with(&self.output);
        let (own, theirs) = (&self.volatile_accesses, &after.volatile_accesses);
        if matches!(self.end, End::Exited(_) | End::Fragment(_)) && self.is_same(after) && own != theirs {
            return Err(format!("expected the volatile accesses {own:?}\nfound {theirs:?}"));
        }
        let agrees = match self.end {
            End::Exited(_) | End::Fragment(_) => self.is_same(after),
            End::Endless => goes_on && after.is_cut_short(),
            End::Faulted(_) | End::Unspecified | End::CutShort => goes_on,
        };
        if agrees { Ok(()) } else { Err(self.contrast(after)) }
    }

    /// Whether `other` is a run of the same code, as far as both got.
    pub(crate) fn matches(&self, other: &Self) -> Result<(), String> {
        let goes_on = other.output.starts_with(&self.output);
        let is_behind = other.is_cut_short() && self.output.starts_with(&other.output);
        let agrees = match self.end {
            End::Exited(_) | End::Fragment(_) | End::Faulted(_) => self.is_same(other),
            End::Endless => other.is_cut_short() && (goes_on || is_behind),
            End::CutShort => goes_on || is_behind,
            End::Unspecified => goes_on,
        };
        if agrees { Ok(()) } else { Err(self.contrast(other)) }
    }

    fn is_same(&self, other: &Self) -> bool {
        (&self.output, self.unread, &self.end) == (&other.output, other.unread, &other.end)
    }

    fn contrast(&self, other: &Self) -> String {
        let same = self.output.lines().zip(other.output.lines()).take_while(|(a, b)| a == b).count();
        let [expected, found] = [self, other].map(|Self { output, unread, end, .. }| {
            let rest: String = output.split_inclusive('\n').skip(same).collect();
            format!(
                "after {same} lines {:?}, then {end:?} with {unread} bytes unread",
                format!("{rest:.200}")
            )
        });
        format!("expected {expected}\nfound {found}")
    }
}
