//! The body of a `run` card, which shows one call or several.

use askama::Template;
use graft_adapters::call_status::Status;
use graft_storage::{Ask, AskId, EffectRule, Hold, Label, RunFacts, Timestamp, by_tool, rule};

use super::body::{CardBody, CardCalls};
use super::choices::ChoiceFields;
use super::compare::Comparison;
use super::fields::{Room, Truncator};
use super::files;
use super::progress::{Progress, can_cancel};
use super::table::Table;
use super::writes::{self, WriteList};
use crate::App;
use crate::pages::ui::{self, Html};
use crate::pages::{Fields, PageError, source};

#[derive(Template)]
#[template(path = "cards/run.html")]
struct Run<'a> {
    ask: &'a Ask,
    run: &'a RunFacts,
    /// The gravest among the calls.
    label: Label,
    /// The owner has since said that the tool only reads.
    is_now_read_only: bool,
    open: bool,
    /// The card, if this is one of its several parts.
    script_card: Option<AskId>,
    /// For a part with one call.
    is_ticked: bool,
    count: usize,
    /// Absent while the card is open.
    progress: Option<&'a Progress>,
    /// Only where every call asks for the same reason.
    asks_because: Option<&'a str>,
    write_count: String,
    /// How many of the calls have an incomplete preview.
    incomplete: usize,
    /// The writes of the only call, or the gravest write of all.
    writes: Html,
    /// The files of the only call.
    files: Html,
    /// The input of the only call, or what the calls share.
    fields: Option<Html>,
    table: Option<Html>,
    description: Html,
    is_cut: bool,
    /// The last approved version, if it is not the one that is asked about.
    approved_version: Option<u32>,
    diff: Option<Html>,
}

/// The card of a script that called several tools, or one tool on several connections.
#[derive(Template)]
#[template(path = "cards/script.html")]
struct Script<'a> {
    card: AskId,
    open: bool,
    count: usize,
    write_count: String,
    may_send_more: bool,
    can_cancel: bool,
    parts: &'a [Part<'a>],
}

/// A card's calls of one tool on one connection.
struct Part<'a> {
    /// The call whose id the part's elements have.
    ask: &'a Ask,
    tool: &'a str,
    label: Label,
    count: usize,
    /// How many of its calls have each status, once the card is settled.
    tally: Vec<(Status, usize)>,
    content: Html,
    read_rules: Option<Vec<EffectRule>>,
}

/// An open card has every open call like `ask`. A settled one has the calls that were settled with it.
pub(super) async fn body(app: &App, ask: &Ask, typed: &Fields, now: Timestamp) -> Result<CardBody, PageError> {
    let open = ask.is_open(now);
    let mut asks = app.graft.read().open_calls_like(ask, now).await?;
    let still_open = asks.first().filter(|_| !open).map(|first| (first.id, asks.len()));
    if !open {
        asks = app.graft.read().calls_settled_with(ask).await?;
    }
    if asks.iter().all(|other| other.id != ask.id) {
        // It was answered between the two reads. The push for that answer is on its way.
        asks = vec![ask.clone()];
    }
    let split = by_tool(&asks);
    let script_card = (split.len() > 1).then_some(ask.id);
    let mut parts = Vec::new();
    let mut asks_every_time = open;
    for calls in &split {
        let own = calls.iter().find(|other| other.id == ask.id).map_or(calls[0], |_| ask);
        let run = own.run().ok_or(PageError::NotFound)?;
        asks_every_time =
            asks_every_time && app.graft.read().approvals(ask.agent_id, run.tool_id).await?.ask_every_time;
        parts.push(part(app, (own, run), calls, script_card, typed, now).await?);
    }
    let runs = asks.iter().filter_map(Ask::run);
    let choices = open.then(|| {
        let is_read_only = parts.iter().all(|part| part.label == Label::ReadOnly);
        let shared = Comparison::of(runs.clone().map(|run| &run.input)).shared;
        let read_rules = parts[0].read_rules.clone().filter(|_| script_card.is_none());
        let fields = ChoiceFields::new(ask.id, is_read_only, asks_every_time, &shared, read_rules, typed)?;
        Html::of(&fields.for_tools(parts.len()))
    });
    let body = CardBody::of(&Script {
        card: ask.id,
        open,
        count: asks.len(),
        write_count: writes::count(runs.clone().map(|run| &run.preview)),
        may_send_more: runs.clone().any(|run| !run.preview.complete),
        can_cancel: asks.iter().any(|ask| can_cancel(ask, now)),
        parts: &parts,
    })?;
    let oldest = asks.first().unwrap_or(ask);
    let calls = CardCalls {
        count: asks.len(),
        asked_at: oldest.asked_at,
        expires_at: oldest.expires_at,
        choices: choices.transpose()?.unwrap_or_default(),
        still_open,
        is_destructive: parts.iter().any(|part| part.label == Label::Destructive),
        of_each_tool: parts.iter().map(|part| part.ask.clone()).collect(),
    };
    Ok(CardBody { calls: Some(calls), ..body })
}

/// `script_card` names the card if it has other parts too.
async fn part<'a>(
    app: &App,
    (ask, run): (&'a Ask, &'a RunFacts),
    asks: &[&Ask],
    script_card: Option<AskId>,
    typed: &Fields,
    now: Timestamp,
) -> Result<Part<'a>, PageError> {
    let open = ask.is_open(now);
    let calls: Vec<_> = asks.iter().filter_map(|ask| Some((*ask, ask.run()?))).collect();
    let is_group = calls.len() > 1;
    let room = if is_group { Room::ROW } else { Room::CARD };
    let progress = if open { None } else { Some(Progress::read(app, asks, room, now).await?) };
    let approved_version = run.last_approved_version.filter(|version| *version != run.version);
    let diff = match approved_version {
        Some(from) if open => source::card_diff(app, ask.person_id, run.tool_id, from, run.version).await?,
        _ => None,
    };

    let comparison = Comparison::of(calls.iter().map(|(_, run)| &run.input));
    let previews = calls.iter().map(|(_, run)| &run.preview);
    let mut truncator = Truncator::new(Room::CARD);
    let writes = if is_group {
        let gravest = previews.clone().filter_map(|preview| preview.gravest_write()).min_by_key(|it| !it.is_delete());
        gravest.map(|write| writes::line(write, &ask.connection, &mut truncator)).unwrap_or_default()
    } else {
        Html::of(&WriteList::of(&run.preview, &ask.connection, &mut truncator))?
    };
    let fields = (!comparison.shared.is_empty()).then(|| Html::of(&truncator.fields(&comparison.shared)));
    let table = is_group.then(|| Html::of(&Table::new(ask, &calls, &comparison, progress.as_ref(), typed)?));
    let label = calls.iter().map(|(_, run)| run.methods.effect()).fold(run.methods.effect(), Ord::max).label();
    let read_rules = read_rules(calls.iter().map(|(_, run)| *run));
    let is_now_read_only = match &read_rules {
        Some(rules) if !open => reads_by(app, ask, run, rules).await?,
        _ => false,
    };
    let content = Html::of(&Run {
        ask,
        run,
        label,
        is_now_read_only,
        open,
        script_card,
        is_ticked: !typed.checked("showsTicks") || typed.all("also").any(|id| id == ask.id.to_string()),
        count: calls.len(),
        progress: progress.as_ref(),
        asks_because: run
            .asks_because
            .as_deref()
            .filter(|_| calls.iter().all(|(_, it)| it.asks_because == run.asks_because)),
        write_count: writes::count(previews.clone()),
        incomplete: previews.filter(|preview| !preview.complete).count(),
        writes,
        files: if is_group { Html::default() } else { files::list(ask.id, &run.preview)? },
        fields: fields.transpose()?,
        table: table.transpose()?,
        description: truncator.text(&run.description),
        is_cut: truncator.has_truncated,
        approved_version,
        diff,
    })?;
    let tally = progress.as_ref().map(Progress::tally).unwrap_or_default();
    Ok(Part { ask, tool: &run.tool, label, count: calls.len(), tally, content, read_rules })
}

/// The rules that would make all of these calls reads, if they are few enough to be read on the card.
fn read_rules<'a>(runs: impl Iterator<Item = &'a RunFacts>) -> Option<Vec<EffectRule>> {
    let mut all = Vec::new();
    for run in runs {
        for rule in rule::read_rules(run)? {
            if !all.contains(rule) {
                all.push(rule.clone());
            }
        }
    }
    (all.len() <= MOST_READ_RULES).then_some(all)
}

/// Whether the call's connection has these rules, and its tool is read-only.
async fn reads_by(app: &App, ask: &Ask, run: &RunFacts, rules: &[EffectRule]) -> Result<bool, PageError> {
    let Some(id) = ask.connection_id else { return Ok(false) };
    let connection = app.graft.read().connection(ask.person_id, id).await?;
    let tool = app.graft.read().tool(ask.person_id, run.tool_id).await?;
    Ok(connection.is_some_and(|connection| rules.iter().all(|rule| connection.setup.effects.contains(rule)))
        && tool
            .is_some_and(|tool| tool.current.digest == run.digest && tool.current.methods.label() == Label::ReadOnly))
}

const MOST_READ_RULES: usize = 5;
