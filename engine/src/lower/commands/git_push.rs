//! Pushes and branch deletions, judged by which branch they reach.

use crate::lower::{Args, Context, Place, UNKNOWN, Value, among};
use crate::{EffectKind, Question, Reach};

const MAIN_BRANCHES: &str =
    "main master trunk default develop development dev prod production stable staging release live";
/// Kept among the shell's variables, for a call that switches branch before it pushes.
const SWITCHED_TO: &str = "git branch";

fn branch_reach(name: &str) -> Reach {
    let lower = name.to_ascii_lowercase();
    let is_release =
        ["release/", "releases/", "release-", "refs/", "prod/", "stable/"].iter().any(|start| lower.starts_with(start));
    if among(MAIN_BRANCHES, &lower) || is_release || name.contains('*') {
        Reach::Shared
    } else if name.starts_with(UNKNOWN) {
        Reach::Unknown
    } else {
        Reach::Own
    }
}

pub fn switch_to(cx: &mut Context<'_>, branch: Value) {
    let branch = if branch.text == "-" { Value::unknown() } else { branch };
    cx.note_switch(&branch.text);
    cx.set_var(&format!("{SWITCHED_TO} {}", cx.shell.cwd), branch);
}

pub fn current_branch(cx: &mut Context<'_>) -> Value {
    let cwd = cx.shell.cwd.clone();
    if let Some(branch) = cx.assigned(&format!("{SWITCHED_TO} {cwd}")) {
        return branch.with_text(&branch.text);
    }
    let name = if *cx.place() != Place::Local || cwd.contains([UNKNOWN, '*', '[']) {
        None
    } else if cx.disk.project.as_deref() == Some(&cwd) {
        cx.machine().branch.clone()
    } else {
        cx.ask(Question::Branch, &cwd)
    };
    name.map_or_else(Value::unknown, Value::new)
}

pub fn push(cx: &mut Context<'_>, args: &[Value]) {
    let flags = Args::parse(args, "-o --push-option --repo --receive-pack --exec");
    if flags.has_unless("-n --dr|y-run", "--no-dry-run") || flags.has("-h --help") {
        return;
    }
    if let Some(url) =
        flags.operands.first().filter(|remote| remote.text.contains(':') && remote.text.contains(['/', '@']))
    {
        cx.request(url);
    }
    let is_mirror =
        flags.has("--m|irror") || cx.assigned("git remote.mirror").is_some_and(|mirror| mirror.text == "true");
    let is_forced = flags.has_unless("-f --force --forc", "--no-force") || is_mirror;
    let is_leased = flags.has_unless("--force-w|ith-lease", "--no-force-with-lease");
    let mut refspecs: Vec<String> = flags.operands.iter().skip(1).map(|refspec| refspec.text.clone()).collect();
    if refspecs.is_empty() {
        let configured = cx.assigned("git remote.push").map(|refspec| refspec.text.clone());
        let all = (is_mirror || flags.has("--all --branches --tags --pru|ne")).then(|| "*".into());
        refspecs.push(all.or(configured).unwrap_or_else(|| "HEAD".into()));
    }
    for refspec in &refspecs {
        let plain = refspec.trim_start_matches('+');
        let (source, destination) = plain.split_once(':').unwrap_or((plain, plain));
        let branch = match destination.trim_start_matches("refs/heads/").trim_start_matches("heads/") {
            "HEAD" | "@" => current_branch(cx).text,
            "" => "*".into(),
            branch => branch.into(),
        };
        let deletes = flags.has("-d --de|lete")
            || source.is_empty() && !destination.is_empty()
            || flags.has("--pru|ne") && branch.contains('*');
        let kind = match () {
            () if deletes => EffectKind::GitDeleteBranch,
            () if is_forced || refspec.starts_with('+') => EffectKind::GitForcePush,
            () if is_leased => EffectKind::GitLeasedPush,
            () => EffectKind::GitPush,
        };
        let reach = if deletes && branch.starts_with("refs/tags/") { Reach::Own } else { branch_reach(&branch) };
        cx.effect(EffectKind::GitPush, &branch, reach);
        cx.effect(kind, &branch, reach);
    }
}

/// A local branch can be had back from the reflog, so only a main one matters.
pub fn delete_local(cx: &mut Context<'_>, action: &str, args: &[Value]) {
    let flags = Args::parse(args, "-m -u --format --sort --contains --merged --points-at");
    if flags.has("--show-current") {
        let branch = current_branch(cx);
        cx.print(branch);
    }
    if !flags.has("-d -D --d|elete") {
        return;
    }
    for name in flags.operands.iter().map(|name| name.text.trim_start_matches("refs/heads/")) {
        let is_main = action != "tag" && among("main master trunk HEAD", name);
        let loses_commits = flags.has("-D -f --force") || action == "update-ref";
        cx.effect(EffectKind::GitDeleteBranch, name, if is_main && loses_commits { Reach::Shared } else { Reach::Own });
    }
}
