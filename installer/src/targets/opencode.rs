//! OpenCode, which has plugins in place of command hooks. Byleave's plugin only carries events to the shim.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::{Choices, Switch, Target, variable};
use crate::edit::json::{ListItem, Syntax};
use crate::edit::{Piece, WholeFile};
use crate::entry::Shim;
use crate::site::Site;

const PLUGIN: &str = include_str!("opencode.js");

pub struct Opencode;

impl Target for Opencode {
    fn folder(&self, user: &Path) -> PathBuf {
        variable("XDG_CONFIG_HOME").unwrap_or_else(|| user.join(".config")).join("opencode")
    }

    fn pieces(&self, site: &Site) -> Result<Vec<Piece>> {
        Ok(vec![plugin(site.folder.join("plugins/byleave.js"), &site.shim)])
    }

    fn managed_pieces(&self, shim: &Shim, _: Choices) -> Vec<Piece> {
        let path = shim.os.managed_folder().join("opencode.js");
        let url = path.display().to_string().replace('\\', "/").replace(' ', "%20");
        let item = format!("file:///{}", url.trim_start_matches('/'));
        let listed = ListItem { syntax: Syntax::CommentsAndTrailingCommas, list: "plugin", item };
        let system =
            shim.os.pick(["/etc/opencode", "/Library/Application Support/opencode", "C:/ProgramData/opencode"]);
        vec![plugin(path, shim), Piece::new(system.join("opencode.json"), listed)]
    }

    fn switches(&self, _: &Site, _: &[PathBuf]) -> Vec<Switch> {
        Vec::new()
    }

    fn idle_event(&self) -> &'static str {
        r#"{"type":"chat.message","prompt":""}"#
    }
}

fn plugin(path: PathBuf, shim: &Shim) -> Piece {
    let text = PLUGIN.replace("\"@SHIM@\"", &json!(shim.path).to_string());
    Piece::new(path, WholeFile { text, summary: "a plugin that passes each call to the shim".into() })
}
