//! How much memory the process may have, and how much it has.

use std::fmt;
use std::path::Path;

/// What is assumed of a machine that does not say.
const UNKNOWN: u64 = 8 << 30;

/// A number of bytes as `--memory` takes it, rounded up.
#[derive(Clone, Copy, Debug)]
pub struct Size(pub u64);

impl std::str::FromStr for Size {
    type Err = &'static str;

    /// Units are binary, however they are written.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = parse_size::Config::new().with_binary().parse_size(text.trim());
        bytes.map(Self).map_err(|_| "expected a size such as 4G or 512M")
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.div_ceil(1 << 20) {
            mebibytes @ ..10_000 => write!(f, "{mebibytes}M"),
            mebibytes => write!(f, "{}G", mebibytes.div_ceil(1 << 10)),
        }
    }
}

/// The budget of a render that is given none: most of the least of the machine's memory, the limits
/// of the process's control groups, and what its address space allows.
pub fn default_budget() -> u64 {
    let read = |path: &Path| std::fs::read_to_string(path).ok();
    let limits = [physical(&read), control_group(&read), address_space().map(|bytes| bytes / 3)];
    limits.into_iter().flatten().min().unwrap_or(UNKNOWN) / 100 * 85
}

type Read<'a> = &'a dyn Fn(&Path) -> Option<String>;

fn physical(read: Read) -> Option<u64> {
    kibibytes(&read("/proc/meminfo".as_ref())?, "MemTotal:")
}

/// The bytes in the row `name` of one of the kernel's tables.
fn kibibytes(table: &str, name: &str) -> Option<u64> {
    let line = table.lines().find_map(|line| line.strip_prefix(name))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

/// The least limit of the groups that the process is in, and of those above them. A scheduler sets
/// one on a job's group, and a container on the root that it sees (the kernel's `cgroup-v2.rst`).
fn control_group(read: Read) -> Option<u64> {
    let groups = read("/proc/self/cgroup".as_ref())?;
    let limits = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, files): (_, &[_]) = match controllers {
            "" => ("/sys/fs/cgroup", &["memory.max", "memory.high"]),
            _ if controllers.split(',').any(|name| name == "memory") => {
                ("/sys/fs/cgroup/memory", &["memory.limit_in_bytes"])
            }
            _ => return None,
        };
        let folders = Path::new(group.trim_start_matches('/')).ancestors();
        let paths = folders
            .flat_map(|it| files.iter().map(move |file| Path::new(root).join(it).join(file)));
        paths.filter_map(|path| read(&path)?.trim().parse().ok()).min()
    });
    limits.min()
}

/// What `ulimit -v` allows.
fn address_space() -> Option<u64> {
    let text = std::fs::read_to_string("/proc/self/limits").ok()?;
    let line = text.lines().find_map(|line| line.strip_prefix("Max address space"))?;
    line.split_whitespace().next()?.parse().ok()
}

/// The process's resident set.
pub fn resident_bytes() -> u64 {
    memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem as u64)
}

/// The largest that it has been, or 0 if the system does not say.
pub fn peak_resident_bytes() -> u64 {
    status("VmHWM:")
}

/// The part of the resident set that is the program and its libraries, or 0 if the system does not say.
pub fn program_bytes() -> u64 {
    status("RssFile:")
}

fn status(name: &str) -> u64 {
    let text = std::fs::read_to_string("/proc/self/status");
    text.ok().and_then(|text| kibibytes(&text, name)).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(files: &[(&str, &str)]) -> Option<u64> {
        control_group(&|path| {
            files.iter().find(|file| Path::new(file.0) == path).map(|file| file.1.to_owned())
        })
    }

    #[test]
    fn the_tightest_group_above_the_process_counts() {
        let unified = [
            ("/proc/self/cgroup", "0::/slurm/job/step\n"),
            ("/sys/fs/cgroup/slurm/job/step/memory.max", "max\n"),
            ("/sys/fs/cgroup/slurm/job/memory.max", "4096\n"),
            ("/sys/fs/cgroup/slurm/memory.max", "8192\n"),
            ("/sys/fs/cgroup/other/memory.max", "1\n"),
        ];
        assert_eq!(limit(&unified), Some(4096));
        let container = [
            ("/proc/self/cgroup", "3:cpu:/\n2:memory:/docker/unseen\n"),
            ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "1024\n"),
        ];
        assert_eq!(limit(&container), Some(1024));
        assert_eq!(limit(&unified[..2]), None);
    }
}
