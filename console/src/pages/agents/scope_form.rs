//! The form fields that edit an agent's scope.

use graft_storage::{Connection, Scope};

use crate::pages::{Fields, PageError};

pub(super) struct ScopeForm {
    pub is_all: bool,
    /// Every connection, and whether it is ticked.
    pub connections: Vec<(Connection, bool)>,
}

impl ScopeForm {
    pub fn of(scope: &Scope, connections: &[Connection]) -> Self {
        let is_all = *scope == Scope::All;
        let connections = connections.iter().map(|it| (it.clone(), !is_all && scope.covers(it.id))).collect();
        Self { is_all, connections }
    }

    pub fn read(form: &Fields) -> Result<Scope, PageError> {
        match form.text("scope") {
            "all" => Ok(Scope::All),
            "only" => {
                let chosen = form.all("connection").map(str::parse).collect::<Result<_, _>>();
                chosen.map(Scope::Only).map_err(PageError::invalid)
            }
            _ => Err(PageError::invalid("Choose which connections the agent may use.")),
        }
    }
}
