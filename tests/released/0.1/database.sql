SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.add_partitions() RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    today date := (now() AT TIME ZONE 'UTC')::date;
    parent text;
    child text;
    bounds text[];
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('hongyan partitions'));
    FOR ahead IN -1..7 LOOP
        SELECT array_agg(
                   rpad(lpad(to_hex((today + ahead + edge - date '1970-01-01') * 86400000::bigint), 12, '0'), 32, '0')
                   ORDER BY edge)
        INTO bounds FROM generate_series(0, 1) edge;
        FOREACH parent IN ARRAY ARRAY['messages', 'results'] LOOP
            child := parent || '_' || to_char(today + ahead, 'YYYYMMDD');
            CONTINUE WHEN EXISTS (
                SELECT FROM pg_class WHERE relname = child AND pg_table_is_visible(oid));
            -- Attaching, unlike CREATE TABLE ... PARTITION OF, does not block writers.
            EXECUTE format('CREATE TABLE %I (LIKE %I INCLUDING CONSTRAINTS)', child, parent);
            EXECUTE format('ALTER TABLE %I ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)',
                           parent, child, bounds[1], bounds[2]);
        END LOOP;
    END LOOP;
END
$$;
CREATE FUNCTION public.number_events(webhook_apps text[]) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    base bigint;
BEGIN
    SELECT last_place INTO base FROM event_log
    WHERE EXISTS (SELECT FROM new_events ORDER BY id LIMIT 1) FOR UPDATE SKIP LOCKED;
    IF FOUND THEN
        WITH taken AS (
            DELETE FROM new_events
            WHERE id = ANY (ARRAY(SELECT id FROM new_events ORDER BY id LIMIT 200)) RETURNING *
        ), numbered AS (
            INSERT INTO events
            SELECT base + sum(cardinality(subjects)) OVER (ORDER BY id), statement_timestamp(),
                   app, subjects, revisions, states, reasons
            FROM taken RETURNING *, last_place - cardinality(subjects) AS place_before
        ), hooked AS (
            INSERT INTO webhook_deliveries
            SELECT place_before + nth, created_at, created_at, subject, 0, revision, app, state, reason
            FROM numbered, unnest(subjects, revisions, states, reasons)
                 WITH ORDINALITY AS event (subject, revision, state, reason, nth)
            WHERE app = ANY (webhook_apps)
        ), counted AS (
            UPDATE campaigns
            SET (finished, delivered) = (
                SELECT campaigns.finished + sum(taken.finished), campaigns.delivered + sum(taken.delivered)
                FROM taken WHERE campaign = campaigns.id)
            WHERE id = ANY (ARRAY(SELECT DISTINCT campaign FROM taken))
        )
        UPDATE event_log SET last_place = (SELECT coalesce(max(last_place), base) FROM numbered);
    END IF;
    RETURN (SELECT last_place FROM event_log);
END
$$;
CREATE FUNCTION public.standing_of(number_hash uuid, sender text, category text) RETURNS TABLE(blocks text, consented_at timestamp with time zone)
    LANGUAGE sql STABLE
    AS $$
SELECT listed.entries, CASE WHEN category = 'marketing' OR listed.entries IS NOT NULL THEN (
    SELECT CASE WHEN granted THEN given_at END FROM consents
    WHERE phone_hash = number_hash AND app = sender ORDER BY given_at DESC, granted LIMIT 1
) END
FROM (
    SELECT json_agg(json_build_object(
               'list', list, 'categories', categories,
               'created_at', (extract(epoch FROM created_at) * 1000)::bigint,
               'expires_at', (extract(epoch FROM expires_at) * 1000)::bigint))::text AS entries
    FROM blocks WHERE phone_hash = number_hash
) listed
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public.api_keys (
    id uuid NOT NULL,
    app text NOT NULL,
    label text NOT NULL,
    secret_hash uuid NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    revoked_at timestamp with time zone
);
CREATE TABLE public.audit_log (
    id uuid NOT NULL,
    phone_hash uuid,
    method text NOT NULL,
    key text NOT NULL,
    outcome text NOT NULL,
    details bytea NOT NULL
);
CREATE TABLE public.backlogs (
    minute timestamp with time zone NOT NULL,
    counted_at timestamp with time zone NOT NULL,
    peak bigint NOT NULL,
    counts json NOT NULL
)
WITH (fillfactor='70');
CREATE TABLE public.blocks (
    phone_hash uuid NOT NULL,
    created_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone,
    list text NOT NULL,
    categories text[] NOT NULL,
    source text NOT NULL,
    number bytea,
    CONSTRAINT blocks_list_check CHECK ((list = ANY (ARRAY['opt_out'::text, 'complaint'::text, 'carrier'::text])))
);
CREATE TABLE public.campaign_rows (
    campaign uuid NOT NULL,
    place integer NOT NULL,
    line integer NOT NULL,
    phone_hash uuid,
    reason text NOT NULL,
    content bytea
);
CREATE TABLE public.campaigns (
    id uuid NOT NULL,
    changed_at timestamp with time zone DEFAULT now() NOT NULL,
    start_at timestamp with time zone,
    due_at timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    leased_until timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    rate integer DEFAULT 0 NOT NULL,
    row_count integer DEFAULT 0 NOT NULL,
    next_row integer DEFAULT 0 NOT NULL,
    accepted integer DEFAULT 0 NOT NULL,
    refused integer DEFAULT 0 NOT NULL,
    finished integer DEFAULT 0 NOT NULL,
    delivered integer DEFAULT 0 NOT NULL,
    state text DEFAULT 'loading'::text NOT NULL,
    reason text DEFAULT ''::text NOT NULL,
    app text NOT NULL,
    template text NOT NULL,
    name text NOT NULL,
    preview json DEFAULT '{}'::json NOT NULL,
    recent uuid[] DEFAULT '{}'::uuid[] NOT NULL,
    CONSTRAINT campaigns_state_check CHECK ((state = ANY (ARRAY['loading'::text, 'ready'::text, 'running'::text, 'paused'::text, 'done'::text, 'cancelled'::text])))
)
WITH (fillfactor='50');
CREATE TABLE public.catalogs (
    revision bigint NOT NULL,
    source text NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE UNLOGGED TABLE public.channel_tallies (
    channel text NOT NULL,
    slot timestamp with time zone NOT NULL,
    accepted bigint NOT NULL,
    throttled bigint NOT NULL,
    delivered bigint NOT NULL,
    delivery_millis bigint NOT NULL
);
CREATE TABLE public.config_generation (
    only_row boolean DEFAULT true NOT NULL,
    generation bigint NOT NULL,
    CONSTRAINT config_generation_only_row_check CHECK (only_row)
);
CREATE TABLE public.consents (
    phone_hash uuid NOT NULL,
    given_at timestamp with time zone NOT NULL,
    recorded_at timestamp with time zone DEFAULT now() NOT NULL,
    granted boolean NOT NULL,
    app text NOT NULL,
    source text NOT NULL,
    evidence bytea NOT NULL
);
CREATE TABLE public.rollup_changes (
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
    currency text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');
CREATE TABLE public.rollups (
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
    currency text NOT NULL
)
WITH (fillfactor='70');
CREATE VIEW public.current_rollups AS
 SELECT rollups.sent,
    rollups.marketing_sent,
    rollups.delivered,
    rollups.delivery_millis,
    rollups.opt_outs,
    rollups.segments,
    rollups.vendor_segments,
    rollups.cost,
    rollups.unsettled,
    rollups.day,
    rollups.app,
    rollups.template,
    rollups.channel,
    rollups.account,
    rollups.currency
   FROM public.rollups
UNION ALL
 SELECT rollup_changes.sent,
    rollup_changes.marketing_sent,
    rollup_changes.delivered,
    rollup_changes.delivery_millis,
    rollup_changes.opt_outs,
    rollup_changes.segments,
    rollup_changes.vendor_segments,
    rollup_changes.cost,
    rollup_changes.unsettled,
    rollup_changes.day,
    rollup_changes.app,
    rollup_changes.template,
    rollup_changes.channel,
    rollup_changes.account,
    rollup_changes.currency
   FROM public.rollup_changes;
CREATE TABLE public.dead_letters (
    id uuid NOT NULL,
    replay_id uuid,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    kind text NOT NULL,
    state text DEFAULT 'open'::text NOT NULL,
    reason text NOT NULL,
    source text NOT NULL,
    push_kind text,
    payload bytea,
    CONSTRAINT dead_letters_kind_check CHECK ((kind = ANY (ARRAY['message'::text, 'receipt'::text, 'record'::text]))),
    CONSTRAINT dead_letters_state_check CHECK ((state = ANY (ARRAY['open'::text, 'replayed'::text, 'discarded'::text, 'settled'::text])))
);
CREATE TABLE public.event_log (
    only_row boolean DEFAULT true NOT NULL,
    last_place bigint NOT NULL,
    published bigint NOT NULL,
    publishing_until timestamp with time zone NOT NULL,
    CONSTRAINT event_log_only_row_check CHECK (only_row)
);
CREATE TABLE public.events (
    last_place bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    app text NOT NULL,
    subjects uuid[] NOT NULL,
    revisions integer[],
    states text[],
    reasons text[]
);
CREATE TABLE public.handsets (
    phone_hash uuid NOT NULL,
    last_message uuid NOT NULL,
    lapses_at timestamp with time zone NOT NULL,
    revision integer NOT NULL,
    history text NOT NULL
)
WITH (fillfactor='90');
CREATE TABLE public.inbox (
    id uuid NOT NULL,
    received_at timestamp with time zone NOT NULL,
    due_at timestamp with time zone NOT NULL,
    account text NOT NULL,
    kind text NOT NULL,
    payload bytea NOT NULL,
    CONSTRAINT inbox_kind_check CHECK ((kind = ANY (ARRAY['receipts'::text, 'replies'::text])))
)
WITH (autovacuum_vacuum_scale_factor='0.05', vacuum_truncate='false');
ALTER TABLE ONLY public.inbox ALTER COLUMN payload SET STORAGE EXTERNAL;
CREATE TABLE public.keyring (
    id smallint NOT NULL,
    purpose text NOT NULL,
    wrapped bytea NOT NULL,
    seals_from timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    CONSTRAINT keyring_purpose_check CHECK ((purpose = ANY (ARRAY['index'::text, 'data'::text])))
);
CREATE TABLE public.messages (
    id uuid NOT NULL,
    phone_hash uuid NOT NULL,
    request_hash uuid NOT NULL,
    replay_of uuid,
    send_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    template_version integer NOT NULL,
    segments integer NOT NULL,
    app text NOT NULL,
    template text NOT NULL,
    category text NOT NULL,
    envelope bytea NOT NULL,
    params bytea
)
PARTITION BY RANGE (id);
CREATE TABLE public.messages_20261227 (
    id uuid NOT NULL,
    phone_hash uuid NOT NULL,
    request_hash uuid NOT NULL,
    replay_of uuid,
    send_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    template_version integer NOT NULL,
    segments integer NOT NULL,
    app text NOT NULL,
    template text NOT NULL,
    category text NOT NULL,
    envelope bytea NOT NULL,
    params bytea
);
CREATE TABLE public.minute_rollups (
    minute timestamp with time zone NOT NULL,
    sent bigint NOT NULL,
    delivered bigint NOT NULL,
    delivery_millis bigint NOT NULL,
    cost bigint NOT NULL,
    currency text NOT NULL
)
WITH (fillfactor='70');
CREATE TABLE public.new_events (
    id bigint NOT NULL,
    campaign uuid,
    finished integer DEFAULT 0 NOT NULL,
    delivered integer DEFAULT 0 NOT NULL,
    app text NOT NULL,
    subjects uuid[] NOT NULL,
    revisions integer[],
    states text[],
    reasons text[]
)
WITH (autovacuum_vacuum_scale_factor='0.05', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');
ALTER TABLE public.new_events ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.new_events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.pauses (
    kind text NOT NULL,
    name text NOT NULL,
    paused_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT pauses_kind_check CHECK ((kind = ANY (ARRAY['channel'::text, 'app'::text, 'template'::text])))
);
CREATE TABLE public.pending (
    id uuid NOT NULL,
    due_at timestamp with time zone NOT NULL,
    updated_at timestamp with time zone NOT NULL,
    revision integer NOT NULL,
    lane text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL,
    facts text NOT NULL,
    code bytea,
    CONSTRAINT pending_state_check CHECK ((state = ANY (ARRAY['QUEUED'::text, 'SENDING'::text, 'SUBMITTED'::text])))
)
WITH (autovacuum_vacuum_scale_factor='0.05', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');
CREATE TABLE public.refusals (
    phone_hash uuid NOT NULL,
    minute timestamp with time zone NOT NULL,
    last_at timestamp with time zone NOT NULL,
    count integer NOT NULL,
    app text NOT NULL,
    template text NOT NULL,
    reason text NOT NULL
);
CREATE TABLE public.replies (
    id uuid NOT NULL,
    phone_hash uuid NOT NULL,
    identity_hash uuid NOT NULL,
    received_at timestamp with time zone NOT NULL,
    account text NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE public.requests (
    request_hash uuid NOT NULL,
    content_hash uuid NOT NULL,
    message_id uuid NOT NULL
);
CREATE TABLE public.results (
    id uuid NOT NULL,
    updated_at timestamp with time zone NOT NULL,
    revision integer NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    facts text NOT NULL,
    CONSTRAINT results_state_check CHECK ((state <> ALL (ARRAY['QUEUED'::text, 'SENDING'::text, 'SUBMITTED'::text])))
)
PARTITION BY RANGE (id);
CREATE TABLE public.results_20261227 (
    id uuid NOT NULL,
    updated_at timestamp with time zone NOT NULL,
    revision integer NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    facts text NOT NULL,
    CONSTRAINT results_state_check CHECK ((state <> ALL (ARRAY['QUEUED'::text, 'SENDING'::text, 'SUBMITTED'::text])))
);
CREATE TABLE public.retention (
    only_row boolean DEFAULT true NOT NULL,
    finished_at timestamp with time zone NOT NULL,
    period interval NOT NULL,
    CONSTRAINT retention_only_row_check CHECK (only_row)
);
CREATE TABLE public.template_versions (
    name text NOT NULL,
    version integer NOT NULL,
    definition json NOT NULL
);
CREATE TABLE public.verification_rollups (
    codes bigint NOT NULL,
    used bigint NOT NULL,
    day date NOT NULL,
    app text NOT NULL,
    channel text NOT NULL,
    country text NOT NULL
)
WITH (fillfactor='70');
CREATE TABLE public.verifications (
    id uuid NOT NULL,
    slot_hash uuid,
    code_hash uuid NOT NULL,
    message_id uuid,
    expires_at timestamp with time zone NOT NULL,
    day date NOT NULL,
    guesses integer DEFAULT 0 NOT NULL,
    used boolean DEFAULT false NOT NULL,
    app text NOT NULL,
    country text NOT NULL,
    code bytea NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05', vacuum_truncate='false');
CREATE TABLE public.webhook_deliveries (
    place bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    due_at timestamp with time zone NOT NULL,
    subject uuid NOT NULL,
    tries integer NOT NULL,
    revision integer,
    app text NOT NULL,
    state text,
    reason text
)
WITH (autovacuum_vacuum_scale_factor='0.05', vacuum_truncate='false');
CREATE UNLOGGED TABLE public.workers (
    id uuid NOT NULL,
    joined_at timestamp with time zone NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    report json NOT NULL
);
ALTER TABLE ONLY public.messages ATTACH PARTITION public.messages_20261227 FOR VALUES FROM ('01a2b4cc-0800-0000-0000-000000000000') TO ('01a2b9f2-6400-0000-0000-000000000000');
ALTER TABLE ONLY public.results ATTACH PARTITION public.results_20261227 FOR VALUES FROM ('01a2b4cc-0800-0000-0000-000000000000') TO ('01a2b9f2-6400-0000-0000-000000000000');
INSERT INTO public._sqlx_migrations VALUES (1, 'initial', '2026-12-27 10:48:31.365788+00', true, '\xd325e13e153bc97219b14b01a20ba9c488ceb10ed4cd005f57949d741697f9c28996fa625aa574443884ab17b62a5054', 512574338);
INSERT INTO public.api_keys VALUES ('01a2b71d-ca73-70df-9c70-4ae60829f40c', 'demo', 'hongyan dev', '915e9afa-6f45-05b1-e7e0-cabcd1c9f991', '2026-12-27 10:48:32.63051+00', NULL);
INSERT INTO public.audit_log VALUES ('01a2b71d-cc83-7104-8c6a-f7f5c2e72373', '9ecaf6b1-0116-a8b6-afb0-2fd9c5ba7cfa', 'ConsentService/RecordConsents', 'key_01a2b71dca7370df9c704ae60829f40c', 'OK', '\x0001be389cd6fa4cfe029994e237d43c0187c4a3aa00cf49b9aaa1a4881ba221ea0e15fa20fea20cbaaa65580104aadef99e85065fc9412983');
INSERT INTO public.audit_log VALUES ('01a2b71d-ce79-7379-961d-4860e6300804', '4aa7634b-432a-cab1-907e-5ba7bd047a99', 'BlocklistService/AddBlocks', 'admin_b58ba911', 'OK', '\x000172bdcedb58369c8fac4f52d0711be00316c4246bd77bf6453e3007069608e3617478f474e3cfae84085773e676a1f311aa85c940684d36');
INSERT INTO public.audit_log VALUES ('01a2b71d-d839-7607-8516-35326c8afb10', '9ecaf6b1-0116-a8b6-afb0-2fd9c5ba7cfa', 'MessageService/ListMessages', 'key_01a2b71dca7370df9c704ae60829f40c', 'OK', '\x000103d8152dac4a98e467a9eb9a81e7e328fc0b99fa7dc2f1d779a567ab2ca7b56b01db970494b8e546b699ef437aad6c0d1bd98899eceb26');
INSERT INTO public.audit_log VALUES ('01a2b71d-d8ac-7459-8a04-6663e5742356', NULL, 'RoutingService/Pause', 'admin_b58ba911', 'OK', '\x000115355a9b3c36c2fcc5872b8cd92d55d6c52e2294e2b052e29399a4f07e71bcd5cc9862b3fbc3515a8d5a011ea841ccd8d437f59fb9fcc945a9178b37ac68c9');
INSERT INTO public.audit_log VALUES ('01a2b71d-f179-72f9-b5c7-6c9a4ae209ca', '4aa7634b-432a-cab1-907e-5ba7bd047a99', 'HistoryService/ExplainNumber', 'admin_b58ba911', 'OK', '\x0001190bc4d1804166a18010274f9aa8ebb6359b5d9f47a15aa2508832babed6cb4d8ffe0c87aa8b520f105d13c9c74fc0214618c730bce57d');
INSERT INTO public.audit_log VALUES ('01a2b71d-f1b5-7043-834f-a581a290a239', NULL, 'ReplyService/ListReplies', 'admin_b58ba911', 'OK', '\x0001bf6127d0530f8886d71bd27cf783263d3e1ea8c8e9b29d69325030321ff65a875c7615e05ab0dcec3568fe02');
INSERT INTO public.audit_log VALUES ('01a2b71d-f1e1-703e-aad8-cd03e1e3df20', '9ecaf6b1-0116-a8b6-afb0-2fd9c5ba7cfa', 'BlocklistService/ListBlocks', 'admin_b58ba911', 'OK', '\x00012d108a1ee0c084ebdcd1aa4e89383a711921fbd25a18ec9939e077eaa35666f5da20bd0a662af4af00f46093899fadbb997bdeda501b6c');
INSERT INTO public.audit_log VALUES ('01a2b71d-f208-7771-bf23-7152d07b4206', '9ecaf6b1-0116-a8b6-afb0-2fd9c5ba7cfa', 'ConsentService/ListConsents', 'admin_b58ba911', 'OK', '\x000169b729664e98e68cc6834397e7a9d0b2dfaee125bdf0a2f7a7488280934a211b2a5d1a74e7cededd277f6563ad19a34ab1d773926df625');
INSERT INTO public.audit_log VALUES ('01a2b71d-f257-720f-8cfb-16d98d5f2b9e', NULL, 'DeadLetterService/ListDeadLetters', 'admin_b58ba911', 'OK', '\x000144ee9af906b28548a8975038848199ede249c7f0ef24b62b64f401c7818b214d209b1375b695684192885dab');
INSERT INTO public.audit_log VALUES ('01a2b71d-f27e-7382-97f0-b6fb1006021e', NULL, 'RoutingService/ListPauses', 'admin_b58ba911', 'OK', '\x0001c88f1e699b209efbb7d79bdac676ac252ff4b7545b9be2c9adc7d31c7f6507c01408ca4ee2a3ae161ceb38a5');
INSERT INTO public.audit_log VALUES ('01a2b71d-f298-75e2-b68d-4507021ae8c5', NULL, 'CostService/GetReport', 'admin_b58ba911', 'OK', '\x0001ddce529ac99ae20a382afc7b1003da4e2b7df78dcca889f6ec678327f0692f41b362eb22edf72e038fc61039');
INSERT INTO public.backlogs VALUES ('2026-12-27 10:48:00+00', '2026-12-27 10:48:42.620391+00', 1, '{"queues":[{"category":"verification","waiting_for":"worker","count":0,"since":null},{"category":"verification","waiting_for":"retry","count":0,"since":null},{"category":"verification","waiting_for":"pace","count":0,"since":null},{"category":"verification","waiting_for":"channel","count":0,"since":null},{"category":"verification","waiting_for":"resume","count":1,"since":1798368516346},{"category":"verification","waiting_for":"budget","count":0,"since":null},{"category":"notification","waiting_for":"worker","count":0,"since":null},{"category":"notification","waiting_for":"retry","count":0,"since":null},{"category":"notification","waiting_for":"pace","count":0,"since":null},{"category":"notification","waiting_for":"channel","count":0,"since":null},{"category":"notification","waiting_for":"resume","count":0,"since":null},{"category":"notification","waiting_for":"budget","count":0,"since":null},{"category":"marketing","waiting_for":"worker","count":0,"since":null},{"category":"marketing","waiting_for":"retry","count":0,"since":null},{"category":"marketing","waiting_for":"pace","count":0,"since":null},{"category":"marketing","waiting_for":"channel","count":0,"since":null},{"category":"marketing","waiting_for":"resume","count":0,"since":null},{"category":"marketing","waiting_for":"budget","count":0,"since":null}],"dead_letters":1}');
INSERT INTO public.blocks VALUES ('9ecaf6b1-0116-a8b6-afb0-2fd9c5ba7cfa', '2026-12-27 10:48:33.332+00', NULL, 'opt_out', '{marketing}', 'reply:primary', '\x0001afbc33a7107e87fa8c3ed3c332648e059b2b9a60af78223333c7a2aca6a13697533a759d42ff97b450dd');
INSERT INTO public.blocks VALUES ('4aa7634b-432a-cab1-907e-5ba7bd047a99', '2026-12-27 10:48:33.665+00', NULL, 'complaint', '{marketing,notification}', 'hotline', '\x000182953cd8cd55b6b040035039ca8277a452358a24b340bbe163ad2eb51e418d6c0a8ee98058efdc2b20ef');
INSERT INTO public.campaign_rows VALUES ('01a2b71d-ced3-718b-9b09-aaa2064fe9e9', 0, 2, '56a8e4b7-5a3e-320a-a8f3-fb5fe364ccb6', '', '\x000157a5bcd6776351b27f2affb9a9f6248b8e243188a9636e14292dd3ba738927af35bd3efe8b1ce01f4eafdf12dcdc242dd7c39306f80407733b5ba9b684377e571ec6e9');
INSERT INTO public.campaign_rows VALUES ('01a2b71d-ced3-718b-9b09-aaa2064fe9e9', 1, 3, NULL, 'INVALID_NUMBER', '\x0001270194921918e27255879f28e97054d99a28772b1e7609318a1fefd21458dc173462b833347985ccd485012c755e820c6e7f6d102b12d451e613a51d23d0b8cd1013c6bb7df8d6c054b8ff76d8e24e44fcfdd9b723a518aaa34793f5b224378c00313b3c05cde546a78bc7610d8d8229fef61270a4ea7e');
INSERT INTO public.campaigns VALUES ('01a2b71d-ced3-718b-9b09-aaa2064fe9e9', '2026-12-27 10:48:34.522455+00', '2026-12-27 10:48:34.14+00', '2026-12-27 10:48:34.722+00', '1970-01-01 00:00:00+00', 100, 2, 2, 1, 0, 1, 1, 'done', '', 'demo', 'order_shipped', '', '{"valid":1,"duplicate":0,"invalid":1,"blocked":0,"without_consent":0,"segments":1,"cost":{"CNY":45000}}', '{01a2b71d-d0fa-7182-8c92-cc49fa4e0924}');
INSERT INTO public.catalogs VALUES (1, '# The demo catalog, and a starting point for your own. docs/configuration.md lists every key.
[apps.demo]
channels = ["primary", "backup"]
countries = ["*"]
rate = 1_000_000
daily_quota = 1_000_000_000
[accounts.primary]
vendor = "aliyun"
# The simulator''s address. Leave this key out to reach the vendor itself.
endpoint = "env:PRIMARY_ENDPOINT"
credentials.access_key_id = "env:PRIMARY_KEY_ID"
credentials.access_key_secret = "env:PRIMARY_KEY_SECRET"
webhook_secret = "env:PRIMARY_WEBHOOK_SECRET"
timeout = "5s"
[accounts.backup]
vendor = "tencent"
endpoint = "env:BACKUP_ENDPOINT"
credentials.secret_id = "env:BACKUP_KEY_ID"
credentials.secret_key = "env:BACKUP_KEY_SECRET"
options.app_id = "1400000001"
webhook_secret = "env:BACKUP_WEBHOOK_SECRET"
timeout = "5s"
[channels.primary]
account = "primary"
marketing_hours = "08:00-20:00"
price = "0.045 CNY"
[channels.backup]
account = "backup"
price = "0.05 CNY"
[templates.login_code]
apps = ["demo"]
category = "verification"
signature = "鸿雁"
body = "您的验证码是${code}，5分钟内有效，请勿告诉他人。"
params.code.max_length = 20
channels.primary.id = "SMS_100000001"
channels.backup.id = "200001"
[templates.order_shipped]
apps = ["demo"]
category = "notification"
signature = "鸿雁"
body = "您的订单${order_id}已发货，请留意查收。"
channels.primary.id = "SMS_100000002"
channels.backup.id = "200002"
[templates.promo]
apps = ["demo"]
category = "marketing"
signature = "鸿雁"
body = "本周优惠：${offer}。拒收请回复R"
channels.primary.id = "SMS_100000003"
channels.backup.id = "200003"
# These two are the defaults. They hold even when they are left out.
[limits.cooldown]
gap = "60s"
[limits.daily]
per_day = 10
zone = "Asia/Shanghai"
', '2026-12-27 10:48:32.563824+00');
INSERT INTO public.channel_tallies VALUES ('primary', '2026-12-27 10:48:30+00', 4, 0, 4, 206);
INSERT INTO public.config_generation VALUES (true, 4);
INSERT INTO public.consents VALUES ('9ecaf6b1-0116-a8b6-afb0-2fd9c5ba7cfa', '2026-12-27 10:48:33.156+00', '2026-12-27 10:48:33.159895+00', true, 'demo', 'signup_form', '\x00015d909002c1ce7c567d4137657569f4ef8254294fa6393e2e4a4fbfd90bbcb6f5b77f');
INSERT INTO public.dead_letters VALUES ('01a2b71d-d893-77b7-bdf0-5f0c89ac075a', NULL, '2026-12-27 10:48:36.247223+00', 'receipt', 'open', 'UNDECODABLE', 'primary', 'receipts', '\x0001cdc3944b489a719803cf5a5b6ef26688ac031c4ef343f13a1f2afe2909');
INSERT INTO public.event_log VALUES (true, 7, 0, '1970-01-01 00:00:00+00');
INSERT INTO public.events VALUES (1, '2026-12-27 10:48:32.915993+00', 'demo', '{01a2b71d-cab1-7388-8799-7e9a886e58e2}', '{4}', '{DELIVERED}', '{DELIVERED}');
INSERT INTO public.events VALUES (2, '2026-12-27 10:48:33.128679+00', 'demo', '{01a2b71d-cbd3-716f-8dfb-80229dc8ead0}', '{4}', '{DELIVERED}', '{DELIVERED}');
INSERT INTO public.events VALUES (3, '2026-12-27 10:48:33.743988+00', '', '{01a2b71d-ce50-7762-90dd-f32e769e64ed}', NULL, NULL, NULL);
INSERT INTO public.events VALUES (4, '2026-12-27 10:48:34.359782+00', 'demo', '{01a2b71d-d0fa-7182-8c92-cc49fa4e0924}', '{4}', '{DELIVERED}', '{DELIVERED}');
INSERT INTO public.events VALUES (5, '2026-12-27 10:48:34.956991+00', 'demo', '{01a2b71d-d277-7684-8063-798be2457f4e}', '{4}', '{DELIVERED}', '{DELIVERED}');
INSERT INTO public.events VALUES (6, '2026-12-27 10:48:36.165487+00', 'demo', '{01a2b71d-d76e-75e1-b222-8c1dce099659}', '{3}', '{FAILED}', '{NUMBER_REJECTED}');
INSERT INTO public.events VALUES (7, '2026-12-27 10:48:36.248591+00', 'demo', '{01a2b71d-ccaa-73dd-a7ef-911978435157}', '{2}', '{CANCELLED}', '{CANCELLED}');
INSERT INTO public.handsets VALUES ('c4a85be2-7d32-31d0-db86-aef12040a80f', '01a2b71d-cab1-7388-8799-7e9a886e58e2', '2026-12-27 16:00:00+00', 1, '[["cooldown",8549596940614245603,1798368572761],["daily",8549596940614245603,1798387200000]]');
INSERT INTO public.handsets VALUES ('c55ae707-4549-f690-ddcf-4bb38c0dcaed', '01a2b71d-cbd3-716f-8dfb-80229dc8ead0', '2026-12-27 16:00:00+00', 1, '[["cooldown",8083629426743845473,1798368573007],["daily",8083629426743845473,1798387200000]]');
INSERT INTO public.handsets VALUES ('56a8e4b7-5a3e-320a-a8f3-fb5fe364ccb6', '01a2b71d-d0fa-7182-8c92-cc49fa4e0924', '2026-12-27 16:00:00+00', 1, '[["cooldown",2282813312948238452,1798368574307],["daily",2282813312948238452,1798387200000]]');
INSERT INTO public.handsets VALUES ('b8d0be41-1f9b-714b-485b-5e14609e8073', '01a2b71d-d277-7684-8063-798be2457f4e', '2026-12-27 16:00:00+00', 1, '[["cooldown",834596137789099268,1798368574755],["daily",834596137789099268,1798387200000]]');
INSERT INTO public.handsets VALUES ('8925d80e-ceaa-355c-432b-1a30cdd0f6b9', '01a2b71d-d76e-75e1-b222-8c1dce099659', '1970-01-01 00:00:00+00', 2, '[]');
INSERT INTO public.keyring VALUES (0, 'index', '\x0302000d0853a2ef62563926ed530cb64015ecc87a88142edbcf74003244ef4b728be3cbfca8545a5afc00d9fed92a33ac8d337c775fa55d4b3314cd', '1970-01-01 00:00:00+00');
INSERT INTO public.keyring VALUES (1, 'data', '\x753433a408e6b68218483dc9f614ab8669a6068330e09e869704564ddb5b70ee907097ab29ae22bf913d3ee8c920670644f0be2499a13c82a8528177', '1970-01-01 00:00:00+00');
INSERT INTO public.messages_20261227 VALUES ('01a2b71d-cab1-7388-8799-7e9a886e58e2', 'c4a85be2-7d32-31d0-db86-aef12040a80f', '76a6451e-aa14-1ce3-9f54-248970951e03', NULL, '2026-12-27 10:48:32.689+00', '2026-12-27 10:53:32.689+00', 1, 1, 'demo', 'login_code', 'verification', '\x00012bffc0a19f14e8b3ce60232486914215bdd72b68850b382cb638d875d8e2e7373381b6cb7d2ae25b40835689b86c8afaf56786622dd769dcd9df727cbba23cca9312b05cba9a717e7add6414a0791ff925f916b6d4', NULL);
INSERT INTO public.messages_20261227 VALUES ('01a2b71d-cbd3-716f-8dfb-80229dc8ead0', 'c55ae707-4549-f690-ddcf-4bb38c0dcaed', '702ed222-7cf6-2261-b755-f05401e8afdf', NULL, '2026-12-27 10:48:32.979+00', '2026-12-28 10:48:32.979+00', 1, 1, 'demo', 'order_shipped', 'notification', '\x0001c9b6f7770a758ccd42f56c21a03939a524f90c7362152e5a58d54ee1fd6a24bf57ff8c3dc611c2a5134d044344b00b0cf548b3cc5688', '\x00013f2fedfef17629955083bbe10743b9711388b754efda643f6e1e0727d6cdb06afa6014c6bf5f8fd10ca98b81b2');
INSERT INTO public.messages_20261227 VALUES ('01a2b71d-ccaa-73dd-a7ef-911978435157', '9ecaf6b1-0116-a8b6-afb0-2fd9c5ba7cfa', '83b3e996-18ba-9cd7-a741-76afa1717745', NULL, '2026-12-28 10:48:33.182+00', '2026-12-29 10:48:33.182+00', 1, 1, 'demo', 'promo', 'marketing', '\x0001fa12157002dc93c2cf25a5ab9407827ced85b7e65c47b9f4b9f0b7dffedc5d3b072d93241efa35d3dd9aa70c41206291984cbdd76f7a83cf81421f2a1f414b8c69ab3c8cf566a1871a31d89409b1ff5a5b058d4eae', '\x0001f05f764ae5b8b40191ddc609588ac13dedf207ee78e81ea093d04c0cca3a92b3600f8c2b90e111d62fa0d6f1ef64');
INSERT INTO public.messages_20261227 VALUES ('01a2b71d-d0fa-7182-8c92-cc49fa4e0924', '56a8e4b7-5a3e-320a-a8f3-fb5fe364ccb6', '1fae2e9c-fecf-f874-e343-2ff2d7329356', NULL, '2026-12-27 10:48:34.298+00', '2026-12-28 10:48:34.298+00', 1, 1, 'demo', 'order_shipped', 'notification', '\x0001bb0528a882f1797f556072278d0a10c0b465e2010342af1a6d0944079ac53a3c29a3253bd86fdf54842fa0c43eb8e3bb100a3c3d7ff5efb9d63413e2ceee9a91d00960672bc64a5077d62582fa4b89ec7bff33145265f7', '\x0001ca474841a6291f939624bcc760215bbb2d4058f8a82749c44f7482ee6792325b8dc19e24b357bee50a4bf0e780');
INSERT INTO public.messages_20261227 VALUES ('01a2b71d-d277-7684-8063-798be2457f4e', 'b8d0be41-1f9b-714b-485b-5e14609e8073', '0b9514c3-f3d5-0d04-9559-212474eec1e1', NULL, '2026-12-27 10:48:34.679+00', '2026-12-27 10:53:34.678+00', 1, 1, 'demo', 'login_code', 'verification', '\x00019e31c350ca3b8648361e2129b602ab6ae95cf619e08fbb0f45abfaadfc466d0827009ed08571b520b45ec943e0d1107df0a37c65b66a98a0e396971a758f024de9fd487cc7cfb5c6766918c3d244ed20298d0fcf50', NULL);
INSERT INTO public.messages_20261227 VALUES ('01a2b71d-d76e-75e1-b222-8c1dce099659', '8925d80e-ceaa-355c-432b-1a30cdd0f6b9', 'fe36d842-da06-fd96-0a96-3118186984e7', NULL, '2026-12-27 10:48:35.949+00', '2026-12-28 10:48:35.949+00', 1, 1, 'demo', 'order_shipped', 'notification', '\x00018c24dfdcc98516d322432621d4818c4235db1d4976b9e4e61f9d6e9e98b741329f453065571005d79f0931f8f39cb8beedf30e2abafead847b1a8d358aac497b8733004ba1210acc841f8e239a354e9c314b17ec25', '\x0001832bbec23721abb6dba2d6b82ddb62d92e74a88b86b8a71f3a97b423c7a42f0e4bab9a058852faa5488d5b6c24');
INSERT INTO public.messages_20261227 VALUES ('01a2b71d-d8fa-7729-b87c-8cc67ca3cf57', '6548ef92-5526-fc6f-ea1f-823904254199', 'da983a92-87dd-2e44-ef1f-d0da7fe84e0c', NULL, '2026-12-27 10:48:36.346+00', '2026-12-27 10:53:36.346+00', 1, 1, 'demo', 'login_code', 'verification', '\x00015fdaf9c435bd013d3eedd3d97796226e581a159e87db00c0723c007682bd9f426d55aa4ad18c6272264f3bbbb2805c7f703bc91ae58b6cfcaa38a1ea23e5b62ae85b4f2f34a72080f468403a4446716af108c569be', NULL);
INSERT INTO public.minute_rollups VALUES ('2026-12-27 10:48:00+00', 4, 4, 206, 180000, 'CNY');
INSERT INTO public.pauses VALUES ('template', 'login_code', '2026-12-27 10:48:36.276452+00');
INSERT INTO public.pending VALUES ('01a2b71d-d8fa-7729-b87c-8cc67ca3cf57', '2026-12-27 10:53:36.346+00', '2026-12-27 10:48:36.346353+00', 1, 'verification/1/resume/demo/login_code', 'QUEUED', '{"hold":["TEMPLATE_PAUSED",1798368816346],"gate":"1/resume/demo/login_code"}', '\x0001e7c50066403cffb6a3a7f3798df366ee5770934c55edd2b8db929fd7efac35a9929c17fe34bc91134f35a22a47');
INSERT INTO public.refusals VALUES ('c4a85be2-7d32-31d0-db86-aef12040a80f', '2026-12-27 10:48:00+00', '2026-12-27 10:48:32.867+00', 1, 'demo', 'login_code', 'PHONE_COOLDOWN');
INSERT INTO public.refusals VALUES ('4aa7634b-432a-cab1-907e-5ba7bd047a99', '2026-12-27 10:48:00+00', '2026-12-27 10:48:33.711+00', 1, 'demo', 'order_shipped', 'COMPLAINT_BLOCKED');
INSERT INTO public.replies VALUES ('01a2b71d-ce50-7762-90dd-f32e769e64ed', '9ecaf6b1-0116-a8b6-afb0-2fd9c5ba7cfa', 'cabbfb87-0c81-ccb6-1372-5f4f6a10eb77', '2026-12-27 10:48:33.332+00', 'primary', '\x0001e6ef8b0134c137b3864177ab295f0c51f6bc1e9de8f32b8390f28d98b40e174358895c6efb6d11b97fad2f6c1417cda483e9ab');
INSERT INTO public.requests VALUES ('76a6451e-aa14-1ce3-9f54-248970951e03', 'c185699f-b9da-57d4-931a-967ea14f0cde', '01a2b71d-cab1-7388-8799-7e9a886e58e2');
INSERT INTO public.requests VALUES ('702ed222-7cf6-2261-b755-f05401e8afdf', 'a6e3e09d-91c8-77ca-a19f-094ed511b3f9', '01a2b71d-cbd3-716f-8dfb-80229dc8ead0');
INSERT INTO public.requests VALUES ('83b3e996-18ba-9cd7-a741-76afa1717745', '6588a260-e080-3c66-e53d-bbcf2f6ae3d3', '01a2b71d-ccaa-73dd-a7ef-911978435157');
INSERT INTO public.requests VALUES ('1fae2e9c-fecf-f874-e343-2ff2d7329356', '1fae2e9c-fecf-f874-e343-2ff2d7329356', '01a2b71d-d0fa-7182-8c92-cc49fa4e0924');
INSERT INTO public.requests VALUES ('0b9514c3-f3d5-0d04-9559-212474eec1e1', 'a254c25b-3030-8402-e269-5ba295663588', '01a2b71d-d277-7684-8063-798be2457f4e');
INSERT INTO public.requests VALUES ('fe36d842-da06-fd96-0a96-3118186984e7', '2f9f14f3-7df4-843b-2348-7b2abcc760ad', '01a2b71d-d76e-75e1-b222-8c1dce099659');
INSERT INTO public.requests VALUES ('da983a92-87dd-2e44-ef1f-d0da7fe84e0c', 'a0030d20-6ebb-44dd-903d-a3b707cac67b', '01a2b71d-d8fa-7729-b87c-8cc67ca3cf57');
INSERT INTO public.results_20261227 VALUES ('01a2b71d-cab1-7388-8799-7e9a886e58e2', '2026-12-27 10:48:32.849456+00', 4, 'DELIVERED', 'DELIVERED', '{"attempts":[{"claim":3034626721,"channel":"primary","account":"primary","started_at":1798368512761,"lease_until":1798368527761,"tariff":{"day":20814,"price":"0.045 CNY","billing":"on_delivery"},"answer":{"outcome":"accepted","at":1798368512779,"code":"OK","vendor_id":"709275678489120224^0"},"receipt":{"delivered":true,"at":1798368512792,"code":"DELIVERED","segments":1}}],"ending":"settled"}');
INSERT INTO public.results_20261227 VALUES ('01a2b71d-cbd3-716f-8dfb-80229dc8ead0', '2026-12-27 10:48:33.094475+00', 4, 'DELIVERED', 'DELIVERED', '{"attempts":[{"claim":1450224546,"channel":"primary","account":"primary","started_at":1798368513007,"lease_until":1798368528007,"tariff":{"day":20814,"price":"0.045 CNY","billing":"on_delivery"},"answer":{"outcome":"accepted","at":1798368513043,"code":"OK","vendor_id":"326857503282450129^0"},"receipt":{"delivered":true,"at":1798368513060,"code":"DELIVERED","segments":1}}],"ending":"settled"}');
INSERT INTO public.results_20261227 VALUES ('01a2b71d-d0fa-7182-8c92-cc49fa4e0924', '2026-12-27 10:48:34.335362+00', 4, 'DELIVERED', 'DELIVERED', '{"attempts":[{"claim":2933147808,"channel":"primary","account":"primary","started_at":1798368514307,"lease_until":1798368529307,"tariff":{"day":20814,"price":"0.045 CNY","billing":"on_delivery"},"answer":{"outcome":"accepted","at":1798368514320,"code":"OK","vendor_id":"326445196878584975^0"},"receipt":{"delivered":true,"at":1798368514332,"code":"DELIVERED","segments":1}}],"campaign":"01a2b71d-ced3-718b-9b09-aaa2064fe9e9","ending":"settled"}');
INSERT INTO public.results_20261227 VALUES ('01a2b71d-d277-7684-8063-798be2457f4e', '2026-12-27 10:48:34.776217+00', 4, 'DELIVERED', 'DELIVERED', '{"attempts":[{"claim":1859310961,"channel":"primary","account":"primary","started_at":1798368514755,"lease_until":1798368529755,"tariff":{"day":20814,"price":"0.045 CNY","billing":"on_delivery"},"answer":{"outcome":"accepted","at":1798368514759,"code":"OK","vendor_id":"226544459128355210^0"},"receipt":{"delivered":true,"at":1798368514771,"code":"DELIVERED","segments":1}}],"ending":"settled"}');
INSERT INTO public.results_20261227 VALUES ('01a2b71d-d76e-75e1-b222-8c1dce099659', '2026-12-27 10:48:35.965422+00', 3, 'FAILED', 'NUMBER_REJECTED', '{"attempts":[{"claim":1313400983,"channel":"primary","account":"primary","started_at":1798368515958,"lease_until":1798368530958,"tariff":{"day":20814,"price":"0.045 CNY","billing":"on_delivery"},"answer":{"outcome":"number_rejected","at":1798368515965,"code":"isv.MOBILE_NUMBER_ILLEGAL"}}],"ending":"settled"}');
INSERT INTO public.results_20261227 VALUES ('01a2b71d-ccaa-73dd-a7ef-911978435157', '2026-12-27 10:48:36.20811+00', 2, 'CANCELLED', 'CANCELLED', '{"ending":"cancelled"}');
INSERT INTO public.retention VALUES (true, '2026-12-27 10:48:32.796125+00', '4320:00:00');
INSERT INTO public.rollups VALUES (2, 0, 2, 115, 0, 2, 2, 90000, 0, '2026-12-27', 'demo', 'order_shipped', 'primary', 'primary', 'CNY');
INSERT INTO public.rollups VALUES (2, 0, 2, 91, 0, 2, 2, 90000, 0, '2026-12-27', 'demo', 'login_code', 'primary', 'primary', 'CNY');
INSERT INTO public.template_versions VALUES ('login_code', 1, '{"apps":["demo"],"category":"verification","signature":"鸿雁","body":"您的验证码是${code}，5分钟内有效，请勿告诉他人。","ttl":null,"on_doubt":null,"failover_on_undelivered":false,"params":{"code":{"max_length":20,"min_length":null,"pattern":null,"allow_url":false}},"channels":{"backup":{"id":"200001","order":null,"rename":{},"signature":null,"sender":null,"approval":"approved"},"primary":{"id":"SMS_100000001","order":null,"rename":{},"signature":null,"sender":null,"approval":"approved"}}}');
INSERT INTO public.template_versions VALUES ('order_shipped', 1, '{"apps":["demo"],"category":"notification","signature":"鸿雁","body":"您的订单${order_id}已发货，请留意查收。","ttl":null,"on_doubt":null,"failover_on_undelivered":false,"params":{},"channels":{"backup":{"id":"200002","order":null,"rename":{},"signature":null,"sender":null,"approval":"approved"},"primary":{"id":"SMS_100000002","order":null,"rename":{},"signature":null,"sender":null,"approval":"approved"}}}');
INSERT INTO public.template_versions VALUES ('promo', 1, '{"apps":["demo"],"category":"marketing","signature":"鸿雁","body":"本周优惠：${offer}。拒收请回复R","ttl":null,"on_doubt":null,"failover_on_undelivered":false,"params":{},"channels":{"backup":{"id":"200003","order":null,"rename":{},"signature":null,"sender":null,"approval":"approved"},"primary":{"id":"SMS_100000003","order":null,"rename":{},"signature":null,"sender":null,"approval":"approved"}}}');
INSERT INTO public.verifications VALUES ('01a2b71d-d26f-73cf-a887-9b096a9a58ae', 'b31fed4f-fc68-c426-b733-4d58ea53b97a', 'd93f684c-78af-8014-912a-cd9b54aa20f4', '01a2b71d-d277-7684-8063-798be2457f4e', '2026-12-27 10:53:34.672358+00', '2026-12-27', 0, false, 'demo', 'CN', '\x0001afb035b3b5644528c6aa1441b4db667e8a3eece05ef78dffcd33ddba5abf9050cb36');
INSERT INTO public.workers VALUES ('01a2b71d-c9e1-702d-9720-7e0d7d04e5e5', '2026-12-27 10:48:32.484882+00', '2026-12-27 10:48:43.081045+00', '{"backup":{"fault":null,"template_faults":{},"calls_per_second":0.0,"allowed_per_second":null,"is_slowed":false,"is_simulated":true,"passed_test":null},"primary":{"fault":null,"template_faults":{},"calls_per_second":0.0012890177079780212,"allowed_per_second":null,"is_slowed":false,"is_simulated":true,"passed_test":null}}');
SELECT pg_catalog.setval('public.new_events_id_seq', 7, true);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_secret_hash_key UNIQUE (secret_hash);
ALTER TABLE ONLY public.audit_log
    ADD CONSTRAINT audit_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.backlogs
    ADD CONSTRAINT backlogs_pkey PRIMARY KEY (minute);
ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT blocks_pkey PRIMARY KEY (phone_hash, list);
ALTER TABLE ONLY public.campaign_rows
    ADD CONSTRAINT campaign_rows_pkey PRIMARY KEY (campaign, place);
ALTER TABLE ONLY public.campaigns
    ADD CONSTRAINT campaigns_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.catalogs
    ADD CONSTRAINT catalogs_pkey PRIMARY KEY (revision);
ALTER TABLE ONLY public.channel_tallies
    ADD CONSTRAINT channel_tallies_pkey PRIMARY KEY (channel, slot);
ALTER TABLE ONLY public.config_generation
    ADD CONSTRAINT config_generation_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.consents
    ADD CONSTRAINT consents_pkey PRIMARY KEY (phone_hash, app, given_at, granted);
ALTER TABLE ONLY public.dead_letters
    ADD CONSTRAINT dead_letters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.event_log
    ADD CONSTRAINT event_log_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (last_place);
ALTER TABLE ONLY public.handsets
    ADD CONSTRAINT handsets_pkey PRIMARY KEY (phone_hash);
ALTER TABLE ONLY public.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.keyring
    ADD CONSTRAINT keyring_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.messages_20261227
    ADD CONSTRAINT messages_20261227_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.minute_rollups
    ADD CONSTRAINT minute_rollups_pkey PRIMARY KEY (minute, currency);
ALTER TABLE ONLY public.new_events
    ADD CONSTRAINT new_events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.pauses
    ADD CONSTRAINT pauses_pkey PRIMARY KEY (kind, name);
ALTER TABLE ONLY public.pending
    ADD CONSTRAINT pending_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.refusals
    ADD CONSTRAINT refusals_pkey PRIMARY KEY (phone_hash, minute, app, template, reason);
ALTER TABLE ONLY public.replies
    ADD CONSTRAINT replies_identity_hash_key UNIQUE (identity_hash);
ALTER TABLE ONLY public.replies
    ADD CONSTRAINT replies_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (request_hash);
ALTER TABLE ONLY public.results
    ADD CONSTRAINT results_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.results_20261227
    ADD CONSTRAINT results_20261227_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.retention
    ADD CONSTRAINT retention_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.rollups
    ADD CONSTRAINT rollups_pkey PRIMARY KEY (day, app, template, channel, account, currency);
ALTER TABLE ONLY public.template_versions
    ADD CONSTRAINT template_versions_pkey PRIMARY KEY (name, version);
ALTER TABLE ONLY public.verification_rollups
    ADD CONSTRAINT verification_rollups_pkey PRIMARY KEY (day, app, channel, country);
ALTER TABLE ONLY public.verifications
    ADD CONSTRAINT verifications_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.verifications
    ADD CONSTRAINT verifications_slot_hash_key UNIQUE (slot_hash);
ALTER TABLE ONLY public.webhook_deliveries
    ADD CONSTRAINT webhook_deliveries_pkey PRIMARY KEY (place);
ALTER TABLE ONLY public.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);
CREATE INDEX audit_log_phone_hash_id_idx ON public.audit_log USING btree (phone_hash, id) WHERE (phone_hash IS NOT NULL);
CREATE INDEX blocks_list_phone_hash_idx ON public.blocks USING btree (list, phone_hash) WHERE (number IS NOT NULL);
CREATE INDEX campaign_rows_campaign_phone_hash_idx ON public.campaign_rows USING btree (campaign, phone_hash) WHERE (phone_hash IS NOT NULL);
CREATE INDEX campaign_rows_campaign_place_idx ON public.campaign_rows USING btree (campaign, place) WHERE (reason <> ''::text);
CREATE INDEX campaigns_state_idx ON public.campaigns USING btree (state);
CREATE INDEX dead_letters_id_idx ON public.dead_letters USING btree (id) WHERE (state = 'open'::text);
CREATE INDEX events_app_last_place_idx ON public.events USING btree (app, last_place);
CREATE INDEX events_created_at_last_place_idx ON public.events USING btree (created_at, last_place);
CREATE INDEX inbox_due_at_idx ON public.inbox USING btree (due_at);
CREATE INDEX messages_app_id_idx ON ONLY public.messages USING btree (app, id);
CREATE INDEX messages_20261227_app_id_idx ON public.messages_20261227 USING btree (app, id);
CREATE INDEX messages_phone_hash_id_idx ON ONLY public.messages USING btree (phone_hash, id);
CREATE INDEX messages_20261227_phone_hash_id_idx ON public.messages_20261227 USING btree (phone_hash, id);
CREATE INDEX pending_lane_due_at_idx ON public.pending USING btree (lane, due_at);
CREATE INDEX replies_phone_hash_id_idx ON public.replies USING btree (phone_hash, id);
CREATE INDEX requests_message_id_idx ON public.requests USING btree (message_id) WHERE (content_hash = '00000000-0000-0000-0000-000000000000'::uuid);
CREATE INDEX results_state_id_idx ON ONLY public.results USING btree (state, id) WHERE (state <> 'DELIVERED'::text);
CREATE INDEX results_20261227_state_id_idx ON public.results_20261227 USING btree (state, id) WHERE (state <> 'DELIVERED'::text);
CREATE INDEX verifications_expires_at_idx ON public.verifications USING btree (expires_at);
CREATE INDEX webhook_deliveries_app_due_at_idx ON public.webhook_deliveries USING btree (app, due_at);
ALTER INDEX public.messages_app_id_idx ATTACH PARTITION public.messages_20261227_app_id_idx;
ALTER INDEX public.messages_phone_hash_id_idx ATTACH PARTITION public.messages_20261227_phone_hash_id_idx;
ALTER INDEX public.messages_pkey ATTACH PARTITION public.messages_20261227_pkey;
ALTER INDEX public.results_pkey ATTACH PARTITION public.results_20261227_pkey;
ALTER INDEX public.results_state_id_idx ATTACH PARTITION public.results_20261227_state_id_idx;
