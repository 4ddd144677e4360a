//! A production path tracer.
