//! Turns an operation into the draft of a tool.

use graft_domain::Setup;

use super::request::Request;
use super::route::{Part, Route};
use super::{Document, Inexpressible, Operation, module};
use crate::draft::Draft;
use crate::source::SourceFile;

impl Document {
    /// The tool that makes this operation's request through a connection.
    pub fn draft(&self, operation: &Operation, connection: &Setup) -> Result<Draft, Inexpressible> {
        let request = Request::plan(self, operation, connection)?;
        Ok(Draft {
            vendor: connection.vendor.clone(),
            name: operation.tool_name(&connection.vendor),
            description: operation.description(),
            input_schema: request.input_schema(),
            files: vec![SourceFile { path: "index.ts".into(), content: module::write(&request) }],
        })
    }

    /// The path by which a connection's rule names this operation. There is none if the document tells it from another
    /// operation by a query or a fragment, which a rule does not see.
    pub fn rule_path(&self, operation: &Operation, connection: &Setup) -> Option<String> {
        let route = Route::find(self, operation, connection).ok().filter(|_| !operation.path.contains(['?', '#']))?;
        let origin = match &route.host {
            Some(host) => connection.origins().find(|own| own.split_once("://").is_some_and(|own| own.1 == host))?,
            None => "",
        };
        let parts = route.parts.iter().map(|part| match part {
            Part::Fixed(text) => text.replace('*', "%2A"),
            Part::Parameter(name) => format!("{{{}}}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")),
        });
        Some(format!("{origin}{}", parts.collect::<String>()))
    }

    /// The POSTs whose words say that they only read. One is left out if its parameters could also spell the path of a
    /// POST that does more, since its rule would let that pass too.
    pub fn seeming_reads(&self) -> Vec<&Operation> {
        let posts = self.operations.iter().filter(|operation| operation.method == "POST");
        let (mut reads, others): (Vec<_>, Vec<_>) = posts.partition(|operation| operation.seems_to_read());
        reads.truncate(MOST_SUGGESTED);
        reads.retain(|read| !others.iter().any(|other| can_spell(&read.path, &other.path)));
        reads
    }
}

fn can_spell(template: &str, other: &str) -> bool {
    let mut others = other.split(['?', '#']).next().unwrap_or_default().split('/');
    template.split('/').all(|own| others.next().is_some_and(|other| own == other || own.contains('{')))
        && others.next().is_none()
}

/// This is fewer than the rules that a connection may have.
const MOST_SUGGESTED: usize = 400;
