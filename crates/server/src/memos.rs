//! Private state that a feature wants back in the next server.

use std::collections::BTreeMap;

use muster_session::TerminalId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::{Server, moments};

pub type PaneMemos = BTreeMap<String, Memo>;
pub type SharedMemos = BTreeMap<String, Box<RawValue>>;

#[derive(Default)]
pub struct Memos {
    pub panes: BTreeMap<TerminalId, PaneMemos>,
    pub shared: SharedMemos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lasts {
    /// Through a crash or an upgrade. It never reaches the disk.
    Process,
    /// Also through a stop or a reboot.
    Pane,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Memo {
    pub lasts: Lasts,
    pub value: Value,
}

impl Server {
    /// Call it whenever the value changes.
    pub fn remember(&mut self, pane: TerminalId, key: &str, lasts: Lasts, value: &impl Serialize) {
        let encoded = or_logged(key, serde_json::to_value(value));
        let Some(value) = encoded.filter(|_| self.panes.contains_key(&pane)) else {
            return;
        };
        let memo = Memo { lasts, value };
        let memos = self.memos.panes.entry(pane).or_default();
        if memos.get(key) != Some(&memo) {
            memos.insert(key.to_owned(), memo);
            moments::pane_state_changed(self, pane);
        }
    }

    /// Available from `moments::pane_opened` on. A value of an incompatible version is `None`.
    pub fn recall<T: DeserializeOwned>(&self, pane: TerminalId, key: &str) -> Option<T> {
        T::deserialize(&self.memos.panes.get(&pane)?.get(key)?.value).ok()
    }

    /// For state of no one pane. It lasts through a crash or an upgrade.
    pub fn remember_shared(&mut self, key: &str, value: &impl Serialize) {
        if let Some(value) = or_logged(key, to_raw_value(value)) {
            self.memos.shared.insert(key.to_owned(), value);
            moments::shared_memo_changed(self);
        }
    }

    pub fn recall_shared<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.memos.shared.get(key)?.get()).ok()
    }
}

fn or_logged<T>(key: &str, encoded: serde_json::Result<T>) -> Option<T> {
    encoded.inspect_err(|error| log::error!("cannot remember {key}: {error}")).ok()
}
