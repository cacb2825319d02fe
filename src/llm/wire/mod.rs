//! The wire formats that pim speaks itself.
