use std::process::Command;

use tempfile::TempDir;

use super::Process;

/// A folder with `key.pem` and `cert.pem` for `127.0.0.1`.
pub async fn self_signed_certificate() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=vendor \
                -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE -keyout key.pem -out cert.pem";
    let mut openssl = Process::spawn(Command::new("openssl").args(make.split_whitespace()).current_dir(&folder));
    assert!(openssl.ended().await.success());
    folder
}
