//! From nothing to a working connection. Every server here also fails its test if a secret shows in a result, its log
//! or its data folder.

mod cards;
mod oauth;
mod pages;
mod pipedream;
mod providers;
mod requests;
mod tls;

use crate::console::{Page, Session};
use crate::support::*;

/// A server with a vendor, an agent that starts with nothing in scope, and the owner signed in.
struct Desk {
    server: Server,
    vendor: Vendor,
    agent: Agent,
    mcp: Mcp,
    session: Session,
}

impl Desk {
    async fn open() -> Self {
        Self::on(Server::builder()).await
    }

    async fn on(builder: ServerBuilder) -> Self {
        let server = builder.start().await;
        let vendor = Vendor::start().await;
        let agent = server.agent_with(json!({ "name": "Helper", "scope": [] })).await;
        let mcp = agent.connect().await;
        let session = Session::of(&server).await;
        Self { server, vendor, agent, mcp, session }
    }

    /// A bearer proposal for the vendor, with these fields changed.
    fn proposal(&self, changes: Value) -> Value {
        let mut proposal = json!({ "vendor": "acme", "primaryHost": self.vendor.url, "scheme": "bearer" });
        proposal.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        proposal
    }

    async fn request(&self, changes: Value) -> Outcome {
        self.mcp.call("request_connection", self.proposal(changes)).await
    }

    /// Connects by the agent's request and the owner's answer.
    async fn connect(&self, changes: Value, secrets: Value) -> String {
        let ask = self.request(changes.clone()).await.awaiting();
        self.server.answer_with(&ask.id, json!({ "allow": true, "secrets": secrets })).await.ok();
        connected(self.request(changes).await)
    }

    /// A new secret, which the server must never show.
    fn secret(&self) -> String {
        let secret = graft_storage::random_token("key_");
        self.server.secret(&secret);
        secret
    }

    /// Publishes `<vendor>__<name>`, which makes one request.
    async fn tool(&self, connection: &str, name: &str, method: &str, path: &str) {
        let vendor = text(&self.connection(connection).await["vendor"]);
        let connection = Connection { id: connection.to_owned(), vendor, key: String::new() };
        self.server.tool(&connection, name, &module(method, path), &[&self.agent]).await;
    }

    async fn call(&self, tool: &str) -> Outcome {
        self.mcp.call(tool, json!({})).await
    }

    async fn connection(&self, id: &str) -> Value {
        self.server.get(&format!("/connections/{id}")).await.ok()
    }

    async fn ask(&self, id: &str) -> Value {
        self.server.get(&format!("/asks/{id}")).await.ok()
    }

    async fn agent_record(&self) -> Value {
        self.server.get(&format!("/agents/{}", self.agent.id)).await.ok()
    }

    async fn revoke(&self, id: &str) {
        self.server.post(&format!("/connections/{id}/revoke"), json!({})).await.ok();
    }

    async fn page(&self, path: &str) -> Page {
        let page = self.session.get(path).await;
        self.server.assert_no_secret(&page.html);
        page
    }

    async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Page {
        let page = self.session.post(path, fields).await;
        self.server.assert_no_secret(&page.html);
        page
    }

    /// Chromium, signed in and on the pending asks.
    async fn browser(&self) -> Browser {
        let browser = Browser::start().await;
        browser.run("await context.addInitScript('window.confirm = () => true')").await;
        browser.sign_in(&self.server).await;
        browser
    }

    /// Starts a call that will wait, and shows its card.
    async fn show_card(&self, browser: &Browser, tool: &str, arguments: Value) -> Call {
        let call = self.mcp.start(tool, arguments);
        browser.goto(&format!("{}/pending/{}", self.server.url, self.server.next_ask().await)).await;
        call
    }
}

/// The connection of a call that has to have answered `connected`.
#[track_caller]
fn connected(outcome: Outcome) -> String {
    let result = outcome.value();
    assert_eq!(result["status"], "connected", "{result}");
    text(&result["connectionId"])
}

/// Presses a button that opens a popup, and makes the popup the page of later steps.
async fn into_popup(browser: &Browser, button: &str) {
    let snippet = "const opened = context.waitForEvent('page');
        await page.getByRole('button', { name: arg, exact: true }).click();
        [state.console, state.page] = [page, await opened];
        await state.page.waitForURL(url => url.protocol == 'http:' && url.origin != new URL(page.url()).origin)";
    browser.run_with(snippet, json!(button)).await;
}

/// Clicks in the popup, waits for it to close itself, and goes back to the console's page.
async fn leave_popup(browser: &Browser, selector: &str) {
    let snippet =
        "await Promise.all([page.waitForEvent('close'), page.click(arg).catch(() => {})]); state.page = state.console";
    browser.run_with(snippet, json!(selector)).await;
}

fn input(name: &str) -> String {
    format!("[name='{name}']")
}
