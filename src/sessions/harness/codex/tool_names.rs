//! The tools through which a code-mode script can deliver work.

pub const COMMAND: &str = "exec_command";
pub const INPUT: &str = "write_stdin";
pub const PATCH: &str = "apply_patch";
