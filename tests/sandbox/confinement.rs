//! What a worker can reach, what it keeps, and when it ends.

use std::io::{BufRead, BufReader, ErrorKind};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use graft_storage::AgentId;
use tempfile::TempDir;

use super::*;

/// A sandbox whose workers can be told from every other test's, by the name they were started under.
struct Watched {
    sandbox: Sandbox,
    folder: TempDir,
}

impl Watched {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let program = folder.path().join("graft");
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_graft"), &program).unwrap();
        Self { sandbox: Sandbox::new(SandboxConfig { program, memory_bytes: 64 << 20 }), folder }
    }
}

/// The `/proc` folders of the living workers started from `folder`.
fn workers(folder: &Path) -> Vec<PathBuf> {
    let command = format!("{}/graft\0worker\0run\0", folder.display());
    let processes = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    processes.filter(|process| fs::read(process.join("cmdline")).is_ok_and(|line| line == command.as_bytes())).collect()
}

async fn until(is_so: impl Fn() -> bool) {
    let wait = async {
        while !is_so() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), wait).await.expect("it came about in time");
}

/// Runs one of these tests again in a process of its own, with `AS_CHILD` set.
fn again(test: &str, value: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", &format!("sandbox::confinement::{test}"), "--nocapture"]).env(AS_CHILD, value);
    command
}

const AS_CHILD: &str = "GRAFT_TEST_AS_CHILD";

#[test]
fn a_confined_process_has_no_file_socket_or_process() {
    if let Ok(targets) = env::var(AS_CHILD) {
        let (folder, address) = targets.rsplit_once(' ').unwrap();
        let folder = Path::new(folder);
        let attempts = || {
            [
                fs::read(folder.join("secret")).is_ok(),
                fs::write(folder.join("new"), "").is_ok(),
                fs::remove_file(folder.join("new")).is_ok(),
                fs::read_dir(folder).is_ok(),
                TcpStream::connect(address).is_ok(),
                UdpSocket::bind("127.0.0.1:0").is_ok(),
                UnixStream::connect(folder.join("socket")).is_ok(),
                Command::new("true").status().is_ok(),
                std::thread::Builder::new().spawn(|| ()).is_ok_and(|thread| thread.join().is_ok()),
                std::hint::black_box(&mut Vec::<u8>::new()).try_reserve(256 << 20).is_ok(),
            ]
        };
        println!("free: {:?}", attempts());
        graft_toolbox::worker::confine(64 << 20);
        println!("confined: {:?}", attempts());
        std::process::exit(0);
    }
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("secret"), "secret").unwrap();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let _unix = UnixListener::bind(folder.path().join("socket")).unwrap();
    let targets = format!("{} {}", folder.path().display(), tcp.local_addr().unwrap());
    let output = again("a_confined_process_has_no_file_socket_or_process", &targets).output().unwrap();
    let expected = format!("free: {:?}\nconfined: {:?}\n", [true; 10], [false; 10]);
    assert!(String::from_utf8_lossy(&output.stdout).ends_with(&expected), "{output:?}");
    tcp.set_nonblocking(true).unwrap();
    assert!(tcp.accept().is_ok());
    assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[tokio::test]
async fn a_worker_is_confined_and_holds_only_its_pipes() {
    let Watched { sandbox, folder } = Watched::new();
    sandbox.run(tool(""), &Vendor::empty()).await.unwrap();
    let worker = workers(folder.path()).remove(0);
    let status = fs::read_to_string(worker.join("status")).unwrap();
    assert!(status.contains("Seccomp:\t2\n") && status.contains("NoNewPrivs:\t1\n"), "{status}");
    assert_eq!(fs::read(worker.join("environ")).unwrap(), b"");
    let open = fs::read_dir(worker.join("fd")).unwrap().map(|fd| fs::read_link(fd.unwrap().path()).unwrap());
    let open: Vec<_> = open.map(|target| target.to_str().unwrap().split(':').next().unwrap().to_owned()).collect();
    assert_eq!(open, ["pipe", "pipe", "/dev/null"]);
    // Not every kernel has Landlock.
    let layers: Vec<_> = sandbox.confinement().await.into_iter().filter(|layer| *layer != "landlock").collect();
    assert_eq!(layers, ["process", "rlimits", "seccomp"]);
}

#[tokio::test]
async fn every_call_starts_alike_but_for_its_random_numbers() {
    let run = tool(
        r#"const seen = [typeof JSON.stringify, Object.keys(Object.prototype).length, typeof Promise.all];
        const numbers = Array.from({ length: 300 }, Math.random);
        if (input % 3 === 0) new TextDecoder().decode(new Uint8Array(1), { stream: true });
        globalThis.big = Array.from({ length: 20000 }, (_, n) => ({ [`key${n}`]: "x".repeat(n % 900) }));
        for (const name of Object.getOwnPropertyNames(Math)) if (!/^(min|max)$/.test(name)) Reflect.deleteProperty(Math, name);
        delete JSON.stringify;
        delete Promise.all;
        Object.prototype.left = 1;
        return [seen, numbers];"#,
    );
    let (sandbox, vendor) = (sandbox(), Vendor::empty());
    let mut all = std::collections::BTreeSet::new();
    for n in 0..30 {
        let result = sandbox.run(Run { input: json!(n), ..run.clone() }, &vendor).await.unwrap();
        let (seen, numbers): (serde_json::Value, Vec<f64>) = serde_json::from_str(&result).unwrap();
        assert_eq!(seen, json!(["function", 0, "function"]));
        assert!(numbers.iter().all(|number| (0.0..1.0).contains(number) && all.insert(number.to_bits())));
    }
    assert_eq!((all.len(), sandbox.workers()), (9000, (0, 1)));
}

#[tokio::test]
async fn nothing_leaks_from_one_call_to_the_next_on_the_same_worker() {
    let Watched { sandbox, folder } = Watched::new();
    let js = r#"let calls = 0;
        export default async function (input, ctx) {
          await new Promise((resolve) => setTimeout(resolve, 5));
          const seen = [calls++, globalThis.left, [].left, Response.left, URL.left, new Uint8Array(1e5).some(Boolean)];
          globalThis.left = Array.prototype.left = Response.left = URL.left = ctx.proxyKey;
          new Uint8Array(1e5).fill(1);
          setTimeout(() => ctx.fetch("/from-an-old-call"), 1);
          return seen;
        }"#;
    let run = run_of(vec![module("index.ts", js, &[])]);
    let vendor = Vendor::empty();
    let mut used = Vec::new();
    for _ in 0..3 {
        assert_eq!(sandbox.run(run.clone(), &vendor).await.as_deref(), Ok("[0,null,null,null,null,false]"));
        used.extend(workers(folder.path()));
    }
    used.dedup();
    assert_eq!((used.len(), vendor.seen()), (1, Vec::new()));
}

#[tokio::test]
async fn a_worker_serves_one_agent_version_and_connection() {
    let Watched { sandbox, folder } = Watched::new();
    let run = tool("return 1;");
    let others = [
        Run { agent: Some(AgentId::generate()), ..run.clone() },
        Run { connection: ConnectionId::generate(), ..run.clone() },
        Run { connection: run.connection, ..tool("return 2;") },
    ];
    for run in others.into_iter().chain([run.clone(), run]) {
        sandbox.run(run, &Vendor::empty()).await.unwrap();
    }
    assert_eq!(workers(folder.path()).len(), 4);
    drop(sandbox);
    until(|| workers(folder.path()).is_empty()).await;
}

#[tokio::test]
async fn an_idle_worker_that_was_killed_is_replaced() {
    let Watched { sandbox, folder } = Watched::new();
    let run = tool("return 1;");
    sandbox.run(run.clone(), &Vendor::empty()).await.unwrap();
    let worker = workers(folder.path()).remove(0);
    let pid = rustix::process::Pid::from_raw(worker.file_name().unwrap().to_str().unwrap().parse().unwrap()).unwrap();
    rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
    until(|| fs::read_to_string(worker.join("status")).map_or(true, |status| status.contains("zombie"))).await;
    assert_eq!(sandbox.run(run, &Vendor::empty()).await.as_deref(), Ok("1"));
}

const LOOP: &str = "ctx.fetch('/started'); for (;;);";

#[tokio::test]
async fn a_looping_worker_ends_with_its_deadline_or_its_future() {
    let Watched { sandbox, folder } = Watched::new();
    let vendor = Vendor::empty();
    tokio::select! {
        ended = sandbox.run(tool(LOOP), &vendor) => panic!("the loop ended: {ended:?}"),
        () = until(|| !vendor.seen().is_empty()) => {}
    }
    until(|| workers(folder.path()).is_empty()).await;
    sandbox.run(Run { timeout: Duration::from_millis(300), ..tool(LOOP) }, &vendor).await.unwrap_err();
    until(|| workers(folder.path()).is_empty()).await;
}

#[tokio::test]
async fn a_looping_worker_dies_with_its_parent() {
    if let Ok(program) = env::var(AS_CHILD) {
        let vendor = Vendor::new(|_| {
            println!("looping");
            std::future::pending()
        });
        let sandbox = Sandbox::new(SandboxConfig { program: program.into(), memory_bytes: 64 << 20 });
        sandbox.run(tool(LOOP), &vendor).await.unwrap_err();
        return;
    }
    let Watched { folder, .. } = Watched::new();
    let program = format!("{}/graft", folder.path().display());
    let mut parent = again("a_looping_worker_dies_with_its_parent", &program).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(parent.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("looping")));
    assert_eq!(workers(folder.path()).len(), 1);
    parent.kill().unwrap();
    parent.wait().unwrap();
    until(|| workers(folder.path()).is_empty()).await;
}
