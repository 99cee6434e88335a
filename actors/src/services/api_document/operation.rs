//! A document's operations as they are stored.

use std::collections::HashSet;

use graft_domain::{
    Connection, Digest, DocumentContents, Effect, Failure, Methods, Setup, Timestamp, Tool, ToolId, Version, tool_key,
    wire_name,
};
use graft_storage::{OperationRow, Store};
use graft_toolbox::Draft;
use graft_toolbox::openapi::Document;
use serde::{Deserialize, Serialize};

use crate::services::operation_effects::Planned;

/// All that an import needs of one operation.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredOperation {
    pub(super) draft: Draft,
    method: String,
    stated_effect: Option<Effect>,
    rule_path: Option<String>,
}

impl StoredOperation {
    /// The operation of this name, from the first of these connections that has it.
    pub(crate) async fn find<'a>(
        store: &Store,
        connections: &[&'a Connection],
        wire_name: &str,
    ) -> Result<Option<(Self, &'a Connection)>, Failure> {
        for &connection in connections {
            if let Some(record) = store.read().operation_named(connection.id, wire_name).await? {
                return Ok(Some((serde_json::from_str(&record).map_err(Failure::internal)?, connection)));
            }
        }
        Ok(None)
    }

    /// The effect is worked out at each use, since the connection's rules may have changed since it was indexed.
    pub(super) fn plan(&self, setup: &Setup) -> Planned {
        Planned::of(&self.method, self.stated_effect, self.rule_path.clone(), setup)
    }

    /// The tool that it would become. That has the version 0, and is not stored.
    pub(crate) fn into_tool(self, connection: &Connection) -> Tool {
        let methods = Methods::of([self.method.as_str()]).labelled(self.plan(&connection.setup).effect);
        let Draft { vendor, name, description, input_schema, .. } = self.draft;
        Tool {
            id: ToolId::generate(),
            person_id: connection.person_id,
            connection_id: connection.id,
            current: Version {
                number: 0,
                digest: Digest::of_parts([&name]),
                description,
                input_schema,
                methods,
                published_by: None,
                published_at: connection.created_at,
                imported: true,
                served: None,
            },
            vendor,
            name,
        }
    }
}

/// Drafts every operation of a document. The error says why the document cannot be indexed.
pub(super) fn rows_of(
    document: &Document,
    setup: &Setup,
    now: Timestamp,
) -> Result<(DocumentContents, Vec<OperationRow>), String> {
    let mut rows = Vec::new();
    let mut skipped = Vec::new();
    let mut names = HashSet::new();
    let mut bytes = 0;
    for operation in document.operations() {
        let draft = document.draft(operation, setup).map_err(|reason| reason.to_string()).and_then(|draft| {
            let is_new = names.insert(tool_key(&draft.name));
            is_new.then_some(draft).ok_or_else(|| "Another operation has its name.".to_owned())
        });
        let draft = match draft {
            Ok(draft) => draft,
            Err(reason) => {
                skipped.push((operation.key().to_owned(), reason));
                continue;
            }
        };
        let wire_name = wire_name(&draft.vendor, &draft.name);
        let entry = serde_json::to_string(&document.search_entry(operation, draft.name.clone()));
        let record = serde_json::to_string(&StoredOperation {
            draft,
            method: operation.method().to_owned(),
            stated_effect: operation.stated_effect(),
            rule_path: document.rule_path(operation, setup),
        });
        let entry = entry.map_err(|error| error.to_string())?;
        let record = record.map_err(|error| error.to_string())?;
        bytes += entry.len() + record.len();
        if bytes > MOST_MIB << 20 {
            return Err(format!("Its operations take more than the limit of {MOST_MIB} MiB. Import some by name."));
        }
        rows.push(OperationRow { wire_name, entry, record });
    }
    let contents = DocumentContents {
        digest: Digest::of_parts([&setup.vendor].into_iter().chain(rows.iter().map(|row| &row.entry))),
        indexed_at: now,
        operations: rows.len(),
        skipped: skipped.len(),
        first_skipped: skipped.into_iter().take(SKIPPED_KEPT).collect(),
        warning: document.warning().map(str::to_owned),
    };
    Ok((contents, rows))
}

const MOST_MIB: usize = 96;
const SKIPPED_KEPT: usize = 20;
