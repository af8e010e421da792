//! Tests of the real binary, each in a scratch home of its own.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod support;

mod accounts;
mod alarms;
mod config;
mod coverage;
mod damage;
mod dashboard;
mod demo;
mod doctor;
mod drift;
mod events;
mod examples;
mod exchange;
mod faults;
mod forward_only;
mod grade;
mod hooks;
mod judge;
mod launch;
mod layers;
mod learning;
mod lesson_effects;
mod lessons;
mod lifecycle;
mod metrics;
mod model;
mod moving;
mod opencode;
mod outcomes;
mod overrides;
mod pi;
mod policy;
mod protocol;
mod readme;
mod real_shapes;
mod reflog;
mod renames;
mod report;
mod revisions;
mod selecting;
mod service;
mod stores;
mod terminal;

mod claude_code;

mod codex;

mod copilot;
mod gemini;

mod gptme;
