//! OpenAPI and Swagger files, from which Kinds are generated.

use delonix_author::generate::{ApiSpec, Hints, generate};

use crate::Target;

pub const TARGET: Target = Target {
    name: "openapi",
    check,
    seeds: || {
        let nested = OPENAPI.replace("/notes", "/books/{book}/notes");
        [OPENAPI, SWAGGER, &nested, &OPENAPI.replace("patch:", "put:")].map(Vec::from).into()
    },
    words: "$ref: allOf: oneOf: anyOf: items: enum: required: readOnly: writeOnly: nullable: default: format: password \
        additionalProperties: pattern: minimum: maximum: description: array object boolean number '#/components/schemas/N' \
        '#' in: query page limit cursor put: patch: securitySchemes: ${ {id} é",
    longest: 2048,
};

const OPENAPI: &str = "
openapi: 3.0.0
servers: [url: https://a.test/v1]
paths:
  /notes:
    get: { responses: { 200: { content: { application/json: { schema: { type: array, items: &n { $ref: '#/components/schemas/N' } } } } } } }
    post: &w { requestBody: &b { content: { application/json: { schema: *n } } }, responses: { 201: *b } }
  /notes/{id}: { get: { responses: { 200: *b } }, patch: *w, delete: {} }
components:
  schemas:
    N:
      required: [name]
      properties: { id: { type: integer, readOnly: true }, name: { type: string }, tags: { type: array, items: { enum: [a] } }, next: *n }
";

const SWAGGER: &str = "
swagger: '2.0'
basePath: /api
paths:
  /users: { post: &w { parameters: [{ in: body, schema: &u { $ref: '#/definitions/U' } }], responses: &r { 200: { schema: *u } } } }
  /users/{name}: { get: { responses: *r }, put: *w, delete: {} }
definitions: { U: { allOf: [properties: { name: { type: string }, password: { type: string } }] } }
";

fn kinds(input: &[u8]) -> Option<delonix_author::generate::Generated> {
    generate(ApiSpec::parse("spec", input.into()).ok()?, "api", "", &Hints::default()).ok()
}

fn check(input: &[u8]) {
    for name in kinds(input).iter().flat_map(|it| it.files.keys()) {
        assert!(!name.starts_with('/') && !name.contains(".."), "{name} is outside the package");
    }
}

#[test]
fn every_seed_gives_a_kind() {
    for seed in (TARGET.seeds)() {
        assert_eq!(kinds(&seed).unwrap().kinds.len(), 1);
    }
}
