//! The `review.*` and `turn.*` methods.

pub mod notice;

use std::collections::HashSet;
use std::path::{Component, Path};
use std::sync::Arc;
use std::time::Duration;

use muster_protocol::api::*;
use muster_review::{FileDiff, Grammars, Page, Query};
use muster_session::{Status, TerminalId};
use tokio::task::AbortHandle;

use super::worktree::Worktree;
use super::{ask, catch_up, refusal, tell};
use crate::api::Outcome;
use crate::handle::off_loop;
use crate::overlays;
use crate::panes::Launch;
use crate::{Handle, Server, agents};

/// Compiled grammars take megabytes, so they go this long after the last page was coloured.
const GRAMMARS_LAST: Duration = Duration::from_secs(600);

/// `$0` is the file and `$1` the line. Editors differ in how they are told of it.
const EDIT_SCRIPT: &str = r#"editor=${VISUAL:-${EDITOR:-vi}}; program=${editor%% *}
case ${program##*/} in
    code|code-insiders|codium|cursor|windsurf) eval "$editor" '--goto "$0:$1"' ;;
    subl|zed|hx|helix) eval "$editor" '"$0:$1"' ;;
    *) eval "$editor" '"+$1" "$0"' ;;
esac || { printf '\n%s failed. Enter closes this.' "$editor"; read -r _; }"#;

serve! {
    ReviewShow => show,
    ReviewFiles => files,
    ReviewLines => lines,
    ReviewPatch => patch,
    ReviewFind => find,
    ReviewNote => note,
    ReviewEditNote => edit_note,
    ReviewMark => mark,
    ReviewSend => send,
    ReviewDone => done,
    ReviewDiscard => discard,
    ReviewOpen => open,
    TurnList => list_turns,
    TurnDiff => diff_turn,
    TurnRestore => restore,
}

#[derive(Default)]
pub struct Reviewing {
    grammars: Arc<Grammars>,
    grammars_expiry: Option<AbortHandle>,
    /// The panes whose notes are being turned into a prompt.
    sending: HashSet<TerminalId>,
}

fn grammars(server: &mut Server) -> Arc<Grammars> {
    let expiry =
        server.after(GRAMMARS_LAST, |server| server.work.reviewing.grammars = Arc::default());
    server.work.reviewing.grammars_expiry.replace(expiry).inspect(AbortHandle::abort);
    Arc::clone(&server.work.reviewing.grammars)
}

fn pane_of(handle: &Handle, target: &str) -> Result<TerminalId, ApiError> {
    handle.with(|server| server.find_target(target))
}

/// Has the target's worktree do something, and answers once the pane's facts show it.
async fn in_worktree<T: Send + 'static>(
    handle: &Handle,
    target: String,
    job: impl FnOnce(&mut Worktree, TerminalId) -> muster_ledger::Result<T> + Send + 'static,
) -> Result<T, ApiError> {
    let pane = pane_of(handle, &target)?;
    let outcome = ask(handle, pane, move |worktree| job(worktree, pane)).await?;
    catch_up(handle, pane).await;
    Ok(outcome)
}

async fn show(handle: &Handle, request: ReviewShow) -> Outcome<ReviewReply> {
    let target = request.target.clone();
    let review = in_worktree(handle, target, move |it, pane| it.show_review(pane, &request));
    Ok(ReviewReply { review: review.await? })
}

async fn files(handle: &Handle, request: ReviewFiles) -> Outcome<ReviewFilesReply> {
    let page =
        in_worktree(handle, request.target.clone(), |it, pane| it.review_files(pane, request));
    Ok(ReviewFilesReply { page: page.await? })
}

async fn lines(handle: &Handle, request: ReviewLines) -> Outcome<ReviewLinesReply> {
    let ReviewLines { target, trees, path, shape, offset, near, limit, colors } = request;
    let comparison = in_worktree(handle, target, |it, pane| it.comparison(pane, trees)).await?;
    let grammars = colors.then(|| handle.with(grammars));
    off_loop(move || {
        let texts = comparison.file(&path).and_then(|file| comparison.texts(file));
        let [old, new] = texts.map_err(refusal)?.unwrap_or_default();
        let colors = grammars.as_deref().map(|grammars| (grammars, path.as_str()));
        let page =
            FileDiff::new(&old, &new).page(&Page { shape: &shape, offset, near, limit, colors });
        Ok(ReviewLinesReply { page })
    })
    .await
}

async fn find(handle: &Handle, request: ReviewFind) -> Outcome<ReviewFoundReply> {
    let ReviewFind { target, trees, text, path, after, backward } = request;
    let comparison = in_worktree(handle, target, |it, pane| it.comparison(pane, trees)).await?;
    let search = move || comparison.find(&Query(&text), &path, after, backward).map_err(refusal);
    Ok(ReviewFoundReply { found: off_loop(search).await? })
}

async fn note(handle: &Handle, request: ReviewNote) -> Outcome<ReviewNoteReply> {
    let note = in_worktree(handle, request.target.clone(), |it, pane| it.add_note(pane, request));
    Ok(ReviewNoteReply { note: note.await?? })
}

async fn edit_note(handle: &Handle, request: ReviewEditNote) -> Outcome<OkReply> {
    let ReviewEditNote { target, note, text } = request;
    in_worktree(handle, target, move |it, pane| it.edit_note(pane, note, text.as_deref()))
        .await??;
    Ok(OkReply {})
}

async fn mark(handle: &Handle, request: ReviewMark) -> Outcome<OkReply> {
    in_worktree(handle, request.target.clone(), |it, pane| it.mark_viewed(pane, request)).await?;
    Ok(OkReply {})
}

async fn send(handle: &Handle, request: ReviewEnd) -> Outcome<ReviewSentReply> {
    let pane = pane_of(handle, &request.target)?;
    if !handle.with(|server| server.work.reviewing.sending.insert(pane)) {
        refuse!("no_notes", "the notes are being sent already");
    }
    let outcome = queue_notes(handle, pane, request.seen).await;
    handle.with(|server| server.work.reviewing.sending.remove(&pane));
    catch_up(handle, pane).await;
    outcome
}

/// The notes count as sent only once they are in the agent's queue, which survives a crash.
async fn queue_notes(
    handle: &Handle,
    pane: TerminalId,
    seen: Option<String>,
) -> Outcome<ReviewSentReply> {
    let (text, ids) = ask(handle, pane, move |it| it.notes_to_send(pane)).await?;
    let (notes, queued) = (ids.len(), ids.clone());
    let missed =
        move |server: &mut Server| tell(server, pane, move |it| it.notes_missed(pane, &queued));
    handle.with(|server| agents::queue_prompt_or(server, pane, &text, missed))?;
    ask(handle, pane, move |it| it.notes_sent(pane, &ids, seen)).await?;
    Ok(ReviewSentReply { notes, text })
}

async fn discard(handle: &Handle, request: ReviewDiscard) -> Outcome<OkReply> {
    in_worktree(handle, request.target, move |it, pane| it.discard(pane, request.undo)).await?;
    Ok(OkReply {})
}

async fn patch(handle: &Handle, request: ReviewPatch) -> Outcome<WorkTextReply> {
    let text = in_worktree(handle, request.target, move |it, _| it.review_patch(&request.trees));
    Ok(WorkTextReply { text: text.await? })
}

async fn done(handle: &Handle, request: ReviewEnd) -> Outcome<OkReply> {
    in_worktree(handle, request.target, |it, pane| it.end_review(pane, request.seen)).await?;
    Ok(OkReply {})
}

fn open(server: &mut Server, request: ReviewOpen) -> Outcome<OkReply> {
    let place = server.work.panes.get(&server.find_target(&request.target)?);
    let root = place.ok_or_else(|| api_error!("no_project", "the pane is in no project"))?;
    let root = root.project.root.clone();
    let file = root.join(&request.path);
    let is_inside =
        Path::new(&request.path).components().all(|it| matches!(it, Component::Normal(_)));
    if !is_inside || !file.is_file() {
        refuse!("file_not_found", "there is no file {:?}", request.path);
    }
    let argv = ["/bin/sh", "-c", EDIT_SCRIPT, &file.to_string_lossy(), &request.line.to_string()];
    let launch = Launch::new(root, Some(argv.map(str::to_owned).into()), TextMap::new())?;
    let whole = PopupSize::Percent("100%".to_owned());
    overlays::open_popup(server, launch, Some(&whole), Some(&whole))?;
    Ok(OkReply {})
}

async fn list_turns(handle: &Handle, request: AgentTarget) -> Outcome<TurnListReply> {
    Ok(TurnListReply { turns: in_worktree(handle, request.target, Worktree::turns).await? })
}

async fn diff_turn(handle: &Handle, request: TurnDiff) -> Outcome<WorkTextReply> {
    let TurnDiff { target, number } = request;
    Ok(WorkTextReply {
        text: in_worktree(handle, target, move |it, pane| it.turn_diff(pane, number)).await?,
    })
}

async fn restore(handle: &Handle, request: TurnRestore) -> Outcome<TurnRestoredReply> {
    let TurnRestore { target, number, undo } = request;
    if number.is_some() == undo {
        return Err(ApiError::invalid_request("give one of number and undo"));
    }
    let pane = pane_of(handle, &target)?;
    handle.with(|server| refuse_if_worked_in(server, pane))?;
    let (restored, paths) =
        in_worktree(handle, target, move |it, pane| it.restore(pane, number)).await?;
    handle.with(|server| {
        for neighbour in agents_beside(server, pane).into_iter().filter(|_| !paths.is_empty()) {
            notice::leave(server, neighbour, Some(notice::wording(number, &paths)));
        }
    });
    Ok(TurnRestoredReply { restored })
}

/// The panes with an agent in the same worktree, this one included.
fn agents_beside(server: &Server, pane: TerminalId) -> Vec<TerminalId> {
    let project = server.work.panes.get(&pane).map(|place| &place.project);
    let beside = server.work.panes.iter().filter(|(_, place)| Some(&place.project) == project);
    beside.map(|(pane, _)| *pane).filter(|pane| agents::kind(server, *pane).is_some()).collect()
}

fn refuse_if_worked_in(server: &Server, pane: TerminalId) -> Result<(), ApiError> {
    let at_work = |pane: &TerminalId| {
        let status = server.status(*pane);
        status == Some(Status::Working) || agents::is_in_turn(server, *pane)
    };
    agents_beside(server, pane).into_iter().find(at_work).map_or(Ok(()), |busy| {
        let id = server.pane_id(busy);
        Err(api_error!(
            "agent_working",
            "the agent in {id} is at work in this folder\n  run: muster agent wait {id}"
        ))
    })
}
