//! Leaving native code in the middle of a function, by turning its frame into interpreted ones.

use purlin_term::Term;
use smallvec::SmallVec;

use super::dispatch::Next;
use super::stack::{FrameKind, Stack};
use super::{Collection, Context};
use crate::native::{self, Location, Recipe, Site, SiteKind};

impl Context {
    /// Takes over from native code that has just called the exit stub.
    pub(super) fn exit_native(&mut self) -> Next {
        // SAFETY: the stub's return address is on top, and the compiler recorded a site for it.
        let site = unsafe { native::site_at(*self.stack.pointer().cast()) };
        self.stack.pop(1);
        self.rebuild_frames(site);
        let innermost = &site.frames[site.frames.len() - 1];
        match site.kind {
            SiteKind::NeedsHeap(words) => {
                self.collect_with(Collection::Minor, innermost.x as usize, words as usize)
            }
            SiteKind::Yields => {
                self.stack.resume();
                // A call's arguments are all roots, even those that the loop never reads.
                let arguments = self.x.get_mut().iter_mut().take(innermost.function.arity as usize);
                arguments.skip(innermost.x as usize).for_each(|unread| *unread = Term::NIL);
                site.owner.tiering.count_yield(site.owner);
                return Next::Function(innermost.function);
            }
            SiteKind::GuessedWrong => {
                site.state.get().count_wrong_guess();
                site.owner.tiering.count_wrong_guess(site.owner, site.generation);
            }
            SiteKind::Call | SiteKind::Raises => (),
        }
        Next::Return
    }

    /// Turns the native frames that are `unwanted` into interpreted ones, wherever they are in the stack.
    pub(super) fn leave_native_frames(&mut self, unwanted: impl Fn(&Site) -> bool) {
        let former = std::mem::replace(&mut self.stack, Stack::new());
        for frame in former.frames().collect::<Vec<_>>().iter().rev() {
            self.stack.reserve(frame.len + 1);
            // SAFETY: the slots are in the former stack, which is still there.
            (0..frame.len).rev().for_each(|slot| self.stack.push(unsafe { *frame.slots.add(slot).cast() }));
            match frame.kind {
                FrameKind::Interpreted { function, position } => {
                    self.stack.suspend(function, position, frame.len)
                }
                FrameKind::Native(site) if unwanted(site) => self.rebuild_frames(site),
                FrameKind::Native(_) => self.stack.push(frame.return_address as u64),
            }
        }
    }

    /// Replaces the native frame whose slots are on top with suspended interpreted frames, and
    /// restores the registers of the innermost.
    pub(super) fn rebuild_frames(&mut self, site: &Site) {
        let (heap, slots) = (self.unborrowed(), self.stack.pointer().cast::<u64>());
        let word = |location: Location| match location {
            Location::Register(number) => self.machine_registers[number as usize],
            // SAFETY: the slot is in this site's frame.
            Location::Slot(index) => unsafe { *slots.add(index as usize) },
        };
        let mut values = SmallVec::<[Term<'static>; 32]>::new();
        let state = site.state.get();
        for recipe in &state.values {
            let built = |index: &u32| values[*index as usize];
            let value = match recipe {
                // SAFETY: the compiler says that a term is there.
                Recipe::Term(location) => unsafe { Term::from_word(word(*location)) },
                Recipe::Constant(term) => *term,
                Recipe::Float(location) => heap.float(f64::from_bits(word(*location))),
                Recipe::FloatConstant(value) => heap.float(*value),
                Recipe::Cons(head, tail) => heap.cons(built(head), built(tail)),
                Recipe::Word(location) => heap.make(word(*location)),
                Recipe::WordConstant(value) => heap.make(*value),
                Recipe::Object(kind, fields) => heap.object(*kind, fields.len(), fields.iter().map(built)),
                Recipe::Updated(source, changes) => {
                    let kind = built(source).kind().expect("only an object is updated");
                    heap.object_changed(kind, built(source).fields_of(kind).unwrap_or_default(), |fields| {
                        changes.iter().for_each(|(index, value)| fields[*index as usize] = built(value))
                    })
                }
                Recipe::Computed(operator, left, right) => operator
                    .call(heap, &[built(left), built(right)])
                    .ok()
                    .expect("the operands are modest integers"),
                Recipe::Fun(callable, captured) => heap.fun(callable, captured.iter().map(built)),
            };
            values.push(value);
        }

        self.stack.pop(site.frame_words as usize);
        let mut registers = state.registers.iter().map(|&index| values[index as usize]);
        for frame in &site.frames {
            self.stack.reserve(frame.y as usize);
            registers.by_ref().take(frame.y as usize).for_each(|value| self.stack.push(value.word()));
            self.stack.suspend(frame.function, frame.position, frame.y as usize);
            self.x
                .get_mut()
                .iter_mut()
                .take(frame.x as usize)
                .zip(&mut registers)
                .for_each(|(slot, value)| *slot = value);
            let floats = self.floats.iter_mut().take(frame.floats as usize);
            floats.zip(&mut registers).for_each(|(slot, value)| *slot = value.as_float().unwrap_or_default());
        }
    }
}
