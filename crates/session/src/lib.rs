//! Workspaces, tabs, panes and layouts as plain data, and their transitions.

mod geometry;
mod id;
mod layout;
mod lookup;
mod session;
mod status;
mod tab;

pub use geometry::{Arrangement, Direction, Insets, Rect, Split, SplitArea, Viewport};
pub use id::{PaneId, TabId, TerminalId, WorkspaceId};
pub use layout::{Layout, Ratio, Side};
pub use muster_route::{PlanAction, Route};
pub use muster_verdict::{Reason, Ruling, Verdict};
pub use session::{
    Cutting, Focus, MAX_LABEL_CHARS, Origin, Pane, Removed, RightClick, Session, Workspace,
    clean_label,
};
pub use status::{
    Attention, AttentionReason, BranchStanding, DiffSize, ReviewStatus, Status, Work,
};
pub use tab::Tab;
