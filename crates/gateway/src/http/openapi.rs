//! The OpenAPI description. It is made from the protos, so the two cannot drift apart.

use anyhow::Context;
use hongyan_proto::json::descriptors;
use prost_reflect::{FieldDescriptor, FileDescriptor, Kind, MessageDescriptor};
use serde_json::{Map, Value, json};

use super::{FAILURES, Route};

pub(super) fn describe(routes: &[Route]) -> anyhow::Result<Value> {
    let (mut schemas, mut paths) = (Schemas::default(), Map::new());
    let mut named = |name: &str| {
        let message = descriptors().get_message_by_name(name).with_context(|| name.to_owned())?;
        anyhow::Ok(schemas.of_message(&message))
    };
    let (error, event) = (named("hongyan.v1.Error")?, named("hongyan.v1.Event")?);
    for route in routes {
        let (verb, operation) = schemas.operation(route).context(route.rpc)?;
        paths.insert(route.path.into(), json!({ verb: operation }));
    }
    Ok(json!({
        "openapi": "3.1.0",
        "info": { "title": "Hongyan", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "key": [] }],
        "paths": paths,
        "webhooks": { "event": { "post": {
            "description": "An event, signed as the Standard Webhooks specification says.",
            "requestBody": { "content": content(event) },
            "responses": { "2XX": { "description": "It is not posted again." } },
        } } },
        "components": {
            "securitySchemes": { "key": { "type": "http", "scheme": "bearer" } },
            "schemas": schemas.0,
            "responses": { "Refusal": {
                "description": "A refusal. Branch on its reason.",
                "headers": { "Retry-After": {
                    "description": "The seconds to wait. It comes with 429 and 503.",
                    "schema": { "type": "integer" },
                } },
                "content": content(json!({ "type": "object", "properties": { "error": error } })),
            } },
        },
    }))
}

fn content(schema: Value) -> Value {
    json!({ "application/json": { "schema": schema } })
}

fn comment(file: &FileDescriptor, path: &[i32]) -> String {
    let locations =
        file.file_descriptor_proto().source_code_info.iter().flat_map(|it| &it.location);
    let lines = locations.filter(|it| it.path == path).flat_map(|it| it.leading_comments().lines());
    Vec::from_iter(lines.map(str::trim)).join(" ")
}

#[derive(Default)]
struct Schemas(Map<String, Value>);

impl Schemas {
    fn operation(&mut self, route: &Route) -> Option<(&'static str, Value)> {
        let (service, name) = route.rpc.trim_start_matches('/').split_once('/')?;
        let rpc =
            descriptors().get_service_by_name(service)?.methods().find(|it| it.name() == name)?;
        let refusal = json!({ "$ref": "#/components/responses/Refusal" });
        let mut responses =
            Map::from_iter(FAILURES.map(|(_, status)| (status.as_str().into(), refusal.clone())));
        let success = content(self.of_message(&rpc.output()));
        let description = route.success.canonical_reason();
        responses.insert(
            route.success.as_str().into(),
            json!({ "description": description, "content": success }),
        );
        let (verb, key, input) = if route.path.ends_with("{id}") {
            let id = json!({ "name": "id", "in": "path", "required": true, "schema": { "type": "string" } });
            ("get", "parameters", json!([id]))
        } else {
            let body = content(self.of_message(&rpc.input()));
            ("post", "requestBody", json!({ "required": true, "content": body }))
        };
        let description = comment(&rpc.parent_file(), rpc.path());
        Some((
            verb,
            json!({ "operationId": name, "description": description, key: input, "responses": responses }),
        ))
    }

    fn of_message(&mut self, message: &MessageDescriptor) -> Value {
        match message.full_name() {
            "google.protobuf.Timestamp" => {
                return json!({ "type": "string", "format": "date-time" });
            }
            "google.protobuf.Duration" => return json!({ "type": "string", "examples": ["300s"] }),
            _ => {}
        }
        if !self.0.contains_key(message.name()) {
            let fields = message.fields().map(|field| (field.name().into(), self.of_field(&field)));
            let properties = Map::from_iter(fields);
            let description = comment(&message.parent_file(), message.path());
            let schema =
                json!({ "type": "object", "description": description, "properties": properties });
            self.0.insert(message.name().into(), schema);
        }
        json!({ "$ref": format!("#/components/schemas/{}", message.name()) })
    }

    fn of_field(&mut self, field: &FieldDescriptor) -> Value {
        let mut schema = match field.kind() {
            Kind::Message(entry) if field.is_map() => {
                let values = self.of_kind(entry.map_entry_value_field().kind());
                json!({ "type": "object", "additionalProperties": values })
            }
            kind if field.is_list() => json!({ "type": "array", "items": self.of_kind(kind) }),
            kind => self.of_kind(kind),
        };
        schema["description"] = comment(&field.parent_file(), field.path()).into();
        schema
    }

    fn of_kind(&mut self, kind: Kind) -> Value {
        match kind {
            Kind::Message(message) => self.of_message(&message),
            Kind::Enum(it) => {
                json!({ "type": "string", "enum": Vec::from_iter(it.values().map(|it| it.name().to_owned())) })
            }
            Kind::String | Kind::Bytes => json!({ "type": "string" }),
            Kind::Bool => json!({ "type": "boolean" }),
            Kind::Double | Kind::Float => json!({ "type": "number" }),
            _ => json!({ "type": "integer" }),
        }
    }
}
