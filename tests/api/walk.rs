//! Walks every route, pages too, as a second person, as an agent and as nobody.
//!
//! The routes are read from the OpenAPI document and from the source, and each is tried on the first person's records.
//! One that not even the first person reaches that way fails the test as not walked. So a new kind of record has to be
//! added to [`OwnedRecords`], and a new required field to its `fields`.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use reqwest::Method;

use super::document::{document, operations};
use crate::support::*;

/// Every name and text of the first person contains this, so that a leak is easy to find.
const MARK: &str = "quokka";

/// Routes that take no sign-in. They are walked too, and must show and change nothing.
const OPEN: &[&str] = &[
    "/",
    "/login",
    "/join",
    "/assets/{hash}/{name}",
    "/files/{link}",
    "/files/{link}/",
    "/files/{link}/{name}",
    "/api/health",
    "/api/openapi.json",
    "/api/v1/{*unknown}",
    "/.well-known/oauth-authorization-server",
    "/.well-known/oauth-protected-resource",
    "/.well-known/oauth-protected-resource/mcp",
];

#[tokio::test]
async fn no_route_gives_a_second_person_an_agent_or_nobody_anything_of_the_first_persons() {
    // `outside` is the model, which refuses so that a job ends at once, and the receiver of webhooks.
    let vendor = Vendor::start().await;
    let outside = Vendor::start().await;
    outside.reply("POST", "/model/*", 401, json!({}));
    let builder = Server::builder().env("GRAFT_MODEL_PROVIDER", "openai").env("GRAFT_MODEL_AUTHORING", "any");
    let server = builder.env("GRAFT_MODEL_BASE_URL", format!("{}/model/", outside.url)).start().await;
    // The second person is the admin, who has the most rights.
    let mut theirs = OwnedRecords::new(&server, &vendor, &outside).await;
    let own_agent = server.agent("other").await.id;
    let routes = routes(&server).await;
    let mut first = Visitor::person(&theirs.owner).await;
    assert!(routes.len() > 70, "only {} routes were found", routes.len());
    let before = theirs.as_read_by(&mut first, &routes).await;
    let sent = vendor.requests().len();

    let mut second = Visitor::person(&server).await;
    let mut faults = Vec::new();
    for route in &routes {
        // Their own agent is tried too, with the first person's records in the body. It must stay usable meanwhile.
        let ends_it = route.path.ends_with("/revoke")
            || route.path.ends_with("/delete")
            || (route.method == Method::DELETE && route.path.ends_with("/agents/{id}"));
        let own = Some(&own_agent).filter(|_| route.path.contains("/agents/") && !ends_it);
        for path in route.paths(&theirs, own) {
            let seen = second.visit(route, &path, &theirs).await;
            let is_theirs = route.is_about_a_record() && !path.contains(&own_agent);
            if seen.shows(&theirs)
                || seen.status >= 500
                || (is_theirs && seen.status != 403 && !route.is_miss(seen.status))
            {
                faults.push(format!("the second person got {seen}"));
            }
        }
    }
    let kept =
        json!([server.list("/agents").await, server.list("/tools").await, server.list("/channels").await]).to_string();
    assert!(!theirs.ids.iter().any(|(_, id)| kept.contains(id)), "the second person holds {kept}");

    for token in [theirs.agent.token.as_str(), ""] {
        let mut stranger = Visitor::bearing(token, &first);
        // An agent's token is meant to open `/mcp`.
        for route in routes.iter().filter(|route| token.is_empty() || !route.path.starts_with("/mcp")) {
            for path in route.paths(&theirs, None) {
                let seen = stranger.visit(route, &path, &theirs).await;
                let is_refused = matches!(seen.status, 400..500) || seen.location.starts_with("/login");
                if seen.shows(&theirs) || !(is_refused || OPEN.contains(&route.path.as_str())) {
                    faults.push(format!("a stranger got {seen}"));
                }
            }
        }
    }
    assert_eq!(theirs.as_read_by(&mut first, &routes).await, before);
    assert_eq!(vendor.requests().len(), sent);

    // Each refusal above could be a plain miss, unless the same request reaches the route as the first person.
    for route in routes.iter().filter(|route| route.is_about_a_record()) {
        if !first.reaches(route, &theirs).await {
            // An earlier route may have removed the record.
            theirs = OwnedRecords::new(&server, &vendor, &outside).await;
            first = Visitor::person(&theirs.owner).await;
            if !first.reaches(route, &theirs).await {
                faults.push(format!("not walked: {} {}", route.method, route.path));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// One record of each kind that a path can name.
struct OwnedRecords {
    owner: Operator,
    /// Each with the path segments that come before such an id.
    ids: Vec<(&'static str, String)>,
    agent: Agent,
    /// A value for each field that a body or a query may need, naming these records where it can.
    fields: Value,
}

impl OwnedRecords {
    /// Creates a new person with one record of each kind.
    async fn new(admin: &Operator, vendor: &Vendor, outside: &Vendor) -> Self {
        let owner = admin.invite(&graft_storage::random_token("first@")).await;
        let agent = owner.agent_with(json!({ "name": MARK })).await;
        let connection = owner.connection(MARK, &vendor.url).await;
        let mut published = owner.tool(&connection, MARK, &module("POST", &format!("/{MARK}")), &[&agent]).await;
        let tool = text(&published["id"]);
        let digest = published["digest"].take();
        let mcp = agent.connect().await;
        let upload = mcp.call("file_url", json!({})).await.value();
        http().put(text(&upload["url"])).body(MARK).send().await.unwrap().error_for_status().unwrap();
        let input = json!({ "item": MARK, "file": upload["fileId"] });
        let run = mcp.call(&graft_domain::wire_name(MARK, MARK), input).await.awaiting().id;
        let proposal = json!({ "vendor": format!("{MARK}2"), "primaryHost": vendor.url, "scheme": "bearer" });
        let connect = mcp.call("request_connection", proposal).await.awaiting().id;
        owner.approve_build(&agent, &connection).await;
        let goal = json!({ "connectionId": connection.id, "goal": MARK, "ignoreExisting": true });
        let job = text(&mcp.call("acquire", goal).await.json["jobId"]);
        eventually("the job to end", async || {
            (owner.get(&format!("/jobs/{job}")).await.ok()["endedAt"].is_string()).then_some(())
        })
        .await;
        let consent = consent(&owner, vendor).await;
        let server = json!({ "vendor": format!("{MARK}4"), "mcpUrl": outside.url, "scheme": "none" });
        let server = owner.connection_with(server).await.id;
        let webhook = json!({ "name": MARK, "url": outside.url, "agents": [owner.agent("other").await.id] });
        let webhook = text(&owner.post("/webhooks", webhook).await.ok()["id"]);
        let token = json!({ "email": owner.email, "password": PASSWORD, "name": MARK });
        let token = text(&owner.post("/tokens", token).await.ok()["id"]);

        OAuthClient::named(&owner.url, MARK).await.sign_in(&owner, &agent).await;
        let grant = text(&owner.list(&format!("/agents/{}/grants", agent.id)).await[0]["id"]);

        let narrow = json!({ "only": { "item": "another" } });
        let approvals = owner.put(&format!("/agents/{}/approvals/{tool}", agent.id), narrow).await.ok();
        let activity =
            text(&eventually("a run's row", async || owner.list("/activity?kind=run").await.pop()).await["id"]);

        let fields = json!({
            "digest": digest, "agent": agent.id, "agentId": agent.id, "promoteFor": [agent.id], "tool": tool,
            "connection": connection.id, "connectionId": connection.id, "scope": [connection.id],
            "name": "probe", "description": "A probe.", "displayName": "Probe", "vendor": "probe", "version": 1,
            "files": [{ "path": "index.ts", "content": module("GET", "/") }], "inputSchema": { "type": "object" },
            "agents": [agent.id], "url": outside.url, "operations": ["GET /"], "allow": true, "on": true, "cards": "all",
        });
        let ids = vec![
            ("agents", agent.id.clone()),
            ("connections builds build-approvals", connection.id),
            ("connections", server),
            ("tools approvals working-set", tool),
            ("asks pending", run),
            ("asks pending", connect),
            ("yeses", text(&approvals["yeses"][0]["id"])),
            ("activity", activity),
            ("jobs", job),
            ("consent", consent),
            ("channels webhooks", webhook),
            ("tokens", token),
            ("grants", grant),
            ("files", text(&upload["fileId"])),
        ];
        Self { owner, ids, agent, fields }
    }

    /// All that the API shows their owner.
    async fn as_read_by(&self, owner: &mut Visitor, routes: &[Route]) -> Vec<String> {
        let mut all = Vec::new();
        for route in routes.iter().filter(|route| route.method == Method::GET && route.api.is_some()) {
            for path in route.paths(self, None) {
                all.push(owner.visit(route, &path, self).await.body);
            }
        }
        assert!(all.concat().contains(MARK));
        all
    }
}

/// The id of a sign-in at the vendor that has begun.
async fn consent(owner: &Operator, vendor: &Vendor) -> String {
    let connection = json!({
        "vendor": format!("{MARK}3"), "primaryHost": vendor.url, "scheme": "oauth_authorization_code",
        "schemeConfig": { "authorizeUrl": format!("{}/authorize", vendor.url), "tokenUrl": format!("{}/token", vendor.url) },
        "secrets": { "clientId": MARK, "clientSecret": "the client's secret" },
    });
    let path = format!("/connections/{}/consent", owner.connection_with(connection).await.id);
    text(&owner.post(&path, json!({})).await.ok()["url"]).rsplit('/').next().unwrap().to_owned()
}

struct Route {
    method: Method,
    path: String,
    /// For an operation of the API, the names in its query and in its body.
    api: Option<(Vec<String>, Vec<String>)>,
}

impl Route {
    fn is_about_a_record(&self) -> bool {
        self.path.contains('{') && !OPEN.contains(&self.path.as_str())
    }

    /// Whether it is the admin's, who may disable the first person and so is not given their id.
    fn is_the_admins(&self) -> bool {
        self.path.contains("/people") || self.path.contains("/invites")
    }

    /// Whether this is what it answers for a record that does not exist.
    fn is_miss(&self, status: u16) -> bool {
        match self.path.as_str() {
            "/consent/{id}" => status == 409,
            "/consent/{id}/closed" => status == 204,
            _ => status == 404,
        }
    }

    /// The path with every fitting id, and with `other_agent` too. There is none if no record fits.
    fn paths(&self, about: &OwnedRecords, other_agent: Option<&String>) -> Vec<String> {
        let mut paths = vec![String::new()];
        let mut before = "";
        for part in self.path.split('/').skip(1) {
            let fitting = about.ids.iter().filter(|(kinds, _)| kinds.split(' ').any(|kind| kind == before));
            let choices: Vec<&str> = match part {
                _ if !part.starts_with('{') => vec![part],
                "{version}" => vec!["1"],
                _ if self.is_the_admins() || !self.is_about_a_record() => vec![about.agent.id.as_str()],
                _ => fitting
                    .map(|(_, id)| id)
                    .chain(other_agent.filter(|_| before == "agents"))
                    .map(String::as_str)
                    .collect(),
            };
            paths =
                paths.iter().flat_map(|path| choices.iter().map(move |choice| format!("{path}/{choice}"))).collect();
            before = part;
        }
        paths
    }
}

async fn routes(server: &Server) -> Vec<Route> {
    let document = document(server).await;
    let mut routes = Vec::new();
    for (method, path, operation) in operations(&document) {
        let query = operation["parameters"].as_array().into_iter().flatten().map(|it| text(&it["name"])).collect();
        let body = properties(&document, &operation["requestBody"]["content"]["application/json"]["schema"]);
        routes.push(Route { method: method.parse().unwrap(), path, api: Some((query, body)) });
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    // The accounts have no routes, but they define the constant for the path of their links.
    let folders = ["console/src", "adapters/src", "actors/src/services/accounts"];
    for path in declared_paths(&folders.map(|folder| source(&root.join(folder))).concat()) {
        // The router names a path's methods when it refuses another. A path that takes any gets the usual ones.
        let refusal = http().request(Method::TRACE, format!("{}{path}", server.url)).send().await.unwrap();
        let allowed = refusal.headers().get("allow").map_or("GET,POST,DELETE", |methods| methods.to_str().unwrap());
        let methods = allowed.split(',').map(|method| method.trim().parse().unwrap()).filter(|it| it != Method::HEAD);
        routes.extend(methods.map(|method| Route { method, path: path.clone(), api: None }));
    }
    routes
}

fn properties(document: &Value, schema: &Value) -> Vec<String> {
    if let Some(reference) = schema["$ref"].as_str() {
        return properties(document, document.pointer(&reference[1..]).unwrap());
    }
    let parts = schema["allOf"].as_array().into_iter().flatten().flat_map(|part| properties(document, part));
    parts.chain(schema["properties"].as_object().into_iter().flat_map(|all| all.keys().cloned())).collect()
}

/// All the Rust under a folder, but for the conformance kit, whose routes are a sample vendor's.
fn source(path: &Path) -> String {
    match path.read_dir() {
        Ok(_) if path.ends_with("kit") => String::new(),
        Ok(entries) => entries.map(|entry| source(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|it| it == "rs") => std::fs::read_to_string(path).unwrap(),
        Err(_) => String::new(),
    }
}

/// The first argument of each `.route(`: a string, or a constant that is one.
fn declared_paths(source: &str) -> BTreeSet<String> {
    assert!(source.matches(".nest(").count() == 1 && !source.contains("_service("), "these routes cannot be read");
    let paths = source.split(".route(").skip(1).flat_map(|call| {
        let argument = call.split(',').next().unwrap().trim();
        let literals = match argument.starts_with('"') {
            true => vec![argument],
            false => source.split(&format!("const {argument}: &str = ")).skip(1).collect(),
        };
        assert!(!literals.is_empty(), "not walked: the route at {argument}");
        literals.into_iter().map(|literal| literal.split('"').nth(1).unwrap().to_owned())
    });
    paths.collect()
}

/// Sends both what the API takes and what the pages take.
struct Visitor {
    url: String,
    token: String,
    cookie: String,
    /// Who signs in again after a route that signs out.
    email: Option<String>,
    http: reqwest::Client,
}

struct Seen {
    request: String,
    status: u16,
    location: String,
    body: String,
}

impl Visitor {
    async fn person(person: &Operator) -> Self {
        let url = person.url.clone();
        let token = person.token.clone();
        let email = Some(person.email.clone());
        let mut visitor = Self { url, token, cookie: String::new(), email, http: http() };
        visitor.sign_in().await;
        visitor
    }

    /// Shows `token` as a bearer token and as the console's cookie.
    fn bearing(token: &str, like: &Self) -> Self {
        let cookie = format!("{}={token}", like.cookie.split('=').next().unwrap());
        Self { url: like.url.clone(), token: token.to_owned(), cookie, email: None, http: http() }
    }

    async fn sign_in(&mut self) {
        let form = json!({ "email": self.email, "password": PASSWORD });
        let response = self.http.post(format!("{}/login", self.url)).form(&form).send().await.unwrap();
        self.cookie = response.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned();
    }

    async fn reaches(&mut self, route: &Route, own: &OwnedRecords) -> bool {
        for path in route.paths(own, None) {
            let status = self.visit(route, &path, own).await.status;
            if route.is_the_admins() {
                return matches!(status, 403 | 404);
            }
            // A 204 is also a hit where a miss looks the same.
            if status == 204 || !(route.is_miss(status) || matches!(status, 405 | 500..)) {
                return true;
            }
        }
        false
    }

    async fn visit(&mut self, route: &Route, path: &str, about: &OwnedRecords) -> Seen {
        let mut seen = self.send(route, path, about).await;
        if self.email.is_some() && seen.location.starts_with("/login") {
            self.sign_in().await;
            seen = self.send(route, path, about).await;
        }
        seen
    }

    async fn send(&self, route: &Route, path: &str, about: &OwnedRecords) -> Seen {
        let fields = about.fields.as_object().unwrap();
        let only =
            |names: &[String]| fields.clone().into_iter().filter(|(name, _)| names.contains(name)).collect::<Value>();
        let mut form: Value = fields.clone().into_iter().filter(|(_, it)| !it.is_array() && !it.is_object()).collect();
        form["scope"] = "only".into();
        let request = self.http.request(route.method.clone(), format!("{}{path}", self.url));
        let request = match &route.api {
            Some((query, _)) if route.method == Method::GET => request.query(&only(query)),
            Some((_, body)) => request.json(&only(body)),
            None if route.method == Method::GET => {
                UPGRADE.iter().fold(request.query(&form), |it, (name, value)| it.header(*name, *value))
            }
            None => request.form(&form),
        };
        let response = request.bearer_auth(&self.token).header("cookie", &self.cookie).send().await.unwrap();
        let location = response.headers().get("location").map_or("", |it| it.to_str().unwrap()).to_owned();
        let notices = format!("{:?}\n", Vec::from_iter(response.headers().get_all("set-cookie")));
        let request = format!("{} {}", route.method, response.url());
        let status = response.status().as_u16();
        Seen { request, status, location, body: notices + &response.text().await.unwrap() }
    }
}

impl Seen {
    /// A reply may repeat an id that it was sent.
    fn shows(&self, theirs: &OwnedRecords) -> bool {
        let shown = format!("{}\n{}", self.location, self.body);
        let sent = format!("{}{}", self.request, theirs.fields);
        let is_leaked = |(_, id): &(_, String)| shown.contains(id) && !sent.contains(id);
        shown.contains(MARK) || theirs.ids.iter().any(is_leaked)
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} from {}", self.status, self.location, self.request)
    }
}

/// These headers let a WebSocket's route get as far as its check of the caller. Pages ignore them.
const UPGRADE: [(&str, &str); 4] = [
    ("connection", "upgrade"),
    ("upgrade", "websocket"),
    ("sec-websocket-version", "13"),
    ("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA=="),
];
