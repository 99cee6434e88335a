//! One operation's request, the same whichever version of OpenAPI described it, and the input that fills it.

mod body;
mod field;
mod parameter;

use std::collections::HashSet;

use graft_domain::Setup;
use serde_json::Value;

pub(super) use self::body::Body;
use self::body::media_types;
pub(super) use self::field::is_field_name;
pub(super) use self::parameter::{Parameter, Place, Shape, Style};
use super::route::Route;
use super::schema::{self, Converter, Schema};
use super::tree::Node;
use super::{Document, Inexpressible, Operation};
use crate::text;

pub(super) struct Request {
    pub method: &'static str,
    pub route: Route,
    /// With the fields of a form.
    pub parameters: Vec<Parameter>,
    pub body: Body,
    /// The `Accept` header that the document requires, or that picks JSON among other formats.
    pub accept: Option<String>,
    /// The `Content-Type` header that the document requires. A body has its own.
    pub content_type: Option<String>,
}

impl Request {
    pub fn plan(document: &Document, operation: &Operation, connection: &Setup) -> Result<Self, Inexpressible> {
        if operation.method == "TRACE" {
            return Err(Inexpressible("TRACE cannot be sent: it would echo the credential.".into()));
        }
        // An operation that is described in another file would seem to take no input.
        document.resolve(&operation.node)?;
        let plan = |converter: &mut _| Self::plan_with(converter, document, operation, connection);
        schema::fitting(document, plan, Self::input_schema)
    }

    fn plan_with<'a>(
        converter: &mut Converter<'a>,
        document: &'a Document,
        operation: &'a Operation,
        connection: &Setup,
    ) -> Result<Self, Inexpressible> {
        let route = Route::find(document, operation, connection)?;
        let declared = parameter::declared(document, operation)?;
        let mut parameters = parameter::plan(converter, document, &declared, &route, connection)?;
        let body = body::plan(converter, document, operation, &declared, &mut parameters, connection)?;
        name_fields(&mut parameters, &body);
        let accept = parameter::required_header(document, &declared, "accept")
            .or_else(|| offers_json_among_others(document, operation).then(|| "application/json".to_owned()));
        let content_type = parameter::required_header(document, &declared, "content-type");
        Ok(Self { method: operation.method, route, parameters, body, accept, content_type })
    }

    pub fn input_schema(&self) -> Value {
        let fields = || self.parameters.iter().map(|parameter| &parameter.field).chain(self.body.fields());
        let properties: Schema = fields().map(|field| (field.name.clone(), field.schema.clone().into())).collect();
        let required: Vec<&str> = fields().filter(|field| field.required).map(|field| field.name.as_str()).collect();
        schema::closed_object(properties, &required)
    }
}

/// Gives each parameter a field that no other has. The body's fields keep their names.
fn name_fields(parameters: &mut [Parameter], body: &Body) {
    let mut taken: HashSet<String> = body.fields().iter().map(|field| field.name.clone()).collect();
    for parameter in parameters {
        // Filters such as `DateSent<` and `DateSent>` differ only in a sign.
        let signs = [("<=", "_lte"), (">=", "_gte"), ("!=", "_not")];
        let ends = [('<', "_lt"), ('>', "_gt"), ('!', "_not")];
        let mut worded = signs.iter().fold(parameter.name.clone(), |name, (sign, word)| name.replace(sign, word));
        if let Some((sign, word)) = ends.iter().find(|(sign, _)| worded.ends_with(*sign)) {
            worded = worded.replace(*sign, word);
        }
        let pieces = worded.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let mut plain = pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("_");
        plain.truncate(48);
        if !plain.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
            plain.insert_str(0, "field");
        }
        let placed = format!("{plain}_in_{}", parameter.place.name());
        let numbered = (2..).map(|number| format!("{placed}{number}"));
        let mut names = [plain.clone(), placed.clone()].into_iter().chain(numbered);
        let free = names.find(|name| is_field_name(name) && taken.insert(name.clone()));
        parameter.field.name = free.unwrap_or_default();
        if parameter.field.name != plain || worded != parameter.name {
            let own = parameter.field.schema.get("description").and_then(Value::as_str).unwrap_or_default();
            let words =
                format!("The {} parameter `{}`. {own}", parameter.place.name(), text::line(&parameter.name, 80));
            parameter.field.schema.insert("description".into(), words.trim_end().into());
        }
    }
}

fn offers_json_among_others(document: &Document, operation: &Operation) -> bool {
    let success = operation.node.get("responses").entries().iter().take(50).find(|(status, _)| status.starts_with('2'));
    let content = success.and_then(|(_, response)| document.resolve(response).ok()).map(|found| found.get("content"));
    let mut offered = media_types(document, operation, "produces");
    offered.extend(content.map_or(&[][..], Node::entries).iter().take(50).map(|(media_type, _)| &**media_type));
    offered.contains(&"application/json") && offered.iter().any(|media_type| media_type.ends_with("xml"))
}
