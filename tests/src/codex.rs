//! The real Codex, driven by a scripted model on loopback.
//!
//! Whatever the hook lets through really runs, so a step's command must be harmless even then: a push to a bare
//! repository in the scratch home, a marker file, or a stand-in program in `~/bin`.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::stub::{Reply, Stub};
use crate::{Machine, Ran, assert_loopback_only, tool};

/// The model's name decides whether Codex offers tools directly or inside a JavaScript tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodexMode {
    Direct,
    Code,
}

impl CodexMode {
    pub const BOTH: [CodexMode; 2] = [CodexMode::Direct, CodexMode::Code];
}

/// One call that the model makes.
#[derive(Clone)]
pub enum Step {
    /// The arguments of `exec_command`.
    Exec(Value),
    Patch(String),
    Mcp {
        server: String,
        tool: String,
        arguments: Value,
    },
}

impl Step {
    pub fn shell(command: &str) -> Step {
        Step::Exec(json!({"cmd": command, "login": false}))
    }

    fn item(&self, mode: CodexMode, id: &str) -> Value {
        let function = |name: &str, arguments: &Value| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()});
        let custom =
            |name: &str, input: &str| json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input});
        let script = |name: &str, argument: &Value| custom("exec", &format!("text(await tools.{name}({argument}))"));
        match (mode, self) {
            (CodexMode::Direct, Step::Exec(arguments)) => function("exec_command", arguments),
            (CodexMode::Direct, Step::Patch(patch)) => custom("apply_patch", patch),
            (CodexMode::Direct, Step::Mcp { server, tool, arguments }) => {
                let mut item = function(tool, arguments);
                item["namespace"] = json!(format!("mcp__{server}"));
                item
            }
            (CodexMode::Code, Step::Exec(arguments)) => script("exec_command", arguments),
            (CodexMode::Code, Step::Patch(patch)) => script("apply_patch", &json!(patch)),
            (CodexMode::Code, Step::Mcp { server, tool, arguments }) => {
                script(&format!("mcp__{server}__{tool}"), arguments)
            }
        }
    }
}

pub struct CodexRun {
    /// What the model was given for each step.
    pub results: Vec<String>,
    /// Every request that reached the model, as JSON text.
    pub requests: Vec<String>,
    pub ran: Ran,
}

impl Machine {
    /// One `codex exec` turn in the project's sandbox, with hooks trusted only as the installer left them.
    pub fn codex(&self, mode: CodexMode, steps: &[Step]) -> CodexRun {
        self.codex_with(mode, steps, &["-s", "workspace-write", "Run the calls."], &[])
    }

    /// `arguments` follow `codex exec`, and end with the prompt.
    pub fn codex_with(
        &self,
        mode: CodexMode,
        steps: &[Step],
        arguments: &[&str],
        variables: &[(&str, &str)],
    ) -> CodexRun {
        assert_loopback_only();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let model = scripted_model(mode, steps.to_vec(), requests.clone());
        let name = if mode == CodexMode::Direct { "gpt-5.5" } else { "gpt-6.3-astra" };
        let provider = format!(
            r#"model_providers.scripted={{name="scripted",base_url="{}/v1",wire_api="responses",env_key="DUMMY_KEY",request_max_retries=0,stream_max_retries=0}}"#,
            model.url
        );
        let mut command = self.command("timeout");
        command.args(["-k", "10", "150"]).arg(tool("codex")).args(["exec", "-m", name, "-c", &provider]);
        command.args(["-c", "model_provider=scripted"]).env("DUMMY_KEY", "dummy").envs(variables.iter().copied());
        for setting in [
            "check_for_update_on_startup",
            "analytics.enabled",
            "feedback.enabled",
            "features.plugins",
            "features.apps",
        ] {
            command.args(["-c", &format!("{setting}=false")]);
        }
        let ran = Ran::of(command.args(arguments), &[]).success();
        let requests: Vec<String> = requests.lock().unwrap().clone();
        CodexRun { results: requests.last().map_or_default(|last| results_in(last)), requests, ran }
    }
}

fn scripted_model(mode: CodexMode, steps: Vec<Step>, requests: Arc<Mutex<Vec<String>>>) -> Stub {
    Stub::start(move |request| {
        if !request.path.ends_with("/responses") {
            return Reply { status: 404, content_type: "text/plain", body: String::new() };
        }
        let mut requests = requests.lock().unwrap();
        let turn = requests.len();
        requests.push(String::from_utf8(request.body).unwrap());
        let done =
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]});
        let item = steps.get(turn).map_or(done, |step| step.item(mode, &format!("call_{turn}")));
        let response = json!({"id": format!("resp_{turn}")});
        let events = [
            json!({"type": "response.created", "response": response}),
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": response}),
        ];
        let body =
            events.map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).concat();
        Reply { status: 200, content_type: "text/event-stream", body }
    })
}

fn results_in(request: &str) -> Vec<String> {
    let request: Value = serde_json::from_str(request).unwrap();
    let outputs = request["input"].as_array().unwrap().iter().filter_map(|item| item.get("output"));
    let parts =
        |parts: &Vec<Value>| parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n");
    outputs.map(|output| output.as_array().map_or_else(|| output.as_str().unwrap().to_owned(), parts)).collect()
}
