//! Why a document, or one of its operations, cannot be imported.

/// Why some bytes cannot be used as the description of an API.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DocumentError {
    #[error("The document is larger than the limit of 64 MiB.")]
    TooLarge,
    #[error("The document holds more than the limit of 3,000,000 values, with any YAML aliases written out.")]
    TooManyValues,
    #[error("The document has more than the limit of 50,000 operations.")]
    TooManyOperations,
    #[error("The document refers to more than the limit of 5,000 other files.")]
    TooManyFiles,
    #[error("The document is nested deeper than the limit of 128 levels.")]
    TooDeep,
    #[error("The document is neither JSON nor YAML: {0}.")]
    Syntax(String),
    #[error("This is a web page, not the description of an API. Look on it for a link to a .json or .yaml file.")]
    WebPage,
    #[error("The GraphQL schema cannot be read: {0}.")]
    Graphql(String),
    #[error(
        "This is not an OpenAPI document, since it has no `openapi` or `swagger` version, nor a Google Discovery \
         document or a GraphQL schema."
    )]
    NotOpenApi,
}

/// Why an operation cannot become a module.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Inexpressible(pub(super) String);
