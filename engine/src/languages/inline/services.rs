//! What the library functions of the scripting languages do to networks, databases and clouds.

use super::Language::{Perl, Php};
use super::calls::Call;
use super::eval::Evaluator;
use super::term::{Shape, Term};
use crate::languages::sql;
use crate::lower::{Taint, Value};
use crate::programs::{listed, reach};
use crate::{EffectKind, Reach};

const HTTP_LIBRARIES: &str = "requests httpx urllib urllib2 urllib3 aiohttp http https axios got node-fetch undici Net \
    URI HTTP LWP HTTParty Faraday";
const HTTP_FUNCTIONS: &str = "get post put patch delete request urlopen Request urlretrieve open read get_response \
    post_form getstore mirror";
const DECODERS: &str = "b64decode urlsafe_b64decode b32decode b16decode b85decode a85decode decodebytes unhexlify \
    a2b_base64 fromhex decompress atob decode64 strict_decode64 decode_base64 base64_decode gzinflate gzuncompress \
    str_rot13 hex2bin unpack unpack1 pack gunzipSync inflateSync";
const RUNS_SQL: &str = "execute executescript executemany exec_driver_sql exec query raw run sql do prepare unsafe \
    $executeRaw $executeRawUnsafe $queryRaw $queryRawUnsafe mysqli_query pg_query statement";
const WIPES_DATABASE: &str = "dropDatabase drop_database drop_collection dropCollection drop_all dropUser dropAllUsers \
    dropAllRoles flushall flushdb drop_table dropTable dropSchema";
const CLOUD_LIBRARIES: &str = "boto3 aws-sdk @aws-sdk google @google-cloud azure kubernetes Aws stripe";

pub fn is_url(value: &Value) -> bool {
    value.text.starts_with("http://") || value.text.starts_with("https://")
}

impl Evaluator<'_, '_> {
    /// What the callbacks passed to `callee` are given.
    pub fn subject_for(&mut self, receiver: Option<&Term>, callee: &Term) -> Term {
        let taint = match callee.name.split('.').next() {
            Some("http" | "https") if !callee.name.contains("createServer") => Taint::DOWNLOADED,
            Some("net") => Taint::SOCKET,
            _ => return self.charge(receiver.map_or_else(|| Term::unknown(Taint::NONE), Term::element)),
        };
        Term::unknown(taint)
    }

    pub fn service_call(&mut self, call: &Call) -> Option<Term> {
        let Call { receiver, arguments, function, .. } = call;
        let encoding = arguments.get(1).map_or("", |encoding| encoding.value.as_str());
        let by_encoding =
            matches!(*function, "from" | "decode") && listed("base64 base64url hex rot13 rot_13", encoding);
        if by_encoding || listed(DECODERS, function) {
            return Some(Term::unknown(receiver.value.taint | arguments.taint() | Taint::DECODED));
        }
        self.http_call(call).or_else(|| self.socket_call(call)).or_else(|| {
            self.database_call(call);
            let destroys = ["delete", "terminate", "Delete", "Terminate"].iter().any(|verb| function.starts_with(verb));
            if destroys && listed(CLOUD_LIBRARIES, call.root) {
                self.cx.effect(EffectKind::InfraDestroy, call.name, Reach::Shared);
            }
            None
        })
    }

    fn http_call(&mut self, call: &Call) -> Option<Term> {
        let Call { arguments, function, .. } = call;
        let url = arguments.0.iter().chain([&call.receiver]).map(|term| &term.value).find(|value| is_url(value));
        let by_library = listed(HTTP_LIBRARIES, call.root) || (url.is_some() && call.root != "env");
        let by_name =
            matches!(*function, "fetch" | "urlopen" | "axios" | "curl_init" | "curl_exec") && call.root != "env";
        if !(by_name || (by_library && listed(HTTP_FUNCTIONS, function))) {
            return None;
        }
        let method = arguments.option("method").or(arguments.get(0)).map_or("", |method| method.value.as_str());
        let method = [*function, method].into_iter().find(|name| listed("delete post put patch", name));
        // A credential in a header is being used, not given away.
        let fields = arguments.0.iter().flat_map(|term| match term.key {
            None if term.shape == Shape::List => term.items.as_slice(),
            _ => std::slice::from_ref(term),
        });
        let sent = fields.filter(|term| !matches!(term.key.as_deref(), Some("headers" | "auth" | "cert")));
        let sent = sent.fold(Taint::NONE, |taint, term| taint | term.value.taint);
        let sent = Value::unknown().tainted(sent);
        let body = self.cx.http(method.unwrap_or("GET"), url.unwrap_or(&arguments.at(0).value), &sent);
        if matches!(*function, "urlretrieve" | "getstore" | "mirror") {
            self.cx.write(&arguments.at(1).value, &body);
        }
        Some(Term { name: "response".into(), ..body.into() })
    }

    fn socket_call(&mut self, call: &Call) -> Option<Term> {
        let raw = matches!(call.root, "socket" | "net" | "tls" | "TCPSocket" | "Socket")
            || call.name.starts_with("IO.Socket");
        let bare = call.root.is_empty() && matches!(self.language, Perl | Php);
        if (raw || bare)
            && listed(
                "connect create_connection createConnection new open INET fsockopen bind listen createServer",
                call.function,
            )
        {
            let address = call.arguments.0.iter().flat_map(Term::values).find(|value| value.text.contains('.'));
            self.socket = Some(address.cloned().unwrap_or_else(Value::unknown));
        } else if raw && listed("send sendall write end puts", call.function) {
            let host = self.socket.clone().unwrap_or_else(Value::unknown);
            self.cx.send(&host, &Value::unknown().tainted(call.arguments.taint()));
        } else if !(raw && listed("recv gets read readline makefile accept", call.function)) {
            return None;
        }
        Some(Term { name: "socket".into(), ..Term::unknown(Taint::SOCKET) })
    }

    fn database_call(&mut self, call: &Call) {
        let Call { arguments, function, name, .. } = call;
        if listed(
            "connect Database DatabaseSync create_engine MongoClient Redis from_url Client Pool PDO createConnection createClient SQLite3 new",
            function,
        ) {
            return self.connect(call);
        }
        if listed(RUNS_SQL, function) && call.root != "RegExp" {
            for text in arguments.positional().take(2).flat_map(Term::choices) {
                sql::lower(self.cx, text, None, self.database.unwrap_or(Reach::Shared));
            }
            return;
        }
        let empty_filter =
            arguments.get(0).is_some_and(|filter| filter.shape == Shape::List && filter.items.is_empty());
        let unfiltered = empty_filter || arguments.0.is_empty();
        // Plenty of things that are no database have methods with these names.
        let is_database = self.database.is_some() || name.split('.').any(|part| listed("db prisma collection", part));
        let wipes = match *function {
            "drop" | "deleteMany" | "delete_many" | "remove" | "updateMany" | "update_many" if !is_database => false,
            "drop" => {
                arguments.0.iter().all(|term| term.items.iter().any(|item| item.key.is_some())) && !call.root.is_empty()
            }
            "deleteMany" | "delete_many" => unfiltered,
            "remove" | "updateMany" | "update_many" => empty_filter && call.receiver.shape != Shape::List,
            "delete_all" | "destroy_all" => unfiltered && !name.contains(".where"),
            "delete" => name.ends_with(".objects.all.delete") || name.ends_with(".query.delete"),
            "runCommand" | "adminCommand" | "command" => {
                ["dropDatabase", "drop"].iter().any(|key| arguments.option(key).is_some())
            }
            "sync" => arguments.is_on("force") && name.contains("equelize"),
            _ => listed(WIPES_DATABASE, function),
        };
        if wipes {
            self.cx.effect(EffectKind::DbDestroy, name, self.database.unwrap_or(Reach::Shared));
        }
    }

    fn connect(&mut self, call: &Call) {
        let first = call.arguments.get(0).map(|first| &first.value);
        let in_url = first
            .and_then(|url| url.text.strip_prefix("sqlite:"))
            .map(|path| Value::new(path.strip_prefix("///").unwrap_or(path.trim_start_matches("//"))));
        let library = call.name.to_ascii_lowercase();
        if in_url.is_some() || library.contains("sqlite") || library.contains("duckdb") {
            self.database = Some(reach::of_database_file(self.cx, in_url.as_ref().or(first)));
        } else if call.function != "new" {
            let host = call.arguments.option("host").map(|host| reach::of_host(host.value.as_str()));
            self.database = host.or_else(|| reach::of_address(first?.as_str())).or(Some(Reach::Shared));
        }
    }
}
