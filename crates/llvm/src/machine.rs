//! What `target datalayout` and `target triple` say.

/// The sizes and alignments of a module's types, in bytes, and its calling convention.
pub(crate) struct Machine {
    pub(crate) pointer_size: u64,
    pub(crate) pointer_align: u64,
    /// Widths in bits with their alignments, in ascending order.
    integers: Vec<(u32, u64)>,
    floats: Vec<(u32, u64)>,
    vectors: Vec<(u32, u64)>,
    is_big_endian: bool,
    pub(crate) is_aarch64: bool,
    pub(crate) is_apple: bool,
}

/// What clang assumes of a module that does not say, as far as our two architectures agree.
const USUAL_LAYOUT: &str = "e-i64:64-i128:128-f80:128";

impl Machine {
    /// `None` if the layout is malformed. Without a triple, the module is for the machine that reads it.
    pub(crate) fn new(layout: Option<&str>, triple: Option<&str>) -> Option<Self> {
        let mut machine = Self {
            pointer_size: 8,
            pointer_align: 8,
            integers: vec![(1, 1), (8, 1), (16, 2), (32, 4), (64, 4)],
            floats: Vec::new(),
            vectors: Vec::new(),
            is_big_endian: false,
            is_aarch64: triple
                .map_or(cfg!(target_arch = "aarch64"), |triple| architecture(triple) == "aarch64"),
            is_apple: triple.map_or(cfg!(target_vendor = "apple"), |triple| triple.contains("-apple-")),
        };
        for rule in layout.filter(|layout| !layout.is_empty()).unwrap_or(USUAL_LAYOUT).split('-') {
            machine.obey(rule)?;
        }
        machine.integers.sort_unstable();
        Some(machine)
    }

    fn obey(&mut self, rule: &str) -> Option<()> {
        let (kind, numbers) = rule.split_at_checked(1)?;
        let mut numbers = numbers.split(':');
        let first = numbers.next()?;
        let mut bytes = || Some(u64::from(numbers.next()?.parse::<u16>().ok()? / 8));
        let table = match kind {
            "i" => &mut self.integers,
            "f" => &mut self.floats,
            "v" => &mut self.vectors,
            "p" if matches!(first, "" | "0") => {
                (self.pointer_size, self.pointer_align) = (bytes()?, bytes()?);
                return self.pointer_align.is_power_of_two().then_some(());
            }
            _ => {
                self.is_big_endian |= kind == "E";
                return Some(());
            }
        };
        let bits = first.parse().ok()?;
        table.retain(|&(other, _)| other != bits);
        table.push((bits, bytes().filter(|align| align.is_power_of_two())?));
        Some(())
    }

    #[inline]
    pub(crate) fn integer_align(&self, bits: u32) -> u64 {
        let rule = self.integers.iter().find(|&&(width, _)| width >= bits).or(self.integers.last());
        rule.map_or(1, |&(_, align)| align)
    }

    pub(crate) fn float_align(&self, bits: u32) -> u64 {
        stated_or_natural(&self.floats, bits.into())
    }

    pub(crate) fn vector_align(&self, bits: u64) -> u64 {
        stated_or_natural(&self.vectors, bits)
    }

    pub(crate) fn va_list_size(&self) -> i64 {
        match (self.is_aarch64, self.is_apple) {
            (true, true) => 8,
            (true, false) => 32,
            (false, _) => 24,
        }
    }

    /// Why no code for this machine can be run, if it cannot.
    pub(crate) fn obstacle(&self) -> Option<String> {
        if self.pointer_size != 8 {
            return Some(format!("code for pointers of {} bits", self.pointer_size * 8));
        }
        self.is_big_endian.then(|| "big-endian code".to_owned())
    }
}

fn architecture(triple: &str) -> &str {
    match triple.split('-').next().unwrap_or_default() {
        "arm64" => "aarch64",
        "amd64" => "x86_64",
        other => other,
    }
}

/// Whether code for one triple passes its arguments, and lays its data out, as code for the other does.
pub(crate) fn are_compatible(one: &str, other: &str) -> bool {
    let peculiarities = |triple: &str| {
        ["-apple-", "-windows", "-mingw", "-cygwin", "-uefi"].map(|mark| triple.contains(mark))
    };
    architecture(one) == architecture(other) && peculiarities(one) == peculiarities(other)
}

fn stated_or_natural(rules: &[(u32, u64)], bits: u64) -> u64 {
    let stated = rules.iter().find(|&&(width, _)| u64::from(width) == bits);
    stated.map_or(bits.div_ceil(8).next_power_of_two(), |&(_, align)| align)
}
