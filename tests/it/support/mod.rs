mod home;

pub use home::{Home, fixture, grade, grade_one};
