//! A listing as text with its source lines, or as a graph for Graphviz.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use purlin_attach::protocol::{Line, Location};

use super::machine::disassemble;
use crate::text::visible;

/// The source files that can be found.
pub struct Sources {
    directory: PathBuf,
    files: HashMap<String, Vec<String>>,
}

impl Sources {
    pub fn beside(file: &Path) -> Sources {
        Sources { directory: file.parent().map(PathBuf::from).unwrap_or_default(), files: HashMap::new() }
    }

    fn quote(&mut self, location: &Location) -> String {
        let lines = self.files.entry(location.file.clone()).or_insert_with(|| {
            let (path, directory) = (Path::new(&location.file), &self.directory);
            let name = path.file_name().unwrap_or_default();
            let paths = [path.into(), directory.join(name), directory.join("../src").join(name)];
            let bytes = paths.iter().filter(|path| path.is_file()).find_map(|path| std::fs::read(path).ok());
            let bytes = bytes.unwrap_or_default();
            String::from_utf8_lossy(&bytes)
                .trim_start_matches('\u{feff}')
                .lines()
                .map(|line| line.trim().replace('\t', " "))
                .collect()
        });
        let text = lines.get((location.line as usize).wrapping_sub(1)).unwrap_or(&location.function);
        format!("% {}  {text}", short(location))
    }
}

fn short(Location { file, line, .. }: &Location) -> String {
    format!("{}:{line}", file.rsplit('/').next().unwrap_or(file))
}

fn texts(line: &Line, sources: &mut Sources) -> Vec<String> {
    let texts = match line {
        Line::Title(title) => vec![String::new(), format!("== {title}")],
        Line::Note(None, note) => vec![format!("note: {note}")],
        Line::Note(Some(location), note) => vec![format!("note: {}: {note}", short(location))],
        Line::Source(location) => vec![format!("  {}", sources.quote(location))],
        Line::Block { heading, .. } => vec![heading.clone()],
        Line::Code(code) => vec![format!("    {code}")],
        Line::Machine { offset, bytes, names } => disassemble(*offset, bytes, names),
    };
    texts.iter().map(|text| visible(text.trim_end())).collect()
}

pub fn text(lines: &[Line], sources: &mut Sources) -> String {
    let all = lines.iter().flat_map(|line| texts(line, sources)).skip_while(String::is_empty);
    all.map(|text| text + "\n").collect()
}

/// Each listing is a cluster of blocks.
pub fn graph(lines: &[Line], sources: &mut Sources) -> String {
    let mut label = |lines: &[Line]| -> String {
        let texts = lines.iter().flat_map(|line| texts(line, sources));
        texts
            .map(|text| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;") + "\\l")
            .collect()
    };
    let mut dot = String::from("digraph {\n  fontname=monospace\n  node [shape=box fontname=monospace]\n");
    for (cluster, listing) in lines.chunk_by(|_, next| !matches!(next, Line::Title(_))).enumerate() {
        let mut blocks = listing.chunk_by(|_, next| !matches!(next, Line::Block { .. }));
        let title = label(blocks.next().unwrap_or_default());
        _ = writeln!(dot, "  subgraph cluster_{cluster} {{\n    label=\"{title}\"");
        for (number, block) in blocks.enumerate() {
            _ = writeln!(dot, "    n{cluster}_{number} [label=\"{}\"]", label(block));
            if let Line::Block { successors, .. } = &block[0] {
                successors
                    .iter()
                    .for_each(|next| _ = writeln!(dot, "    n{cluster}_{number} -> n{cluster}_{next}"));
            }
        }
        dot += "  }\n";
    }
    dot + "}\n"
}
