//! The thin layer that lets one query serve both databases. Columns are text or 64-bit integers.

use std::borrow::Cow;
use std::str::FromStr;

use serde::de::DeserializeOwned;
use sqlx::any::AnyRow;
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Database, Encode, Row as _, Type};

use crate::{Digest, NotAnId, StoreError, Timestamp};

/// A statement with its parameters. Its text is built from literals alone.
pub(crate) struct Sql {
    text: Cow<'static, str>,
    params: Vec<Param>,
}

/// Makes an [`Sql`] from its text and parameters, as in `sql!("… WHERE id = $1", id)`.
macro_rules! sql {
    ($text:expr $(, $param:expr)* $(,)?) => {
        $crate::db::Sql::new($text, vec![$($crate::db::ToParam::to_param(&$param)),*])
    };
}
pub(crate) use sql;

impl Sql {
    pub(crate) fn new(text: &'static str, params: Vec<Param>) -> Self {
        Self { text: text.into(), params }
    }

    /// A statement that was put together at run time. The caller must put only names from the migrations into `text`.
    pub(crate) fn built(text: String, params: Vec<Param>) -> Self {
        Self { text: text.into(), params }
    }

    pub(crate) fn then(mut self, text: &'static str) -> Self {
        self.text.to_mut().push_str(text);
        self
    }

    /// Appends `text`, and then the value as the next parameter.
    pub(crate) fn then_bind(self, text: &'static str, value: impl ToParam) -> Self {
        self.then_param(text, value.to_param())
    }

    /// Does as [`Self::then_bind`] without copying the value, which for megabytes would hold up other calls. A sealed
    /// value has no NUL to replace.
    pub(crate) fn then_bind_sealed(self, text: &'static str, sealed: String) -> Self {
        self.then_param(text, Param::Text(Some(sealed)))
    }

    fn then_param(mut self, text: &'static str, param: Param) -> Self {
        self.params.push(param);
        self.text.to_mut().push_str(&format!("{text}${}", self.params.len()));
        self
    }

    /// Does as [`Self::then_bind`] if there is a value, and otherwise appends nothing.
    pub(crate) fn then_if(self, text: &'static str, value: Option<impl ToParam>) -> Self {
        match value {
            Some(value) => self.then_bind(text, value),
            None => self,
        }
    }

    pub(crate) fn query<'q, DB: Database>(self) -> Query<'q, DB, DB::Arguments>
    where
        Option<String>: Encode<'q, DB> + Type<DB>,
        Option<i64>: Encode<'q, DB> + Type<DB>,
    {
        self.params.into_iter().fold(sqlx::query(AssertSqlSafe(self.text)), |query, param| match param {
            Param::Text(text) => query.bind(text),
            Param::Int(int) => query.bind(int),
        })
    }
}

pub(crate) enum Param {
    Text(Option<String>),
    Int(Option<i64>),
}

pub(crate) trait ToParam {
    /// The null of this type. PostgreSQL needs to know whether a null is text or an integer.
    const NULL: Param = Param::Text(None);

    fn to_param(&self) -> Param;
}

impl ToParam for str {
    fn to_param(&self) -> Param {
        // PostgreSQL refuses a NUL in text. A record has none, since JSON escapes it.
        Param::Text(Some(self.replace('\0', "\u{fffd}")))
    }
}

impl ToParam for String {
    fn to_param(&self) -> Param {
        self.as_str().to_param()
    }
}

impl ToParam for Digest {
    fn to_param(&self) -> Param {
        self.as_str().to_param()
    }
}

macro_rules! id_params {
    ($($id:ident),*) => {$(
        impl ToParam for graft_domain::$id {
            fn to_param(&self) -> Param {
                Param::Text(Some(self.to_string()))
            }
        }
    )*};
}

id_params!(ActivityId, AgentId, AskId, ChannelId, ConnectionId, ConsentId, GrantId, JobId, PersonId, TokenId, ToolId);
id_params!(FileId, ResultId, ScriptId);

macro_rules! integer_params {
    ($($type:ty => $convert:expr),* $(,)?) => {$(
        impl ToParam for $type {
            const NULL: Param = Param::Int(None);

            fn to_param(&self) -> Param {
                Param::Int(Some($convert(*self)))
            }
        }
    )*};
}

integer_params! {
    i64 => i64::from,
    u32 => i64::from,
    u64 => |count| i64::try_from(count).unwrap_or(i64::MAX),
    usize => |count| i64::try_from(count).unwrap_or(i64::MAX),
    Timestamp => Timestamp::millis,
}

impl<T: ToParam + ?Sized> ToParam for &T {
    const NULL: Param = T::NULL;

    fn to_param(&self) -> Param {
        (*self).to_param()
    }
}

impl<T: ToParam> ToParam for Option<T> {
    fn to_param(&self) -> Param {
        self.as_ref().map_or(T::NULL, T::to_param)
    }
}

pub(crate) struct Row(pub(crate) AnyRow);

impl Row {
    pub(crate) fn text(&self, column: usize) -> Result<String, StoreError> {
        Ok(self.0.try_get(column)?)
    }

    pub(crate) fn optional_text(&self, column: usize) -> Result<Option<String>, StoreError> {
        Ok(self.0.try_get(column)?)
    }

    pub(crate) fn int(&self, column: usize) -> Result<i64, StoreError> {
        Ok(self.0.try_get(column)?)
    }

    pub(crate) fn time(&self, column: usize) -> Result<Timestamp, StoreError> {
        self.int(column).map(Timestamp::from_millis)
    }

    pub(crate) fn id<T: FromStr<Err = NotAnId>>(&self, column: usize) -> Result<T, StoreError> {
        Ok(self.text(column)?.parse()?)
    }

    pub(crate) fn record<T: DeserializeOwned>(&self, column: usize) -> Result<T, StoreError> {
        Ok(serde_json::from_str(&self.text(column)?)?)
    }
}

/// An id starts with the millisecond in which it was made, so the primary keys find rows by their age.
pub(crate) fn id_prefix(at: Timestamp) -> String {
    format!("{:012x}", at.millis())
}
