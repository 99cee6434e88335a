//! The frame around every page.

use askama::Template;
use axum::response::{IntoResponse, Response};
use graft_storage::Person;

use super::assets;
use super::ui::{self, Html};

/// A part of the console, as the menu lists it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Pending,
    Agents,
    Connections,
    Tools,
    Jobs,
    Activity,
    Channels,
    People,
    Account,
}

impl Section {
    const ALL: [Self; 9] = {
        use Section::*;
        [Pending, Agents, Connections, Tools, Jobs, Activity, Channels, People, Account]
    };

    /// The section that a path lies in.
    pub(super) fn of_path(path: &str) -> Option<Self> {
        let first = path.split('/').nth(1)?;
        Self::ALL.into_iter().find(|section| section.name().eq_ignore_ascii_case(first))
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Pending => "Pending",
            Self::Agents => "Agents",
            Self::Connections => "Connections",
            Self::Tools => "Tools",
            Self::Jobs => "Jobs",
            Self::Activity => "Activity",
            Self::Channels => "Channels",
            Self::People => "People",
            Self::Account => "Account",
        }
    }

    pub(super) fn path(self) -> String {
        format!("/{}", self.name().to_ascii_lowercase())
    }
}

/// What the frame shows to someone who is signed in.
pub(super) struct Nav<'a> {
    pub person: &'a Person,
    pub section: Section,
    pub open_asks: usize,
    pub notice: Option<&'a str>,
}

impl Nav<'_> {
    fn sections(&self) -> impl Iterator<Item = Section> {
        Section::ALL.into_iter().filter(|section| *section != Section::People || self.person.admin)
    }

    fn count(&self) -> Html {
        let mut html = Html::default();
        html.markup(r#"<span class="count" data-open-asks>"#);
        if self.open_asks > 0 {
            html.text(&self.open_asks.to_string());
        }
        html.markup("</span>");
        html
    }
}

#[derive(Template)]
#[template(path = "layout.html")]
struct Layout<'a> {
    title: &'a str,
    nav: Option<Nav<'a>>,
    content: Html,
}

/// A page without the menu, for a popup or for someone who is not signed in.
pub fn bare_page(title: &str, content: &impl Template) -> askama::Result<Response> {
    page(title, None, Html::of(content)?)
}

pub(super) fn page(title: &str, nav: Option<Nav<'_>>, content: Html) -> askama::Result<Response> {
    Ok(axum::response::Html(Layout { title, nav, content }.render()?).into_response())
}
