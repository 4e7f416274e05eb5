//! Terminals that come and go over the layout: the popup, and overlays that fill a tab.

use std::collections::HashMap;

use muster_protocol::api::*;
use muster_protocol::wire::{Popup, ToClient};
use muster_session::{Ratio, Split, TabId, TerminalId};
use muster_term::Size;

use crate::Server;
use crate::api::Outcome;
use crate::panes::Launch;

const NOTICE: &str = "popup";
/// With its border.
const MIN_POPUP: Size = Size { cols: 6, rows: 4 };
const BORDERS: u16 = 2;

serve! {
    PopupClose => close_popup,
}

#[derive(Default)]
pub struct Overlays {
    popup: Option<TerminalId>,
    covered: HashMap<TerminalId, Covered>,
}

/// How things stood under an overlay.
#[derive(Clone, Copy)]
struct Covered {
    tab: TabId,
    focused: TerminalId,
    zoomed: bool,
}

/// A size that is left out is half of the tab's.
pub fn open_popup(
    server: &mut Server,
    launch: Launch,
    width: Option<&PopupSize>,
    height: Option<&PopupSize>,
) -> Result<(), ApiError> {
    if server.overlays.popup.is_some() {
        refuse!("ui_busy", "a popup is already open");
    }
    let area = server.viewport(server.focus_in(None)?.tab).area;
    let inner = |size: Option<&PopupSize>, available: u16, least: u16| {
        let cells = size.map_or(Ok(available / 2), |size| muster_plugin::cells(size, available));
        cells.map(|cells| cells.max(least) - BORDERS)
    };
    let cols = inner(width, area.width, MIN_POPUP.cols)?;
    let size = Size { cols, rows: inner(height, area.height, MIN_POPUP.rows)? }.clamped();
    let terminal = server.edit().new_terminal();
    let started = server.start_terminal(terminal, launch, size);
    started.map_err(|error| ApiError::new("popup_open_failed", error))?;
    server.overlays.popup = Some(terminal);
    server.clients.post(NOTICE, ToClient::Popup(Some(Popup { terminal, size })));
    Ok(())
}

pub fn close_popup(server: &mut Server, _: Empty) -> Outcome<OkReply> {
    let none = || api_error!("popup_not_open", "no popup is open");
    server.discard(server.overlays.popup.ok_or_else(none)?);
    Ok(OkReply {})
}

pub fn pane_closed(server: &mut Server, pane: TerminalId) {
    if server.overlays.popup.take_if(|popup| *popup == pane).is_some() {
        server.clients.withdraw(NOTICE, &ToClient::Popup(None));
    }
}

/// Opens a pane beside `target`, and lets it fill the tab.
pub fn open_zoomed(
    server: &mut Server,
    target: TerminalId,
    launch: Launch,
) -> Result<TerminalId, ApiError> {
    let tab = server.placed(target)?.tab;
    let pane = server.edit().new_terminal();
    // Zoomed before it starts, so that the program never sees half of the size.
    let place = |session: &mut muster_session::Session| {
        session.split(target, pane, Split::Right, Ratio::HALF)?;
        let tab = session.tab_mut(tab)?;
        (tab.focused, tab.zoomed) = (pane, true);
        Some(tab.id)
    };
    let opened = server.open(vec![(pane, launch)], place);
    opened.map_err(|error| ApiError::new("pane_split_failed", error))?;
    server.emit(muster_protocol::api::Event::PaneCreated { pane: server.pane_info(pane)? });
    if server.session().focus().is_some_and(|focus| focus.tab == tab) {
        server.focus(pane);
    }
    Ok(pane)
}

/// Like [`open_zoomed`], but when the pane closes, the tab's focus and zoom return.
pub fn open_overlay(
    server: &mut Server,
    target: TerminalId,
    launch: Launch,
) -> Result<TerminalId, ApiError> {
    let tab = server.tab(server.placed(target)?.tab)?;
    let covered = Covered { tab: tab.id, focused: tab.focused, zoomed: tab.zoomed };
    let pane = open_zoomed(server, target, launch)?;
    server.overlays.covered.insert(pane, covered);
    Ok(pane)
}

pub fn session_changed(server: &mut Server) {
    let mut overlays = std::mem::take(&mut server.overlays.covered);
    let closed: Vec<_> = overlays.extract_if(|pane, _| server.placed(*pane).is_err()).collect();
    server.overlays.covered = overlays;
    for (_, Covered { tab, focused, zoomed }) in closed {
        if server.placed(focused).is_ok_and(|pane| pane.tab == tab)
            && let Ok(uncovered) = server.tab_mut(tab)
        {
            uncovered.focused = focused;
            uncovered.zoomed = zoomed && uncovered.layout.panes().len() > 1;
            if server.session().focus().is_some_and(|focus| focus.tab == tab) {
                server.focus(focused);
            }
        }
    }
}
