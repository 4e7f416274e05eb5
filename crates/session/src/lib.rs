//! Workspaces, tabs, panes and layouts as plain data.
