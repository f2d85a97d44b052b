//! Plain text for a terminal.

use std::io::{self, ErrorKind, Write};

/// Spells out the characters that a terminal would obey, or that XML cannot hold.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let turns_text = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match character.is_control() || turns_text || matches!(character, '\u{fffe}' | '\u{ffff}') {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown
}

pub fn bytes(count: u64) -> String {
    let unit = count.max(1).ilog(1024).min(4);
    match unit {
        0 => format!("{count} B"),
        _ => format!(
            "{:.1} {}iB",
            count as f64 / 1024_f64.powi(unit as i32),
            ["K", "M", "G", "T"][unit as usize - 1]
        ),
    }
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// A heading that starts with `>` is that of a column of figures.
pub fn columns(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>, widest: usize) -> Vec<String> {
    let clipped = |cell: &String| {
        let mut cell = visible(cell);
        if cell.chars().count() > widest {
            cell = cell.chars().take(widest - 1).chain(['…']).collect();
        }
        cell
    };
    let first = headings.iter().map(|heading| heading.trim_start_matches('>').to_owned()).collect();
    let rows: Vec<Vec<_>> =
        [first].into_iter().chain(rows.into_iter().map(|row| row.iter().map(clipped).collect())).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..headings.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).zip(headings).map(|((cell, &width), heading)| {
            if heading.starts_with('>') { format!("{cell:>width$}  ") } else { format!("{cell:width$}  ") }
        });
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
