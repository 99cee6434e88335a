//! Fetches the metadata document of an OAuth client that signs in to Graft.

use std::time::Duration;

use bytes::Bytes;
use graft_domain::{Failure, Reason};
use http::header::ACCEPT;
use http::{HeaderValue, Method, StatusCode};
use url::Url;

use crate::Proxy;
use crate::dial::Outgoing;

impl Proxy {
    /// Gets the document under the address rules. It follows no redirect, since the document's host names the client.
    pub async fn fetch_client_document(&self, url: Url, max_bytes: usize) -> Result<Bytes, Failure> {
        let mut request = Outgoing { timeout: TIMEOUT, max_bytes, ..Outgoing::new(Method::GET, url) };
        request.headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
        let incoming = self.0.dialer.exchange(request).await.map_err(|error| error.into_failure(false))?;
        match incoming.status {
            StatusCode::OK => Ok(incoming.body),
            status => Err(Failure::new(Reason::VendorError, format!("Its address answered {}.", status.as_u16()))),
        }
    }
}

const TIMEOUT: Duration = Duration::from_secs(10);
