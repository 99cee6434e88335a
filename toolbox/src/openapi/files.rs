//! Gathers the other files that a document refers to. It fetches nothing itself: it says which files it wants, and is
//! handed them.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use url::Url;

use super::document::{Document, Unresolved, read_tree};
use super::error::DocumentError;
use super::tree::{MAX_NODES, Node};

/// The most other files of one document. DigitalOcean's requests are described in about a fifth of this.
const MAX_FILES: usize = 5_000;

/// A document whose other files are still being gathered.
pub struct Loader {
    document: Document,
    /// What is still to be looked through for references.
    unseen: Vec<(Node, Keys)>,
    /// The addresses of the maps that have been looked through, so that a circle of references ends.
    seen: HashSet<usize>,
    /// The references that lead into a file that is wanted.
    waiting: Vec<(Arc<str>, Keys)>,
    /// How many more values the other files may hold.
    room: usize,
}

/// One of a document's other files.
pub struct File {
    /// Where it was found, after any redirect.
    pub url: Url,
    pub bytes: bytes::Bytes,
}

/// What the keys of a map are.
#[derive(Clone, Copy, PartialEq)]
enum Keys {
    Keywords,
    /// The document's own names, such as those of properties, which may be spelled like any keyword.
    Names,
}

impl Loader {
    /// Reads the first file. Without its `url`, only references by a full URL can be followed.
    pub fn new(bytes: &[u8], url: Option<Url>) -> Result<Self, DocumentError> {
        let mut document = Document::read(bytes)?;
        if let Some(mut url) = url {
            url.set_fragment(None);
            document.files.insert(url.clone(), Ok(document.root.clone()));
            document.url = Some(url);
        }
        let parts = [document.root.get("paths"), document.root.get("components").get("securitySchemes")];
        let unseen = parts.map(|part| (part.clone(), Keys::Keywords)).into();
        Ok(Self { document, unseen, seen: HashSet::new(), waiting: Vec::new(), room: MAX_NODES })
    }

    /// The files to fetch next, each of which must then be added. There are none once the document is whole.
    /// Files that describe only replies are left out, since no tool needs them.
    pub fn wanted(&mut self) -> Result<Vec<Url>, DocumentError> {
        let mut wanted = BTreeSet::new();
        for (reference, keys) in std::mem::take(&mut self.waiting) {
            self.follow(reference, keys, &mut wanted)?;
        }
        while let Some((node, keys)) = self.unseen.pop() {
            self.unseen.extend(node.items().iter().filter(|item| item.is_map()).map(|item| (item.clone(), keys)));
            if !matches!(&node, Node::Map(map) if self.seen.insert(Arc::as_ptr(map).addr())) {
                continue;
            }
            for (key, value) in node.entries() {
                match (&**key, value) {
                    ("$ref", Node::Text(reference)) => self.follow(reference.clone(), keys, &mut wanted)?,
                    (_, Node::Map(_) | Node::List(_)) if keys == Keys::Names => {
                        self.unseen.push((value.clone(), Keys::Keywords));
                    }
                    ("mapping", _) => {
                        for subtype in value.entries().iter().filter_map(|(_, subtype)| mapped_reference(subtype)) {
                            self.follow(subtype.into(), Keys::Keywords, &mut wanted)?;
                        }
                    }
                    ("properties" | "examples", Node::Map(_)) => self.unseen.push((value.clone(), Keys::Names)),
                    ("responses" | "callbacks" | "description" | "example" | "examples" | "value" | "default", _) => {}
                    (key, Node::Map(_) | Node::List(_)) if !key.starts_with("x-") => {
                        self.unseen.push((value.clone(), Keys::Keywords));
                    }
                    _ => {}
                }
            }
        }
        Ok(wanted.into_iter().collect())
    }

    /// Takes a wanted file, or the reason why it could not be fetched.
    pub fn add(&mut self, wanted: Url, fetched: Result<File, String>) -> Result<(), DocumentError> {
        let read = fetched.and_then(|file| Ok((read_tree(&file.bytes).map_err(|error| error.to_string())?, file.url)));
        let tree = match read {
            Ok((tree, url)) => Ok(with_full_references(&tree, &url, &wanted, &mut self.room)?),
            Err(reason) => Err(reason),
        };
        self.document.files.insert(wanted, tree);
        Ok(())
    }

    /// The document with the files that were added.
    pub fn finish(self) -> Result<Document, DocumentError> {
        self.document.with_operations()
    }

    fn follow(&mut self, reference: Arc<str>, keys: Keys, wanted: &mut BTreeSet<Url>) -> Result<(), DocumentError> {
        match self.document.locate(&reference) {
            Ok(target) => self.unseen.push((target.clone(), keys)),
            Err(Unresolved::NotFetched(Some(url))) => {
                wanted.insert(url);
                self.waiting.push((reference, keys));
            }
            Err(Unresolved::Absent) => {}
            Err(lacking) => {
                let reason = lacking.reason(&reference);
                self.document.warning.get_or_insert(format!("Some operations may be missing or incomplete. {reason}"));
            }
        }
        if self.document.files.len() + wanted.len() > MAX_FILES { Err(DocumentError::TooManyFiles) } else { Ok(()) }
    }
}

/// A value of a discriminator's `mapping`, unless it is only the name of a schema.
pub(super) fn mapped_reference(subtype: &Node) -> Option<&str> {
    let is_file = |text: &str| [".json", ".yaml", ".yml"].iter().any(|ending| text.ends_with(ending));
    subtype.text().filter(|text| text.contains(['/', '#']) || is_file(text))
}

/// Writes a file's references as full URLs, so that each means the same from anywhere in the document.
/// The file was `found` at one URL, and is `kept` under the one that was asked for.
fn with_full_references(node: &Node, found: &Url, kept: &Url, room: &mut usize) -> Result<Node, DocumentError> {
    let spend = |room: &mut usize, values| {
        room.checked_sub(values).map(|left| *room = left).ok_or(DocumentError::TooManyValues)
    };
    let in_full = |reference: &str, room: &mut usize| {
        let base = if reference.starts_with('#') { kept } else { found };
        let full = base.join(reference).map_or_else(|_| reference.to_owned(), String::from);
        // A long URL takes as much memory as many values.
        spend(room, full.len() / 64).map(|()| Node::from(&*full))
    };
    spend(room, 1)?;
    let mut entries = Vec::new();
    for (key, value) in node.entries() {
        let value = match (&**key, value) {
            ("$ref", Node::Text(reference)) => in_full(reference, room)?,
            ("mapping", Node::Map(_)) if node.get("propertyName").text().is_some() => {
                let mut subtypes = Vec::new();
                for (name, subtype) in value.entries() {
                    spend(room, 1)?;
                    let full = mapped_reference(subtype).map(|reference| in_full(reference, room)).transpose()?;
                    subtypes.push((name.clone(), full.unwrap_or_else(|| subtype.clone())));
                }
                Node::map(subtypes)
            }
            _ => with_full_references(value, found, kept, room)?,
        };
        entries.push((key.clone(), value));
    }
    Ok(match node {
        Node::Map(_) => Node::map(entries),
        Node::List(items) => Node::List(
            items.iter().map(|item| with_full_references(item, found, kept, room)).collect::<Result<_, _>>()?,
        ),
        scalar => scalar.clone(),
    })
}
