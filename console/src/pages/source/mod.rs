//! A version's source as markup: whole, or as its changes since another.

mod diff;
mod highlight;
mod line;

use askama::Template;
use graft_storage::{Failure, PersonId, Tool, ToolId, Version};
use graft_toolbox::SourceFile;

use self::line::SourceLine;
use super::PageError;
use super::ui::{self, Html};
use crate::App;

struct File {
    name: String,
    change: Option<&'static str>,
    lines: Vec<SourceLine>,
}

#[derive(Template)]
#[template(path = "tools/files.html")]
struct Files {
    files: Vec<File>,
    /// Lines that a card has no room for.
    left_out: usize,
    /// Why the files cannot be shown.
    problem: Option<String>,
}

/// Every file of a version, and its input schema.
pub(super) async fn whole(app: &App, tool: &Tool, version: &Version) -> Result<Html, PageError> {
    let files = app.graft.toolbox().source(tool, version.number).await;
    let schema = schema(version);
    render(usize::MAX, move || {
        let whole = |file: SourceFile| {
            let lines = highlight::lines(&normalize(&file)).into_iter().enumerate();
            File {
                name: file.path,
                change: None,
                lines: lines.map(|(at, code)| SourceLine::Kept(at + 1, code)).collect(),
            }
        };
        Ok(files?.into_iter().chain([schema]).map(whole).collect())
    })
    .await
}

/// What differs between two versions, in at most `max_rows` lines.
pub(super) async fn changes(
    app: &App,
    tool: &Tool,
    [from, to]: [&Version; 2],
    max_rows: usize,
) -> Result<Html, PageError> {
    let old = parts(app, tool, from).await;
    let new = parts(app, tool, to).await;
    render(max_rows, move || Ok(compare(&old?, &new?))).await
}

/// Renders the changes between two versions, cut to fit a run card.
pub(super) async fn card_diff(
    app: &App,
    person: PersonId,
    tool: ToolId,
    from: u32,
    to: u32,
) -> Result<Option<Html>, PageError> {
    let graft = &app.graft;
    let Some(tool) = graft.read().tool(person, tool).await? else { return Ok(None) };
    match (graft.read().version(&tool, from).await?, graft.read().version(&tool, to).await?) {
        (Some(from), Some(to)) => changes(app, &tool, [&from, &to], LINES_ON_A_CARD).await.map(Some),
        _ => Ok(None),
    }
}

/// What a version's author wrote: the files, the schema and the description. No file can have the last two's names.
async fn parts(app: &App, tool: &Tool, version: &Version) -> Result<Vec<SourceFile>, Failure> {
    let mut files = app.graft.toolbox().source(tool, version.number).await?;
    files.extend([schema(version), SourceFile { path: DESCRIPTION.to_owned(), content: version.description.clone() }]);
    Ok(files)
}

fn schema(version: &Version) -> SourceFile {
    SourceFile { path: "input schema".to_owned(), content: format!("{:#}", version.input_schema) }
}

fn compare(old: &[SourceFile], new: &[SourceFile]) -> Vec<File> {
    let content = |files: &[SourceFile], path: &str| files.iter().find(|it| it.path == path).map(normalize);
    let removed = old.iter().filter(|file| new.iter().all(|other| other.path != file.path));
    let compared = new.iter().chain(removed).map(|SourceFile { path, .. }| {
        let before = content(old, path);
        let after = content(new, path);
        let change = before.is_none().then_some("added").or(after.is_none().then_some("removed"));
        let to_markup = if path == DESCRIPTION { highlight::prose } else { highlight::lines };
        let lines = diff::lines(&before.unwrap_or_default(), &after.unwrap_or_default(), to_markup);
        File { name: path.clone(), change, lines }
    });
    compared.filter(|file| file.change.is_some() || !file.lines.is_empty()).collect()
}

/// Removes a byte order mark and unifies line ends, so that neither shows as a change.
fn normalize(file: &SourceFile) -> String {
    file.text().replace("\r\n", "\n")
}

/// Renders on a blocking thread, because a module may be a megabyte long.
async fn render(
    max_rows: usize,
    files: impl FnOnce() -> Result<Vec<File>, Failure> + Send + 'static,
) -> Result<Html, PageError> {
    let rendered = tokio::task::spawn_blocking(move || {
        Html::of(&match files() {
            Ok(files) => fit(files, max_rows),
            Err(failure) => Files { files: Vec::new(), left_out: 0, problem: Some(failure.message) },
        })
    });
    Ok(rendered.await.map_err(|error| PageError::Internal(error.to_string()))??)
}

fn fit(mut files: Vec<File>, mut max_rows: usize) -> Files {
    let mut left_out = 0;
    for file in &mut files {
        let fitting = file.lines.iter().take_while(|line| {
            max_rows = max_rows.saturating_sub(line.rows());
            max_rows > 0
        });
        let fitting = fitting.count();
        left_out += file.lines.drain(fitting..).count();
    }
    files.retain(|file| left_out == 0 || !file.lines.is_empty());
    Files { files, left_out, problem: None }
}

const DESCRIPTION: &str = "description, in its author's words";
const LINES_ON_A_CARD: usize = 60;
