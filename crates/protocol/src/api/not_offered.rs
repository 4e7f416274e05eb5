//! The methods of herdr's that muster refuses, each with its reason.

use super::*;

operations! {
    /// Refused with `feature_disabled`.
    "pane.graphics.info" PaneGraphicsInfo(Empty) -> OkReply, Reads, |_| Nothing;
    /// Refused with `feature_disabled`.
    "pane.graphics.set" PaneGraphicsSet(Empty) -> OkReply, Reads, |_| Nothing;
    /// Refused with `feature_disabled`.
    "pane.graphics.clear" PaneGraphicsClear(Empty) -> OkReply, Reads, |_| Nothing;
    /// Refused with `feature_disabled`.
    "pane.graphics.stream" PaneGraphicsStream(Empty) -> OkReply, Reads, |_| Nothing;
    /// Refused with `not_implemented`.
    "client_shell.surface.set" ClientShellSurfaceSet(Empty) -> OkReply, Reads, |_| Nothing;
    /// Refused with `not_implemented`.
    "product_announcement.dismiss" ProductAnnouncementDismiss(Empty) -> OkReply, Reads, |_| Nothing;
    /// Refused with `not_implemented`.
    "release_notes.dismiss" ReleaseNotesDismiss(Empty) -> OkReply, Reads, |_| Nothing;
}
