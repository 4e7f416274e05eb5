//! The server's state, and how a change to it reaches everyone.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use muster_config::Config;
use muster_keeper::Link;
use muster_os::paths::Paths;
use muster_protocol::wire::WorkspaceFacts;
use muster_session::{Session, WorkspaceId};
use tokio::sync::Notify;

use crate::agents::Agents;
use crate::assignments::Assignments;
use crate::branches::Branches;
use crate::clients::Clients;
use crate::events::EventLog;
use crate::files::FileWatches;
use crate::landing::Landings;
use crate::memos::Memos;
use crate::metadata::Metadata;
use crate::notify::Notifier;
use crate::overlays::Overlays;
use crate::panes::Panes;
use crate::plugins::Plugins;
use crate::survival::Survival;
use crate::timeline::Timeline;
use crate::topology::Sizes;
use crate::usage::Meters;
use crate::vitals::Vitals;
use crate::work::Projects;
use crate::{Handle, moments};

pub struct Server {
    pub this: Weak<RefCell<Server>>,
    pub paths: Paths,
    pub config: Config,
    pub keeper: Link,
    session: Session,
    /// The session as clients and subscribers know it, from the first edit until `settle`.
    before_edits: Option<Session>,
    /// Every running terminal. A popup's is not in the session.
    pub panes: Panes,
    pub workspace_facts: BTreeMap<WorkspaceId, WorkspaceFacts>,
    pub sizes: Sizes,
    pub clients: Clients,
    pub events: EventLog,
    pub files: FileWatches,
    pub memos: Memos,
    pub branches: Branches,
    pub metadata: Metadata,
    pub plugins: Plugins,
    pub overlays: Overlays,
    pub agents: Agents,
    pub survival: Survival,
    pub work: Projects,
    pub landings: Landings,
    pub assignments: Assignments,
    pub timeline: Timeline,
    pub usage: Meters,
    pub vitals: Vitals,
    pub notifier: Notifier,
    pub stop: Rc<Notify>,
}

impl Server {
    pub fn create(paths: Paths, keeper: Link) -> Handle {
        Handle(Rc::new_cyclic(|this| {
            RefCell::new(Self {
                this: this.clone(),
                paths,
                config: Config::default(),
                keeper,
                session: Session::default(),
                before_edits: None,
                panes: Panes::default(),
                workspace_facts: BTreeMap::new(),
                sizes: Sizes::default(),
                clients: Clients::default(),
                events: EventLog::default(),
                files: FileWatches::default(),
                memos: Memos::default(),
                branches: Branches::default(),
                metadata: Metadata::default(),
                plugins: Plugins::default(),
                overlays: Overlays::default(),
                agents: Agents::default(),
                survival: Survival::default(),
                work: Projects::default(),
                landings: Landings::default(),
                assignments: Assignments::default(),
                timeline: Timeline::default(),
                usage: Meters::default(),
                vitals: Vitals::default(),
                notifier: Notifier::default(),
                stop: Rc::default(),
            })
        }))
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The session, to change. Sizes, clients, and focus and layout events follow by themselves.
    pub fn edit(&mut self) -> &mut Session {
        self.before_edits.get_or_insert_with(|| self.session.clone());
        &mut self.session
    }

    pub fn settle(&mut self) {
        while let Some(before) = self.before_edits.take() {
            if before != self.session {
                self.workspace_facts.retain(|id, _| self.session.workspace(*id).is_some());
                self.clients.session_changed(&self.session);
                self.fit_changed_tabs(&before);
                self.announce_changes(&before);
                self.follow_branches();
                moments::session_changed(self);
            }
        }
        moments::settled(self);
    }
}
