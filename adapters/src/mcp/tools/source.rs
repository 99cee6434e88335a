//! The advanced set: reading, checking and publishing a tool's code.

use graft_actors::{Publication, Published};
use graft_domain::{Failure, Reason, Tool, wire_name};
use graft_toolbox::author::GUIDE;
use graft_toolbox::{Draft, SourceFile, files_from};
use serde_json::{Value, json};

use super::call::{Outcome, ToolCall};
use crate::mcp::arguments::{Arguments, CONNECTION_ID, invalid, required};
use crate::mcp::results::{FRAME, Output, head};

impl ToolCall<'_> {
    pub(super) async fn read_tool_source(&self, arguments: &Arguments) -> Outcome {
        let tool = self.caller.tool_in_scope(&arguments.wire_name()?).await?;
        let files = self.caller.tool_source(&tool).await?;
        let mut source = version(&tool);
        source["files"] = json!(files);
        if !self.cap.fits(&source.to_string()) {
            source["files"] =
                files.iter().map(|file| json!({"path": file.path, "bytes": file.content.len()})).collect();
            source["truncated"] = true.into();
            source["note"] =
                "The source is too long for one result. Call read_file with `path`, a slash and a file's path.".into();
        }
        Ok(source.into())
    }

    pub(super) async fn read_file(&self, arguments: &Arguments) -> Outcome {
        let path = required("path", arguments.text("path")?)?;
        let offset = arguments.parsed("offset", "the nextOffset of the page before")?.unwrap_or(0);
        let (name, number, file) = split_path(&path).ok_or_else(|| {
            Failure::new(Reason::NotFound, "There is no such file. A path is like tools/<vendor>/<name>/v1/index.ts.")
        })?;
        let tool = self.caller.tool_in_scope(&name).await?;
        let (page, next) = self.caller.read_tool_file(&tool, number, file, offset).await?;
        // The page may need cutting, because a control character takes six characters in JSON.
        let content = self.cap.head(&page, self.cap.chars - FRAME);
        Ok(match if content.len() < page.len() { Some(offset + content.len()) } else { next } {
            Some(next) => json!({"content": content, "nextOffset": next}).into(),
            None => json!({"content": content}).into(),
        })
    }

    pub(super) async fn check_tool(&self, arguments: &Arguments) -> Outcome {
        let files = files(arguments)?;
        let schema = arguments.json("inputSchema")?;
        let report = self.caller.check_tool(files, schema).await?;
        Ok(Output::from(json!({
            "ok": report.refusals.is_empty(),
            "refusals": report.refusals,
            "advice": report.advice,
            "annotations": report.methods.label().annotations(),
        })))
    }

    pub(super) async fn publish_tool(&self, arguments: &Arguments) -> Outcome {
        let publication = Publication {
            draft: draft(arguments)?,
            connection: required("connectionId", arguments.parsed("connectionId", CONNECTION_ID)?)?,
            test_input: arguments.json("testInput")?,
            read_only: arguments.flag("readOnly")?,
        };
        let (tool, advice, test) = match self.caller.publish(publication).await? {
            Published::Done { tool, advice, test } => (tool, advice, test),
            Published::Refused(refusals) => {
                return Ok(Output::from(json!({"ok": false, "refusals": refusals})).with_note(GUIDE));
            }
        };
        self.stream.tools_changed();
        let mut published = version(&tool);
        published["ok"] = json!(true);
        published["advice"] = json!(advice);
        let mut note = format!("To run it now, call run_tool with vendor {:?} and name {:?}.", tool.vendor, tool.name);
        if let Some(test) = test {
            let returned = test.result.unwrap_or_else(|threw| format!("a throw after a stand-in reply: {threw}"));
            let returned = head(&returned, 2000);
            let writes = json!(test.writes);
            note += &format!(" Its dry run gave {returned}. The writes that it would have sent: {writes}");
        }
        Ok(Output::from(published).with_note(note))
    }
}

fn version(tool: &Tool) -> Value {
    json!({
        "tool": tool.wire_name(),
        "version": tool.current.number,
        "path": tool.path(tool.current.number),
        "annotations": tool.current.methods.label().annotations(),
    })
}

fn draft(arguments: &Arguments) -> Result<Draft, Failure> {
    let vendor = required("vendor", arguments.text("vendor")?)?;
    let name = required("name", arguments.text("name")?)?;
    let vendor = vendor.to_ascii_lowercase();
    Ok(Draft {
        name: name.strip_prefix(&wire_name(&vendor, "")).unwrap_or(&name).to_owned(),
        vendor,
        description: required("description", arguments.text("description")?)?,
        input_schema: required("inputSchema", arguments.json("inputSchema")?)?,
        files: files(arguments)?,
    })
}

fn files(arguments: &Arguments) -> Result<Vec<SourceFile>, Failure> {
    files_from(required("files", arguments.value("files"))?)
        .map_err(|message| Failure { message, ..invalid("files", "") })
}

/// The wire name, version and file in `tools/<vendor>/<name>/v<N>/<file>`.
fn split_path(path: &str) -> Option<(String, u32, &str)> {
    let mut parts = path.trim_start_matches("./").trim_start_matches('/').strip_prefix("tools/")?.splitn(4, '/');
    let name = wire_name(parts.next()?, parts.next()?);
    Some((name, parts.next()?.strip_prefix('v')?.parse().ok()?, parts.next()?))
}
