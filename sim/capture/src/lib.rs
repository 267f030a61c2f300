//! Writes a host trace as a folder with a script.
