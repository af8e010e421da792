mod event;
mod harness;
mod hash;
mod json;
mod work;
