//! The jobs' pages and the import page, in Chromium.

use super::jobs::{ABSOLUTE, LIST};
use super::model::Provider;
use super::{Scene, tasks_document};
use crate::support::*;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_job_shows_its_progress_live_and_can_be_cancelled() {
    let ((scene, model), browser) = tokio::join!(Scene::with_model(Provider::OpenAi), Browser::start());
    browser.sign_in(&scene.server).await;
    browser.goto(&format!("{}/jobs", scene.server.url)).await;
    browser.see("No jobs yet").await;
    scene.acquire("List the <i>open</i> tasks of a project").await;
    browser.click("text=List the <i>open</i> tasks").await;
    browser.see("Transcript").await;

    model.write("list_tasks", &format!("{ABSOLUTE} // <img src=x onerror=alert(1)>"));
    browser.see("Attempt 1 failed").await;
    browser.click("summary:has-text('Written by the model')").await;
    browser.see("<img src=x onerror=alert(1)>").await;
    browser.look("job").await;
    model.write("list_tasks", LIST);
    browser.see("Succeeded").await;
    browser.see("2,200 of 120,000").await;
    browser.see("<img src=x onerror=alert(1)>").await;

    let second = scene.acquire("Create a task").await;
    browser.goto(&format!("{}/jobs/{second}", scene.server.url)).await;
    browser.press("Cancel").await;
    browser.see("Cancelled by the owner").await;
    assert_eq!(scene.end_of(&second).await.value()["status"], "cancelled");
    browser.goto(&format!("{}/jobs", scene.server.url)).await;
    browser.look("jobs").await;
    assert_eq!(browser.errors().await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_owner_imports_by_url_and_from_a_file() {
    let (scene, browser) = tokio::join!(Scene::unapproved(Server::builder()), Browser::start());
    browser.sign_in(&scene.server).await;
    browser.goto(&format!("{}/tools", scene.server.url)).await;
    browser.click("text=Import from an API").await;
    browser.fill("#url", &format!("{}/other", scene.vendor.url)).await;
    browser.press("Search").await;
    browser.see("This is not an OpenAPI document").await;

    browser.fill("#url", &scene.document_url()).await;
    browser.press("Search").await;
    for label in ["Create a <b>task</b>", "Replace a task", "other"] {
        browser.click(&format!("label:has-text('{label}')")).await;
    }
    browser.look("import").await;
    browser.press("Import").await;
    browser.see("Imported 1 tool").await;
    browser.see("was skipped. Its body is a structure in application/xml").await;
    assert!(scene.mcp.tool_names().await.contains(&"acme__create_task".to_owned()));

    let choose = "await page.setInputFiles('#file', { name: 'a.json', mimeType: 'text/plain', buffer: Buffer.from(arg, 'utf16le') })";
    browser.run_with(choose, json!(format!("\u{feff}{:#}", tasks_document()))).await;
    scene.vendor.reply("GET", "/openapi.json", 404, json!({}));
    browser.fill("#q", "list").await;
    browser.press("Search").await;
    browser.click("label:has-text('List tasks')").await;
    browser.press("Import").await;
    browser.see("acme__list_tasks").await;
    assert_eq!(browser.errors().await, [""; 0]);
}
