use std::collections::HashSet;

use prost::Message;
use prost_types::FileDescriptorSet;
use prost_types::method_options::IdempotencyLevel;

/// The calls that the API declares to change nothing, each as `Service/Method`.
pub fn read_only_methods() -> Result<HashSet<String>, prost::DecodeError> {
    let files = FileDescriptorSet::decode(crate::DESCRIPTORS)?.file;
    let reads = files.iter().flat_map(|file| &file.service).flat_map(|service| {
        service.method.iter().filter_map(|method| {
            let level = method.options.as_ref()?.idempotency_level();
            (level == IdempotencyLevel::NoSideEffects)
                .then(|| format!("{}/{}", service.name(), method.name()))
        })
    });
    Ok(reads.collect())
}
