//! The live screen. Another thread talks to the node, so keys work while a large node is being counted.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use purlin_attach::protocol::{Details, Order, Query, Request, Snapshot};
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Constraint, Layout};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{List, ListState, Tabs};
use ratatui::{DefaultTerminal, Frame};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::views::{self, View};
use crate::Result;
use crate::connection::Connection;
use crate::text::visible;

const INTERVAL: Duration = Duration::from_secs(1);
/// A node that takes long to count is left alone for this many times as long.
const REST_FACTOR: u32 = 3;
const ROWS: usize = 500;
const PAGE: u16 = 20;

enum Answer {
    Snapshot(Box<Snapshot>),
    Details(Vec<String>),
    Failure(String),
}

struct Screen {
    pid: u32,
    view: View,
    order: Order,
    filter: String,
    is_typing: bool,
    /// The id and title of the process that is open, and its lines.
    opened: Option<(u64, String, Vec<String>)>,
    snapshot: Snapshot,
    rows: ListState,
    /// None while the node is being asked.
    due: Option<Instant>,
    is_outdated: bool,
}

pub fn run(node: Connection) -> Result<()> {
    let is_ended = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, is_ended.clone())?;
    }
    let result =
        ratatui::try_init().map_err(Into::into).and_then(|terminal| watch(terminal, node, &is_ended));
    ratatui::restore();
    result
}

fn ask(node: &mut Connection, request: &Request) -> Answer {
    let Request::Process(_) = request else {
        return node.ask(request).map_or_else(|error| Answer::Failure(error.to_string()), Answer::Snapshot);
    };
    let section = |(title, lines): (String, Vec<String>)| {
        [title].into_iter().chain(lines.into_iter().map(|line| format!("  {line}"))).chain([String::new()])
    };
    let lines = node.ask::<Details>(request).map(|details| details.into_iter().flat_map(section).collect());
    Answer::Details(lines.unwrap_or_else(|error| vec![error.to_string()]))
}

fn watch(mut terminal: DefaultTerminal, mut node: Connection, is_ended: &AtomicBool) -> Result<()> {
    let mut screen = Screen {
        pid: node.pid,
        view: View::Processes,
        order: Order::Reductions,
        filter: String::new(),
        is_typing: false,
        opened: None,
        snapshot: Snapshot::default(),
        rows: ListState::default().with_selected(Some(0)),
        due: Some(Instant::now()),
        is_outdated: false,
    };
    let ((requests, asked), (answered, answers)) = (mpsc::channel(), mpsc::channel());
    std::thread::spawn(move || asked.iter().try_for_each(|request| answered.send(ask(&mut node, &request))));
    let (mut asked_at, mut has_changed) = (Instant::now(), true);
    while !is_ended.load(Relaxed) {
        if screen.due.take_if(|due| screen.is_outdated || *due <= Instant::now()).is_some() {
            (asked_at, screen.is_outdated) = (Instant::now(), false);
            requests.send(screen.request())?;
        }
        for answer in answers.try_iter() {
            match answer {
                Answer::Snapshot(snapshot) => screen.snapshot = *snapshot,
                Answer::Details(lines) => {
                    screen.opened.iter_mut().for_each(|opened| opened.2.clone_from(&lines))
                }
                Answer::Failure(reason) => return Err(reason.into()),
            }
            screen.due = Some(Instant::now() + INTERVAL.max(REST_FACTOR * asked_at.elapsed()));
            has_changed = true;
        }
        if std::mem::take(&mut has_changed) {
            terminal.draw(|frame| screen.draw(frame))?;
        }
        if event::poll(Duration::from_millis(50))? {
            has_changed = true;
            if matches!(event::read()?, Event::Key(key) if !screen.press(key)) {
                break;
            }
        }
    }
    Ok(())
}

impl Screen {
    fn request(&self) -> Request {
        let (filter, wants_tree) = (self.filter.clone(), self.view == View::Supervision);
        let query = Query { orders: vec![self.order], filter, limit: ROWS, wants_tree };
        self.opened.as_ref().map_or(Request::Snapshot(query), |opened| Request::Process(opened.0))
    }

    /// False ends the program.
    fn press(&mut self, key: KeyEvent) -> bool {
        match key.code {
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => return false,
            KeyCode::Char('q') if !self.is_typing => return false,
            KeyCode::Down => self.rows.select_next(),
            KeyCode::Up => self.rows.select_previous(),
            KeyCode::PageDown => self.rows.scroll_down_by(PAGE),
            KeyCode::PageUp => self.rows.scroll_up_by(PAGE),
            KeyCode::Home => self.rows.select_first(),
            KeyCode::End => self.rows.select_last(),
            other if self.change(other).is_some() => {
                self.rows.select_first();
                self.is_outdated = true;
            }
            _ => (),
        }
        true
    }

    /// None if the key means nothing now.
    fn change(&mut self, key: KeyCode) -> Option<()> {
        let views = View::ALL.len();
        match key {
            KeyCode::Char(letter) if self.is_typing => self.filter.push(letter),
            KeyCode::Backspace if self.is_typing => _ = self.filter.pop(),
            KeyCode::Enter if self.is_typing => self.is_typing = false,
            KeyCode::Esc | KeyCode::Enter if self.opened.is_some() => self.opened = None,
            KeyCode::Esc => (self.filter, self.is_typing) = (String::new(), false),
            KeyCode::Enter => {
                let process = self.view.process(&self.snapshot, self.rows.selected()?)?;
                let title =
                    format!("Process {} {}", process.pid, process.name.as_deref().unwrap_or_default());
                self.opened = Some((process.id, title, Vec::new()));
            }
            KeyCode::Tab | KeyCode::Right => self.show(self.view as usize + 1),
            KeyCode::BackTab | KeyCode::Left => self.show(self.view as usize + views - 1),
            KeyCode::Char(digit @ '1'..='6') => self.show(digit as usize - '1' as usize),
            KeyCode::Char('/') => (self.is_typing, self.opened) = (true, None),
            KeyCode::Char('r') => self.order = Order::Reductions,
            KeyCode::Char('m') => self.order = Order::Memory,
            KeyCode::Char('l') => self.order = Order::Messages,
            KeyCode::Char('p') => self.order = Order::Pid,
            _ => return None,
        }
        Some(())
    }

    fn show(&mut self, view: usize) {
        (self.view, self.opened) = (View::ALL[view % View::ALL.len()], None);
    }

    fn draw(&mut self, frame: &mut Frame<'_>) {
        let one = Constraint::Length(1);
        let [summary, tabs, headings, body, help] =
            frame.area().layout(&Layout::vertical([one, one, one, Constraint::Fill(1), one]));
        frame.render_widget(Line::from(views::summary(self.pid, &self.snapshot)).bold(), summary);
        let titles = View::ALL.map(|view| format!("{} {}", view as usize + 1, view.title()));
        frame.render_widget(Tabs::new(titles).select(self.view as usize).padding("", " ").divider(" "), tabs);
        let mut lines = match &self.opened {
            Some((_, title, lines)) => [title].into_iter().chain(lines).map(|line| visible(line)).collect(),
            None => self.view.lines(&self.snapshot),
        };
        frame.render_widget(Line::from(lines.remove(0)).bold().underlined(), headings);
        frame.render_stateful_widget(
            List::new(lines).highlight_style(Style::new().reversed()),
            body,
            &mut self.rows,
        );
        // An empty list clears the selection.
        self.rows.selected_mut().get_or_insert(0);
        frame.render_widget(Line::from(self.help()).dim(), help);
    }

    fn help(&self) -> String {
        let order = ["reductions", "memory", "mailbox", "pid"][self.order as usize];
        match (&self.opened, visible(&self.filter)) {
            (Some(_), _) => "Esc back   q quit".into(),
            (_, filter) if self.is_typing => format!("Filter: {filter}_   Enter keep   Esc clear"),
            (_, filter) => {
                format!("By {order}: r m l p sort   /{filter} filter   Enter open   Tab view   q quit")
            }
        }
    }
}
