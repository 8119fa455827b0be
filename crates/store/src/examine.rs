//! A look at the database that changes nothing.

use std::time::Duration;

use anyhow::Context;
use hongyan_runtime::Settings;
use sqlx::{Connection, PgConnection};

use crate::open::options_from;

pub struct Examination {
    pub major_version: i32,
    pub syncs_to_disk: bool,
    pub is_standby: bool,
    pub schema: Schema,
}

#[derive(PartialEq, Eq)]
pub enum Schema {
    Absent,
    Behind,
    Current,
}

impl Examination {
    pub async fn of(settings: &Settings) -> anyhow::Result<Self> {
        let options = options_from(settings)?;
        let place = format!("cannot connect to {}:{}", options.get_host(), options.get_port());
        let connecting = PgConnection::connect_with(&options);
        let connected = tokio::time::timeout(Duration::from_secs(5), connecting).await;
        let mut connection = connected.context(place.clone())?.context(place)?;
        let query = sqlx::query_as(
            "SELECT current_setting('server_version_num')::integer / 10000,
                    current_setting('fsync')::boolean, pg_is_in_recovery(),
                    to_regclass('_sqlx_migrations') IS NOT NULL",
        );
        let (major_version, syncs_to_disk, is_standby, has_tables) =
            query.fetch_one(&mut connection).await?;
        let mut schema = Schema::Absent;
        if has_tables {
            let query = sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations");
            let applied: Option<i64> = query.fetch_one(&mut connection).await?;
            let newest = sqlx::migrate!().iter().map(|it| it.version).max();
            schema = if applied < newest { Schema::Behind } else { Schema::Current };
        }
        Ok(Self { major_version, syncs_to_disk, is_standby, schema })
    }
}
