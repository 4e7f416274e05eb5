//! The tree of splits in one tab.

use serde::{Deserialize, Serialize};

use crate::{Arrangement, Direction, Rect, Split, SplitArea, TerminalId};

/// The first side's share of a split, from 0.1 to 0.9.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "f64")]
pub struct Ratio(f64);

impl Ratio {
    pub const HALF: Self = Self(0.5);

    pub fn get(self) -> f64 {
        self.0
    }
}

impl From<f64> for Ratio {
    fn from(share: f64) -> Self {
        // Rounded, so that steps of 0.05 add up to what people expect.
        if share.is_nan() { Self::HALF } else { Self((share.clamp(0.1, 0.9) * 1e6).round() / 1e6) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    First,
    Second,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    Pane(TerminalId),
    Split { direction: Split, ratio: Ratio, first: Box<Layout>, second: Box<Layout> },
}

impl Layout {
    /// Deeper trees would overrun the nesting that JSON readers accept.
    pub const MAX_DEPTH: usize = 40;

    pub fn panes(&self) -> Vec<TerminalId> {
        match self {
            Self::Pane(id) => vec![*id],
            Self::Split { first, second, .. } => [first.panes(), second.panes()].concat(),
        }
    }

    pub fn first_pane(&self) -> TerminalId {
        match self {
            Self::Pane(id) => *id,
            Self::Split { first, .. } => first.first_pane(),
        }
    }

    pub fn path_to(&self, pane: TerminalId) -> Option<Vec<Side>> {
        match self {
            Self::Pane(id) => (*id == pane).then(Vec::new),
            Self::Split { first, second, .. } => {
                let via = |side, child: &Self| Some([vec![side], child.path_to(pane)?].concat());
                via(Side::First, first).or_else(|| via(Side::Second, second))
            }
        }
    }

    fn at(&mut self, path: &[Side]) -> Option<&mut Self> {
        match (path.split_first(), self) {
            (None, node) => Some(node),
            (Some((Side::First, rest)), Self::Split { first, .. }) => first.at(rest),
            (Some((Side::Second, rest)), Self::Split { second, .. }) => second.at(rest),
            (Some(_), Self::Pane(_)) => None,
        }
    }

    /// Puts `new` beside `target`, which keeps `ratio` of its room.
    pub fn split(
        &mut self,
        target: TerminalId,
        new: TerminalId,
        direction: Split,
        ratio: Ratio,
    ) -> Option<()> {
        let path = self.path_to(target).filter(|path| path.len() < Self::MAX_DEPTH)?;
        let (first, second) = (Box::new(Self::Pane(target)), Box::new(Self::Pane(new)));
        *self.at(&path)? = Self::Split { direction, ratio, first, second };
        Some(())
    }

    /// Gives a pane's room to its sibling, and names a pane there. The only pane can't be removed.
    pub fn remove(&mut self, pane: TerminalId) -> Option<TerminalId> {
        let mut path = self.path_to(pane)?;
        let side = path.pop()?;
        let parent = self.at(&path)?;
        let sibling = if side == Side::First { Side::Second } else { Side::First };
        *parent = parent.at(&[sibling])?.clone();
        let heirs = parent.panes();
        if side == Side::First { heirs.first().copied() } else { heirs.last().copied() }
    }

    pub fn swap(&mut self, one: TerminalId, other: TerminalId) -> Option<()> {
        let (one_path, other_path) = (self.path_to(one)?, self.path_to(other)?);
        *self.at(&one_path)? = Self::Pane(other);
        *self.at(&other_path)? = Self::Pane(one);
        Some(())
    }

    pub fn ratio_mut(&mut self, path: &[Side]) -> Option<&mut Ratio> {
        match self.at(path)? {
            Self::Split { ratio, .. } => Some(ratio),
            Self::Pane(_) => None,
        }
    }

    /// Moves the pane's divider on that side, or else the opposite one. Says whether it moved.
    pub fn resize(&mut self, pane: TerminalId, direction: Direction, step: f64) -> bool {
        let path = self.path_to(pane).unwrap_or_default();
        let crossing: Vec<usize> = (0..path.len())
            .rev()
            .filter(|&depth| matches!(self.at(&path[..depth]), Some(Self::Split { direction: split, .. }) if *split == direction.axis()))
            .collect();
        let facing = crossing.iter().find(|&&depth| path[depth] != direction.side());
        let Some(ratio) =
            facing.or(crossing.first()).and_then(|&depth| self.ratio_mut(&path[..depth]))
        else {
            return false;
        };
        let moved =
            Ratio::from(ratio.get() + if direction.side() == Side::First { -step } else { step });
        std::mem::replace(ratio, moved) != moved
    }

    pub fn arrange(&self, area: Rect) -> Arrangement {
        let mut arrangement = Arrangement::default();
        self.arrange_into(area, Vec::new(), &mut arrangement);
        arrangement
    }

    fn arrange_into(&self, rect: Rect, path: Vec<Side>, into: &mut Arrangement) {
        match self {
            Self::Pane(id) => into.panes.push((*id, rect)),
            Self::Split { direction, ratio, first, second } => {
                let halves = rect.divide(*direction, *ratio);
                let below = |side| [path.as_slice(), &[side]].concat();
                into.splits.push(SplitArea {
                    path: path.clone(),
                    direction: *direction,
                    ratio: *ratio,
                    rect,
                });
                first.arrange_into(halves.0, below(Side::First), into);
                second.arrange_into(halves.1, below(Side::Second), into);
            }
        }
    }
}
