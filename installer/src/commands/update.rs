//! `byleave update`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use byleave_engine::wire::{Release, Signed, paths};

use super::check_starts;
use crate::device::{Client, Connection, Failure, Home, Pinned, Settings, platform, verify};
use crate::edit::disk::{self, Readers};

pub fn run(home: &Home) -> Result<ExitCode> {
    let (connection, key) = source(home)?;
    let client = Client::new(&connection, None)?;
    let signed: Signed = serde_json::from_slice(&fetch(&client, &platform(), ".json")?)?;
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

/// The file beside `platform`'s shim whose name has this ending.
pub fn fetch(client: &Client, platform: &str, ending: &str) -> Result<Vec<u8>> {
    match client.within(Duration::from_secs(600)).download(&format!("{}/{platform}/byleave{ending}", paths::DOWNLOADS))
    {
        Err(Failure::Refused { status: 404, .. }) => {
            bail!("the server has no shim for {platform}; its operator can put one at downloads/{platform}/byleave")
        }
        fetched => Ok(fetched?),
    }
}

pub fn download(client: &Client, platform: &str, sha256: &str) -> Result<Vec<u8>> {
    let bytes = fetch(client, platform, "")?;
    ensure!(disk::sha256(&bytes) == sha256, "the download does not match its SHA-256; nothing was changed");
    Ok(bytes)
}
