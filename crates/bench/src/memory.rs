//! Peak memory, as the kernel counts it. A counting allocator would be exact, but would tax every
//! allocation of every program that could ever be asked for the figure.

/// How far `work` raises the resident memory of the process, if the system can say.
#[cfg(target_os = "linux")]
pub(crate) fn peak(release: fn(), work: impl FnOnce() + Send) -> Option<u64> {
    use nix::sys::prctl::{get_thp_disable, set_thp_disable};

    // Huge pages would round the figure to 2 MiB.
    let was_disabled = get_thp_disable().ok()?;
    set_thp_disable(true).ok()?;
    let peak = on_new_threads(release, work);
    _ = set_thp_disable(was_disabled);
    peak
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn peak(_: fn(), _: impl FnOnce() + Send) -> Option<u64> {
    None
}

/// The heap of an old thread has gaps that are resident already, in which new objects would go unseen.
#[cfg(target_os = "linux")]
fn on_new_threads(release: fn(), work: impl FnOnce() + Send) -> Option<u64> {
    let measure = |pool: rayon::ThreadPool| {
        pool.broadcast(|_| ());
        release();
        // This sets the high-water mark back to what is resident now; see proc_pid_clear_refs(5).
        std::fs::write("/proc/self/clear_refs", "5").ok()?;
        let before = Resident::read()?;
        pool.install(work);
        let after = Resident::read()?;
        // The mark was set from an estimate, and means nothing until it moves.
        let highest = if after.mark > before.mark { after.mark } else { after.now };
        Some(highest.saturating_sub(before.now))
    };
    let mut threads = Vec::new();
    let spawn = |thread: rayon::ThreadBuilder| {
        std::thread::Builder::new().spawn(|| thread.run()).map(|handle| threads.push(handle))
    };
    let builder = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
    let peak = builder.spawn_handler(spawn).build().ok().and_then(measure);
    // Their heaps must be free before the next measurement starts.
    for thread in threads {
        thread.join().ok()?;
    }
    peak
}

/// In bytes.
#[cfg(target_os = "linux")]
struct Resident {
    now: u64,
    mark: u64,
}

#[cfg(target_os = "linux")]
impl Resident {
    fn read() -> Option<Self> {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let bytes = |key| {
            let figure = status.lines().find_map(|line| line.strip_prefix(key))?;
            Some(figure.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
        };
        Some(Self { now: bytes("VmRSS:")?, mark: bytes("VmHWM:")? })
    }
}
