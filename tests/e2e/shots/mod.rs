//! Screenshots, attachments and the daily log.
