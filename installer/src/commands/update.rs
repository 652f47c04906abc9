//! `byleave update`.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use byleave_engine::wire::{Release, Signed, paths};

use super::check_starts;
use crate::device::{Client, Connection, Home, Pinned, Settings, platform, verify};
use crate::edit::disk::{self, Readers};

pub fn run(home: &Home) -> Result<ExitCode> {
    let (connection, key) = source(home)?;
    let client = Client::new(&connection, None)?;
    let signed: Signed = client.get(&format!("{}.json", download_path(&platform())))?;
    let successions: Vec<Signed> = client.get(paths::KEYS)?;
    let release: Release = verify(&signed, &key, &successions).context("nothing was changed")?;
    ensure!(release.platform == platform(), "the server offered a build for {}; nothing was changed", release.platform);
    let shim = home.binary();
    if std::fs::read(&shim).is_ok_and(|bytes| disk::sha256(bytes) == release.sha256) {
        println!("This is the server's build already ({}).", release.version);
        return Ok(ExitCode::SUCCESS);
    }
    let bytes = download(&client, &release.platform, &release.sha256)?;
    disk::replace_program(&shim, &bytes, Readers::Owner, check_starts).context("nothing was changed")?;
    println!("Updated {} to {}.", shim.display(), release.version);
    Ok(ExitCode::SUCCESS)
}

/// Root need not be enrolled to update a managed shim that has its key pinned.
fn source(home: &Home) -> Result<(Connection, String)> {
    if let Some(Pinned { connection, public_key: Some(key), .. }) = Pinned::load(home)? {
        return Ok((connection, key));
    }
    let settings = Settings::load(home).context("no key is pinned; run the install line from the Devices page")?;
    Ok((settings.connection, settings.enrolment.public_key))
}

pub fn download_path(platform: &str) -> String {
    format!("{}/{platform}/byleave", paths::DOWNLOADS)
}

pub fn download(client: &Client, platform: &str, sha256: &str) -> Result<Vec<u8>> {
    let bytes = client.within(std::time::Duration::from_secs(600)).download(&download_path(platform))?;
    ensure!(disk::sha256(&bytes) == sha256, "the download does not match its SHA-256; nothing was changed");
    Ok(bytes)
}
