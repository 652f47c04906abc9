//! Gets this device its token: by an enrolment token, or by a code that a member confirms in the browser.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use byleave_engine::wire::{Bundle, Enrolment, Introduction, Pairing, PairingPoll, paths};

use crate::device::{Cache, Client, Connection, Failure, Home, Pinned, Settings, platform};

/// The way to the server: the pinned one, else `server`, else the one that this device is enrolled with.
pub fn connection(home: &Home, server: Option<&str>) -> Result<Connection> {
    let asked = server.map(Connection::from_environment).transpose()?;
    let pinned = Pinned::load(home)?.map(|pinned| pinned.connection);
    let enrolled = Settings::load(home).ok().map(|settings| settings.connection);
    let elsewhere = |known: &&Connection| asked.as_ref().is_some_and(|asked| asked.server != known.server);
    if let Some(pinned) = pinned.as_ref().filter(elsewhere) {
        bail!("this machine is managed, and its server is {}", pinned.server);
    }
    if let Some(enrolled) = enrolled.as_ref().filter(elsewhere) {
        bail!("this device is enrolled with {}; run `byleave uninstall` before changing servers", enrolled.server);
    }
    pinned.or(asked).or(enrolled).context("no server is known; pass --server URL")
}

/// Keeps an enrolment that the server still honours. Either way the settings and the policy are saved on return.
pub fn enrol(home: &Home, connection: Connection, token: Option<&str>, name: Option<&str>) -> Result<Settings> {
    let old = Settings::load(home).ok();
    if let Some(old) = &old {
        let kept = Settings { connection: connection.clone(), ..old.clone() };
        match cache_policy(home, &kept) {
            Ok(_) => {
                if kept.connection != old.connection {
                    kept.save(home)?;
                }
                println!("Already enrolled as {} in {}.", kept.enrolment.member, kept.enrolment.org_name);
                return Ok(kept);
            }
            Err(error) if is_unknown_device(&error) => println!("The server no longer accepts this device's token."),
            Err(error) if error.is::<Failure>() => return Err(error),
            Err(error) => bail!("{error:#}. If its key was replaced, run `byleave uninstall` and install again"),
        }
    }
    let introduction = Introduction { name: name.map_or_else(host_name, str::to_owned), platform: platform() };
    let client = Client::new(&connection, token)?;
    let enrolment: Enrolment = match token {
        Some(_) => client.post(paths::DEVICE, &introduction).context("the enrolment token did not work")?,
        None => pair(&client, &introduction)?,
    };
    let pinned_org = Pinned::load(home)?.and_then(|pinned| pinned.org);
    ensure!(
        pinned_org.is_none_or(|org| org == enrolment.org),
        "{} is not the organization that manages this machine",
        enrolment.org_name
    );
    println!("Enrolled {} as {} in {}.", introduction.name, enrolment.member, enrolment.org_name);
    Settings { offline: old.and_then(|old| old.offline), connection, enrolment }.save(home)?;
    let settings = Settings::load(home)?;
    cache_policy(home, &settings)?;
    Ok(settings)
}

pub fn is_unknown_device(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Failure::Refused { status: 401, .. }))
}

fn cache_policy(home: &Home, settings: &Settings) -> Result<Bundle> {
    Cache::new(home, settings).refresh(&settings.client()?)
}

fn pair(client: &Client, introduction: &Introduction) -> Result<Enrolment> {
    let pairing: Pairing = client.post(paths::PAIRINGS, introduction)?;
    println!("To enrol this device, open\n\n    {}\n", pairing.verification_uri_complete);
    println!("and confirm the code {}. Waiting...", pairing.user_code);
    let deadline = Instant::now() + Duration::from_secs(pairing.expires_in.min(3600));
    let poll = PairingPoll { device_code: pairing.device_code };
    let mut interval = pairing.interval.max(1);
    while Instant::now() < deadline {
        std::thread::sleep(Duration::from_secs(interval));
        match client.post(paths::PAIRING_TOKEN, &poll) {
            Ok(enrolment) => return Ok(enrolment),
            // The code outlasts a restart of the server.
            Err(Failure::Outage(_)) => {}
            Err(Failure::Refused { problem, .. }) => match problem.error.as_str() {
                "authorization_pending" => {}
                "slow_down" | "rate_limited" => interval += 5,
                _ => bail!("pairing failed: {}", problem.message),
            },
        }
    }
    bail!("the code was not confirmed in time; run the install again")
}

fn host_name() -> String {
    let uname = || Command::new("uname").arg("-n").output().ok().map(|out| String::from_utf8_lossy_owned(out.stdout));
    let name = std::env::var("COMPUTERNAME").ok().or_else(uname).filter(|name| !name.trim().is_empty());
    name.map_or_else(|| "unnamed device".into(), |name| name.trim().into())
}
