//! Pids, ports, references and funs to and from text.

use purlin_term::identifier::{Identity, printed_node};
use purlin_term::layout::Kind;
use purlin_term::{Heap, Term};
use purlin_vm::{BifResult, Context, bif};

use crate::support::{OrBadarg, require};

fn printed<'a>(term: Term<'_>, fits: bool) -> BifResult<'a, String> {
    require(fits).map(|()| term.to_string())
}

#[bif("erlang:pid_to_list/1", reads)]
fn pid_to_list(term: Term<'_>) -> BifResult<'_, String> {
    printed(term, term.is_pid())
}

#[bif("erlang:port_to_list/1", reads)]
fn port_to_list(term: Term<'_>) -> BifResult<'_, String> {
    printed(term, term.is_port())
}

#[bif("erlang:ref_to_list/1", reads)]
fn ref_to_list(term: Term<'_>) -> BifResult<'_, String> {
    printed(term, term.is_reference())
}

#[bif("erlang:fun_to_list/1", pure)]
fn fun_to_list(term: Term<'_>) -> BifResult<'_, String> {
    printed(term, term.as_fun().is_some())
}

fn parse<'a>(heap: &'a Heap, text: &str, prefix: &str, kind: Kind) -> Option<Term<'a>> {
    let fields = text.strip_prefix(prefix)?.strip_suffix('>').filter(|fields| !fields.contains('+'))?;
    let mut fields = fields.split('.').map(|field| field.parse::<u64>().ok());
    let node = Some(printed_node(fields.next()?? as usize)?);
    let mut identity = Identity { kind, node, numbers: fields.collect::<Option<_>>()? };
    let narrow = identity.numbers.iter().all(|&number| number >> 32 == 0);
    match (kind, identity.numbers.len()) {
        (Kind::ExternalPort, 1) => (),
        (Kind::ExternalPid, 2) if narrow => (),
        (Kind::ExternalRef, 1..=5) if narrow => identity.numbers.reverse(),
        _ => return None,
    }
    identity.to_term(heap)
}

#[bif("erlang:list_to_pid/1", reads)]
fn list_to_pid(cx: &Context, text: String) -> BifResult<'_> {
    parse(cx, &text, "<", Kind::ExternalPid).or_badarg()
}

#[bif("erlang:list_to_port/1", reads)]
fn list_to_port(cx: &Context, text: String) -> BifResult<'_> {
    parse(cx, &text, "#Port<", Kind::ExternalPort).or_badarg()
}

#[bif("erlang:list_to_ref/1", reads)]
fn list_to_ref(cx: &Context, text: String) -> BifResult<'_> {
    parse(cx, &text, "#Ref<", Kind::ExternalRef).or_badarg()
}
