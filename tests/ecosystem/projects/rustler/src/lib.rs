//! The NIFs of rusty.erl.

use std::collections::HashMap;
use std::sync::Mutex;

use rustler::{Binary, Env, LocalPid, Monitor, NifMap, NifTaggedEnum, OwnedEnv, Resource, ResourceArc};

#[derive(NifMap)]
struct Point {
    x: f64,
    label: String,
}

#[derive(NifTaggedEnum)]
enum Shape {
    Dot,
    Line(Point, Point),
}

#[rustler::nif]
fn reverse(shape: Shape) -> Shape {
    match shape {
        Shape::Dot => Shape::Dot,
        Shape::Line(from, to) => Shape::Line(to, from),
    }
}

#[rustler::nif(schedule = "DirtyCpu")]
fn sums(groups: HashMap<String, Vec<i64>>) -> HashMap<String, i128> {
    groups.into_iter().map(|(name, values)| (name, values.into_iter().map(i128::from).sum())).collect()
}

#[rustler::nif]
fn panics() {
    panic!("on purpose")
}

#[rustler::nif]
fn from_thread(to: LocalPid, text: String) {
    std::thread::spawn(move || OwnedEnv::new().send_and_clear(&to, |_| text.to_uppercase()));
}

struct Store {
    bytes: Vec<u8>,
    owner: Mutex<LocalPid>,
}

#[rustler::resource_impl]
impl Resource for Store {
    fn down(&self, env: Env<'_>, pid: LocalPid, _: Monitor) {
        _ = env.send(&self.owner.lock().unwrap(), ("down", pid));
    }

    fn destructor(self, env: Env<'_>) {
        _ = env.send(&self.owner.lock().unwrap(), "dropped");
    }
}

#[rustler::nif]
fn store(env: Env<'_>, bytes: Binary<'_>, watched: LocalPid) -> ResourceArc<Store> {
    let store = ResourceArc::new(Store { bytes: bytes.to_vec(), owner: Mutex::new(env.pid()) });
    store.monitor(Some(env), &watched);
    store
}

#[rustler::nif]
fn contents(env: Env<'_>, store: ResourceArc<Store>) -> Binary<'_> {
    store.make_binary(env, |store| &store.bytes)
}

rustler::init!("rusty");
