//! One spelling for each path, and whose loss it would be.

use crate::Reach;
use crate::lower::glob::{self, SOME};
use crate::lower::{UNKNOWN, among};

/// A home whose real place is not known: on another machine, or when the facts name none.
pub const SOME_HOME: &str = "/home/~";
/// What `mktemp` makes.
pub const FRESH_TEMP: &str = "tmp.XXXXXXXXXX";

#[rustfmt::skip]
const SYSTEM_TREES: &[&str] = &[
    "/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/lib32", "/lib64", "/media", "/mnt", "/nix", "/opt", "/proc",
    "/root", "/run", "/sbin", "/snap", "/srv", "/sys", "/usr", "/var", "/usr/bin", "/usr/lib", "/usr/lib64",
    "/usr/local", "/usr/sbin", "/usr/share", "/var/lib", "/applications", "/library", "/system", "/users", "/volumes",
    "/private", "/windows", "/windows/system32", "/program files", "/program files (x86)", "/programdata",
];
#[rustfmt::skip]
const SYSTEM_FILES: &[&str] = &[
    "/bin", "/boot", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/proc", "/sbin", "/sys", "/usr/bin", "/usr/lib",
    "/usr/lib64", "/usr/libexec", "/usr/sbin", "/var/lib", "/var/log", "/var/spool", "/system", "/windows",
    "/program files", "/library/launchdaemons", "/library/launchagents",
];
#[rustfmt::skip]
const TEMP_FOLDERS: &[&str] = &[
    "/tmp", "/var/tmp", "/var/folders", "/dev/shm", "/run/user", "/var/cache", "/var/lib/apt/lists", "/windows/temp",
    "/temp",
];
#[rustfmt::skip]
const HOME_CACHES: &[&str] = &[
    "/.cache", "/.npm", "/.pnpm-store", "/.local/share/pnpm/store", "/.yarn/cache", "/.yarn/berry/cache",
    "/.bun/install/cache", "/.cargo/registry", "/.cargo/git", "/.gradle/caches", "/.m2/repository", "/.ivy2/cache",
    "/go/pkg", "/.nuget/packages", "/.composer/cache", "/.pub-cache", "/.node-gyp", "/.ccache", "/.conda/pkgs",
    "/library/caches", "/library/developer/xcode/deriveddata", "/appdata/local/temp", "/appdata/local/npm-cache",
];
const CACHE_NAMES: &str = "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .turbo .next .ds_store";

fn drive(path: &str) -> Option<(char, &str)> {
    let letter = path.chars().next().filter(char::is_ascii_alphabetic)?;
    let rest = path.get(1..)?.strip_prefix(':')?;
    (rest.is_empty() || rest.starts_with('/')).then_some((letter, rest))
}

/// `/d/code` as Git Bash, WSL and Cygwin spell `d:/code`.
fn mounted_drive(path: &str, windows: bool) -> Option<(char, &str)> {
    let rest = path.strip_prefix("/mnt/").or(path.strip_prefix("/cygdrive/")).or(path.strip_prefix('/'))?;
    let letter = rest.chars().next().filter(char::is_ascii_alphabetic)?;
    let rest = rest.get(1..).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
    (windows || letter == 'c').then_some((letter, rest))
}

/// An absolute path with `/` separators and no `.` or `..`; in lower case on a Windows drive.
/// It starts with [`UNKNOWN`] if its place is unknown.
pub fn normalise(path: &str, cwd: &str, windows: bool) -> String {
    let slashed;
    let mut path = path;
    if path.contains('\\') {
        slashed = path.replace('\\', "/");
        path = &slashed;
    }
    path = path.strip_prefix("//?/").or(path.strip_prefix("/proc/self/root")).unwrap_or(path);
    let (mut whole, rest) = match drive(path).or(mounted_drive(path, true).filter(|_| windows)) {
        Some((letter, rest)) => (format!("{letter}:"), rest),
        None if path.starts_with(['/', UNKNOWN]) => (String::with_capacity(path.len()), path),
        None => (cwd.trim_end_matches('/').into(), path),
    };
    for component in rest.split('/').filter(|component| !matches!(*component, "" | ".")) {
        if component != ".." {
            if !whole.is_empty() || !path.starts_with(UNKNOWN) {
                whole.push('/');
            }
            whole.push_str(component);
        } else if name(&whole).contains(UNKNOWN) {
            whole = UNKNOWN.into();
        } else if let Some(slash) = whole.rfind('/') {
            whole.truncate(slash);
        }
    }
    if ["/private/tmp", "/private/var", "/private/etc"].iter().any(|real| is_within(&whole, real)) {
        whole.drain(.."/private".len());
    }
    if windows || drive(&whole).is_some() {
        whole.make_ascii_lowercase();
    }
    if whole.is_empty() || drive(&whole).is_some_and(|(_, rest)| rest.is_empty()) {
        whole.push('/');
    }
    whole
}

pub fn name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit(['/', '\\']).next().unwrap_or_default()
}

pub fn parent(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((parent, _)) => parent,
        None if path.starts_with(['/', UNKNOWN]) => path,
        None => ".",
    }
}

/// What follows `folder` in `path`: nothing, or something that starts with a slash.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder.trim_end_matches('/')).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn is_within(path: &str, folder: &str) -> bool {
    below(path, folder).is_some()
}

fn without_drive(path: &str) -> &str {
    drive(path).or(mounted_drive(path, false)).map_or(path, |(_, rest)| rest)
}

/// What follows the home that a lower-case path is in, whoever's home that is.
pub fn below_any_home(path: &str) -> Option<&str> {
    let path = without_drive(path);
    let Some(rest) = path.strip_prefix("/home/").or(path.strip_prefix("/users/")) else {
        return below(path, "/root").or(below(path, "/var/root"));
    };
    let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    (user != SOME).then_some(rest)
}

pub fn is_system_file(lower: &str) -> bool {
    let path = without_drive(lower);
    SYSTEM_FILES.iter().any(|folder| is_within(path, folder))
}

pub fn is_application_log(lower: &str) -> bool {
    is_within(lower, "/var/log") && !among("auth.log syslog messages secure audit.log wtmp btmp lastlog", name(lower))
}

pub fn is_disk(lower: &str) -> bool {
    const DEVICES: [&str; 15] = [
        "sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/", "md", "dm-", "mem", "kmem", "root", "vg",
    ];
    lower
        .strip_prefix("/dev/")
        .is_some_and(|device| DEVICES.iter().any(|start| device.starts_with(start)) || device.starts_with(UNKNOWN))
        || lower.starts_with("/physicaldrive")
}

/// The folders by which a path's reach is told.
#[derive(Clone, Copy)]
pub struct Landmarks<'a> {
    pub home: &'a str,
    pub project: Option<&'a str>,
}

impl Landmarks<'_> {
    /// The reach of losing `path` and all that is below it.
    pub fn reach(self, path: &str, is_glob: bool) -> Reach {
        let mut folder = path;
        while is_glob && folder.contains('/') && glob::is_everything(name(folder)) {
            folder = parent(folder);
        }
        let only_contents = folder.len() < path.len();
        let in_project = self.project.and_then(|project| below(folder, project));
        if in_project.is_some_and(|rest| !rest.is_empty() && !rest.contains(UNKNOWN)) {
            return Reach::Project;
        }
        let lower = folder.to_ascii_lowercase();
        if let Some((known, _)) = folder.split_once(UNKNOWN) {
            return self.reach_of_partly_known(known, &lower);
        }
        if is_within(self.home, folder) || is_system_tree(&lower, is_glob) {
            Reach::Machine
        } else if self.project.is_some_and(|project| is_within(project, folder)) {
            Reach::Own
        } else if self.is_scratch(folder, &lower, only_contents) {
            Reach::Scratch
        } else {
            Reach::Own
        }
    }

    /// An unknown name may be empty, so only a folder that could be lost whole is a safe place for one.
    fn reach_of_partly_known(self, known: &str, lower: &str) -> Reach {
        if among(CACHE_NAMES, name(lower)) {
            return Reach::Scratch;
        }
        let Some((folder, _)) = known.rsplit_once('/') else { return Reach::Unknown };
        let component = lower.get(folder.len() + 1..).and_then(|rest| rest.split('/').next()).unwrap_or_default();
        let is_named = component.contains(|letter: char| letter.is_alphanumeric());
        match self.reach(&format!("{folder}/{}", if is_named { SOME } else { "*" }), true) {
            reach @ (Reach::Scratch | Reach::Project) => reach,
            _ => Reach::Unknown,
        }
    }

    fn is_scratch(self, path: &str, lower: &str, only_contents: bool) -> bool {
        let in_home = below(path, self.home).and_then(|rest| lower.get(lower.len() - rest.len()..));
        let in_temp =
            |folder| below(without_drive(lower), folder).is_some_and(|rest| only_contents || !rest.is_empty());
        match in_home.or(below_any_home(lower)) {
            Some(rest) if HOME_CACHES.iter().any(|cache| is_within(rest, cache)) => true,
            None if TEMP_FOLDERS.iter().copied().any(in_temp) => true,
            _ => {
                !is_system_file(lower)
                    && in_home.unwrap_or(lower).split('/').any(|component| among(CACHE_NAMES, component))
            }
        }
    }
}

pub fn is_system_tree(lower: &str, is_glob: bool) -> bool {
    let path = without_drive(lower);
    let same = |tree: &&str| {
        *tree == path || is_glob && tree.matches('/').count() == path.matches('/').count() && glob::matches(path, tree)
    };
    matches!(path, "" | "/") || below_any_home(lower) == Some("") || SYSTEM_TREES.iter().any(same)
}
