//! The API's description. What all routes share is added here, so that each states only its own part.

use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{ContentBuilder, Info, OpenApi, Ref, ResponseBuilder};
use utoipa::{PartialSchema, ToSchema};

/// The body of every error.
#[derive(ToSchema)]
#[expect(dead_code, reason = "describes `wire::Problem`, whose crate knows nothing of OpenAPI")]
struct Problem {
    /// A stable code, such as `unauthorized` or `rate_limited`.
    error: String,
    message: String,
}

pub fn complete(mut document: OpenApi) -> OpenApi {
    document.info = Info::new("Byleave", env!("CARGO_PKG_VERSION"));
    document.info.description =
        Some("A bearer token names the organization. Times are milliseconds since 1970.".into());
    document.security = Some(vec![SecurityRequirement::new("token", [""; 0])]);
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    components.schemas.insert(Problem::name().into(), Problem::schema());

    let content = ContentBuilder::new().schema(Some(Ref::from_schema_name(Problem::name()))).build();
    let failure = ResponseBuilder::new().description("A failure").content("application/json", content).build();
    for (path, item) in &mut document.paths.paths {
        let methods = [
            ("get", &mut item.get),
            ("put", &mut item.put),
            ("post", &mut item.post),
            ("patch", &mut item.patch),
            ("delete", &mut item.delete),
        ];
        for (method, operation) in methods {
            let Some(operation) = operation else { continue };
            let words: Vec<_> = path.split(['/', '-', '.', '{', '}']).filter(|word| !word.is_empty()).skip(2).collect();
            // Handlers' names repeat from one feature to the next.
            operation.operation_id = Some(format!("{method}_{}", words.join("_")));
            operation.tags = words.first().map(|resource| vec![resource.to_string()]);
            operation.responses.responses.entry("default".into()).or_insert_with(|| failure.clone().into());
        }
    }
    document
}
