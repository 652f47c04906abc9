//! Timing, and what the kernel says of a process.

use std::time::Instant;

use byleave_tests::Process;

/// In milliseconds.
pub fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let started = Instant::now();
    let result = work();
    (started.elapsed().as_secs_f64() * 1000.0, result)
}

pub fn percentile(samples: &mut [f64], share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * share) as usize]
}

pub fn median(samples: impl Iterator<Item = f64>) -> f64 {
    percentile(&mut samples.collect::<Vec<_>>(), 0.5)
}

pub fn peak_megabytes(process: &Process) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.0.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
}

pub fn cpu_ms(process: &Process) -> f64 {
    ticks(&process.0.id().to_string(), 11)
}

/// Of every child that this process has waited for.
pub fn children_cpu_ms() -> f64 {
    ticks("self", 13)
}

/// The sum of a user time and the system time that follows it in `stat`, counted in hundredths of a second.
fn ticks(process: &str, field: usize) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let fields = stat.rsplit(") ").next().unwrap().split(' ');
    fields.skip(field).take(2).map(|ticks| ticks.parse::<f64>().unwrap() * 10.0).sum()
}
