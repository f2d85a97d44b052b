//! `#[bif]`, which is documented where `purlin_vm::bif` exports it.

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::{format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::{FnArg, Ident, ItemFn, LitStr, Token, Type, parse_macro_input};

#[derive(Default)]
struct Declaration {
    names: Vec<LitStr>,
    effects: Option<Ident>,
    variadic: bool,
}

impl Parse for Declaration {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let mut declaration = Declaration::default();
        while !input.is_empty() {
            if input.peek(LitStr) {
                declaration.names.push(input.parse()?);
            } else {
                let word: Ident = input.parse()?;
                match word.to_string().as_str() {
                    "pure" => declaration.effects = Some(format_ident!("Pure")),
                    "reads" => declaration.effects = Some(format_ident!("Reads")),
                    "writes" => declaration.effects = Some(format_ident!("Writes")),
                    "variadic" => declaration.variadic = true,
                    _ => {
                        return Err(syn::Error::new(word.span(), "expected pure, reads, writes or variadic"));
                    }
                }
            }
            input.parse::<Option<Token![,]>>()?;
        }
        Ok(declaration)
    }
}

#[proc_macro_attribute]
pub fn bif(attribute: TokenStream, item: TokenStream) -> TokenStream {
    let declaration = parse_macro_input!(attribute as Declaration);
    let function = parse_macro_input!(item as ItemFn);
    let statics = declare(&declaration, &function).unwrap_or_else(syn::Error::into_compile_error);
    quote!(#[inline] #function #statics).into()
}

fn declare(declaration: &Declaration, function: &ItemFn) -> syn::Result<Tokens> {
    let mut parameters: Vec<&Type> = (function.sig.inputs.iter())
        .filter_map(|input| if let FnArg::Typed(typed) = input { Some(&*typed.ty) } else { None })
        .collect();
    let takes_context =
        matches!(parameters.first(), Some(Type::Reference(to)) if is_named(&to.elem, "Context"));
    parameters.drain(..usize::from(takes_context));
    let callee = &function.sig.ident;
    let effects = declaration.effects.clone().unwrap_or_else(|| format_ident!("Any"));
    let variadic = declaration.variadic;

    let value = |module: &str, name: &str, arity: usize| {
        let arguments =
            parameters.iter().enumerate().map(|(index, parameter)| match is_named(parameter, "Option") {
                _ if variadic => quote!(arguments),
                true if index >= arity => quote!(None),
                true => quote!(Some(::purlin_vm::bif::argument(arguments[#index])?)),
                false => quote!(::purlin_vm::bif::argument(arguments[#index])?),
            });
        let context = takes_context.then(|| quote!(context,));
        quote! {{
            #[inline(always)]
            #[allow(unused_variables)]
            fn body<'a>(context: &'a ::purlin_vm::Context, arguments: &'a [::purlin_vm::bif::Argument<'a>]) -> ::purlin_vm::BifResult<'a> {
                ::purlin_vm::bif::Outcome::finish(#callee(#context #(#arguments),*), context)
            }
            extern "C" fn entry<'a>(context: &'a ::purlin_vm::Context, arguments: ::purlin_vm::bif::Arguments<'a>) -> Option<::purlin_vm::bif::Argument<'a>> {
                arguments.apply(context, #arity, #variadic, body)
            }
            ::purlin_vm::Bif {
                module: #module,
                name: #name,
                arity: #arity,
                variadic: #variadic,
                effects: ::purlin_vm::bif::Effects::#effects,
                entry,
            }
        }}
    };

    if declaration.names.is_empty() {
        let (visibility, name) = (&function.vis, format_ident!("{}", callee.to_string().to_uppercase()));
        let value = value("", &callee.to_string(), parameters.len());
        return Ok(quote!(#visibility static #name: ::purlin_vm::Bif = #value;));
    }
    let mut statics = Tokens::new();
    for literal in &declaration.names {
        let malformed = |problem| syn::Error::new(literal.span(), problem);
        let text = literal.value();
        let ((module, name), arities) = (text.rsplit_once('/'))
            .and_then(|(name, arities)| Some((name.split_once(':')?, arities)))
            .ok_or_else(|| malformed("expected \"module:name/arity\""))?;
        let required = parameters.iter().filter(|parameter| !is_named(parameter, "Option")).count();
        for arity in arities.split(',') {
            let arity = (arity.parse().ok())
                .filter(|arity| (required..=parameters.len()).contains(arity))
                .ok_or_else(|| malformed("the arity does not fit the parameters"))?;
            let value = value(module, name, arity);
            statics.extend(quote! {
                const _: () = {
                    #[::purlin_vm::bif::linkme::distributed_slice(::purlin_vm::bif::DECLARED)]
                    #[linkme(crate = ::purlin_vm::bif::linkme)]
                    static BIF: ::purlin_vm::Bif = #value;
                };
            });
        }
    }
    Ok(statics)
}

fn is_named(parameter: &Type, name: &str) -> bool {
    matches!(parameter, Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == name))
}
