//! Builds a function's body in place of a call, where `-compile` asks for that.

use foldhash::HashSet;
use purlin_core::{Expr, Fun, FunctionName, Kind, Module};
use purlin_term::{Atom, Term, atom};

use super::{Builder, Dest};

/// The most nodes of a function that plain `inline` takes, and of one that is named.
const MAX_NODES: [usize; 2] = [32, 1000];
/// With the limits on size, this keeps the growth of the code in proportion.
const MAX_DEPTH: usize = 3;

pub(super) fn chosen(module: &Module<'_>) -> HashSet<FunctionName> {
    let (mut takes_small, mut named) = (false, HashSet::default());
    let options = module.attributes.iter().filter(|attribute| attribute.name == atom!("compile"));
    for option in options.flat_map(|attribute| attribute.value.cells()) {
        takes_small |= option == atom!("inline");
        if let Some((_, names)) = option.decode::<(Atom, Term)>().filter(|option| option.0 == atom!("inline"))
        {
            named.extend(
                names
                    .cells()
                    .chain([names])
                    .filter_map(Term::decode)
                    .map(|(name, arity)| FunctionName { name, arity }),
            );
        }
    }
    let fits = |&&(name, fun): &&(FunctionName, &Fun<'_>)| {
        let (is_named, mut nodes) = (named.contains(&name), 0);
        (is_named || takes_small)
            && !fun.body.contains(&mut |part| {
                nodes += 1;
                nodes > MAX_NODES[usize::from(is_named)]
                    || matches!(
                        part.kind,
                        Kind::Fun(_) | Kind::LetRec(_) | Kind::Primop(purlin_core::Primop::NifStart, _)
                    )
                    || matches!(part.kind, Kind::Function(callee) if callee == name)
            })
    };
    module.functions.iter().filter(fits).map(|&(name, _)| name).collect()
}

impl<'a> Builder<'a, '_> {
    /// The function that this expression calls, if its body should take the place of the call.
    pub(super) fn inlined_callee(&self, expr: &Expr<'a>) -> Option<FunctionName> {
        let Kind::Apply(&Expr { kind: Kind::Function(name), .. }, args) = expr.kind else { return None };
        let open = &self.body.inlining;
        let is_free = open.len() < MAX_DEPTH && !open.contains(&name) && name != self.owner.0;
        (self.inlined.contains(&name) && is_free && args.len() == name.arity as usize).then_some(name)
    }

    pub(super) fn inline(&mut self, name: FunctionName, args: &[Expr<'a>], dest: Dest) {
        let (args, fun) = (self.each_value(args), self.module.functions[self.by_name[&name]].1);
        self.bind(fun.params, &args);
        self.body.inlining.push(name);
        self.deliver(&fun.body, dest);
        self.body.inlining.pop();
    }
}
