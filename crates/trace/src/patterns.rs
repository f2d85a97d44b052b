//! Trace patterns: which functions each session traces, and how.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use purlin_term::{Atom, Term, atom};
use purlin_vm::code::watch::{self, Watch};
use purlin_vm::code::{self, Function, Module};
use purlin_vm::{BifResult, Context, Raise, bif, scheduler};

use crate::control::bad_option;
use crate::match_spec::{self, Filter};
use crate::profile::Profile;
use crate::session::{self, Session};
use crate::tracer::Tracer;

/// What one session wants of one function. `global` excludes the rest.
#[derive(Clone, Default)]
pub struct Pattern {
    pub global: Option<Filter>,
    pub local: Option<Filter>,
    pub meta: Option<(Tracer, Filter)>,
    /// Set by the first call that finds it so.
    pub is_meta_tracer_gone: Arc<AtomicBool>,
    /// By [`Measure`](crate::profile::Measure).
    pub profiles: [Option<Arc<Profile>>; 3],
}

pub type Patterns = Arc<[(Arc<Session>, Pattern)]>;

/// The patterns of the current version of a module, by function.
struct Traced {
    module: Arc<Module>,
    functions: HashMap<u32, Patterns>,
}

static TRACED: LazyLock<RwLock<HashMap<Atom, Traced>>> = LazyLock::new(Default::default);
/// Held from reading the code table to changing `TRACED`.
static CHANGING: Mutex<()> = Mutex::new(());

pub fn any() -> bool {
    !TRACED.read().is_empty()
}

pub fn of(function: &Function) -> Option<Patterns> {
    let all = TRACED.read();
    let traced =
        all.get(&function.module().name).filter(|traced| std::ptr::eq(&*traced.module, function.module()))?;
    traced.functions.get(&function.index).cloned()
}

impl Pattern {
    pub fn is_empty(&self) -> bool {
        self.watch() == Watch::Nobody
    }

    /// Whether the meta tracer is still there.
    pub fn check_meta_tracer(&self, cx: &Context, tracer: &Tracer) -> bool {
        if !tracer.is_alive(cx, cx.process().pid.term()) {
            self.is_meta_tracer_gone.store(true, Relaxed);
        }
        !self.is_meta_tracer_gone.load(Relaxed)
    }

    fn watch(&self) -> Watch {
        match &self.profiles {
            [count, ..] if count.is_some() || self.meta.is_some() => Watch::Everybody,
            [_, None, None] if self.global.is_none() && self.local.is_none() => Watch::Nobody,
            _ => Watch::Observed,
        }
    }

    /// A copy that counts on its own.
    fn fresh(&self) -> Pattern {
        Pattern {
            profiles: self.profiles.each_ref().map(|profile| profile.as_ref().map(|_| Arc::default())),
            ..self.clone()
        }
    }
}

enum Action {
    Set(Filter),
    Clear,
    Restart,
    Pause,
}

/// The arguments of `trace_pattern`, apart from what it applies to.
struct Change {
    action: Action,
    is_global: bool,
    is_local: bool,
    meta: Option<Tracer>,
    measures: [bool; 3],
}

impl Change {
    fn parse(cx: &Context, session: &Session, action: Action, options: Term<'_>) -> Option<Change> {
        let mut change =
            Change { action, is_global: false, is_local: false, meta: None, measures: [false; 3] };
        for option in options.as_list()? {
            match (option.as_atom().map(Atom::text), option.as_tuple()) {
                (Some("global"), _) => change.is_global = true,
                (Some("local"), _) => change.is_local = true,
                (Some("meta"), _) => {
                    let caller = Tracer::Receiver(cx.process().pid.into());
                    change.meta = change.meta.or(session.tracer.clone()).or(Some(caller));
                }
                (Some(name), _) => {
                    change.measures[crate::profile::NAMES.iter().position(|&known| known == name)?] = true
                }
                (_, Some([tag, tracer @ ..])) if *tag == atom!("meta") && session.tracer.is_none() => {
                    change.meta = Some(Tracer::from_parts(tracer)?)
                }
                _ => return None,
            }
        }
        let has_other = change.is_local || change.meta.is_some() || change.measures.contains(&true);
        (!(has_other && change.is_global)).then_some(Change { is_global: !has_other, ..change })
    }

    /// Whether the action makes sense with the options.
    fn is_coherent(&self) -> bool {
        let takes_filter = self.is_global || self.is_local || self.meta.is_some();
        match &self.action {
            Action::Restart | Action::Pause => !takes_filter,
            Action::Set(filter) => takes_filter || filter.is_any(),
            Action::Clear => true,
        }
    }

    fn apply(&self, pattern: &mut Pattern) {
        let filter = if let Action::Set(filter) = &self.action { Some(filter.clone()) } else { None };
        if filter.is_some() {
            *pattern =
                if self.is_global { Pattern::default() } else { Pattern { global: None, ..pattern.clone() } };
        }
        if self.is_global {
            pattern.global = filter.clone();
        }
        if self.is_local {
            pattern.local = filter.clone();
        }
        if let Some(tracer) = &self.meta {
            pattern.is_meta_tracer_gone = Arc::default();
            pattern.meta = filter.map(|filter| (tracer.clone(), filter));
        }
        for (profile, _) in pattern.profiles.iter_mut().zip(self.measures).filter(|pair| pair.1) {
            match self.action {
                Action::Set(_) => *profile = Some(Arc::default()),
                Action::Clear => *profile = None,
                Action::Restart => *profile = profile.as_ref().map(|_| Arc::default()),
                Action::Pause => profile.iter().for_each(|profile| profile.is_paused.store(true, Relaxed)),
            }
        }
    }
}

/// Changes a session's patterns for some functions of each module. True if one is newly watched.
fn edit(session: &Arc<Session>, targets: &[(Arc<Module>, Vec<u32>)], change: impl Fn(&mut Pattern)) -> bool {
    let (mut all, mut watches) = (TRACED.write(), Vec::new());
    for (module, indexes) in targets {
        let new = || Traced { module: module.clone(), functions: HashMap::default() };
        let traced = all.entry(module.name).or_insert_with(new);
        if !Arc::ptr_eq(&traced.module, module) {
            std::mem::replace(traced, new()).release();
        }
        for &index in indexes {
            let mut patterns =
                traced.functions.remove(&index).map_or_else(Vec::new, |patterns| patterns.to_vec());
            let own = patterns.iter().position(|entry| entry.0.is(session));
            let mut pattern = own.map(|own| patterns.remove(own).1).unwrap_or_default();
            change(&mut pattern);
            patterns.extend((!pattern.is_empty() && session.is_alive()).then(|| (session.clone(), pattern)));
            let watch = patterns.iter().map(|entry| entry.1.watch()).max();
            traced.functions.extend(watch.map(|_| (index, patterns.into())));
            watches.push((&module.functions[index as usize], watch.unwrap_or(Watch::Nobody)));
        }
    }
    all.retain(|_, traced| !traced.functions.is_empty());
    drop(all);
    session::refresh();
    watch::set(watches)
}

impl Traced {
    fn release(self) {
        watch::set(
            self.functions.keys().map(|&index| (&self.module.functions[index as usize], Watch::Nobody)),
        );
    }
}

/// The functions that a global pattern, or any other, can apply to.
fn candidates(module: &Module, is_global: bool) -> Vec<u32> {
    match is_global {
        true => module.exports.iter().map(|export| export.1 as u32).collect(),
        false => (0..module.functions.len() as u32).collect(),
    }
}

pub fn remove_session(session: &Arc<Session>) {
    let _changing = CHANGING.lock();
    let traced = |traced: &Traced| (traced.module.clone(), traced.functions.keys().copied().collect());
    let targets: Vec<_> = TRACED.read().values().map(traced).collect();
    edit(session, &targets, |pattern| *pattern = Pattern::default());
}

/// Follows the loading or deleting of a module: old code loses its patterns, and new code gets those for `on_load`.
pub fn code_replaced(name: Atom) {
    let _changing = CHANGING.lock();
    let former = TRACED.write().remove(&name);
    if let Some(former) = former {
        former.release();
        session::refresh();
    }
    for session in session::all().iter() {
        let wanted = session.settings.read().on_load.clone();
        if let Some(module) = (!wanted.is_empty()).then(|| code::current(name)).flatten() {
            let indexes = candidates(&module, wanted.global.is_some());
            edit(session, &[(module, indexes)], |pattern| *pattern = wanted.fresh());
        }
    }
}

/// None unless the wildcards come last.
fn select(functions: Term<'_>, is_global: bool) -> Option<Vec<(Arc<Module>, Vec<u32>)>> {
    let (module, name, arity) = functions.decode::<(Atom, Atom, Term<'_>)>()?;
    let arity = if arity == atom!("_") { None } else { Some(arity.as_small()?) };
    let name = Some(name).filter(|&name| name != atom!("_") || arity.is_some());
    let modules = match name {
        None if module == atom!("_") => {
            code::all_versions().into_iter().filter_map(|(_, versions)| versions.current).collect()
        }
        _ if module == atom!("_") || name == Some(atom!("_")) => return None,
        _ => Vec::from_iter(code::current(module)),
    };
    let matching = |module: Arc<Module>| {
        let mut indexes = candidates(&module, is_global);
        indexes.retain(|&index| {
            let function = &module.functions[index as usize];
            name.is_none_or(|name| name == function.name)
                && arity.is_none_or(|arity| arity == function.arity.into())
        });
        (module, indexes)
    };
    Some(modules.into_iter().map(matching).collect())
}

#[bif("erts_internal:trace_pattern/3")]
fn trace_pattern<'a>(
    cx: &'a Context,
    what: Term<'a>,
    spec: Term<'a>,
    options: Term<'a>,
) -> BifResult<'a, usize> {
    set_pattern(cx, session::find(None)?, what, spec, options)
}

#[bif("erts_internal:trace_pattern/4")]
fn trace_pattern_in<'a>(
    cx: &'a Context,
    session: Term<'a>,
    what: Term<'a>,
    spec: Term<'a>,
    options: Term<'a>,
) -> BifResult<'a, usize> {
    set_pattern(cx, session::find(Some(session))?, what, spec, options)
}

fn set_pattern<'a>(
    cx: &'a Context,
    session: Arc<Session>,
    what: Term<'a>,
    spec: Term<'a>,
    options: Term<'a>,
) -> BifResult<'a, usize> {
    let event = what.as_atom().map(Atom::text);
    let action = match (spec.as_atom().map(Atom::text), event) {
        (Some("true"), _) => Action::Set(Filter::ANY),
        (Some("false"), _) => Action::Clear,
        (Some("restart"), _) => Action::Restart,
        (Some("pause"), _) => Action::Pause,
        (_, Some("send")) => Action::Set(Filter::compile(spec, match_spec::for_sending)?),
        (_, Some("receive")) => Action::Set(Filter::compile(spec, match_spec::for_receiving)?),
        _ => Action::Set(Filter::compile(spec, match_spec::for_calls)?),
    };
    let change = Change::parse(cx, &session, action, options).ok_or_else(bad_option)?;
    if !change.is_coherent() {
        return Err(Raise::BADARG.because(atom!("call_count").term()));
    }
    match event {
        Some("on_load") => {
            change.apply(&mut session.settings.write().on_load);
            Ok(0)
        }
        Some(event @ ("send" | "receive")) if options.is_nil() => {
            let mut settings = session.settings.write();
            *(if event == "send" { &mut settings.send } else { &mut settings.receive }) =
                if let Action::Set(filter) = change.action { Some(filter) } else { None };
            Ok(1)
        }
        _ => {
            let _changing = CHANGING.lock();
            let targets = select(what, change.is_global).ok_or(Raise::BADARG)?;
            if change.is_global && matches!(change.action, Action::Set(_)) {
                // Even a function that is not exported loses its other patterns.
                let all = select(what, false).unwrap_or_default();
                edit(&session, &all, |pattern| {
                    *pattern = Pattern { global: pattern.global.take(), ..Pattern::default() }
                });
            }
            let count = targets.iter().map(|target| target.1.len()).sum();
            let is_measured = count > 0 && change.measures.contains(&true);
            if !edit(&session, &targets, |pattern| change.apply(pattern)) && !is_measured {
                return Ok(count);
            }
            // Other processes leave their native code, and former counters, when their time slices end.
            Err(cx.wait_for_answer(|caller| {
                scheduler::after_epoch(move || caller.respond(move |cx| Ok(cx.make(count))))
            }))
        }
    }
}
