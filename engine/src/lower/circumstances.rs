//! Notes what a rule must know of a part besides its words and effects.

use std::ops::Bound;

use super::{Context, Place, UNKNOWN};
use crate::Reach;

/// How the names of variables begin that make a program load other code.
const LOADER_VARIABLES: [&str; 9] =
    ["LD_", "DYLD_", "BASH_ENV", "GIT_EXEC_PATH", "GIT_CONFIG", "NODE_OPTIONS", "PERL5OPT", "RUBYOPT", "JAVA_TOOL_"];

impl Context<'_> {
    pub(super) fn note_circumstances(&mut self) {
        let below = self.disk.project.as_deref().and_then(|project| self.shell.cwd.strip_prefix(project));
        let is_inside = below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/') && !rest.contains(UNKNOWN));
        let is_elsewhere = self.place == Place::Local && !is_inside;
        let is_tampered = self.shell.variables.as_ref().is_some_and(|variables| {
            let first_from = |start| variables.range::<str, _>((Bound::Included(start), Bound::Unbounded)).next();
            let is_set = |start| first_from(start).is_some_and(|(name, _)| name.starts_with(start));
            variables.contains_key("PATH") || LOADER_VARIABLES.into_iter().any(is_set)
        });
        if let Some(part) = self.current_part() {
            part.circumstances.is_elsewhere |= is_elsewhere;
            part.circumstances.is_tampered |= is_tampered;
        }
    }

    pub(super) fn note_switch(&mut self, branch: &str) {
        if let Some(part) = self.current_part() {
            part.circumstances.switches_to = Some(branch.into());
        }
    }

    /// Notes the effects that `write` adds as a redirection's.
    pub(super) fn redirecting(&mut self, write: impl FnOnce(&mut Self)) {
        let before = self.current_part().map_or(0, |part| part.effects.len());
        write(self);
        if let Some(part) = self.current_part() {
            let added = (before..part.effects.len()).filter(|at| part.effects[*at].reach != Reach::Scratch);
            part.circumstances.redirections.extend(added);
        }
    }
}
