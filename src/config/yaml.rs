//! YAML within limits. The library recurses for each level, and copies all that an alias stands for.

use std::collections::HashMap;

use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, ScanError, Yaml, YamlLoader};

use crate::os::input::MOST_TEXT_BYTES;
use crate::protocol::nesting::DEEPEST;

/// The first document in `text`.
pub fn parse(text: &str) -> Result<Yaml, ScanError> {
    check_limits(text)?;
    Ok(YamlLoader::load_from_str(text)?.into_iter().next().unwrap_or(Yaml::Null))
}

fn check_limits(text: &str) -> Result<(), ScanError> {
    let mut parser = Parser::new_from_str(text);
    // Each open list or map has its anchor, and the size at its start.
    let (mut size, mut open, mut anchored) = (0, Vec::new(), HashMap::new());
    loop {
        let ((event, place), before) = (parser.next_token()?, size);
        size += size_of::<Yaml>();
        match event {
            Event::StreamEnd => return Ok(()),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => open.push((anchor, before)),
            Event::SequenceEnd | Event::MappingEnd => {
                anchored.extend(open.pop().map(|(anchor, start)| (anchor, size - start)));
            }
            Event::Scalar(text, _, anchor, _) => {
                size += text.len();
                anchored.insert(anchor, size - before);
            }
            Event::Alias(anchor) => size += anchored.get(&anchor).unwrap_or(&0),
            _ => {}
        }
        if open.len() > DEEPEST {
            return Err(ScanError::new(place, &format!("it nests deeper than {DEEPEST} levels")));
        }
        if size > MOST_TEXT_BYTES {
            return Err(ScanError::new(place, &format!("it expands to more than {} MiB", MOST_TEXT_BYTES >> 20)));
        }
    }
}
