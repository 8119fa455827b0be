pub(crate) mod blocks;
pub(crate) mod campaigns;
pub(crate) mod channels;
pub(crate) mod dead_letters;
pub(crate) mod number;
pub(crate) mod overview;
pub(crate) mod reading;
pub(crate) mod upload;
