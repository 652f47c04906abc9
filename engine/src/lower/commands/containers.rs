//! Commands that run in a container or a pod. The engines' own verbs are in the tables.

use super::{after_dashes, copies, remote, run_in, verb};
use crate::lower::files::paths;
use crate::lower::{Args, Command, Context, FileOp, Place, Value, among};

const ENGINE_FLAGS: &str = "-H -c -l --host --context --config --log-level --url --connection --namespace";
const COMPOSE_FLAGS: &str = "-f -p --file --project-name --profile --env-file --project-directory --progress --ansi";
const RUN_FLAGS: &str = "-a -c -e -h -l -m -p -u -v -w --add-host --attach --cap-add --cap-drop --cgroupns --cidfile --cpus \
    --cpu-shares --cpuset-cpus --detach-keys --device --dns --entrypoint --env --env-file --expose --gpus --group-add \
    --health-cmd --health-interval --health-retries --health-timeout --hostname --index --ip --ipc --label --link \
    --log-driver --log-opt --memory --memory-swap --mount --name --net --network --network-alias --pid --pids-limit \
    --platform --pod --publish --pull --restart --runtime --security-opt --shm-size --stop-signal --stop-timeout --sysctl \
    --tmpfs --ulimit --user --userns --uts --volume --volumes-from --workdir";
const KUBECTL_FLAGS: &str =
    "-n -c -s -f --namespace --context --kubeconfig --cluster --user --container --server --as --image";

pub fn lower(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    match command.name {
        "docker" | "podman" | "nerdctl" | "docker-compose" | "podman-compose" => engine(cx, command),
        "kubectl" | "oc" | "k" => pod(cx, command),
        "lxc" | "incus" | "multipass" if verb(command.args).0 == "exec" => {
            let (name, rest) = verb(verb(command.args).1);
            let place = Place::Container { name: name.into(), mounts: Vec::new(), fresh: false };
            cx.at(place, |cx| cx.run(after_dashes(rest).unwrap_or(rest), command.stdin));
            true
        }
        _ => false,
    }
}

fn engine(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    let mut is_compose = command.name.ends_with("compose");
    let (global, mut rest) = Args::leading(command.args, if is_compose { COMPOSE_FLAGS } else { ENGINE_FLAGS });
    if among("compose container", verb(rest).0) {
        is_compose = verb(rest).0 == "compose";
        rest = Args::leading(verb(rest).1, COMPOSE_FLAGS).1;
    }
    let (action, rest) = verb(rest);
    let (flags, rest) = Args::leading(rest, RUN_FLAGS);
    if action == "cp" {
        return copy_out(cx, rest);
    }
    if !among("run exec", action) {
        return false;
    }
    let (name, argv) = verb(rest);
    let argv = if verb(argv).0 == "--" { verb(argv).1 } else { argv };
    flags.values("--env-file").for_each(|file| cx.file(FileOp::Use, &file));
    let mounts: Vec<_> = flags.values("-v --volume --mount").filter_map(|mount| mounted(cx, &mount.text)).collect();
    let fresh = action == "run" && !is_compose;
    // Typing into a throwaway container harms nothing, and without `-i` there is no typing.
    let takes_typing =
        flags.has("-i --interactive") && !(fresh && mounts.is_empty()) || is_compose && !flags.has("-T -d");
    let no_input = Value::default();
    let stdin = command.stdin.or((!takes_typing || flags.has("-d --detach")).then_some(&no_input));
    let place = match global
        .value("-H --host --context")
        .filter(|host| !host.text.starts_with("unix:") && !among("default desktop-linux colima orbstack", &host.text))
    {
        Some(host) => Place::Host(host.text),
        None => Place::Container { name: name.into(), mounts, fresh },
    };
    let with_entrypoint = flags
        .value("--entrypoint")
        .filter(|program| !program.text.is_empty())
        .map(|program| [&[program], argv].concat());
    cx.at(place, |cx| {
        for variable in flags.values("-e --env") {
            super::wrappers::export_leading(cx, &[variable]);
        }
        if verb(argv).0.starts_with('-') || fresh && among("terraform aws-cli kubectl helm git", image_name(name)) {
            let program = Value::new(image_name(name).trim_end_matches("-cli"));
            return cx.run(&with_entrypoint.unwrap_or_else(|| [&[program], argv].concat()), stdin);
        }
        run_in(cx, flags.value("-w --workdir"), with_entrypoint.as_deref().unwrap_or(argv), stdin);
    });
    true
}

fn image_name(image: &str) -> &str {
    paths::name(image).split([':', '@']).next().unwrap_or_default()
}

/// The path inside and the path outside.
fn mounted(cx: &mut Context<'_>, mount: &str) -> Option<(String, String)> {
    let field = |keys: &str| mount.split(',').find_map(|pair| pair.split_once('=').filter(|(key, _)| among(keys, key)));
    let (outside, inside) = match (field("source src"), field("target dst destination")) {
        (Some((_, outside)), Some((_, inside))) => (outside, inside),
        _ => {
            let (outside, rest) = mount.split_at(
                mount
                    .find(":/")
                    .filter(|at| *at > 1 || !mount.starts_with(char::is_alphabetic))
                    .or(mount.rfind(":/"))?,
            );
            (outside, rest.split(':').nth(1)?)
        }
    };
    let outside = match outside.contains(['/', '\\', '…']) || outside.starts_with(['.', '~']) {
        true => cx.absolute(outside),
        false => format!("/var/lib/docker/volumes/{outside}"),
    };
    Some((paths::normalise(inside, "/", false), outside))
}

/// `docker cp NAME:PATH FILE` writes a file here.
fn copy_out(cx: &mut Context<'_>, operands: &[Value]) -> bool {
    match operands {
        [source, destination] if source.text.contains(':') => {
            copies::deliver(cx, source, destination, false, &Value::unknown())
        }
        [source, _] => cx.file(FileOp::Use, source),
        _ => {}
    }
    true
}

fn pod(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    let (action, rest) = verb(Args::leading(command.args, KUBECTL_FLAGS).1);
    if !among("exec run debug rsh", action) {
        return false;
    }
    let (pod, after_pod) = verb(Args::leading(rest, KUBECTL_FLAGS).1);
    let argv = after_dashes(rest).unwrap_or(Args::leading(after_pod, KUBECTL_FLAGS).1);
    let flags = Args::parse(&rest[..rest.len() - argv.len()], KUBECTL_FLAGS);
    let no_input = Value::default();
    let stdin = command.stdin.or((!flags.has("-i --stdin") || action != "exec").then_some(&no_input));
    if !flags.has("--dry-run") {
        remote::on_host(cx, pod, |cx| cx.run(argv, stdin));
    }
    true
}
