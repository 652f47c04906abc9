//! A company's TLS: a private certificate authority, and a proxy.

use byleave_tests::{Certificates, Machine, Ran, Relay, Server, binary};

use super::FORCE_PUSH;

#[test]
fn a_private_authority_works_through_a_proxy_and_an_unknown_one_is_an_error() {
    let certificates = Certificates::new();
    let mut server = Server::start();
    let org = server.org("acme");
    org.publish(super::NO_WAIT);
    let url = server.restart_with_tls(&certificates);
    let proxy = Relay::proxy();
    let machine = Machine::fresh();
    let install = |variables: &[(&str, &str)]| {
        let mut command = machine.command(binary("byleave"));
        command.args(["install", "--server", &url, "--token", &org.enroll_token, "--yes", "--agent", "codex"]);
        Ran::of(command.envs(variables.iter().copied()), &[])
    };
    let unknown = install(&[]);
    assert!(unknown.status != Some(0) && unknown.stderr.contains("certificate"), "{unknown:?}");

    let authority = certificates.authority();
    install(&[("SSL_CERT_FILE", authority.to_str().unwrap()), ("HTTPS_PROXY", &format!("http://{}", proxy.address))])
        .success();
    let before = proxy.connections();
    machine.ask(FORCE_PUSH).assert_refused("/approvals/");
    assert_eq!(proxy.connections(), before + 1);
}

#[test]
fn an_authority_in_the_system_store_is_trusted() {
    let certificates = Certificates::new();
    let mut server = Server::start();
    let org = server.org("acme");
    let url = server.restart_with_tls(&certificates);
    // The mount is private to this one command.
    let script = r#"mount --bind "$0" /etc/ssl/certs/ca-certificates.crt && exec "$@""#;
    let machine = Machine::fresh();
    let mut command = machine.command("unshare");
    command
        .args(["--map-root-user", "--mount", "sh", "-c", script])
        .arg(certificates.authority())
        .arg(binary("byleave"));
    command.args(["install", "--server", &url, "--token", &org.enroll_token, "--yes", "--agent", "codex"]);
    Ran::of(&mut command, &[]).success();
    machine.ask(FORCE_PUSH).assert_refused("certificate");
}

#[test]
fn plain_http_is_for_loopback_only() {
    let (_server, _org, machine) = super::enrolled("offline = \"allow\"");
    let file = machine.home.join(".byleave/settings.toml");
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace("127.0.0.1", "byleave.invalid")).unwrap();
    machine.ask("ls").assert_refused("https://");
}
