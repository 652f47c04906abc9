//! The hook for scripts that have no shim. They take anything but `deny` for leave, so only a plain allow says `allow`.

use axum::Json;
use axum::extract::{Path, State};
use byleave_engine::adapters::{Hook, adapter};
use byleave_engine::wire::{MAX_CALL_BYTES, Outcome};
use byleave_engine::{Agent, FactSheet, Machine};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::admission::{Admitted, too_large};
use super::bundle::Rules;
use super::ruling::{Asked, rule_on};
use crate::app::App;
use crate::error::{Error, Result};

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(hook))
}

#[derive(Serialize, ToSchema)]
struct HookAnswer {
    /// `allow` or `deny`.
    decision: &'static str,
    reason: String,
}

/// Decides an agent's hook event, as it is, with a device's token. A hold, a rewrite and every error say `deny`.
#[utoipa::path(post, path = "/hooks/{agent}", params(("agent" = String, Path, example = "codex")), request_body = Object,
    responses((status = 200, body = HookAnswer)))]
async fn hook(State(app): State<App>, Path(agent): Path<String>, request: Admitted) -> Result<Json<HookAnswer>> {
    let agent: Agent = agent.parse().map_err(|_| Error::not_found())?;
    if request.body.len() > MAX_CALL_BYTES {
        return Err(too_large());
    }
    let rules = Rules::of(&app, &request.device).await?;
    Ok(Json(match rule_on(&app, &request, &rules, move |event| read(agent, event)).await?.0 {
        Outcome::Allow | Outcome::Grant => HookAnswer { decision: "allow", reason: String::new() },
        Outcome::Deny { message } | Outcome::Hold { message, .. } | Outcome::Rewrite { message, .. } => {
            HookAnswer { decision: "deny", reason: message }
        }
    }))
}

/// A start, a prompt or a result is no call, and nothing of it is kept.
fn read(agent: Agent, event: &[u8]) -> Result<Option<Asked>> {
    let adapter = adapter(agent);
    let call = |windows| match adapter.read(event, windows) {
        Ok(Hook::Call(call)) => Ok(Some(call)),
        Ok(Hook::Foreign { .. }) => Err(Error::invalid(format!("This event is not one of {}'s.", agent.title()))),
        Ok(_) => Ok(None),
        Err(bad) => Err(Error::invalid(crate::page::sentence(&bad.to_string()))),
    };
    let call = match call(false)? {
        Some(on_windows) if has_drive(&on_windows.cwd) => call(true)?,
        call => call,
    };
    Ok(call.map(|call| {
        let facts = FactSheet { machine: machine(&call.cwd), ..FactSheet::default() };
        Asked { id: None, call, facts, in_place: false }
    }))
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', b':', ..])
}

/// The directory is the project, unless it is a home or above. The home is known only where the directory is in one.
fn machine(cwd: &str) -> Machine {
    let windows = has_drive(cwd);
    let path = if windows { cwd.replace('\\', "/") } else { cwd.to_owned() };
    let (root, below) = path.split_at(if windows { 2 } else { 0 });
    let mut names = Vec::new();
    for name in below.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    let home_depth = match names[..] {
        ["root", ..] => 1,
        ["home" | "Users" | "users", ..] => 2,
        ["var" | "usr", "home", ..] => 3,
        _ => 0,
    };
    let folder = |depth: usize| format!("{root}/{}", names[..depth].join("/"));
    Machine {
        home: (1..=names.len()).contains(&home_depth).then(|| folder(home_depth)),
        project: (below.starts_with('/') && names.len() > home_depth).then(|| folder(names.len())),
        windows,
        ..Machine::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_directory_is_the_project_unless_it_is_a_home_or_above() {
        for (cwd, home, project) in [
            ("/home/dev/project/", Some("/home/dev"), Some("/home/dev/project")),
            ("/root/app", Some("/root"), Some("/root/app")),
            (r"C:\Users\Ana\app", Some("C:/Users/Ana"), Some("C:/Users/Ana/app")),
            ("/srv/app", None, Some("/srv/app")),
            ("/Users/ana", Some("/Users/ana"), None),
            ("/home/dev/project/..", Some("/home/dev"), None),
            ("/home", None, None),
            ("/", None, None),
            ("", None, None),
        ] {
            let machine = machine(cwd);
            assert_eq!((machine.home.as_deref(), machine.project.as_deref()), (home, project), "{cwd}");
        }
    }
}
