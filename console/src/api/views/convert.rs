//! How a record becomes its view.

/// Declares a view with camelCase JSON, and its conversion from a record that has fields of the same names.
///
/// A field is converted with `Into`, or with the function that follows its `=`. A field of the record that the view
/// does not list is left out of the reply.
macro_rules! view {
    (
        $(#[$attribute:meta])*
        struct $name:ident from $record:ty {
            $($(#[$field_attribute:meta])* $field:ident: $type:ty $(= $convert:path)?,)*
        }
    ) => {
        $(#[$attribute])*
        #[derive(serde::Serialize, utoipa::ToSchema)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {
            $($(#[$field_attribute])* $field: $type,)*
        }

        impl From<$record> for $name {
            fn from(record: $record) -> Self {
                Self { $($field: view!(@convert record.$field $(, $convert)?),)* }
            }
        }
    };
    (@convert $value:expr) => { $value.into() };
    (@convert $value:expr, $convert:path) => { $convert($value) };
}
pub(super) use view;

/// Converts each record of a list.
pub fn each<Record, View: From<Record>>(records: Vec<Record>) -> Vec<View> {
    records.into_iter().map(View::from).collect()
}

/// Converts a record that may be absent.
pub(super) fn optional<Record, View: From<Record>>(record: Option<Record>) -> Option<View> {
    record.map(View::from)
}
