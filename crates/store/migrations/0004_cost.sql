-- The roll-ups behind reports and budgets. They name no number or message, and outlive both.
-- Money is in millionths of the currency, which is empty where the channel had no price.
CREATE TABLE rollups (
    sent bigint NOT NULL,
    marketing_sent bigint NOT NULL,
    delivered bigint NOT NULL,
    delivery_millis bigint NOT NULL,
    opt_outs bigint NOT NULL,
    segments bigint NOT NULL,
    vendor_segments bigint NOT NULL,
    cost bigint NOT NULL,
    unsettled bigint NOT NULL,
    day date NOT NULL,
    app text NOT NULL,
    template text NOT NULL,
    channel text NOT NULL,
    account text NOT NULL,
    currency text NOT NULL,
    PRIMARY KEY (day, app, template, channel, account, currency)
) WITH (fillfactor = 70);

-- What is still to be added to them. Writers only append, so none waits for another's row.
CREATE TABLE rollup_changes (LIKE rollups)
WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);

-- One statement moves a change from the one to the other, so sums over this are always exact.
CREATE VIEW current_rollups AS SELECT * FROM rollups UNION ALL SELECT * FROM rollup_changes;
