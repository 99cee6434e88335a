//! Turns an operation into the draft of a tool.

use graft_domain::Setup;

use super::document::Kind;
use super::request::Request;
use super::route::Route;
use super::{Document, Inexpressible, Operation, graphql, module};
use crate::draft::Draft;
use crate::source::SourceFile;

impl Document {
    /// The tool that makes this operation's request through a connection.
    pub fn draft(&self, operation: &Operation, connection: &Setup) -> Result<Draft, Inexpressible> {
        let (input_schema, content) = match &self.kind {
            Kind::Graphql(types) => {
                graphql::write_tool(self, types, operation, &Route::of_endpoint(self.endpoint.as_ref(), connection))?
            }
            Kind::OpenApi | Kind::Discovery => {
                let request = Request::plan(self, operation, connection)?;
                (request.input_schema(), module::write(&request))
            }
        };
        Ok(Draft {
            vendor: connection.vendor.clone(),
            name: operation.tool_name(&connection.vendor),
            description: operation.description(),
            input_schema,
            files: vec![SourceFile { path: "index.ts".into(), content }],
        })
    }

    /// The path by which a connection's rule names this operation. There is none if the document tells it from another
    /// operation by a query or a fragment, which a rule does not see.
    pub fn rule_path(&self, operation: &Operation, connection: &Setup) -> Option<String> {
        let route = match self.kind {
            Kind::Graphql(_) => Route::of_endpoint(self.endpoint.as_ref(), connection),
            _ if operation.path.contains(['?', '#']) => return None,
            _ => Route::of_path(self, operation, &operation.path, connection).ok()?,
        };
        let origin = match &route.host {
            Some(host) => connection.origins().find(|own| own.split_once("://").is_some_and(|own| own.1 == host))?,
            None => "",
        };
        Some(format!("{origin}{}", route.template()))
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
