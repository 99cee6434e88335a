//! Fetches and loads the description of an API for a connection: OpenAPI with its other files, Google Discovery, or a
//! GraphQL schema.

mod fetch;
mod graphql;
mod log;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use graft_domain::{Failure, Reason};
use graft_toolbox::openapi::{Document, DocumentError, File, Loader, MAX_DOCUMENT_BYTES};
use url::Url;

pub(crate) use self::fetch::{fetch_docs, on_primary_host};
use super::publish::approval::BuildApproval;
use crate::budget::Reservation;
use crate::error::Error;

/// How long a document's other files may take in all.
const OTHER_FILES_TIMEOUT: Duration = Duration::from_secs(120);
const FETCHED_AT_ONCE: usize = 8;

/// Where a document is.
#[derive(Clone)]
pub enum DocumentSource {
    /// Of a file, or of a GraphQL endpoint. A URL that starts with `/` is a path from the root of the connection's
    /// primary host.
    Url(String),
    Text(String),
}

/// The loading of one document.
struct Loading<'a> {
    approval: &'a BuildApproval,
    /// The field of the request that an error is about.
    field: &'static str,
    turn: Arc<Reservation>,
}

impl BuildApproval {
    /// Loads a document, and gives what `read` makes of it on a blocking thread. A GraphQL endpoint that proves to be
    /// one gets a rule on the connection, by which its queries are reads.
    pub(crate) async fn with_document<T: Send + 'static>(
        &self,
        source: DocumentSource,
        read: impl FnOnce(&Document) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let field = if matches!(source, DocumentSource::Url(_)) { "url" } else { "document" };
        let loading =
            Loading { approval: self, field, turn: Arc::new(self.system.budget.document(self.agent()).await) };
        let document = Box::pin(loading.load(source)).await?;
        loading.blocking(move || read(&document)).await
    }
}

impl Loading<'_> {
    async fn load(&self, source: DocumentSource) -> Result<Document, Error> {
        let setup = &self.approval.connection().setup;
        let mut found_at = None;
        let (url, first) = match source {
            DocumentSource::Text(text) => (None, self.start(text.into(), None).await),
            DocumentSource::Url(typed) => {
                let typed = on_primary_host(&typed, setup);
                let fetched = fetch::document(self.approval, &typed, MAX_DOCUMENT_BYTES).await?;
                let first = match fetched {
                    Ok(File { url, bytes }) => {
                        found_at = Some(url);
                        self.start(bytes, found_at.clone()).await
                    }
                    Err(refusal) => Err(Failure::new(Reason::VendorError, refusal).into()),
                };
                (Url::parse(&typed).ok(), first)
            }
        };
        let (loader, endpoint) = match (first, &url) {
            (Ok(loader), _) => (loader, None),
            (Err(error), None) => return Err(error),
            (Err(error), Some(url)) => {
                let schema = graphql::introspect(self.approval, url, error).await?;
                (self.start(schema, None).await?, Some(url.clone()))
            }
        };
        let too_slow = |_| Failure::new(Reason::VendorError, "The document's other files took more than two minutes.");
        let loader =
            tokio::time::timeout(OTHER_FILES_TIMEOUT, self.gather(loader, found_at)).await.map_err(too_slow)??;
        let mut document = self.parsing(move || loader.finish()).await?;
        if document.is_graphql() {
            document.serve_at(match endpoint {
                Some(introspected) => introspected,
                None => graphql::find_endpoint(self.approval, url).await?,
            });
        }
        Ok(document)
    }

    async fn start(&self, bytes: Bytes, url: Option<Url>) -> Result<Loader, Error> {
        self.parsing(move || Loader::new(&bytes, url)).await
    }

    /// Fetches the files that the document refers to, and those that they refer to.
    async fn gather(&self, mut loader: Loader, found_at: Option<Url>) -> Result<Loader, Error> {
        let mut fetched = Vec::new();
        let mut bytes = 0;
        loop {
            let files = std::mem::take(&mut fetched);
            let wanted;
            (wanted, loader) = self
                .parsing(move || {
                    files.into_iter().try_for_each(|(url, file)| loader.add(url, file))?;
                    Ok((loader.wanted()?, loader))
                })
                .await?;
            if wanted.is_empty() {
                return Ok(loader);
            }
            let fetches =
                stream::iter(wanted).map(|url| fetch::other_file(self.approval.clone(), found_at.clone(), url));
            let mut fetches = fetches.buffer_unordered(FETCHED_AT_ONCE);
            while let Some((url, file)) = fetches.next().await {
                bytes += file.as_ref().map_or(0, |file| file.bytes.len());
                if bytes > MAX_DOCUMENT_BYTES {
                    return Err(self.invalid(&DocumentError::TooLarge));
                }
                fetched.push((url, file));
            }
        }
    }

    async fn parsing<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, DocumentError> + Send + 'static,
    ) -> Result<T, Error> {
        self.blocking(work).await?.map_err(|error| self.invalid(&error))
    }

    /// The work keeps its turns until it ends, even if the caller goes away.
    async fn blocking<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
        let turns = (self.turn.clone(), self.approval.system.parsing.clone().lock_owned().await);
        let work = tokio::task::spawn_blocking(move || {
            let _turns = turns;
            work()
        });
        Ok(work.await.map_err(Failure::internal)?)
    }

    fn invalid(&self, error: &DocumentError) -> Error {
        Error::invalid(self.field, error.to_string())
    }
}
