//! Loading a user's YAML within limits.

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::{ScanError, Yaml, YamlLoader};

/// How deep mappings and lists may be nested.
pub const MAX_DEPTH: usize = 16;

/// The first document that is a mapping, if there is one. An error completes a sentence about the file.
pub fn load_mapping(text: &str) -> Result<Option<Yaml>, String> {
    check_limits(text)?;
    Ok(YamlLoader::load_from_str(text).map_err(not_yaml)?.into_iter().find(Yaml::is_hash))
}

/// Refuses deep nesting and aliases. Loading copies what an alias names, so a few lines could fill the memory.
fn check_limits(text: &str) -> Result<(), String> {
    let mut parser = Parser::new_from_str(text);
    let mut depth = 0;
    loop {
        let (event, _position) = parser.next_token().map_err(not_yaml)?;
        match event {
            Event::StreamEnd => return Ok(()),
            Event::Alias(_) => return Err("has an alias, which Clutch does not read".into()),
            Event::MappingStart(..) | Event::SequenceStart(..) if depth == MAX_DEPTH => {
                return Err(format!("is nested more than {MAX_DEPTH} deep"));
            }
            Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
    }
}

fn not_yaml(cause: ScanError) -> String {
    format!("is not YAML ({cause})")
}
