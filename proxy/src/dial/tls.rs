//! Decides which certificate a host may show.

use std::sync::{Arc, OnceLock};

use aws_lc_rs::digest::{SHA256, digest};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_name;
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme};

/// What a TLS client accepts.
#[derive(Debug)]
pub(super) enum Trust {
    Roots(Arc<Roots>),
    /// Only the certificate with this fingerprint, whatever its names and dates.
    Pinned(String),
    /// Nothing. The handshake ends once the certificate's fingerprint, and whether the roots trust it, are noted.
    Inspect(Option<Arc<Roots>>, Arc<OnceLock<(String, bool)>>),
}

impl Trust {
    pub fn into_config(self) -> Result<ClientConfig, Error> {
        let provider = provider();
        let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
        let verifier = Arc::new(Verifier { trust: self, provider });
        let mut config = builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth();
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(config)
    }
}

/// The system's root certificates, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
#[derive(Debug)]
pub(super) struct Roots {
    verifier: rustls_platform_verifier::Verifier,
    fingerprints: Vec<String>,
}

impl Roots {
    /// This blocks, because it reads a few hundred files.
    pub fn load() -> Result<Self, Error> {
        let fingerprints = rustls_native_certs::load_native_certs().certs.iter().map(fingerprint).collect();
        Ok(Self { verifier: rustls_platform_verifier::Verifier::new(provider())?, fingerprints })
    }

    fn verify(&self, shown: &Shown<'_>) -> Result<(), Error> {
        let Shown { certificate, chain, name, ocsp, now } = *shown;
        match self.verifier.verify_server_cert(certificate, chain, name, ocsp, now) {
            // `openssl req -x509` marks its certificate as an authority, which the verifier refuses for a server even
            // when it is a root itself. Its dates were checked before that, and have errors of their own.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if self.fingerprints.contains(&fingerprint(certificate)) =>
            {
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)
            }
            outcome => outcome.map(drop),
        }
    }
}

/// What a server showed in a handshake.
struct Shown<'a> {
    certificate: &'a CertificateDer<'a>,
    chain: &'a [CertificateDer<'a>],
    name: &'a ServerName<'a>,
    ocsp: &'a [u8],
    now: UnixTime,
}

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let shown = Shown { certificate, chain, name, ocsp, now };
        let refused = Err(CertificateError::ApplicationVerificationFailure.into());
        let verdict = match &self.trust {
            Trust::Roots(roots) => roots.verify(&shown),
            Trust::Pinned(pin) if *pin == fingerprint(certificate) => Ok(()),
            Trust::Pinned(_) => refused,
            Trust::Inspect(roots, noted) => {
                let is_trusted = roots.as_ref().is_some_and(|roots| roots.verify(&shown).is_ok());
                noted.get_or_init(|| (fingerprint(certificate), is_trusted));
                refused
            }
        };
        verdict.map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

/// Says in plain words why a certificate was refused, if that is what the error is.
pub(super) fn explain(mut error: &(dyn std::error::Error + 'static)) -> Option<String> {
    // An I/O error does not give the error that it wraps as its source.
    while let Some(inner) = error.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref) {
        error = inner;
    }
    let Some(Error::InvalidCertificate(fault)) = error.downcast_ref::<Error>() else { return None };
    Some(match fault {
        CertificateError::ApplicationVerificationFailure => {
            "its certificate is not the pinned one. If it was renewed, the admin can pin the new one".to_owned()
        }
        CertificateError::UnknownIssuer | CertificateError::Other(_) => {
            "its certificate is not trusted. If it is self-signed, the admin can pin it for this connection".to_owned()
        }
        fault => format!("its certificate is not valid: {fault}"),
    })
}

fn fingerprint(certificate: &CertificateDer<'_>) -> String {
    hex::encode(digest(&SHA256, certificate))
}

fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}
