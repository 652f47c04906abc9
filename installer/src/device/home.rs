//! Where a device keeps its things.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

const FOLDER: &str = ".byleave";

#[derive(Clone, Debug)]
pub struct Home {
    /// The user's home.
    pub user: PathBuf,
    /// `~/.byleave`.
    pub folder: PathBuf,
    /// The root-owned folder of a managed shim: `bin/byleave` and [`Home::PINNED`].
    pub managed: Option<PathBuf>,
}

impl Home {
    /// The name of a managed shim's [`Pinned`](super::Pinned) file.
    pub const PINNED: &str = "managed.toml";

    pub fn of_user(user: &Path) -> Home {
        Home { user: user.into(), folder: user.join(FOLDER), managed: None }
    }

    /// An installed shim looks only beside itself, so no variable can give it other settings. A managed shim, or
    /// one that no hook entry names, uses the user's home; what is pinned beside a managed shim still binds it.
    pub fn find() -> Result<Home> {
        let binary = std::env::current_exe().context("cannot tell where the byleave program is")?;
        let root = binary.ancestors().nth(2);
        if let Some(user) = root.filter(|root| root.ends_with(FOLDER)).and_then(Path::parent) {
            return Ok(Home::of_user(user));
        }
        let user = std::env::home_dir().context("cannot tell where your home is; set HOME")?;
        let managed = root.filter(|root| root.join(Home::PINNED).exists()).map(Path::to_path_buf);
        Ok(Home { managed, ..Home::of_user(&user) })
    }

    /// The program that hook entries name.
    pub fn binary(&self) -> PathBuf {
        let root = self.managed.as_ref().unwrap_or(&self.folder);
        root.join("bin").join(format!("byleave{}", std::env::consts::EXE_SUFFIX))
    }

    pub fn settings_file(&self) -> PathBuf {
        self.folder.join("settings.toml")
    }

    /// Holds what can be fetched or made again.
    pub fn state(&self, name: &str) -> PathBuf {
        self.folder.join("state").join(name)
    }

    pub fn spool_folder(&self) -> PathBuf {
        self.folder.join("spool")
    }
}
