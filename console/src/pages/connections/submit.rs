//! Words a refusal for the form that it is shown on.

use graft_actors::Error;

use super::form::replace_names_with_labels;

/// The refusal with the form's labels in place of the API's names.
pub(super) fn with_form_labels(error: Error) -> Error {
    match error {
        Error::Invalid { field, message } => Error::Invalid { field, message: replace_names_with_labels(&message) },
        other => other,
    }
}
