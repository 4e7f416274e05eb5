//! The methods of herdr's that muster refuses.

use muster_protocol::api::{Empty, OkReply};

use super::Outcome;
use crate::Server;

serve! {
    PaneGraphicsInfo => graphics,
    PaneGraphicsSet => graphics,
    PaneGraphicsClear => graphics,
    PaneGraphicsStream => graphics,
    ClientShellSurfaceSet => interface,
    ProductAnnouncementDismiss => interface,
    ReleaseNotesDismiss => interface,
}

fn graphics(_: &Server, _: Empty) -> Outcome<OkReply> {
    Err(api_error!("feature_disabled", "muster draws no image layers over panes"))
}

fn interface(_: &Server, _: Empty) -> Outcome<OkReply> {
    Err(api_error!("not_implemented", "this controls a part of herdr's own interface"))
}
