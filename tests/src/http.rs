//! An HTTP client that acts as a token's holder, or as a browser with cookies.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use ureq::http::{HeaderMap, Request};

#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    base: String,
    headers: Vec<(String, String)>,
    cookies: Arc<Mutex<BTreeMap<String, String>>>,
}

impl Client {
    pub fn new(base: &str) -> Client {
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0);
        let agent = config.timeout_global(Some(Duration::from_secs(90))).build().new_agent();
        Client { agent, base: base.into(), headers: Vec::new(), cookies: Arc::default() }
    }

    /// The same client and cookies, sending one more header.
    pub fn with_header(&self, name: &str, value: &str) -> Client {
        let mut client = self.clone();
        client.headers.push((name.into(), value.into()));
        client
    }

    pub fn with_token(&self, token: &str) -> Client {
        self.with_header("authorization", &format!("Bearer {token}"))
    }

    /// The same client and cookies, talking to another replica.
    pub fn at(&self, base: &str) -> Client {
        Client { base: base.into(), ..self.clone() }
    }

    /// Someone else at the same server, with no token and no cookies.
    pub fn anonymous(&self) -> Client {
        Client::new(&self.base)
    }

    pub fn get(&self, path: &str) -> Response {
        self.send("GET", path, "", &[])
    }

    pub fn delete(&self, path: &str) -> Response {
        self.send("DELETE", path, "", &[])
    }

    pub fn post(&self, path: &str, json: &Value) -> Response {
        self.json("POST", path, json)
    }

    pub fn json(&self, method: &str, path: &str, json: &Value) -> Response {
        self.send(method, path, "application/json", json.to_string().as_bytes())
    }

    /// Submits a form, without following the redirect.
    pub fn form(&self, path: &str, fields: &[(&str, &str)]) -> Response {
        let body = serde_urlencoded::to_string(fields).unwrap();
        self.send("POST", path, "application/x-www-form-urlencoded", body.as_bytes())
    }

    /// Submits the form of `page`'s first button whose text starts with `label`, as a browser without scripts would.
    #[track_caller]
    pub fn press(&self, url: &str, page: &Response, label: &str) -> Response {
        let html = page.text.as_str();
        let tag_at = |at: usize| html[at..].split_once('>').unwrap();
        let mut buttons = html.match_indices("<button").map(|(at, _)| at);
        let button = buttons.find(|&at| tag_at(at).1.trim_start().starts_with(label)).expect("such a button");
        let form = html[..button].rfind("<form").expect("a form around the button");
        let inputs = html[form..].split("</form>").next().unwrap().match_indices("<input type=\"hidden\"");
        let attribute = |at: usize, name: &str| tag_at(at).0.split(&format!(" {name}=\"")).nth(1)?.split('"').next();
        let tags = inputs.map(|(at, _)| form + at).chain([button]);
        let fields: Vec<_> = tags.filter_map(|at| attribute(at, "name").zip(attribute(at, "value"))).collect();
        self.form(attribute(button, "formaction").or(attribute(form, "action")).unwrap_or(url), &fields)
    }

    /// The page at the end of `response`'s redirects.
    pub fn follow(&self, response: Response) -> Response {
        match response.header("location") {
            Some(next) => self.follow(self.get(next)),
            None => response,
        }
    }

    /// `path` may be a whole URL.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, content_type: &str, body: &[u8]) -> Response {
        self.try_send(method, path, content_type, body).unwrap_or_else(|error| panic!("{method} {path}: {error}"))
    }

    pub fn try_send(&self, method: &str, path: &str, content_type: &str, body: &[u8]) -> Result<Response, ureq::Error> {
        let url = if path.starts_with('/') { format!("{}{path}", self.base) } else { path.to_owned() };
        let cookies: Vec<_> =
            self.cookies.lock().unwrap().iter().map(|(name, value)| format!("{name}={value}")).collect();
        let cookies = cookies.join("; ");
        let given = self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let request = given
            .chain([("cookie", cookies.as_str()), ("content-type", content_type)])
            .filter(|(_, value)| !value.is_empty())
            .fold(Request::builder().method(method).uri(url), |request, (name, value)| request.header(name, value));
        let mut response = match method {
            "GET" | "HEAD" | "DELETE" => self.agent.run(request.body(())?),
            _ => self.agent.run(request.body(body)?),
        }?;
        for cookie in response.headers().get_all("set-cookie") {
            let (name, value) = cookie.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            self.cookies.lock().unwrap().insert(name.into(), value.into());
        }
        let bytes = response.body_mut().with_config().limit(u64::MAX).read_to_vec()?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Ok(Response { status: response.status().as_u16(), headers: response.headers().clone(), text, bytes })
    }
}

pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    pub bytes: Vec<u8>,
}

impl Response {
    #[track_caller]
    pub fn expect(self, status: u16) -> Response {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn success(self) -> Response {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.text);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{} is not JSON: {}", self.status, self.text))
    }

    /// The items of a list that was answered with 200.
    #[track_caller]
    pub fn items(self) -> Vec<Value> {
        self.expect(200).json()["items"].as_array().expect("a list").clone()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}
