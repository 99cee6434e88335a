//! The effects that an import gives the operations of real documents.

use std::io::Read as _;

use flate2::read::GzDecoder;
use graft_storage::Effect;
use graft_toolbox::openapi::Document;

/// The verbs that leave no doubt when a summary starts with them.
const DESTROYING: [&str; 4] = ["delete", "remove", "refund", "cancel"];

#[test]
#[ignore = "needs GRAFT_TEST_DOCUMENTS, a folder of gzipped OpenAPI documents"]
fn an_operation_that_says_it_deletes_is_destructive_by_any_method() {
    let Some(folder) = std::env::var_os("GRAFT_TEST_DOCUMENTS") else { panic!("set GRAFT_TEST_DOCUMENTS") };
    let mut paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "gz"));
    paths.sort();
    assert!(!paths.is_empty());
    let mut missed = Vec::new();
    for path in paths {
        let mut bytes = Vec::new();
        GzDecoder::new(std::fs::File::open(&path).unwrap()).read_to_end(&mut bytes).unwrap();
        let document = Document::parse(&bytes).unwrap();
        let name = path.file_name().unwrap().display();
        for operation in document.operations() {
            let listing = operation.listing();
            let line = format!("{name} {} {} {:.70}", listing.method, listing.path, listing.summary);
            let stated = operation.stated_effect();
            let first_word = listing.summary.split_whitespace().next().unwrap_or_default().to_lowercase();
            let effect = stated.unwrap_or(Effect::of_method(listing.method));
            if DESTROYING.contains(&first_word.trim_end_matches('s')) && effect != Effect::Destructive {
                missed.push(line.clone());
            }
            match stated {
                Some(effect) => println!("raised to {effect:?}: {line}"),
                None if operation.seems_to_read() => println!("suggested as a read: {line}"),
                None => println!("left to its method: {line}"),
            }
        }
    }
    assert_eq!(missed, [""; 0]);
}
