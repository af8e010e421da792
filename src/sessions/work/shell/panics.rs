//! Catches the panics that a dependency is known for, without a word on standard error.

use std::cell::Cell;
use std::panic::{self, UnwindSafe};
use std::sync::Once;

thread_local! {
    static EXPECTED: Cell<bool> = const { Cell::new(false) };
}

/// Returns `None` if `call` panics. The message is dropped, since it may quote a log. Panics on
/// other threads, and outside `call`, are still reported.
pub fn silenced<T>(call: impl FnOnce() -> T + UnwindSafe) -> Option<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !EXPECTED.get() {
                report(info);
            }
        }));
    });
    let before = EXPECTED.replace(true);
    let outcome = panic::catch_unwind(call);
    EXPECTED.set(before);
    outcome.ok()
}
