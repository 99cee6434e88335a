//! Forms keep what was typed, pages say what is so, and errors lead on.

mod cards;
mod connections;
mod settings;
mod truth;
mod ways_on;

use reqwest::Method;

use crate::console::{Page, Session};
use crate::support::*;

/// A server with an agent, a connection, two tools that write, and the owner signed in.
struct Office {
    server: Server,
    vendor: Vendor,
    agent: Agent,
    connection: Connection,
    mcp: Mcp,
    owner: Session,
}

impl Office {
    async fn open() -> Self {
        let server = Server::start().await;
        let vendor = Vendor::start().await;
        let agent = server.agent_with(json!({ "name": "Helper" })).await;
        let connection = server.connection("acme", &vendor.url).await;
        for name in ["order", "refill"] {
            server.tool(&connection, name, &module("POST", "/orders"), &[&agent]).await;
        }
        let mcp = agent.connect().await;
        let owner = Session::of(&server).await;
        Self { server, vendor, agent, connection, mcp, owner }
    }

    async fn ask(&self, tool: &str) -> Awaiting {
        self.mcp.call(&format!("acme__{tool}"), json!({})).await.awaiting()
    }

    fn agent_page(&self) -> String {
        format!("/agents/{}", self.agent.id)
    }

    fn connection_page(&self) -> String {
        format!("/connections/{}", self.connection.id)
    }

    /// Posts a form as a browser without scripts does from the page `from`.
    async fn post_from(&self, from: &str, path: &str, fields: &[(&str, &str)]) -> Page {
        let request = self.owner.request(Method::POST, path).header("referer", format!("{}{from}", self.server.url));
        Page::of(request.form(fields)).await
    }

    /// Chromium at a phone's size, signed in and on `path`. It says yes when a page asks to confirm.
    async fn phone(&self, path: &str, scripts: Scripts) -> Browser {
        let browser = Browser::start().await;
        browser.run("await page.setViewportSize({ width: 390, height: 664 })").await;
        browser.run("await context.addInitScript('window.confirm = () => true')").await;
        if scripts == Scripts::Off {
            browser.run("await context.route('**/*.js', (route) => route.abort())").await;
        }
        browser.sign_in(&self.server).await;
        self.visit(&browser, path).await;
        browser
    }

    async fn visit(&self, browser: &Browser, path: &str) {
        assert_eq!(browser.goto(&format!("{}{path}", self.server.url)).await, 200, "{path}");
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Scripts {
    On,
    Off,
}

async fn value(browser: &Browser, selector: &str) -> String {
    text(&browser.run_with("return page.inputValue(arg)", json!(selector)).await)
}

/// Waits until these words lie wholly on the screen, with no scrolling by the test.
async fn see_on_screen(browser: &Browser, words: &str) {
    browser.see(words).await;
    let snippet = "const box = await page.getByText(arg).filter({ visible: true }).first().boundingBox();
        return box.y >= 0 && box.y + box.height <= page.viewportSize().height";
    eventually(words, async || (browser.run_with(snippet, json!(words)).await == true).then_some(())).await;
}

/// Whether the page has a link to exactly this path.
fn links_to(page: &Page, path: &str) -> bool {
    page.html.split_once("<main").unwrap().1.contains(&format!(r#"href="{path}""#))
}
