//! Reads a Google service account's JSON file or a GitHub App's PEM file, and signs JSON Web Tokens with its key.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use graft_domain::JwtGrant;
use serde_json::{Value, json};

pub(crate) struct KeyFile {
    key: RsaKeyPair,
    key_id: Option<String>,
    /// The service account's address, or the app's id.
    issuer: String,
}

impl KeyFile {
    /// The error completes the sentence "`keyFile` ...", and never repeats the file.
    pub fn read(text: &str, grant: &JwtGrant) -> Result<Self, &'static str> {
        match grant {
            JwtGrant::GithubApp { .. } if text.starts_with('{') => {
                Err("is a JSON file, but a GitHub App takes the .pem file of its private key")
            }
            JwtGrant::GithubApp { app_id, .. } => {
                Ok(Self { key: rsa_key(text)?, key_id: None, issuer: app_id.clone() })
            }
            JwtGrant::ServiceAccount { token_url, .. } => Self::service_account(text, token_url),
        }
    }

    fn service_account(text: &str, token_url: &str) -> Result<Self, &'static str> {
        let file: Value = serde_json::from_str(text).map_err(
            |_| "must be the whole JSON file of the service account's key. For a GitHub App, give `appId` as well",
        )?;
        let (Some(email), Some(pem)) = (file["client_email"].as_str(), file["private_key"].as_str()) else {
            return Err("is not a service account's key, which has client_email and private_key. An OAuth client's \
                        file belongs to the scheme oauth_authorization_code");
        };
        let is_google = |url: &str| GOOGLE_TOKEN_URLS.contains(&url);
        // The file's own URL is never dialled, because the owner has seen and accepted only the connection's.
        if file["token_uri"].as_str().is_some_and(|own| own != token_url && !is_google(own)) {
            return Err("has a token_uri that is not the connection's. Put that URL in `tokenUrl`");
        }
        let key_id = file["private_key_id"].as_str().map(str::to_owned);
        Ok(Self { key: rsa_key(pem)?, key_id, issuer: email.to_owned() })
    }

    /// Adds `iss` to the claims and signs them with RS256 ([RFC 7515](https://www.rfc-editor.org/rfc/rfc7515#appendix-A.2)).
    pub fn sign(&self, mut claims: Value) -> Option<String> {
        claims["iss"] = self.issuer.as_str().into();
        let mut header = json!({ "alg": "RS256", "typ": "JWT" });
        if let Some(key_id) = &self.key_id {
            header["kid"] = key_id.as_str().into();
        }
        let message = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature).ok()?;
        Some(format!("{message}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }
}

/// Returns the private key in the lines of its PEM form, so that the mask finds it however the file is quoted.
pub(super) fn key_lines(text: &str) -> Vec<String> {
    let body = pem_body(text).unwrap_or_default();
    let lines = body.as_bytes().chunks(PEM_LINE).filter(|line| line.len() >= PEM_LINE / 4);
    lines.map(|line| String::from_utf8_lossy(line).into_owned()).collect()
}

/// Google writes its keys in PKCS #8, and GitHub in PKCS #1.
fn rsa_key(pem: &str) -> Result<RsaKeyPair, &'static str> {
    if pem.contains("ENCRYPTED") {
        return Err("is protected by a passphrase. Give the file as it was downloaded");
    }
    let body = pem_body(pem).ok_or("holds no private key. Give the whole file, with its BEGIN and END lines")?;
    let der = STANDARD.decode(body).unwrap_or_default();
    let key = RsaKeyPair::from_pkcs8(&der).or_else(|_| RsaKeyPair::from_der(&der));
    key.map_err(|_| "holds a key that is damaged, or is not an RSA key of at least 2048 bits. Download a new one")
}

/// The base64 of a private key. Its line breaks may have been lost in a one-line input, or written as `\n`.
fn pem_body(text: &str) -> Option<String> {
    let (_, rest) = text.split_once("PRIVATE KEY-----")?;
    let (body, _) = rest.split_once("-----END")?;
    Some(body.replace("\\n", "").replace("\\r", "").split_whitespace().collect())
}

/// Key files name one of these by their age, and each key works at all of them.
const GOOGLE_TOKEN_URLS: [&str; 3] = [
    "https://oauth2.googleapis.com/token",
    "https://accounts.google.com/o/oauth2/token",
    "https://www.googleapis.com/oauth2/v4/token",
];
const PEM_LINE: usize = 64;
