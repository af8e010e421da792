//! Arm names, posteriors and the policy. Pure: the clock and the random source are passed in.

pub mod names;
