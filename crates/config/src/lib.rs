//! The settings, key map and themes of config.toml.
