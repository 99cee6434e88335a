//! Paths of the console that are safe to lead a person to.

use graft_storage::AskId;
use http::header::REFERER;
use http::{HeaderMap, Uri};
use url::{Position, Url};

use super::layout::Section;

/// Reads `next` as a browser would. Anything but a path on this server gives the start page.
pub(super) fn safe_return(next: &str) -> String {
    let path = Url::parse("http://console.invalid").ok().filter(|_| next.starts_with('/')).and_then(|here| {
        let there = here.join(next).ok().filter(|there| there.origin() == here.origin())?;
        Some(there[Position::BeforePath..].to_owned())
    });
    // `/.//host` stays on this origin, but its normal form would not.
    path.filter(|path| !path.starts_with("//")).unwrap_or_else(|| HOME.to_owned())
}

/// The page that a form was sent from, if the browser says so.
pub(super) fn referring_page(headers: &HeaderMap) -> Option<String> {
    let referer = Uri::try_from(headers.get(REFERER)?.as_bytes()).ok()?;
    Some(safe_return(referer.path_and_query()?.as_str()))
}

/// The page that has the form with this address: that of the thing which it changes, or else its section's.
pub(super) fn page_of_form(path: &str) -> String {
    use Section::{Agents, Connections, Jobs, Pending, Tools};
    let Some(section) = Section::of_path(path) else { return HOME.to_owned() };
    // Every kind of id has the same form.
    let id = path.split('/').nth(2).and_then(|id| id.parse::<AskId>().ok());
    match (section, id) {
        (Pending | Agents | Connections | Tools | Jobs, Some(id)) => format!("{}/{id}", section.path()),
        _ => section.path(),
    }
}

pub(super) const HOME: &str = "/pending";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_of_this_server_is_kept_with_its_query() {
        assert_eq!(safe_return("/pending/0a?t=ff"), "/pending/0a?t=ff");
        assert_eq!(safe_return("/tools/é\r\n"), "/tools/%C3%A9");
    }

    #[test]
    fn no_spelling_of_another_site_is_kept() {
        let others = ["", "https://other.example", "//other.example", "/\\other.example", "/\t/other.example"];
        let dotted = ["/.//other.example", "/a/..//other.example", "/%2e/\\other.example", "javascript:1", "other"];
        for next in others.into_iter().chain(dotted) {
            assert_eq!(safe_return(next), HOME, "{next}");
        }
    }

    #[test]
    fn a_forms_address_leads_to_its_page() {
        let id = AskId::generate();
        assert_eq!(page_of_form(&format!("/connections/{id}/test")), format!("/connections/{id}"));
        assert_eq!(page_of_form(&format!("/channels/{id}/test")), "/channels");
        assert_eq!(page_of_form("/account/tokens"), "/account");
        assert_eq!(page_of_form("/logout"), HOME);
    }
}
