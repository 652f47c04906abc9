//! `byleave-server demo`: a throwaway organization with sample people and calls.

mod samples;
mod traffic;

use byleave_engine::wire::{AgentState, DeviceState};

use crate::access::Member;
use crate::app::App;
use crate::clock::now_ms;
use crate::error::Result;
use crate::events::Origin;
use crate::settings::Settings;
use crate::store::{Tenant, Tx};
use crate::token::{Kind, Token};
use crate::{accounts, http, keys, organizations, policy};
use samples::{PEOPLE, POLICY, Person};
use traffic::Traffic;

/// Whatever the settings say, it touches no existing database and sends no mail.
pub async fn run(settings: Settings) -> anyhow::Result<()> {
    let folder = tempfile::Builder::new().prefix("byleave-demo-").tempdir()?;
    let data_dir = folder.path().into();
    let settings = Settings {
        data_dir,
        database_url: None,
        secret: None,
        smtp_url: None,
        open_sign_up: false,
        demo: true,
        ..settings
    };
    let server = http::Server::bind(settings).await?;
    let password = hex::encode(keys::random::<8>());
    fill(&server.app, &password).await?;
    println!("This is a demo, with sample data that is discarded when it stops.");
    println!("Sign in at {} as {} with the password {password}", server.app.url("/sign-in"), PEOPLE[0].email);
    server.run().await
}

async fn fill(app: &App, password: &str) -> Result<()> {
    let mut members = PEOPLE.map(|person| Member {
        joined_at: Some(now_ms()),
        ..Member::invited(person.email.into(), String::new(), person.role)
    });
    let password_hash = accounts::password::hash(password).await?;
    let mut tx = app.store.begin().await?;
    members[0].account = Some(tx.add_account(PEOPLE[0].email, &password_hash).await?);
    organizations::found(&mut tx, "Sample organization", &members[0], "operator").await?;
    let mut origins = Vec::new();
    for (member, person) in members.iter().zip(&PEOPLE) {
        origins.push(join(&mut tx, member, person).await?);
    }
    let tenant = app.store.tenant(tx.org());
    tx.commit().await?;

    policy::publish(&tenant, PEOPLE[0].email, POLICY, "Hold cluster changes, and leave merging to people", None)
        .await?;
    check_in(&tenant, &origins).await?;
    let current = policy::current(app, &tenant).await?;
    let mut tx = tenant.begin().await?;
    Traffic { tx: &mut tx, current: &current, origins: &origins }.record().await?;
    tx.commit().await
}

async fn join(tx: &mut Tx, member: &Member, person: &Person) -> Result<Origin> {
    tx.save_member(member).await?;
    tx.add_team(person.team).await?;
    tx.set_teams(&member.id, &[person.team.into()]).await?;
    let device =
        tx.add_device(&Token::new(Kind::Device).hash(), &member.id, person.device, "linux-x86_64", None).await?;
    Ok(Origin { member: member.id.clone(), email: member.email.clone(), device, device_name: person.device.into() })
}

/// All devices are protected but the last two, of which one has drifted and one has an old shim.
async fn check_in(tenant: &Tenant, origins: &[Origin]) -> Result<()> {
    for (from_end, (origin, person)) in origins.iter().zip(&PEOPLE).rev().enumerate() {
        let problems = if from_end == 0 { vec!["its settings turn hooks off".into()] } else { Vec::new() };
        let state = DeviceState {
            shim_version: if from_end == 1 { "0.0.1" } else { env!("CARGO_PKG_VERSION") }.into(),
            agents: vec![AgentState { agent: person.agent, problems }],
            policy_version: Some(1),
            ..DeviceState::default()
        };
        tenant.note_device_report(&origin.device, &serde_json::to_string(&state)?, Some(now_ms())).await?;
    }
    Ok(())
}
