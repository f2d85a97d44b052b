//! The interpreter. It runs cold code, records profiles, and is where native code goes when in doubt.

use std::sync::atomic::Ordering;

use purlin_term::callable::CallableName;
use purlin_term::layout::Kind;
use purlin_term::{Term, atom, order};

use super::collect::is_stressed;
use super::dispatch::{Next, Step};
use super::stack::Caller;
use super::{Collection, Context, sampling};
use crate::bif::Arguments;
use crate::code::bytecode::*;
use crate::code::{Function, profile, watch};
use crate::instructions::errors::tagged;
use crate::instructions::record_arguments;
use crate::{Class, Raise, native};

/// Whether a term passes a type test.
#[inline(always)]
pub fn passes(test: TypeTest, term: Term<'_>) -> bool {
    match test {
        TypeTest::Atom => term.is_atom(),
        TypeTest::Binary => term.is_binary(),
        TypeTest::Bitstring => term.is_bitstring(),
        TypeTest::Boolean => term.as_bool().is_some(),
        TypeTest::Cons => term.is_cons(),
        TypeTest::Float => term.as_float().is_some(),
        TypeTest::Function => term.as_fun().is_some(),
        TypeTest::Integer => term.is_integer(),
        TypeTest::List => term.is_list(),
        TypeTest::Map => term.is_map(),
        TypeTest::Nil => term.is_nil(),
        TypeTest::Number => term.is_number(),
        TypeTest::Pid => term.is_pid(),
        TypeTest::Port => term.is_port(),
        TypeTest::Record => term.as_record().is_some(),
        TypeTest::Reference => term.is_reference(),
        TypeTest::Tuple => term.as_tuple().is_some(),
    }
}

#[inline(always)]
fn holds(comparison: Comparison, left: Term<'_>, right: Term<'_>) -> bool {
    match comparison {
        Comparison::Same => order::equal_exact(left, right),
        Comparison::NotSame => !order::equal_exact(left, right),
        Comparison::Less => order::compare(left, right).is_lt(),
        Comparison::GreaterOrEqual => order::compare(left, right).is_ge(),
        Comparison::Equal => order::compare(left, right).is_eq(),
        Comparison::NotEqual => order::compare(left, right).is_ne(),
    }
}

#[inline(always)]
fn select(cases: &[(u64, Position)], key: u64) -> Option<Position> {
    cases.binary_search_by_key(&key, |case| case.0).ok().map(|index| cases[index].1)
}

/// The X registers, the Y registers and the constants of the running function.
///
/// Loaded code is trusted to read only what it has written, and to test before it takes apart.
struct Banks([*mut Term<'static>; 4]);

impl Banks {
    #[inline(always)]
    fn get(&self, operand: Operand) -> Term<'static> {
        // SAFETY: the operand is within its bank.
        unsafe { *self.0[operand.bank_number()].add(operand.index()) }
    }

    #[inline(always)]
    fn set(&self, operand: Operand, value: Term<'static>) {
        // SAFETY: the operand is a register within its bank.
        unsafe { *self.0[operand.bank_number()].add(operand.index()) = value }
    }

    /// Word `index` of the list cell or object that the operand points at.
    #[inline(always)]
    fn field(&self, operand: Operand, index: usize) -> *const Term<'static> {
        ((self.get(operand).word() & !purlin_term::layout::TAG_MASK) as *const Term<'static>)
            .wrapping_add(index)
    }

    #[inline(always)]
    fn load(&self, operand: Operand, index: usize) -> Term<'static> {
        // SAFETY: the code has tested that there is such a field.
        unsafe { *self.field(operand, index) }
    }
}

impl Context {
    /// Runs `function` from `position`, with its `slots` Y registers on top of the stack, and goes on
    /// through calls and returns for as long as they lead to interpreted code.
    #[inline(never)]
    pub(super) fn interpret(
        &mut self,
        mut function: &'static Function,
        mut position: Position,
        mut slots: usize,
    ) -> Step {
        let (cx, profiling, stressed) = (self.unborrowed(), native::is_enabled(), is_stressed());
        let helper_arguments = self.helper_arguments.get().cast::<Term<'static>>();
        let watches_bifs = watch::is_any_bif_watched();
        'function: loop {
            let code = function.code();
            let mut banks = Banks([
                self.registers(),
                self.stack.pointer(),
                code.constants.as_ptr().cast_mut(),
                self.registers(),
            ]);
            let values = |banks: &Banks, span: Span| {
                let banks = Banks(banks.0);
                code.operands[span.range()].iter().map(move |&operand| banks.get(operand))
            };
            let (raise, call) = loop {
                let Instruction { op, profile } = &code.instructions[position as usize];
                position += 1;
                let mut branch = |passed: bool, fail: Position| {
                    if profiling {
                        profile.count(passed);
                    }
                    if !passed {
                        position = fail;
                    }
                };
                match *op {
                    Op::Move { src, dst } => banks.set(dst, banks.get(src)),
                    Op::Swap { first, second } => {
                        let value = banks.get(first);
                        banks.set(first, banks.get(second));
                        banks.set(second, value);
                    }
                    Op::Allocate { slots: count } => {
                        self.reserve_stack(count as usize);
                        (0..count).for_each(|_| self.stack.push(Term::NIL.word()));
                        slots += count as usize;
                        banks.0[Bank::Y as usize] = self.stack.pointer();
                    }
                    Op::Deallocate { slots: count } => {
                        self.stack.pop(count as usize);
                        slots -= count as usize;
                        banks.0[Bank::Y as usize] = self.stack.pointer();
                    }
                    Op::TestHeap { words, live } => {
                        if !cx.has_room(words as usize) || stressed {
                            self.stack.suspend(function, position, slots);
                            self.collect_with(Collection::Minor, live as usize, words as usize);
                            return Ok(Next::Return);
                        }
                    }
                    Op::Jump { to } => position = to,
                    Op::Is { test, src, fail } => {
                        if profiling {
                            profile.record(0, banks.get(src));
                        }
                        branch(passes(test, banks.get(src)), fail);
                    }
                    Op::IsTuple { src, arity, fail } => {
                        branch(
                            banks.get(src).as_tuple().is_some_and(|tuple| tuple.len() == arity as usize),
                            fail,
                        );
                    }
                    Op::IsTaggedTuple { src, arity, tag, fail } => {
                        let tuple = banks.get(src).as_tuple().filter(|tuple| tuple.len() == arity as usize);
                        branch(
                            tuple.and_then(<[_]>::first).is_some_and(|first| first.is(banks.get(tag))),
                            fail,
                        );
                    }
                    Op::IsFunction { src, arity, fail } => {
                        branch(banks.get(src).as_fun().is_some_and(|fun| fun.callable.arity == arity), fail);
                    }
                    Op::Compare { comparison, left, right, fail } => {
                        let (left, right) = (banks.get(left), banks.get(right));
                        if profiling {
                            profile.record(0, left);
                            profile.record(1, right);
                        }
                        branch(holds(comparison, left, right), fail);
                    }
                    Op::SelectValue { src, cases, fail } => {
                        position = select(&code.cases[cases.range()], banks.get(src).word()).unwrap_or(fail);
                        profiling.then(|| code.instructions[position as usize].profile.count_arrival());
                    }
                    Op::SelectArity { src, cases, fail } => {
                        let arity = banks.get(src).as_tuple().map(|tuple| tuple.len() as u64);
                        position =
                            arity.and_then(|arity| select(&code.cases[cases.range()], arity)).unwrap_or(fail);
                        profiling.then(|| code.instructions[position as usize].profile.count_arrival());
                    }
                    Op::GetList { src, head, tail } => {
                        let cell = (banks.load(src, 0), banks.load(src, 1));
                        banks.set(head, cell.0);
                        banks.set(tail, cell.1);
                    }
                    Op::GetHead { src, dst } => banks.set(dst, banks.load(src, 0)),
                    Op::GetTail { src, dst } => banks.set(dst, banks.load(src, 1)),
                    Op::GetElement { src, index, dst } => banks.set(dst, banks.load(src, 1 + index as usize)),
                    Op::Cons { head, tail, dst } => banks.set(dst, cx.cons(banks.get(head), banks.get(tail))),
                    Op::Tuple { elements, dst } => {
                        banks.set(dst, cx.tuple_from(elements.len as usize, values(&banks, elements)))
                    }
                    Op::UpdateTuple { src, updates, dst, .. } => {
                        let updated = cx.object_changed(
                            Kind::Tuple,
                            banks.get(src).as_tuple().unwrap_or_default(),
                            |fields| {
                                for pair in code.operands[updates.range()].chunks_exact(2) {
                                    fields[banks.get(pair[0]).as_small().unwrap_or(0) as usize] =
                                        banks.get(pair[1]);
                                }
                            },
                        );
                        banks.set(dst, updated);
                    }
                    Op::MakeFun { callable, captured, dst } => {
                        banks.set(dst, cx.fun(callable, values(&banks, captured)))
                    }
                    Op::Helper { .. } | Op::Fail { .. } | Op::Call { .. } | Op::TailCall { .. }
                        if watches_bifs
                            && let Some(next) = self.observe_instruction(function, position - 1) =>
                    {
                        profiling.then(|| profile.count(true));
                        self.stack.suspend(function, position, slots);
                        return Ok(next);
                    }
                    Op::Helper { bif, arguments, dst, fail } => {
                        for (index, value) in values(&banks, arguments).enumerate() {
                            // SAFETY: translation keeps the count below the array's size.
                            unsafe { helper_arguments.add(index).write(value) };
                        }
                        if profiling {
                            // SAFETY: that many have just been written.
                            let all = unsafe {
                                std::slice::from_raw_parts(helper_arguments, arguments.len as usize)
                            };
                            record_arguments(profile, bif, all);
                        }
                        // SAFETY: translation supplies the arguments that the BIF takes.
                        let result = (bif.entry)(cx, unsafe { Arguments::new(helper_arguments) });
                        profiling.then(|| profile.count(result.is_some()));
                        match result {
                            Some(result) => {
                                profiling.then(|| profile.record(profile::RESULT, result));
                                banks.set(dst, result);
                            }
                            None if fail == RAISE => {
                                break (self.take_raise(), Some((bif, cx.list(values(&banks, arguments)))));
                            }
                            None => position = fail,
                        }
                    }
                    Op::Fail { bif, arguments } => {
                        profiling.then(|| profile.count(true));
                        // SAFETY: as for a helper.
                        unsafe {
                            values(&banks, arguments)
                                .enumerate()
                                .for_each(|(index, value)| helper_arguments.add(index).write(value));
                            self.stack.suspend(function, position, slots);
                            (bif.entry)(cx, Arguments::new(helper_arguments));
                        }
                        // SAFETY: those arguments are still there.
                        let arguments = (0..bif.arity).map(|index| unsafe { *helper_arguments.add(index) });
                        let call = (bif.name == "nif_error").then(|| (bif, cx.list(arguments)));
                        return self.throw(self.take_raise().0, call);
                    }
                    Op::Call { callee, arity } | Op::TailCall { callee, arity } => {
                        if sampling::has_tick() {
                            self.report_tick(Some((function, position, slots)));
                        }
                        let next = match callee {
                            Callee::Local(index) => {
                                Next::Function(&function.module().functions[index as usize])
                            }
                            Callee::Export(callable) => Next::Callable(callable),
                            Callee::Bif(bif) => Next::Bif(bif),
                            Callee::Fun => match self.fun_to_call(arity) {
                                Ok(callable) => Next::Callable(callable),
                                Err(raise) => break (raise, None),
                            },
                        };
                        if profiling {
                            self.record_call(profile, callee, next);
                        }
                        if matches!(op, Op::Call { .. }) {
                            self.stack.suspend(function, position, slots);
                        }
                        function = match next {
                            Next::Function(function) => function,
                            Next::Callable(callable) if let Some(function) = self.unpack(callable) => {
                                function
                            }
                            _ => return Ok(next),
                        };
                        if self.observes_call(function) {
                            // Unpacking a fun's values can be done only once.
                            let is_export = matches!(next, Next::Callable(callable) if matches!(callable.name, CallableName::Export(_)));
                            return Ok(if is_export { next } else { Next::Function(function) });
                        }
                        let is_native =
                            function.native.load(Ordering::Relaxed) != native::stubs().interpret_function;
                        if is_native
                            || cx.reductions_left() <= 1
                            || !cx.has_room(0)
                            || stressed
                            || function.tiering.is_due()
                        {
                            return Ok(Next::Function(function));
                        }
                        function.tiering.count_call(function);
                        cx.charge(1);
                        (position, slots) = (0, 0);
                        continue 'function;
                    }
                    Op::Return => {
                        if sampling::has_tick() {
                            self.report_tick(Some((function, position, slots)));
                        }
                        if !cx.has_room(0) {
                            self.collect_with(Collection::Minor, 1, 0);
                        }
                        let Caller::Interpreted { function: caller, position: after, slots: size } =
                            self.stack.resume()
                        else {
                            return Ok(Next::Return);
                        };
                        (function, position, slots) = (caller, after, size);
                        continue 'function;
                    }
                    Op::FinishList { slots: own, .. } if own as usize == slots => {
                        let [first, last] = [0, 1].map(|index| banks.get(Operand::new(Bank::Y, index)));
                        // SAFETY: native code left this frame to finish the list.
                        unsafe { cx.set_tail(last, banks.get(Operand::x(0))) };
                        banks.set(Operand::x(0), first);
                        self.stack.pop(slots);
                        return Ok(Next::Return);
                    }
                    Op::FinishList { .. } => (),
                    Op::Try { slot, handler } => banks.set(slot, Term::catch(handler)),
                    Op::ToFloat { src, dst } => {
                        profiling.then(|| profile.record(0, banks.get(src)));
                        match purlin_term::number::to_float(banks.get(src)) {
                            Some(value) => self.floats[dst as usize] = value,
                            None => break (BADARITH, None),
                        }
                    }
                    Op::FromFloat { src, dst } => banks.set(dst, cx.float(self.floats[src as usize])),
                    Op::MoveFloat { src, dst } => self.floats[dst as usize] = self.floats[src as usize],
                    Op::Float { op, left, right, dst } => {
                        match op.apply(self.floats[left as usize], self.floats[right as usize]) {
                            result if result.is_finite() => self.floats[dst as usize] = result,
                            _ => break (BADARITH, None),
                        }
                    }
                }
            };
            self.stack.suspend(function, position, slots);
            return self.throw(raise.0, call);
        }
    }

    #[inline(always)]
    fn record_call(&mut self, profile: &profile::Profile, callee: Callee, next: Next) {
        profile.count(true);
        match (callee, next) {
            (Callee::Fun, Next::Callable(callable)) => profile.record_callee(callable),
            (Callee::Bif(bif), _) if bif.module == "lists" => {
                (0..bif.arity).for_each(|slot| profile.record_walked(slot, self.x.get_mut()[slot]))
            }
            _ => (),
        }
    }

    /// The code of the fun that follows `arity` arguments.
    #[inline(always)]
    fn fun_to_call(&mut self, arity: u32) -> Result<&'static purlin_term::Callable, Raise<'static>> {
        let cx = self.unborrowed();
        let (arguments, rest) = self.x.get_mut().split_at(arity as usize);
        match rest[0].as_fun() {
            Some(fun) if fun.callable.arity == arity => Ok(fun.callable),
            Some(_) => {
                Err(tagged(cx, atom!("badarity"), cx.make((rest[0], cx.list(arguments.iter().copied())))))
            }
            None => Err(tagged(cx, atom!("badfun"), rest[0])),
        }
    }
}

const BADARITH: Raise<'static> = Raise::exception(Class::Error, atom::BADARITH.term());
