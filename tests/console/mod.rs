//! The console's pages, through plain HTTP and in Chromium.

mod accounts;
mod activity;
mod agents;
mod cards;
mod groups;
mod guards;
mod links;
mod live;
mod narrow;
mod progress;
mod snippets;
mod tools;
mod tour;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};

use crate::support::*;

/// A browser's sign-in, without the browser.
#[derive(Clone)]
pub struct Session {
    url: String,
    /// `name=value`, or empty for nobody.
    pub cookie: String,
    http: reqwest::Client,
}

pub struct Page {
    pub status: u16,
    pub headers: HeaderMap,
    pub html: String,
}

impl Session {
    pub fn nobody(url: &str) -> Self {
        Self { url: url.to_owned(), cookie: String::new(), http: http() }
    }

    pub async fn of(person: &Operator) -> Self {
        let nobody = Self::nobody(&person.url);
        let page = nobody.post("/login", &[("email", &person.email), ("password", PASSWORD)]).await;
        Self { cookie: page.header("set-cookie").split(';').next().unwrap().to_owned(), ..nobody }
    }

    /// `path` may be a whole URL of this server.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = format!("{}{}", self.url, path.trim_start_matches(&self.url));
        self.http.request(method, url).header("cookie", &self.cookie)
    }

    pub async fn get(&self, path: &str) -> Page {
        Page::of(self.request(Method::GET, path)).await
    }

    /// Submits the card of `ask` with these calls ticked.
    async fn answer(&self, ask: &str, ticked: &[String], fields: &[(&str, &str)]) -> Page {
        let mut form = vec![("showsTicks", "true"), ("switchWasOn", "false")];
        form.extend(ticked.iter().map(|id| ("also", id.as_str())).chain(fields.iter().copied()));
        self.post(&format!("/pending/{ask}/answer"), &form).await
    }

    pub async fn card(&self, ask: &str) -> Page {
        self.get(&format!("/pending/{ask}")).await
    }

    /// The page of `ask`, once it says this.
    pub async fn card_saying(&self, ask: &str, phrase: &str) -> Page {
        eventually(phrase, async || Some(self.card(ask).await).filter(|page| page.words().contains(phrase))).await
    }

    pub async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Page {
        Page::of(self.request(Method::POST, path).header("origin", &self.url).form(fields)).await
    }

    /// Goes to a connection's consent page as a browser would, and comes back with a code.
    pub async fn sign_in_at_vendor(&self, owner: &Operator, connection: &str) {
        let begun = owner.post(&format!("/connections/{connection}/consent"), json!({})).await.ok();
        let page = self.get(text(&begun["url"]).strip_prefix(&owner.url).unwrap()).await;
        let consent = url::Url::parse(page.header("location")).unwrap();
        let (_, state) = consent.query_pairs().find(|(name, _)| name == "state").unwrap();
        assert_eq!(self.get(&format!("/api/oauth/callback?code=a-code&state={state}")).await.status, 303);
    }
}

impl Page {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        Self { status, headers, html: String::from_utf8_lossy(&response.bytes().await.unwrap()).into() }
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        let value = self.headers.get(name);
        value.unwrap_or_else(|| panic!("no {name} with {}:\n{}", self.status, self.html)).to_str().unwrap()
    }

    /// The page without its tags, on one line.
    pub fn words(&self) -> String {
        let text: String =
            self.html.split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text)).collect();
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        text.replace("&#60;", "<")
            .replace("&#62;", ">")
            .replace("&#34;", "\"")
            .replace("&#39;", "'")
            .replace("&#38;", "&")
    }

    /// The value of each input with this name that a browser would send.
    pub fn values(&self, name: &str) -> Vec<String> {
        let inputs = self.html.split("<input ").skip(1).map(|rest| rest.split('>').next().unwrap());
        let is_sent = |input: &&str| !input.contains(r#"type="checkbox""#) || input.contains(" checked");
        let named = inputs.filter(|input| input.contains(&format!(r#"name="{name}""#))).filter(is_sent);
        named
            .map(|input| {
                input
                    .split(r#"value=""#)
                    .nth(1)
                    .map_or("on", |rest| rest.split('"').next().unwrap())
                    .replace("&#34;", "\"")
            })
            .collect()
    }

    pub fn card_count(&self) -> usize {
        self.html.matches(r#"<article class="card""#).count()
    }

    #[track_caller]
    pub fn says(&self, status: u16, phrases: &[&str]) -> &Self {
        let words = self.words();
        assert_eq!(self.status, status, "{words}");
        for phrase in phrases {
            assert!(words.contains(phrase), "{phrase:?} is not in: {words}");
        }
        self
    }
}

/// A server with one agent, and tools that list, create and delete a shop's orders.
struct Shop {
    server: Server,
    vendor: Vendor,
    agent: Agent,
    connection: Connection,
    mcp: Mcp,
}

impl Shop {
    async fn open() -> Self {
        Self::on(Server::builder()).await
    }

    async fn on(builder: ServerBuilder) -> Self {
        let server = builder.start().await;
        let vendor = Vendor::start().await;
        let agent = server.agent_with(json!({ "name": "Shop assistant", "harness": "openclaw" })).await;
        let secrets = json!({ "token": graft_storage::random_token("key_") });
        let connection = json!({
            "vendor": "acme", "displayName": "Acme Store", "primaryHost": vendor.url, "scheme": "bearer", "secrets": secrets,
        });
        let connection = server.connection_with(connection).await;
        let mcp = agent.connect().await;
        let shop = Self { server, vendor, agent, connection, mcp };
        tokio::join!(
            shop.publish("list-orders", "Lists the store's open orders.", module("GET", "/orders")),
            shop.publish("create-order", "Creates an order for a customer, and returns its number.", CREATE),
            shop.publish("delete-order", "Deletes an order for good.", module("DELETE", "/orders/1042")),
        );
        shop
    }

    async fn publish(&self, name: &str, description: &str, source: impl AsRef<str>) {
        let tool = json!({
            "vendor": "acme", "name": name, "description": description, "inputSchema": { "type": "object" },
            "files": [{ "path": "index.ts", "content": source.as_ref() }],
            "connectionId": self.connection.id, "promoteFor": [self.agent.id],
        });
        self.server.post("/tools", tool).await.ok();
    }

    async fn create(&self) -> Outcome {
        self.mcp.call("acme__create-order", order()).await
    }

    /// Opens a call for each of these order numbers, and gives their asks.
    async fn create_many(&self, numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
        let mut asks = Vec::new();
        for number in numbers {
            asks.push(self.mcp.call("acme__create-order", numbered_order(number)).await.awaiting().id);
        }
        asks
    }

    /// Waits until the vendor has had this many writes, and gives the quantity of each.
    async fn quantities_sent(&self, count: usize) -> Vec<Value> {
        eventually("the writes", async || (self.vendor.writes().len() >= count).then_some(())).await;
        self.vendor.writes().iter().map(|write| write.json()["quantity"].clone()).collect()
    }

    async fn delete(&self) -> Outcome {
        self.mcp.call("acme__delete-order", json!({ "id": 1042 })).await
    }

    async fn acquire(&self, goal: &str) -> Awaiting {
        let request = json!({ "connectionId": self.connection.id, "goal": goal, "ignoreExisting": true });
        self.mcp.call("acquire", request).await.awaiting()
    }

    /// The path of the page of the tool `acme__<name>`.
    async fn tool_path(&self, name: &str) -> String {
        let list = Session::of(&self.server).await.get("/tools").await.html;
        let before = list.split_once(&format!("\"><code>acme__{name}<")).unwrap().0;
        before.rsplit('"').next().unwrap().to_owned()
    }

    /// Chromium, signed in and on `path`. It says yes when a page asks to confirm.
    async fn browser(&self, path: &str) -> Browser {
        let browser = Browser::start().await;
        browser.run("await context.addInitScript('window.confirm = () => true')").await;
        browser.sign_in(&self.server).await;
        self.visit(&browser, path).await;
        browser
    }

    async fn visit(&self, browser: &Browser, path: &str) {
        assert_eq!(browser.goto(&format!("{}{path}", self.server.url)).await, 200, "{path}");
    }
}

fn order() -> Value {
    json!({ "customer": "Northwind Cafe", "item": "Espresso beans, 1 kg", "quantity": 12 })
}

fn numbered_order(number: usize) -> Value {
    let item = ["Espresso beans, 1 kg", "Oat milk", "Paper cups, large"][number % 3];
    json!({ "customer": "Northwind Cafe", "item": item, "quantity": number })
}

const CREATE: &str = r#"// Places one order.
export default async function (input: Input, ctx: Context) {
  const res = await ctx.fetch("/orders", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(input),
  });
  return res.json();
}
"#;
