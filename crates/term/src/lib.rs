//! The terminal core of muster: bytes to grid and scrollback, keys and mouse to bytes.
