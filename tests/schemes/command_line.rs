//! `graft connection` for each scheme and each kind of host.

use std::process::Stdio;

use tokio::io::AsyncWriteExt as _;

use super::private_hosts::HomeServer;
use super::*;

impl Bench {
    /// Runs `graft connection` as the admin, with `|` between its arguments. It gives the output, or the error.
    async fn graft(&self, arguments: &str, stdin: impl AsRef<[u8]>) -> Result<String, String> {
        let mut command = self.server.command();
        command.env("GRAFT_URL", &self.server.url).env("GRAFT_TOKEN", &self.server.token);
        command.arg("connection").args(arguments.split('|'));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn().unwrap();
        // A command that fails early does not read it.
        child.stdin.take().unwrap().write_all(stdin.as_ref()).await.ok();
        let output = within("the command to end", child.wait_with_output()).await.unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        self.server.assert_no_secret(&printed);
        if output.status.success() { Ok(printed) } else { Err(printed) }
    }
}

#[tokio::test]
async fn each_scheme_reads_its_own_secrets_from_stdin() {
    let bench = Bench::on(Server::builder().unset("GRAFT_PRIVATE_HOSTS")).await;
    let at = format!("{0}|--private-hosts|{0}|--scheme", bench.vendor.url);
    let [first, second] = [(); 2].map(|()| bench.secret());

    let keys = format!("create|two|{at}|api_keys|--config|keys=header X-Key|--config|keys=query app");
    assert!(bench.graft(&keys, &first).await.unwrap_err().contains("X-Key, then app"));
    bench.graft(&keys, format!("{first}\r\n{second}\r\n")).await.unwrap();
    bench.graft("test|two|/two", "").await.unwrap();
    let sent = bench.vendor.first_request_to("/two");
    assert_eq!((sent.header("x-key"), field(sent.query.as_bytes(), "app")), (Some(&*first), Some(second)));

    let aws = format!("create|store|{at}|aws_sigv4|--config|service=s3");
    assert!(bench.graft(&aws, "").await.unwrap_err().contains("region"));
    bench.graft(&format!("{aws}|--config|region=eu-west-1"), format!("AKID\n{first}\n")).await.unwrap();
    bench.graft("edit|store|--config|region=eu-north-1", "").await.unwrap();
    bench.graft("test|store|/store", "").await.unwrap();
    let sent = bench.vendor.first_request_to("/store");
    assert!(sent.header("authorization").unwrap().contains("/eu-north-1/s3/"));
    assert_eq!(sent.header("x-amz-security-token"), None);

    let files = Vendor::start().await;
    let edit = format!("edit|two|--download-hosts|{0}|--private-hosts|{0},{1}", files.url, bench.vendor.url);
    assert_eq!(bench.graft(&edit, "").await.unwrap().matches(&files.url).count(), 2);
    let cleared = format!("edit|two|--download-hosts=|--private-hosts|{}", bench.vendor.url);
    assert!(!bench.graft(&cleared, "").await.unwrap().contains(&files.url));
}

#[tokio::test]
#[ignore = "needs Node and openssl"]
async fn a_key_file_comes_from_stdin_and_a_certificate_is_pinned_and_unpinned() {
    let bench = Bench::open().await;
    bench.vendor.reply("POST", "/app/installations/2/access_tokens", 201, json!({ "token": bench.secret() }));
    let pem = bench.private_key("-traditional").await;
    let as_powershell_saves_it: Vec<_> =
        format!("\u{feff}{}", pem.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let app = format!("create|app|{}|--scheme|jwt_bearer|--config|appId=1|--config|installationId=2", bench.vendor.url);
    bench.graft(&app, as_powershell_saves_it).await.unwrap();
    bench.graft("test|app|/repos", "").await.unwrap();

    let nas = HomeServer::start("DNS:nas.example").await;
    let host = nas.url.trim_start_matches("https://");
    assert!(bench.graft(&format!("certificate|{host}"), "").await.unwrap().contains(&nas.hex()));
    bench.graft(&format!("create|nas|{}|--pin|{host}={}", nas.url, nas.hex()), bench.secret()).await.unwrap();
    bench.graft("test|nas", "").await.unwrap();
    bench.graft(&format!("edit|nas|--pin|{host}="), "").await.unwrap();
    assert!(bench.graft("test|nas", "").await.unwrap_err().contains("not trusted"));
}
