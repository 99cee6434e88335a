//! Keeps blocking work away from the async runtime.

use graft_domain::Failure;

/// Runs file system work off the runtime's threads.
pub(crate) async fn blocking<T, E>(work: impl FnOnce() -> Result<T, E> + Send + 'static) -> Result<T, E>
where
    T: Send + 'static,
    E: From<Failure> + Send + 'static,
{
    tokio::task::spawn_blocking(work).await.map_err(Failure::internal)?
}
