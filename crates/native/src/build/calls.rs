//! Calls: inlining them, turning tail recursion into loops, and emitting those that remain.

use std::rc::Rc;
use std::sync::Arc;

use purlin_ssa::{self as ssa, Block, Kinds, Op, Reason, Test, Type, Value};
use purlin_term::Callable;
use purlin_term::callable::CallableName;
use purlin_vm::code::Function;
use purlin_vm::code::bytecode::{Callee, Operand};
use purlin_vm::native::{Handler, Symbol, is_kept_quick};

use super::flow::Flow;
use super::state::Suspended;
use super::{Builder, Instance, Refusal, pruning};

/// Sizes are in bytecode instructions.
pub const INLINING_BUDGET: usize = 300;
/// Smaller than the code for a call, roughly.
const TINY: usize = 12;
const SMALL: usize = 40;
/// The limit at a call that is made on most runs of its caller, or that passes a known fun.
const LARGE: usize = 120;
/// Sizes count only what has run, but finding that takes time too.
const LARGEST_LOOKED_AT: usize = 1000;
const DEEPEST_NESTING: usize = 6;
/// A loop up to this size is translated twice. What its first round proves, such as that an argument
/// is a float or never changes, then holds in all the others.
const LARGEST_PEELED: usize = 100;

/// A function that is being translated, and that tail calls from the same frame can jump back to.
pub struct Loop {
    pub function: &'static Function,
    /// How many frames wait for it.
    pub callers: usize,
    /// Absent while the first round is being translated.
    pub header: Option<Block>,
    /// Whether it builds a list, whose last cell is then one more parameter.
    pub builds_list: bool,
    /// The arguments that are known funs which the loop is specialized to. It must get them again.
    kept: Vec<Option<Value>>,
    /// The ends of the first round, with the arguments for the second, if it may have one.
    rounds: Option<Vec<(Block, Vec<Value>)>>,
}

impl Loop {
    /// Whether it can go round with these arguments.
    pub fn accepts(&self, args: &[Value]) -> bool {
        self.kept.iter().zip(args).all(|(kept, arg)| kept.is_none_or(|kept| kept == *arg))
    }
}

impl Builder {
    fn flow_of(&mut self, function: &'static Function) -> Rc<Flow> {
        self.flows
            .entry(std::ptr::from_ref(function) as usize)
            .or_insert_with(|| Rc::new(Flow::of(function)))
            .clone()
    }

    fn size_of(&mut self, function: &'static Function) -> usize {
        *self
            .sizes
            .entry(std::ptr::from_ref(function) as usize)
            .or_insert_with(|| pruning::size_in_use(function.code(), self.effort))
    }

    /// Translates a function into the current block, in place of the current instance.
    /// To build a list, it gets the last cell after its arguments.
    pub(super) fn body(&mut self, function: &'static Function, arguments: &[Value]) {
        let (flow, builds_list) = (self.flow_of(function), arguments.len() > function.arity as usize);
        let is_peeled = self.effort.speculate
            && super::is_on("peeling")
            && self.size_of(function) <= LARGEST_PEELED
            && self.ssa.values.len() < 2000
            && !flow.has_receive
            && !flow.builds_list;
        let (budget, cursor) = (self.budget, self.now.registers.cursor);
        let caller = std::mem::replace(&mut self.now, Instance::new(function, flow.clone(), arguments));
        self.now.registers.cursor = cursor;
        self.is_committed = false;
        self.loops.push(Loop {
            function,
            callers: self.callers.len(),
            header: None,
            builds_list,
            kept: Vec::new(),
            rounds: is_peeled.then(Vec::new),
        });
        let rounds = if builds_list || flow.calls_itself_last && !is_peeled {
            self.leave_block().map(|block| (block, arguments.to_vec())).into_iter().collect()
        } else {
            self.run_instance();
            self.loops.last_mut().and_then(|own| own.rounds.take()).unwrap_or_default()
        };
        if !rounds.is_empty() {
            let is_kept = |index: usize| {
                self.known_fun(arguments[index]).is_some()
                    && rounds.iter().all(|round| round.1[index] == arguments[index])
            };
            let kept: Vec<_> =
                (0..arguments.len()).map(|index| is_kept(index).then_some(arguments[index])).collect();
            let header = self.merge(rounds);
            let params = self.ssa[header].params.clone();
            params.iter().for_each(|&param| self.set_type(param, Type::ANY));
            let mut arguments: Vec<_> =
                kept.iter().zip(params).map(|(kept, param)| kept.unwrap_or(param)).collect();
            if let Some(last) = arguments.pop_if(|_| builds_list) {
                *self.last_cell() = last;
            }
            if let Some(own) = self.loops.last_mut() {
                (own.header, own.kept) = (Some(header), kept);
            }
            self.ssa[header].is_cold &= !self.callers.is_empty();
            (self.now, self.budget, self.is_committed) =
                (Instance::new(function, flow, &arguments), budget, false);
            self.enter(header);
            self.guard(Reason::Yield, true, Test::HasTime, &[]);
            self.run_instance();
        }
        self.loops.pop();
        self.now = caller;
    }

    pub(super) fn return_value(&mut self, result: Value) {
        if self.callers.is_empty() {
            return self.terminate(Op::Return, &[result], &[]);
        }
        let result = self.close_list(result).unwrap_or(result);
        let block = self.leave_block();
        self.callers
            .last_mut()
            .into_iter()
            .for_each(|caller| caller.returns.extend(block.map(|block| (block, result))));
    }

    pub(super) fn known_fun(&self, fun: Value) -> Option<&'static Callable> {
        match self.ssa[fun].op {
            Op::MakeFun { callable }
                if let Symbol::Callable(callable) = self.tables.symbols[callable as usize] =>
            {
                Some(callable)
            }
            _ => Some(self.ssa.as_constant(fun)?.as_fun()?.callable),
        }
    }

    pub(super) fn call(&mut self, callee: Callee, arity: usize, is_tail: bool) {
        let count = arity + usize::from(matches!(callee, Callee::Fun));
        let args: Vec<_> = (0..count).map(|index| self.get(Operand::x(index))).collect();
        match callee {
            Callee::Local(_) if !is_tail && self.list_recursion(&args) => (),
            Callee::Local(index) => {
                self.call_function(&self.now.function.module().functions[index as usize], &args, is_tail)
            }
            Callee::Bif(bif) => {
                let callee = ssa::Callee::Bif { symbol: self.symbol(Symbol::Bif(bif)) };
                let Some(result) = (!is_tail).then(|| self.short_list_bif(bif, &args)).flatten() else {
                    return self.emit_call(callee, &args, is_tail);
                };
                self.where_unusual(|builder| builder.emit_call(callee, &args, false));
                self.now.registers.after_call(result);
            }
            Callee::Export(callable) => match self.function_to_inline(callable, &args) {
                Some(function) => self.call_function(function, &args, is_tail),
                None => {
                    let symbol = self.symbol(Symbol::Callable(callable));
                    self.emit_call(ssa::Callee::Export { symbol }, &args, is_tail);
                }
            },
            Callee::Fun => self.call_fun(&args, is_tail),
        }
    }

    /// The fun that `Module:Function(...)` calls, if the call after this helper has only had one callee.
    pub(super) fn guess_applied(&mut self, module: Value, function: Value) -> Option<Value> {
        let call = self.now.code.instructions[self.now.position as usize..]
            .iter()
            .take(3)
            .find_map(|later| later.only_callee());
        let callable = call.filter(|_| self.effort.speculate && self.effort.generation < 3)?;
        let CallableName::Export(name) = callable.name else { return None };
        for (given, expected) in [(module, callable.module), (function, name)] {
            let expected = self.ssa.constant(expected.term());
            self.guard(Reason::Guess, true, Test::Same, &[given, expected]);
        }
        let callable = self.symbol(Symbol::Callable(callable));
        Some(self.emit(Op::MakeFun { callable }, &[]))
    }

    fn call_fun(&mut self, all: &[Value], is_tail: bool) {
        let (&fun, args) = all.split_last().expect("a fun follows its arguments");
        let known = self.known_fun(fun);
        let likely = known.or_else(|| {
            self.instruction().only_callee().filter(|_| self.effort.speculate && self.effort.generation < 3)
        });
        self.guard(Reason::Error, true, Test::is(Kinds::FUN), &[fun]);
        if let Some(callable) = likely.filter(|callable| callable.arity as usize == args.len()) {
            let own = self.root.module().function_of_lambda(callable).filter(|_| known.is_some());
            if let Some(function) = own.or_else(|| self.function_to_inline(callable, args)) {
                if known.is_none() {
                    let callable = self.symbol(Symbol::Callable(callable));
                    self.guard(Reason::Guess, true, Test::FunIs { callable }, &[fun]);
                }
                let captured =
                    (0..callable.captured() as u32).map(|index| self.emit(Op::Captured { index }, &[fun]));
                let args: Vec<_> = args.iter().copied().chain(captured).collect();
                return self.call_function(function, &args, is_tail);
            }
            if known.is_some() && matches!(callable.name, CallableName::Export(_)) {
                let symbol = self.symbol(Symbol::Callable(callable));
                return self.emit_call(ssa::Callee::Export { symbol }, args, is_tail);
            }
        }
        self.guard(Reason::Error, true, Test::FunArity { arity: args.len() as u32 }, &[fun]);
        self.emit_call(ssa::Callee::Fun, all, is_tail);
    }

    /// The function that `callable` leads to, if it is worth inlining, behind a guard that it still does.
    fn function_to_inline(
        &mut self,
        callable: &'static Callable,
        args: &[Value],
    ) -> Option<&'static Function> {
        // SAFETY: the module is held below for as long as the builder lives, and the code too if it is inlined.
        let (function, module) = unsafe { Function::resolve(callable) }.filter(|_| self.effort.speculate)?;
        self.looked_at.push(module.clone());
        self.should_inline(function, args).then(|| {
            let is_held = std::ptr::eq(&*module, self.root.module())
                || self.tables.inlined.iter().any(|held| Arc::ptr_eq(held, &module));
            self.tables.inlined.extend((!is_held).then_some(module));
            let test = Test::Bound {
                callable: self.symbol(Symbol::Callable(callable)),
                function: self.symbol(Symbol::Function(function)),
            };
            self.guard(Reason::Guess, true, test, &[]);
            function
        })
    }

    fn should_inline(&mut self, function: &'static Function, args: &[Value]) -> bool {
        let outcome = self.judge_inlining(function, args);
        self.tables.origins.decide(function, outcome);
        outcome.is_ok()
    }

    fn judge_inlining(&mut self, function: &'static Function, args: &[Value]) -> Result<(), Refusal> {
        let instruction = self.instruction();
        match () {
            _ if !self.effort.speculate || is_kept_quick(function.module().name) => Err(Refusal::Quick),
            _ if !function.has_code() || !instruction.has_run() => Err(Refusal::NeverRan),
            _ if function.must_be_interpreted() => Err(Refusal::Traced),
            _ if self.loops.len() > DEEPEST_NESTING => Err(Refusal::TooDeep),
            _ => match function.code().instructions.len() {
                size if size > LARGEST_LOOKED_AT => Err(Refusal::TooLarge { size, limit: LARGEST_LOOKED_AT }),
                _ => Ok(()),
            },
        }?;
        let size = self.size_of(function);
        let copies = self.loops.iter().filter(|active| std::ptr::eq(active.function, function)).count();
        let passes_fun = args.iter().any(|&arg| self.known_fun(arg).is_some());
        let is_frequent = instruction.only_callee().is_some()
            || instruction.profile.counts().0 >= self.now.function.calls() / 4;
        let largest = match copies {
            0 if self.ssa[self.block].is_cold || !is_frequent => TINY,
            0 => LARGE,
            1 if is_frequent && !self.ssa[self.block].is_cold => SMALL,
            _ => 0,
        };
        if size > largest.min(self.budget) {
            return Err(Refusal::TooLarge { size, limit: largest.min(self.budget) });
        }
        let flow = self.flow_of(function);
        if flow.has_receive {
            return Err(Refusal::Receives);
        }
        let pays = !flow.calls_itself_last && !flow.builds_list
            || passes_fun && copies == 0
            || !flow.builds_list && (size <= TINY || copies == 1);
        pays.then_some(()).ok_or(Refusal::Loops)
    }

    fn call_function(&mut self, function: &'static Function, args: &[Value], is_tail: bool) {
        let callers = self.callers.len();
        let own_loop = self.loops.iter().rposition(|active| {
            is_tail && active.callers == callers && std::ptr::eq(active.function, function)
        });
        // A copy of a function inside itself is there for its base case, so its recursion stays a call.
        let is_copy =
            |index: usize| self.loops[..index].iter().any(|outer| std::ptr::eq(outer.function, function));
        match own_loop.filter(|&index| !is_copy(index) || self.loops[index].header.is_some()) {
            Some(index) if !self.loops[index].accepts(args) => (),
            Some(index) if let Some(header) = self.loops[index].header => {
                let last = self.loops[index].builds_list.then(|| *self.last_cell());
                return self.terminate(Op::Jump, &[args, last.as_slice()].concat(), &[header]);
            }
            Some(index) if self.loops[index].rounds.is_some() => {
                let round = self.leave_block().map(|block| (block, args.to_vec()));
                return self.loops[index].rounds.iter_mut().for_each(|rounds| rounds.extend(round.clone()));
            }
            None if own_loop.is_none() && self.should_inline(function, args) => {
                return self.inline(function, args, is_tail);
            }
            _ => (),
        }
        let callee = match std::ptr::eq(function, self.root) {
            true => ssa::Callee::Itself,
            false => ssa::Callee::Function { symbol: self.symbol(Symbol::Function(function)) },
        };
        self.emit_call(callee, args, is_tail);
    }

    fn inline(&mut self, function: &'static Function, args: &[Value], is_tail: bool) {
        self.budget -= self.size_of(function);
        if is_tail {
            return self.body(function, args);
        }
        let next = self.now.position + 1;
        let caller = self.frame_at(next, true);
        self.callers.push(caller);
        let outer = self.tables.origins.caller.replace(self.tables.origins.current);
        self.body(function, args);
        self.tables.origins.caller = outer;
        let Some(Suspended { returns, catches, .. }) = self.callers.pop() else { return };
        catches.into_iter().for_each(|catch| self.enter_handler(catch));
        for (block, result) in returns {
            self.aside(block, |builder| {
                builder.now.registers.after_call(result);
                builder.goto(next);
            });
        }
    }

    fn emit_call(&mut self, callee: ssa::Callee, args: &[Value], is_tail: bool) {
        if is_tail && self.callers.is_empty() {
            return self.terminate(Op::TailCall { callee }, args, &[]);
        }
        let top = (!is_tail).then(|| self.frame_at(self.now.position + 1, true));
        let result = self.call_from(top, callee, args, false);
        if is_tail { self.return_value(result) } else { self.now.registers.after_call(result) }
    }

    /// `top` is the current frame, unless a tail call has ended it.
    pub(super) fn call_from(
        &mut self,
        top: Option<Suspended>,
        callee: ssa::Callee,
        args: &[Value],
        always_raises: bool,
    ) -> Value {
        let (handler, frame, position) = self.innermost_handler(top.as_ref());
        let (shape, state) = self.describe(top);
        let result =
            self.emit(Op::Call { arity: args.len() as u32, shape, callee }, &[args, &state].concat());
        if handler == Handler::Native {
            self.catch_after(result, frame, position, always_raises);
        }
        result
    }
}
