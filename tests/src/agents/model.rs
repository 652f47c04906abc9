//! A model that makes a fixed list of tool calls, one a turn, in any of three vendors' protocols.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::stub::{Reply, Stub};

#[derive(Clone, Copy)]
pub enum Protocol {
    Messages,
    GenerateContent,
    ChatCompletions,
}

type Call = (String, Value);

pub struct Model {
    protocol: Protocol,
    stub: Stub,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Model {
    pub fn start(protocol: Protocol, calls: Vec<Call>) -> Model {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        let stub = Stub::start(move |request| {
            let body = serde_json::from_slice::<Value>(&request.body).ok().filter(|_| protocol.serves(&request.path));
            let Some(body) = body else {
                return Reply { status: 404, content_type: "text/plain", body: String::new() };
            };
            // A request with no tools is the agent's own, such as for a title.
            let turn = protocol.results(&body).len();
            let call = calls.get(turn).filter(|_| body["tools"].get(0).is_some());
            seen.lock().unwrap().push(body);
            Reply {
                status: 200,
                content_type: "text/event-stream",
                body: protocol.stream(call, &format!("call_{turn}")),
            }
        });
        Model { protocol, stub, requests }
    }

    pub fn url(&self) -> &str {
        &self.stub.url
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().iter().map(Value::to_string).collect()
    }

    pub fn results(&self) -> Vec<String> {
        let requests = self.requests.lock().unwrap();
        requests.iter().map(|request| self.protocol.results(request)).max_by_key(Vec::len).unwrap_or_default()
    }
}

impl Protocol {
    fn serves(self, path: &str) -> bool {
        let end = ["/v1/messages", ":streamGenerateContent", "/chat/completions"][self as usize];
        path.split('?').next().unwrap().ends_with(end)
    }

    /// Each tool result in the conversation, as JSON text.
    fn results(self, request: &Value) -> Vec<String> {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let parts =
            |turns: &str, parts: &str| list(&request[turns]).iter().flat_map(|turn| list(&turn[parts])).collect();
        let (items, is_result): (Vec<Value>, fn(&Value) -> bool) = match self {
            Protocol::Messages => (parts("messages", "content"), |part| part["type"] == "tool_result"),
            Protocol::GenerateContent => (parts("contents", "parts"), |part| part["functionResponse"].is_object()),
            Protocol::ChatCompletions => (list(&request["messages"]), |message| message["role"] == "tool"),
        };
        items.iter().filter(|item| is_result(item)).map(Value::to_string).collect()
    }

    /// The call, or the text that ends the turn.
    fn stream(self, call: Option<&Call>, id: &str) -> String {
        let data = |event: Value| format!("data: {event}\n\n");
        match self {
            Protocol::Messages => {
                let named =
                    |event: Value| format!("event: {}\n{}", event["type"].as_str().unwrap(), data(event.clone()));
                messages(call, id).map(named).concat()
            }
            Protocol::GenerateContent => {
                let call = call.map(|(name, arguments)| json!({"functionCall": {"name": name, "args": arguments}}));
                let content = json!({"role": "model", "parts": [call.unwrap_or(json!({"text": "done"}))]});
                data(json!({"candidates": [{"content": content, "finishReason": "STOP"}]}))
            }
            Protocol::ChatCompletions => chat_completions(call, id).map(data).concat() + "data: [DONE]\n\n",
        }
    }
}

fn messages(call: Option<&Call>, id: &str) -> [Value; 6] {
    let (block, delta, stop) = match call {
        Some((name, arguments)) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": arguments.to_string()}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": "done"}), "end_turn"),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage,
    });
    [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn chat_completions(call: Option<&Call>, id: &str) -> [Value; 2] {
    let (delta, stop) = match call {
        Some((name, arguments)) => {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            let call = json!({"index": 0, "id": id, "type": "function", "function": function});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
        None => (json!({"role": "assistant", "content": "done"}), "stop"),
    };
    [(delta, None), (json!({}), Some(stop))].map(|(delta, stop)| {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": stop});
        json!({"id": id, "object": "chat.completion.chunk", "created": 1, "model": "scripted", "choices": [choice]})
    })
}
