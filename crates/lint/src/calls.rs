//! Calls and references to functions, including those that OTP has deprecated.

use purlin_syntax::ast::*;
use purlin_term::{Atom, Term, atom};

use crate::{Linter, Site};

/// The kinds of name that OTP can deprecate.
#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Function,
    Type,
    Callback,
}

impl<'m> Linter<'m> {
    pub(crate) fn call(&mut self, anno: Anno, callee: &'m Expr, arguments: &'m [Expr]) {
        use ExprKind::*;
        let (arity, origin) = (arguments.len() as u32, (atom!("call"), anno));
        match &callee.kind {
            &Atom(name) if name == atom!("record_info") && arity == 2 => {
                return self.record_info(anno, arguments);
            }
            &Atom(name) => self.call_by_name(anno, FunctionName { name, arity }, arguments),
            Remote(module, name) => match (
                module.as_atom().inspect(|&target| self.check_module_name(module.anno, target)),
                name.as_atom(),
            ) {
                (Some(target), Some(name)) => {
                    self.remote_call(anno, target, FunctionName { name, arity }, arguments);
                }
                _ => return self.parts(origin, [&**module, name].into_iter().chain(arguments)),
            },
            other => {
                let is_no_fun = matches!(
                    other,
                    Integer(_)
                        | Char(_)
                        | Float(_)
                        | String(_)
                        | Nil
                        | List(..)
                        | RecordIndex(..)
                        | Comprehension(_)
                );
                if is_no_fun || matches!(other, Tuple(parts) if parts.len() != 2) {
                    self.warn(anno, atom!("invalid_call"));
                }
                return self.parts(origin, [callee].into_iter().chain(arguments));
            }
        }
        self.parts(origin, arguments);
    }

    fn call_by_name(&mut self, anno: Anno, function: FunctionName, arguments: &'m [Expr]) {
        if let Some(import) = self.functions.imported.get_mut(&function) {
            import.is_used = true;
            let module = import.module;
            self.remote_call(anno, module, function, arguments);
        } else if self.reaches_erlang(function) {
            self.remote_call(anno, atom!("erlang"), function, arguments);
        } else {
            self.use_local(anno, function);
        }
    }

    fn use_local(&mut self, anno: Anno, function: FunctionName) {
        if !self.functions.local.contains(&function) {
            return self.functions.missing.push((function, self.place(anno)));
        }
        if self.is_auto_imported(function) && !self.options.lists(atom!("nowarn_bif_clash"), function) {
            self.warn_of("bif_clash", anno, (atom!("call_to_redefined_bif"), function));
        }
        self.functions.callees.push(function);
    }

    pub(crate) fn local_fun(&mut self, anno: Anno, function: FunctionName) {
        if function.name == atom!("record_info") && function.arity == 2 {
            self.error(anno, atom!("illegal_record_info"));
        } else if self.functions.imported.contains_key(&function) {
            self.error(anno, (atom!("fun_import"), function));
        } else if !self.reaches_erlang(function) {
            self.use_local(anno, function);
        }
    }

    pub(crate) fn remote_fun(&mut self, anno: Anno, parts: &'m [Expr; 3]) {
        if let (Some(module), Some(name), &ExprKind::Integer(arity)) =
            (parts[0].as_atom(), parts[1].as_atom(), &parts[2].kind)
        {
            let function = FunctionName { name, arity: arity.try_into().unwrap_or(u32::MAX) };
            self.check_status(anno, Subject::Function, module, function);
            if Some(module) == self.module {
                self.functions.called_by_module.push((function, self.place(anno)));
            }
        }
        self.side_by_side(None, parts, Self::expr);
    }

    fn remote_call(&mut self, anno: Anno, module: Atom, function: FunctionName, arguments: &'m [Expr]) {
        self.check_status(anno, Subject::Function, module, function);
        if Some(module) == self.module {
            self.functions.called_by_module.push((function, self.place(anno)));
        }
        match (module.text(), function.name.text(), arguments) {
            ("erlang", "is_record", [_, Expr { kind: ExprKind::Atom(record), anno }]) => {
                self.record_test(*anno, *record)
            }
            ("erlang", "load_nif", [_, _]) => self.loads_nifs(anno),
            ("qlc", "q", [_] | [_, _]) if !self.has_qlc_header => {
                self.warn(anno, (atom!("missing_qlc_hrl"), function.arity))
            }
            ("io", "format" | "fwrite", _) | ("io_lib", "format" | "fwrite" | "bformat", _) => {
                self.check_format(anno, module, arguments);
            }
            _ => {}
        }
    }

    /// Warns if OTP has deprecated or removed this name, or calls it unsafe.
    pub(crate) fn check_status(
        &mut self,
        site: impl Site<'m>,
        subject: Subject,
        module: Atom,
        name: FunctionName,
    ) {
        let (question, suffix) = match subject {
            Subject::Function => (atom!("obsolete"), ""),
            Subject::Type => (atom!("obsolete_type"), "_type"),
            Subject::Callback => (atom!("obsolete_callback"), "_callback"),
        };
        if Some(module) == self.module {
            return;
        }
        let Some(status) = self.libraries.status(question, module, name.name, name.arity) else { return };
        let Some([verdict, details @ ..]) = status.get().as_tuple() else { return };
        let verdict = verdict.as_atom().map_or("", Atom::text);
        let switch = match (verdict, subject) {
            ("removed", _) => "removed".to_owned(),
            ("unsafe", _) if details.first().is_some_and(|detail| *detail == atom!("possibly")) => {
                "possibly_unsafe_function".to_owned()
            }
            (_, Subject::Function) => format!("{verdict}_function"),
            _ => format!("{verdict}{suffix}"),
        };
        let (target, exemptions) = (
            (module, name.name, name.arity),
            Atom::named(&format!("nowarn_{}", switch.trim_start_matches("possibly_"))),
        );
        if self.options.lists(exemptions, target)
            || verdict == "removed" && self.options.lists(exemptions, module)
        {
            return;
        }
        let description = Constant(purlin_term::OwnedTerm::build(|heap| {
            let details = details.iter().map(|&detail: &Term<'_>| heap.make(&Constant::new(detail)));
            let head = [Atom::named(&format!("{verdict}{suffix}")).term(), heap.make(target)];
            heap.tuple(&head.into_iter().chain(details).collect::<Vec<_>>())
        }));
        self.warn_of(&switch, site, &description);
    }
}
