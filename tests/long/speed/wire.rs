//! The benchmark's own client and vendor. They share two cores with what they measure, so they are bare sockets.

use std::io::{self, BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::{Value, json};

/// An MCP session on one keep-alive connection.
pub struct Client {
    stream: BufReader<TcpStream>,
    headers: String,
    id: u64,
}

impl Client {
    /// Fails if nothing listens yet, or `initialize` is refused.
    pub fn initialize(url: &str, token: &str) -> io::Result<Self> {
        let address = url.trim_start_matches("http://");
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(crate::support::PATIENCE))?;
        let headers = format!(
            "POST /mcp HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {token}\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\nmcp-protocol-version: 2025-06-18\r\n"
        );
        let mut client = Self { stream: BufReader::new(stream), headers, id: 0 };
        let params = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "benchmark", "version": "1" } });
        let reply =
            client.post(&json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params }).to_string())?;
        if !reply.body.contains("serverInfo") {
            return Err(io::Error::other(reply.body));
        }
        client.headers.extend(reply.session.map(|id| format!("mcp-session-id: {id}\r\n")));
        client.post(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#)?;
        Ok(client)
    }

    /// Calls a tool with [`params`]. The reply has to hold `expected`.
    pub fn call(&mut self, params: &str, expected: &str) -> String {
        self.id += 1;
        let reply =
            self.post(&format!(r#"{{"jsonrpc":"2.0","id":{},"method":"tools/call","params":{params}}}"#, self.id));
        let body = reply.unwrap().body;
        assert!(body.contains(expected), "expected {expected} in {body}");
        body
    }

    fn post(&mut self, body: &str) -> io::Result<Message> {
        let request = format!("{}content-length: {}\r\n\r\n{body}", self.headers, body.len());
        self.stream.get_mut().write_all(request.as_bytes())?;
        read(&mut self.stream)
    }
}

/// An operator's keep-alive connection to the API.
pub struct Answerer(BufReader<TcpStream>, String);

impl Answerer {
    pub fn connect(url: &str, token: &str) -> io::Result<Self> {
        let address = url.trim_start_matches("http://");
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        let headers = format!("host: {address}\r\nauthorization: Bearer {token}\r\ncontent-type: application/json");
        Ok(Self(BufReader::new(stream), headers))
    }

    /// Says yes to an ask that a call is waiting on.
    pub fn approve(&mut self, ask: &str) {
        let body = r#"{"allow":true}"#;
        let headers = &self.1;
        let head = format!("POST /api/v1/asks/{ask}/answer HTTP/1.1\r\n{headers}\r\ncontent-length: {}", body.len());
        self.0.get_mut().write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        let reply = read(&mut self.0).unwrap().body;
        assert!(reply.contains(r#""callWaiting":true"#), "{reply}");
    }
}

/// A keep-alive connection straight to the vendor, with its key.
pub struct Direct(BufReader<TcpStream>);

impl Direct {
    pub fn connect(vendor: &KeyedVendor) -> io::Result<Self> {
        let stream = TcpStream::connect(vendor.url.trim_start_matches("http://"))?;
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::new(stream)))
    }

    pub fn get(&mut self) {
        let request = format!("GET /items HTTP/1.1\r\nauthorization: Bearer {}\r\n\r\n", KeyedVendor::KEY);
        self.0.get_mut().write_all(request.as_bytes()).unwrap();
        assert!(read(&mut self.0).unwrap().body.contains(KeyedVendor::MARK));
    }
}

pub fn params(tool: &str, arguments: Value) -> String {
    json!({ "name": tool, "arguments": arguments }).to_string()
}

/// Answers every request that has [`Self::KEY`] with one small list, and counts them. At `/mcp` it is an MCP server,
/// whose read-only tool `list` gives the same.
pub struct KeyedVendor {
    pub url: String,
    served: Arc<AtomicUsize>,
}

impl KeyedVendor {
    pub const KEY: &str = "the-benchmark-vendor-key";
    /// In every reply, and in no request.
    pub const MARK: &str = "Espresso";

    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let vendor = Self { url: format!("http://{}", listener.local_addr().unwrap()), served: Arc::default() };
        let served = Arc::clone(&vendor.served);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let served = Arc::clone(&served);
                std::thread::spawn(move || serve(stream, &served));
            }
        });
        vendor
    }

    pub fn served(&self) -> usize {
        self.served.load(Ordering::Relaxed)
    }
}

fn serve(stream: TcpStream, served: &AtomicUsize) -> io::Result<()> {
    let body = json!({ "id": KeyedVendor::MARK, "items": [{ "id": 1, "name": "Beans" }, { "id": 2, "name": "Cups" }] })
        .to_string();
    let list = reply("200 OK", &body);
    stream.set_nodelay(true)?;
    let mut stream = BufReader::new(stream);
    loop {
        let request = read(&mut stream)?;
        if !request.authorization.ends_with(KeyedVendor::KEY) {
            return Ok(());
        }
        if request.first_line.starts_with("POST /mcp ") {
            stream.get_mut().write_all(mcp_reply(&serde_json::from_str(&request.body)?, &body, served).as_bytes())?;
        } else {
            served.fetch_add(1, Ordering::Relaxed);
            stream.get_mut().write_all(list.as_bytes())?;
        }
    }
}

fn mcp_reply(request: &Value, list: &str, served: &AtomicUsize) -> String {
    let result = match request["method"].as_str() {
        Some("initialize") => json!({
            "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": { "name": "stub", "version": "1" },
        }),
        Some("tools/list") => json!({
            "tools": [{ "name": "list", "inputSchema": { "type": "object" }, "annotations": { "readOnlyHint": true } }],
        }),
        Some("tools/call") => {
            served.fetch_add(1, Ordering::Relaxed);
            json!({ "content": [{ "type": "text", "text": list }] })
        }
        _ => return reply("202 Accepted", ""),
    };
    reply("200 OK", &json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }).to_string())
}

fn reply(status: &str, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

#[derive(Default)]
struct Message {
    first_line: String,
    session: Option<String>,
    authorization: String,
    body: String,
}

/// One HTTP/1.1 request or response.
fn read(stream: &mut BufReader<TcpStream>) -> io::Result<Message> {
    let mut message = Message { first_line: line(stream)?, ..Message::default() };
    let mut length = 0;
    let mut chunked = false;
    let mut body = Vec::new();
    while let Some((name, value)) = line(stream)?.split_once(": ") {
        match name.to_ascii_lowercase().as_str() {
            "content-length" => length = value.parse().map_err(io::Error::other)?,
            "transfer-encoding" => chunked = true,
            "mcp-session-id" => message.session = Some(value.to_owned()),
            "authorization" => value.clone_into(&mut message.authorization),
            _ => {}
        }
    }
    stream.take(length).read_to_end(&mut body)?;
    while chunked {
        let size = u64::from_str_radix(&line(stream)?, 16).map_err(io::Error::other)?;
        stream.take(size).read_to_end(&mut body)?;
        line(stream)?;
        chunked = size > 0;
    }
    message.body = String::from_utf8(body).map_err(io::Error::other)?;
    Ok(message)
}

fn line(stream: &mut BufReader<TcpStream>) -> io::Result<String> {
    let mut line = String::new();
    if stream.read_line(&mut line)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    line.truncate(line.trim_end().len());
    Ok(line)
}
