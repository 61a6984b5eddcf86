//! The `Spec` derive. Use it through `delonix_sdk`, which documents it.

#![warn(missing_docs)]

use proc_macro2::{Span, TokenStream};
use quote::quote;
use serde_derive_internals::ast::{Container, Data, Field, Style};
use serde_derive_internals::{Ctxt, Derive};
use syn::{DeriveInput, Error, Ident, LitStr, Result, parse_macro_input};

/// Implements `Spec` from the `#[spec(…)]` marks on a struct's fields.
#[proc_macro_derive(Spec, attributes(spec))]
pub fn derive_spec(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    expand(&input).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> Result<TokenStream> {
    if let Some(attribute) = input.attrs.iter().find(|attribute| attribute.path().is_ident("spec"))
    {
        return Err(Error::new_spanned(attribute, "a mark goes on a field"));
    }
    // Serde's own parser knows what each field is called once it is renamed.
    let errors = Ctxt::new();
    let private = Ident::new("__private", Span::call_site());
    let container = Container::from_ast(&errors, input, Derive::Deserialize, &private);
    errors.check()?;
    let Some(Data::Struct(Style::Struct, fields)) = container.map(|container| container.data)
    else {
        return Err(Error::new_spanned(&input.ident, "`Spec` needs a struct with named fields"));
    };

    let fields = fields.iter().map(mark_field).collect::<Result<Vec<_>>>()?;
    let name = &input.ident;
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        impl #parameters ::delonix_sdk::Spec for #name #arguments #bounds {
            fn mark(schema: &mut ::delonix_sdk::Value) {
                use ::delonix_sdk::__private::{Marked as _, Unmarked as _};
                #(#fields)*
            }
        }
    })
}

fn mark_field(field: &Field) -> Result<TokenStream> {
    let marks = marks(field.original)?;
    let ty = field.ty;
    let nested = quote!((&::delonix_sdk::__private::Probe::<#ty>::NEW).mark(schema););
    if field.attrs.flatten() {
        if !marks.is_empty() {
            return Err(Error::new_spanned(field.original, "mark a flattened struct's own fields"));
        }
        return Ok(nested);
    }
    let name = field.attrs.name().deserialize_name().to_string();
    Ok(quote! {
        if let Some(schema) = ::delonix_sdk::__private::property(schema, #name) {
            #nested
            #(#marks)*
        }
    })
}

fn marks(field: &syn::Field) -> Result<Vec<TokenStream>> {
    let mut marks = Vec::new();
    for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("spec")) {
        attribute.parse_nested_meta(|meta| {
            let word = meta.path.get_ident().map(Ident::to_string).unwrap_or_default();
            let (keyword, value) = match word.as_str() {
                "hot" => ("x-delonix-hot", quote!(true)),
                "set" => ("x-delonix-set", quote!(true)),
                "sensitive" => ("x-delonix-sensitive", quote!(true)),
                "write_only" => ("writeOnly", quote!(true)),
                "renamed_from" => {
                    let old: LitStr = meta.value()?.parse()?;
                    ("x-delonix-renamed-from", quote!(#old))
                }
                "refers_to" => {
                    let output: LitStr = meta.value()?.parse()?;
                    ("x-delonix-refers-to", quote!(#output))
                }
                _ => {
                    return Err(meta.error(
                        "expected `hot`, `set`, `sensitive`, `write_only`, `renamed_from` or `refers_to`",
                    ));
                }
            };
            marks.push(quote!(::delonix_sdk::__private::set(schema, #keyword, #value.into());));
            Ok(())
        })?;
    }
    Ok(marks)
}
