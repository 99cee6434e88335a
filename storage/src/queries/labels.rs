//! A version's label, which is the one part of it that can change.

use serde_json::to_string;

use crate::db::sql;
use crate::{Change, Effect, StoreError, Tool, Tx};

impl Tx {
    /// Gives a tool's current version the label of this effect. Its code stays, and so do the yeses for it, each of
    /// which covers only the effect that it was given for.
    pub async fn relabel(&mut self, tool: &mut Tool, effect: Effect) -> Result<(), StoreError> {
        self.changed(Change::Tools(tool.person_id));
        // No pointer moves, so the tool lists would not see from the change above that they differ.
        self.changed(Change::Person(tool.person_id));
        tool.current.methods = tool.current.methods.labelled(effect);
        let update = "UPDATE versions SET record = $3 WHERE tool_id = $1 AND number = $2";
        self.execute(sql!(update, tool.id, tool.current.number, to_string(&tool.current)?)).await.map(drop)
    }
}
