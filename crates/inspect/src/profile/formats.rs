//! The files that a profile can be written as.

use std::collections::BTreeMap;
use std::path::Path;

use inferno::flamegraph;
use serde_json::json;

use super::totals::Profile;
use crate::Result;
use crate::text::visible;

#[derive(Clone, Copy)]
pub enum Format {
    FlameGraph,
    Folded,
    Speedscope,
}

impl Format {
    pub fn of(path: &Path) -> Result<Format> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => Ok(Format::FlameGraph),
            Some("folded" | "txt") => Ok(Format::Folded),
            Some("json") => Ok(Format::Speedscope),
            _ => Err("the name must end in .svg, .folded, .txt or .json".into()),
        }
    }

    pub fn render(self, profile: &Profile) -> Result<Vec<u8>> {
        match self {
            Format::FlameGraph => flame_graph(profile),
            Format::Folded => Ok(folded(profile).into()),
            Format::Speedscope => Ok(speedscope(profile).into()),
        }
    }
}

/// Counts are microseconds. The format has no way to escape its separator, so that is spelled out.
fn folded(profile: &Profile) -> String {
    let mut text = String::new();
    for (process, part) in profile.parts() {
        for (stack, time) in &part.stacks {
            let names: Vec<_> =
                process.iter().chain(stack).map(|name| visible(name).replace(';', "\\x3b")).collect();
            text += &format!("{} {}\n", names.join(";"), time.div_ceil(1000));
        }
    }
    text
}

fn flame_graph(profile: &Profile) -> Result<Vec<u8>> {
    let (mut options, mut svg, stacks) = (flamegraph::Options::default(), Vec::new(), folded(profile));
    (options.title, options.count_name, options.hash) = ("Purlin profile".into(), "µs".into(), true);
    options.text_truncate_direction = flamegraph::TextTruncateDirection::Right;
    let drawn = flamegraph::from_lines(&mut options, stacks.lines(), &mut svg);
    // With no samples, the picture says so.
    drawn.or_else(|error| if stacks.is_empty() { Ok(()) } else { Err(error) })?;
    Ok(svg)
}

fn speedscope(profile: &Profile) -> String {
    let (mut frames, mut indexes, mut profiles) = (Vec::new(), BTreeMap::new(), Vec::new());
    for (process, part) in profile.parts() {
        for (name, function) in &part.functions {
            indexes.entry(name).or_insert_with(|| {
                let placed = |(file, line): &(String, u32)| json!({"name": name, "file": file, "line": line});
                frames.push(function.place().map_or_else(|| json!({"name": name}), placed));
                frames.len() - 1
            });
        }
        let samples: Vec<Vec<_>> =
            part.stacks.keys().map(|stack| stack.iter().map(|name| indexes[name]).collect()).collect();
        profiles.push(json!({
            "type": "sampled",
            "name": process.as_deref().unwrap_or("all processes"),
            "unit": "nanoseconds",
            "startValue": 0,
            "endValue": part.time,
            "samples": samples,
            "weights": part.stacks.values().collect::<Vec<_>>(),
        }));
    }
    let schema = "https://www.speedscope.app/file-format-schema.json";
    json!({"$schema": schema, "exporter": "purlin", "shared": {"frames": frames}, "profiles": profiles})
        .to_string()
}
